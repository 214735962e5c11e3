"""The sections of the mass-sigma report."""

from collections.abc import Iterator, Mapping

import numpy as np

from galscale import Fit, Plot, Result, Section, Table, corner_plot, derived_from, with_error
from galscale_plugins.analyses.mass_sigma import figures, paper, sample_report
from galscale_plugins.analyses.mass_sigma.derived import REFERENCE_MASS, Evolution
from galscale_plugins.analyses.mass_sigma.prior_width import FACTORS
from galscale_plugins.analyses.relation.report import check_section, residuals


def featured(fits: Mapping[str, Fit]) -> list[str]:
    """The fits that are drawn and derived from: those with a steady scatter, as in the paper."""
    main = {
        name: fit.details["model"]
        for name, fit in fits.items()
        if name.removesuffix("_ext") == fit.details["model"] and "zeta" in fit.parameters
    }
    steady = [name for name, model in main.items() if model.endswith("_nes")]
    return steady or [name for name, model in main.items() if not model.endswith("_ns")]


def sections(result: Result) -> Iterator[Section]:
    shown = {name: result.fits[name] for name in featured(result.fits)}
    exact = {name: fit for name, fit in result.fits.items() if name in ("const_ns", "evo_ns")}
    if shown:
        yield _meanings(result)
        yield Section(
            "Evolution", [*_formulae(shown | exact), figures.history(shown), _history(shown)]
        )
    yield Section("The relation", [figures.relations(shown or {"local": result.fit})])
    yield from _prior_width(result)
    if shown:
        lines = [(float(r.z), r.reference, r.mu, r.beta, r.gamma) for r in paper.LITERATURE]
        table = Table("literature", ["z", "reference", "mu", "beta", "gamma"], lines)
        yield Section("Beside the literature", [figures.literature(shown | exact), table])
    yield from sample_report.sections(result)
    check = check_section(result.fit)
    plots = [residuals(result.fit, "x"), residuals(result.fit, "z")]
    yield Section(f"{check.title}: {next(iter(result.fits))}", [*check.parts, *plots])
    yield Section("Posteriors", [*_corners(result, shown), *_mass_distributions(result)])


def _meanings(result: Result) -> Section:
    config = result.provenance["config"]
    late, early = config["between"]
    if "log_k_star" in result.derived:
        origin = "Both exponents, and log k* at the pivots, are fitted to the fiducial radii."
    else:
        origin = "a_r is assumed, not fitted" + (
            "." if config["size_evolution"] else ": it spans the literature's -1.5 to -0.6."
        )
    parts = [
        "log_sigma_11 and slope_z0 hold at z = 0, and zeta_11 is the exponent of 1 + z, all at "
        f"1e11 solar masses. There sigma is higher at z = {early:g} than at z = {late:g} by "
        f"sigma_factor. A galaxy on the relation at z = {early:g} and above log_mstar_must_lose "
        f"has a higher sigma than the heaviest on that of z = {late:g}, so it must lose some.",
        "At fixed mass, radii go as (1 + z)^a_r and k* = G M / (sigma^2 R) as (1 + z)^a_k. "
        f"Homologous galaxies would have a_k = 0 and zeta = zeta_homologous. {origin}",
    ]
    if "zeta_shift_by_offset" in result.derived:
        parts.append(
            "x_offset_N is how far the log masses of the Nth nearest survey lie above the anchor's "
            f"scale, with the prior {config['mass_offset']}. It moves zeta by "
            f"zeta_shift_by_offset, whose sd is the error that it adds."
        )
    return Section("What the derived quantities mean", parts)


def _formulae(fits: Mapping[str, Fit]) -> Iterator[str]:
    for name, fit in fits.items():
        relation = Evolution.of(fit)
        terms = relation.log_sigma(REFERENCE_MASS, 0), relation.slope_at(0), relation.eta
        level, slope, eta, zeta = np.median([*terms, relation.zeta_at(REFERENCE_MASS)], axis=1)
        factor = f"[{slope:.3f} {eta:+.3f} log(1 + z)]" if eta else f"{slope:.3f}"
        yield f"{name}: log sigma = {level:.3f} + {factor} (log M* - 11) {zeta:+.3f} log(1 + z)"


def _history(fits: Mapping[str, Fit]) -> Table:
    rows = []
    for name, fit in fits.items():
        relation = Evolution.of(fit)
        for z in figures.redshifts(fit):
            draws = 10 ** relation.log_sigma(REFERENCE_MASS, z), relation.slope_at(z)
            sigma, slope = (with_error(*derived_from(each).values()) for each in draws)
            rows.append((name, z, sigma, slope))
    return Table("evolution", ["fit", "z", "sigma at 1e11 Msun, km/s", "slope"], rows)


def _prior_width(result: Result) -> Iterator[Section]:
    rows = []
    for name, fit in result.fits.items():
        suffix = name.removeprefix(fit.details["model"])
        simplest = result.fits.get(f"const_nes{suffix}")
        shifts, evidence = fit.details["ln_z_shift_by_prior_width"], fit.summary["log_evidence"]
        if shifts and evidence and simplest and simplest.summary["log_evidence"]:
            ln_b = evidence["value"] - simplest.summary["log_evidence"]["value"]
            narrow, wide = (ln_b + shifts[f"{factor:g}"] for factor in FACTORS)
            rows.append([name, narrow, ln_b, wide])
    if rows:
        text = (
            "Evidence depends on how wide the priors are. This is each model's ln B against "
            "const_nes on the same sample, with the priors on eta and xi as they are, and four "
            "times narrower and wider. A conclusion that changes along a row comes from the prior."
        )
        columns = ["fit", "narrower", "as run", "wider"]
        yield Section(
            "Evidence and prior width", [text, Table("prior_width", columns, rows, decimals=2)]
        )


def _corners(result: Result, shown: Mapping[str, Fit]) -> Iterator[Plot]:
    if "local" in result.fits:
        yield from corner_plot("local", {"local": result.fits["local"]})
    for model in dict.fromkeys(fit.details["model"] for fit in shown.values()):
        yield from corner_plot(
            model, {k: f for k, f in shown.items() if f.details["model"] == model}
        )


def _mass_distributions(result: Result) -> Iterator[str | Table]:
    """The rest of the paper's Table 5."""
    names = list(paper.mass_priors("local", extended=False))
    rows = [
        [name, *(with_error(found[key]["median"], found[key]["sd"]) for key in names)]
        for name, fit in result.fits.items()
        if names[0] in (found := fit.summary["nuisance"])
    ]
    if rows:
        yield "The skew-normal distribution of true masses in each fit."
        yield Table("mass_distributions", ["fit", *names], rows)
