"""The counterparts of Figures 1 to 7 of Montero-Dorta et al. (2016)."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from galscale import Floats, Plot, Result, new_figure
from galscale_plugins.analyses.luminosity_sigma.slices import METHODS
from galscale_plugins.analyses.relation.report import cloud
from galscale_plugins.models.deconvolution.model import LINE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIGMA = "\N{GREEK SMALL LETTER SIGMA}"
_RED, _BLUE, _GREEN = "C1", "C0", "C2"
_METHOD_COLOURS = (_RED, _BLUE, "k", _GREEN)


def _slice(result: Result, index: int) -> tuple[str, xr.Dataset]:
    name = list(result.fits)[index - result.groups["slices"].sizes["slice"]]
    return name, result.fits[name].observed_data


def _central(result: Result) -> int:
    return int(np.abs(result.groups["slices"]["z"].values - result.details["z_pivot"]).argmin())


def _points(axes: "Axes", result: Result, name: str, colour: str, label: str | None = None) -> None:
    """A quantity in each slice, with its trend."""
    table = result.groups["slices"]
    z = table["z"].values
    axes.errorbar(z, table[name], table[f"{name}_sd"], fmt="o", ms=3, color=colour, label=label)
    if trend := result.details["trends"].get(name):
        line = trend["value"] + trend["slope"] * (z - result.details["z_pivot"])
        axes.plot(z, line, "--", color=colour, lw=1)


def dispersions(result: Result) -> Plot:
    name, data = _slice(result, _central(result))
    figure = new_figure(9, 3.6)
    left, right = figure.subplots(1, 2)
    sigma, error = data["sigma"].values, data["sigma_err"].values
    typical = np.hypot(sigma / np.median(sigma) - 1, error / np.median(error) - 1).argmin()
    for row, label in ((typical, "typical"), (sigma.argmin(), "lowest best fit")):
        curve = data["curve"].values[row]
        left.plot(data["grid"], 2 * (curve.max() - curve), ".-", label=label)
    left.set(xlabel=f"{_SIGMA}, km/s", ylabel="chi2 above its least", xlim=(0, 500), ylim=(0, 40))
    left.legend()
    log_sigma, in_dex = np.log10(sigma[sigma > 0]), error[sigma > 0] / sigma[sigma > 0] / np.log(10)
    shown = (log_sigma > 1.6) & (in_dex < 0.4)
    cloud(right, log_sigma[shown], in_dex[shown])
    right.set(xlabel=f"best-fit log {_SIGMA}", ylabel="its error, dex")
    caption = (
        f"Two curves, and the best fits in {name}. {(sigma <= 0).sum():,} of its galaxies have a "
        "best fit of 0 km/s, and are fitted like any other."
    )
    return Plot("dispersions", figure, caption)


def sizes(result: Result) -> Iterator[Plot]:
    table, found = result.groups["slices"], result.details["sizes"]
    if not found["fitted"]:
        return
    figure = new_figure(10, 3.3)
    left, *others = figure.subplots(1, 3)
    name, data = _slice(result, index := _central(result))
    known = data["re_arcsec"].values > 0
    magnitude = data["photometry"].values[known, 0]
    cloud(left, magnitude, np.log10(data["re_arcsec"].values[known]))
    ends = np.unique(magnitude)
    left.plot(
        ends,
        table["a"].values[index] + table["b"].values[index] * (ends - result.details["mag_pivot"]),
    )
    left.set(xlabel=f"mag_{result.details['band']}", ylabel="log re_arcsec", title=name)
    for axes, key in zip(others, "ab", strict=True):
        _points(axes, result, key, _BLUE)
        axes.plot(
            table["z"],
            found[key][0] + found[key][1] * (table["z"] - result.details["z_ref"]),
            "k--",
        )
        axes.set(xlabel="redshift", ylabel=key)
    yield Plot("sizes", figure, "Size against magnitude in one slice, and that line in each slice.")


def parameters(result: Result) -> Plot:
    figure = new_figure(7.5, 7.5)
    panels = figure.subplots(3, sharex=True)
    first, *others = result.details["components"]
    for axes, key in zip(panels, LINE, strict=True):
        for index, name in enumerate(others):
            _points(axes, result, f"{key}_{name}", "C3" if index else _BLUE, name)
        _points(axes, result, f"{key}_{first}", _GREEN, first)
        if f"{key}_corrected" in result.groups["slices"]:
            _points(axes, result, f"{key}_corrected", _RED, f"{first}, aperture-corrected")
        axes.set(ylabel=key)
    axes.set(xlabel="redshift")
    panels[0].legend(fontsize=8)
    return Plot("parameters", figure, "Each slice's parameters, and lines through them.")


def method_lines(result: Result) -> Floats:
    """Shape (slice, method, term)."""
    table, first = result.groups["slices"], result.details["components"][0]
    full = np.column_stack([table[f"{key}_{first}"].values for key in LINE])
    return np.concatenate([full[:, None], table["simpler"].values], axis=1)


def methods(result: Result) -> Iterator[Plot]:
    lines, z = method_lines(result), result.groups["slices"]["z"].values
    styles = [{"color": c, "label": m} for c, m in zip(_METHOD_COLOURS, METHODS, strict=True)]
    made = [index for index in range(len(METHODS)) if np.isfinite(lines[:, index]).any()]
    chosen = np.unique((np.array([0.2, 0.45, 0.65, 0.85]) * len(z)).astype(int))
    figure = new_figure(2.5 + 2 * len(chosen), 3.5)
    panels = figure.subplots(1, len(chosen), squeeze=False, sharey=True)[0]
    for axes, index in zip(panels, chosen, strict=True):
        name, data = _slice(result, index)
        magnitude, sigma = data["photometry"].values[:, 0], data["sigma"].values
        cloud(axes, magnitude[sigma > 50], np.log10(sigma[sigma > 50]))
        ends = np.array([magnitude.min(), magnitude.max()])
        for method in made:
            c1, c2, _ = lines[index, method]
            line = 2.5 + c1 + c2 * (ends - result.details["mag_pivot"])
            axes.plot(ends, line, **styles[method])
        axes.set(title=name, xlabel=f"mag_{result.details['band']}", ylabel=f"log {_SIGMA}")
        axes.label_outer()
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, fontsize=8
    )
    yield Plot("methods", figure, "The best-fit dispersions, and the relation by each method.")
    figure = new_figure(10, 3.3)
    for term, axes in enumerate(figure.subplots(1, 3)):
        for method in made:
            axes.plot(z, lines[:, method, term], ".-", lw=0.8, **styles[method])
        axes.set(xlabel="redshift", ylabel=LINE[term])
    figure.legend(
        *axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, fontsize=8
    )
    yield Plot("methods_redshift", figure, "Each method against redshift.")


def absolute(result: Result) -> Plot:
    figure = new_figure(7.5, 5)
    upper, lower = figure.subplots(2, sharex=True)
    table, first = result.groups["slices"], result.details["components"][0]
    _points(upper, result, "zero_point", "k")
    if passive := result.details["passive_fading"]:
        line = passive["value"] + passive["slope"] * (table["z"] - result.details["z_pivot"])
        upper.plot(table["z"], line, "--", color=_RED, label="passive fading")
        upper.legend()
    _points(lower, result, "c2_corrected" if "c2_corrected" in table else f"c2_{first}", "k")
    upper.set(ylabel=f"log {_SIGMA} at M = {result.provenance['config']['abs_mag_pivot']:g}")
    lower.set(xlabel="redshift", ylabel="slope")
    return Plot("absolute", figure, "The zero point and slope against absolute magnitude.")
