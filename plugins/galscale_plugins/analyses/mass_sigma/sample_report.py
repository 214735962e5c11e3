"""The surveys: the counterparts of Tables 1 and 2, and Figures 4 to 6, 13 and 14, of the paper."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from operator import sub

import numpy as np
import xarray as xr

from galscale import Floats, Plot, Result, Section, Table, new_figure, with_error
from galscale_plugins.analyses.mass_sigma.figures import MASS_LABEL
from galscale_plugins.analyses.relation.report import cloud

_FEWEST_FOR_BINS = 60


def sections(result: Result) -> Iterator[Section]:
    facts = result.details["surveys"]
    surveys = {name: result.groups[f"survey_{number}"] for number, name in enumerate(facts, 1)}
    steps = []
    for name, fact in facts.items():
        lost = fact["left_out"]
        left = accumulate(lost.values(), sub, initial=fact["n_used"] + sum(lost.values()))
        labels = ["all rows", *(f"less: {reason}" for reason in lost)]
        steps += [(name, label, count) for label, count in zip(labels, left, strict=True)]
    used = {name: each.isel(galaxy=each["used"].values) for name, each in surveys.items()}
    ranges = [
        (name, *(_range(each[key].values) for key in ("z", "log_mstar")), each.sizes["galaxy"])
        for name, each in used.items()
    ]
    yield Section(
        "The samples",
        [
            Table("selection", ["survey", "step", "galaxies"], steps),
            Table("samples", ["survey", "redshift", "log mass", "galaxies"], ranges),
            _limits(surveys),
            *_completeness(surveys),
            _distributions(used),
        ],
    )
    if columns := result.provenance["config"]["other_masses"]:
        yield Section("Other mass estimates", list(_other_masses(surveys, columns)))


def _range(values: Floats) -> str:
    return f"{values.min():.2f} to {values.max():.2f}"


def _limits(surveys: Mapping[str, xr.Dataset]) -> Plot:
    figure = new_figure(7.5, 0.6 + 2 * len(surveys))
    panels = figure.subplots(len(surveys), squeeze=False, sharey=True).flat
    for axes, (name, each) in zip(panels, surveys.items(), strict=True):
        some = each.isel(galaxy=slice(None, None, 1 + each.sizes["galaxy"] // 20_000)).sortby("z")
        z, mass, used = (some[key].values for key in ("z", "log_mstar", "used"))
        for rows, colour in ((~used, "0.75"), (used, "C0")):
            axes.plot(z[rows], mass[rows], ".", ms=3, mew=0, color=colour, rasterized=True)
        axes.plot(z, some["log_mstar_min"], color="C1")
        axes.set(ylabel=MASS_LABEL)
        axes.set_title(name, fontsize=10)
    axes.set(xlabel="redshift")
    caption = "Each survey's galaxies (grey where left out), and its mass limit if it has one."
    return Plot("mass_limits", figure, caption)


def _completeness(surveys: Mapping[str, xr.Dataset]) -> Iterator[Plot | str]:
    needed = ["z", "log_mstar", "log_mstar_min", "magnitude"]
    known = {name: each.dropna("galaxy", subset=needed) for name, each in surveys.items()}
    known = {name: each for name, each in known.items() if each.sizes["galaxy"] >= _FEWEST_FOR_BINS}
    if not known:
        yield "No survey has both magnitudes and mass limits, so their completeness is not drawn."
        return
    figure = new_figure(8.5, 0.3 + 2.9 * len(known))
    panels = figure.subplots(len(known), 2, squeeze=False)
    for (left, right), (name, each) in zip(panels, known.items(), strict=True):
        z, mass, limit, magnitude = (each[key].values for key in needed)
        faintest = np.quantile(magnitude, 0.999)
        for index, levels in enumerate(((0.05, 0.2), (0.42, 0.58), (0.8, 0.95))):
            low, high = np.quantile(z, levels)
            rows, style = (z >= low) & (z <= high), {"color": f"C{index}"}
            label = f"{low:.2f} < z < {high:.2f}"
            left.plot(magnitude[rows], mass[rows], ".", ms=3, label=label, rasterized=True, **style)
            left.axhline(np.median(limit[rows]), ls="--", **style)
            at_limit = mass[rows] + 0.4 * (magnitude[rows] - faintest)
            right.hist(at_limit, "sturges", histtype="step", **style)
            right.axvline(np.median(limit[rows]), ls="--", **style)
        left.set(title=name, xlabel=each.attrs["band"], ylabel=MASS_LABEL)
        left.legend(fontsize=7.5)
        right.set(
            xlabel="log(mass-to-flux ratio \N{MULTIPLICATION SIGN} faintest flux)",
            ylabel="galaxies",
        )
    caption = "Mass against magnitude in three redshift bins. Dashed lines are the mass limits."
    yield Plot("completeness", figure, caption)


def _distributions(surveys: Mapping[str, xr.Dataset]) -> Plot:
    figure = new_figure(8, 3.3)
    labels = {"z": "redshift", "log_mstar": MASS_LABEL}
    for axes, (key, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        values = [each[key].values for each in surveys.values()]
        edges = np.histogram_bin_edges(np.concatenate(values), 30)
        axes.hist(np.concatenate(values), edges, color="0.88", label="all")
        for name, each in zip(surveys, values, strict=True):
            axes.hist(each, edges, histtype="step", lw=1.3, label=f" {name}")
        axes.set(xlabel=label, ylabel="galaxies", yscale="log")
        axes.yaxis.set_major_formatter("{x:g}")
    axes.legend(fontsize=8)
    return Plot("distributions", figure, "The galaxies that were fitted.")


def _other_masses(surveys: Mapping[str, xr.Dataset], columns: list[str]) -> Iterator[Plot | Table]:
    rows = []
    for index, column in enumerate(columns):
        for name, each in surveys.items():
            known = each.dropna("galaxy", subset=["log_mstar", f"other_{index}"])
            ours, theirs = known["log_mstar"].values, known[f"other_{index}"].values
            if len(ours) < 3:
                continue
            low, middle, high = np.quantile(theirs - ours, [0.158655, 0.5, 0.841345])
            spread, slope = (high - low) / 2, _orthogonal_slope(ours, theirs)
            offset = with_error(middle, 1.253 * spread / len(ours) ** 0.5)
            rows.append((column, name, len(ours), offset, float(spread), slope))
            figure = new_figure(8, 3.5)
            left, right = figure.subplots(1, 2)
            cloud(left, ours, theirs)
            left.axline((ours.mean(), ours.mean()), slope=1, color="k", lw=1, label="equal")
            left.axline((ours.mean(), theirs.mean()), slope=slope, color="C1", ls="--", label="fit")
            left.set(xlabel="log_mstar", ylabel=column)
            left.legend()
            right.hist(theirs - ours, 40, color="0.6")
            right.axvspan(low, high, alpha=0.2)
            right.axvline(middle, ls="--")
            right.set(xlabel=f"{column} - log_mstar", ylabel="galaxies")
            caption = (
                f"{name}: the two estimates, and the median and central 68% of their difference."
            )
            yield Plot(f"other_masses_{len(rows)}", figure, caption)
    if rows:
        names = ["column", "survey", "galaxies", "median difference", "scatter", "slope"]
        yield Table("other_masses", names, rows, decimals=3)


def _orthogonal_slope(x: Floats, y: Floats) -> float:
    """For two estimates that are equally noisy."""
    (x_var, covariance), (_, y_var) = np.cov(x, y)
    return float(np.tan(np.arctan2(2 * covariance, x_var - y_var) / 2))
