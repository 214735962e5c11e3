"""The sections of the luminosity-sigma report."""

from collections.abc import Iterator

import numpy as np

from galscale import Result, Section, Table, corner_plot, with_error
from galscale_plugins.analyses.luminosity_sigma import figures
from galscale_plugins.analyses.luminosity_sigma.aperture import EXPONENTS
from galscale_plugins.analyses.luminosity_sigma.slices import METHODS
from galscale_plugins.models.deconvolution.model import LINE


def sections(result: Result) -> Iterator[Section]:
    details, table = result.details, result.groups["slices"]
    yield Section("What the derived quantities mean", list(_meanings(result)))
    lost = [(reason, count) for reason, count in details["left_out"].items()]
    left_out = [Table("left_out", ["left out", "galaxies"], lost)] if lost else []
    yield Section("The data", [*left_out, figures.dispersions(result)])
    yield Section("Against redshift", [figures.parameters(result), *_trends(result)])
    if sizes := details["sizes"]:
        (a, a_z), (b, b_z) = sizes["a"], sizes["b"]
        text = (
            f"The mean log re_arcsec is a + b (m - {result.details['mag_pivot']:g}), with a = "
            f"{a:.3f} {a_z:+.3f} dz and b = {b:.3f} {b_z:+.3f} dz, where dz = z - "
            f"{result.details['z_ref']:g}. These were "
            f"{'fitted to the radii' if sizes['fitted'] else 'assumed'}."
        )
        yield Section("Aperture correction", [text, *figures.sizes(result)])
    yield Section("Four methods", [*_methods(result), *figures.methods(result)])
    if "zero_point" in table:
        yield Section("In absolute magnitudes", [*_absolute(result), figures.absolute(result)])
    if "bootstrap" in result.groups:
        yield Section("Bootstrap", list(_bootstrap(result)))
    name, first = next(iter(result.fits)), details["components"][0]
    shown = [k for k in result.fit.parameters if not k.endswith("_z") or k == f"c1_{first}_z"]
    yield Section("Posterior", corner_plot(name, {name: result.fit}, shown))


def _meanings(result: Result) -> Iterator[str]:
    config = result.provenance["config"]
    at_once = "unbinned" in result.fits and config["preset"] != "published"
    z = result.details["z_pivot"]
    yield (
        "c2_rs and scatter_rs describe the first component, "
        + (f"at z = {z:g} in the unbinned fit. " if at_once else "averaged over the slices. ")
        + "Luminosity goes as sigma^beta, with beta = -0.4 / c2. beta_raw comes before the "
        f"aperture correction; the exponents {EXPONENTS[0]} and {EXPONENTS[1]} span its range in "
        "the literature. zero_point is log sigma at an absolute magnitude of "
        f"{config['abs_mag_pivot']:g} and z = {z:g}."
    )
    yield (
        "scatter_resolution is the scatter recovered from simulations of one typical slice, with "
        "one population and its median error. Its sd is a lower bound on a slice's error."
    )


def _trends(result: Result) -> Iterator[str | Table]:
    if not (trends := result.details["trends"]):
        yield "There are too few slices for trends."
        return
    rows = [
        (
            name,
            *(with_error(t[k], t[f"{k}_sd"]) for k in ("mean", "value", "slope")),
            t["delta_chi2"],
        )
        for name, t in trends.items()
    ]
    yield "A constant and a line through the slices. Delta chi2 is what the line gains."
    columns = [
        "quantity",
        "mean",
        f"at z = {result.details['z_pivot']:g}",
        "per unit z",
        "delta chi2",
    ]
    yield Table("trends", columns, rows, decimals=2)


def _methods(result: Result) -> Iterator[str | Table]:
    table, lines = result.groups["slices"], figures.method_lines(result)
    means = np.average(lines, axis=0, weights=table["galaxies"].values)
    rows = [
        (name, *row) for name, row in zip(METHODS, means.tolist(), strict=True) if row[0] == row[0]
    ]
    cut = "only galaxies with g - i > 2.35" if len(rows) == len(METHODS) else "all galaxies"
    yield (
        f"The second method fits the curves of {cut} as one population. The rest are least squares "
        "on the best-fit dispersions, so their scatter includes the errors. These are means over "
        "the slices, before any aperture correction."
    )
    yield Table("methods", ["method", *LINE], rows, decimals=4)


def _absolute(result: Result) -> Iterator[str]:
    config, source = result.provenance["config"], result.details["k_correction"]
    if not config["k_correction"]:
        source = f"kcorrect's passive template in the filter {source}, which does not evolve"
    yield f"K-corrections to z = {result.details['z_ref']:g} come from {source}."
    if passive := result.details["passive_fading"]:
        gain = passive["delta_chi2"]
        yield (
            f"Passive fading alone would change the zero point by {passive['slope']:.3f} per unit "
            f"redshift. That fits worse than a free line by delta chi2 = {gain:.1f} "
            f"({gain**0.5:.1f} sd). This leaves out the errors of the K-correction and the "
            "aperture correction, which can be larger."
        )


def _bootstrap(result: Result) -> Iterator[str | Table]:
    table, resampled = result.groups["slices"], result.groups["bootstrap"]
    names = [k for key in LINE if (k := f"{key}_{result.details['components'][0]}") in resampled]
    sds = [(table[f"{k}_sd"].values, resampled[k].std("resample").values) for k in names]
    rows = np.column_stack([table["z"].values, *(each for pair in sds for each in pair)]).tolist()
    yield f"The sd of the posterior, and of its peak over {resampled.sizes['resample']} resamples."
    columns = ["z", *(f"{name}, {kind}" for name in names for kind in ("posterior", "bootstrap"))]
    yield Table("bootstrap", columns, rows, decimals=4)
