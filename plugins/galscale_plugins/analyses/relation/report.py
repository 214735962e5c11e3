"""The relation's figures and report sections."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from galscale import Fit, Floats, Plot, Section, Table, new_figure, weighted_sd
from galscale_plugins.analyses.relation import checks
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.steps import Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ERROR_BARS = 200
_MOST_POINTS = 20_000
_GREY = "#6b7683"


def sections(fit: Fit) -> Iterator[Section]:
    galaxies = Galaxies.of(fit.observed_data)
    along = [name for name in (*galaxies.variables[:-1], "z") if name in fit.observed_data]
    yield Section("The relation", [_relation(fit, galaxies), *(residuals(fit, k) for k in along)])
    if "galaxies" in fit.groups:
        yield _outliers(fit.groups["galaxies"])
    yield check_section(fit)


def _outliers(galaxies: xr.Dataset) -> Section:
    chance = galaxies["outlier_probability"].values
    count, names = (
        int((chance > 0.5).sum()),
        [name for name in ("table", "row", "id") if name in galaxies],
    )
    text = (
        f"{count:,} of the galaxies are more likely outliers than not. galaxies.csv has every "
        "galaxy's probability, and its true values. The most likely are:"
    )
    names.append("outlier_probability")
    rows = list(
        zip(*(galaxies[n].values[np.argsort(-chance)[:15]].tolist() for n in names), strict=True)
    )
    return Section("Outliers", [text, Table("outliers", names, rows, decimals=3)])


def check_section(fit: Fit) -> Section:
    check = fit.groups["predictive_check"]
    found = checks.misfits(check)
    verdict = f"They differ: {'; '.join(found)}." if found else "No misfit stands out."
    text = (
        f"{check.attrs['replicas']} catalogues were simulated from the posterior, with the errors "
        f"and limits of {check.attrs['galaxies']:,} of the galaxies, and set beside the real ones. "
        f"{verdict} The table gives each statistic of the residuals in standard deviations from "
        f"the simulations' mean; beyond {checks.SURPRISING:g} is a misfit."
    )
    rows = zip(check["test_name"].values, check["surprise"].values, strict=True)
    table = Table(
        "relation_check",
        ["statistic", "deviation"],
        [[str(n), round(float(v), 1)] for n, v in rows],
    )
    return Section("Posterior-predictive check", [text, table, _predictive(fit)])


def band(axes: "Axes", x: Floats, draws: Floats, colour: Any, **style: Any) -> None:
    """The median of the draws at each x, within their central 68%."""
    low, middle, high = np.quantile(draws[:, :: 1 + draws.shape[1] // 3000], [0.16, 0.5, 0.84], 1)
    axes.plot(x, middle, color=colour, **style)
    axes.fill_between(x, low, high, color=colour, alpha=0.22, lw=0)


def cloud(axes: "Axes", x: Floats, y: Floats) -> None:
    if len(x) > _MOST_POINTS:
        axes.hexbin(x, y, gridsize=90, bins="log", cmap="Greys", linewidths=0, rasterized=True)
    else:
        size, alpha = (
            (4, 0.9) if len(x) <= _MOST_ERROR_BARS else (2.2, min(0.6, 22 / len(x) ** 0.5))
        )
        axes.plot(x, y, "o", ms=size, mew=0, color=_GREY, alpha=alpha, rasterized=True, zorder=1)


def _points(axes: "Axes", fit: Fit, galaxies: Galaxies, x: Floats, y: Floats) -> None:
    """With triangles for limits, and rings around likely outliers."""
    cloud(axes, x[galaxies.censored == 0], y[galaxies.censored == 0])
    style: dict[str, Any] = {
        "ms": 4 if len(x) < 2000 else 2,
        "mew": 0.6,
        "mfc": "none",
        "rasterized": True,
    }
    for side, marker, word in ((-1, "v", "upper"), (1, "^", "lower")):
        if (rows := galaxies.censored == side).any():
            axes.plot(x[rows], y[rows], marker, color="C2", label=f"{word} limit", **style)
    if "galaxies" in fit.groups:
        rows = fit.groups["galaxies"]["outlier_probability"].values > 0.5
        axes.plot(
            x[rows],
            y[rows],
            "o",
            color="C3",
            label="likely outlier",
            **style | {"ms": 1.7 * style["ms"]},
        )


def _continued(x: Floats, grid: Floats, values: Floats) -> Floats:
    """Interpolated, and straight beyond the ends."""
    inside = x.clip(grid[0], grid[-1])
    slope = np.interp(inside, grid, np.gradient(values, grid))
    return np.asarray(np.interp(inside, grid, values) + slope * (x - inside))


def _relation(fit: Fit, galaxies: Galaxies) -> Plot:
    figure = new_figure(7.5, 5)
    axes = figure.subplots()
    y, y_err = galaxies.rough_y()
    curve, check, moved = fit.groups["curve"], fit.groups["predictive_check"], ""
    if "shift" in curve:
        y += curve["shift"].values
        places = [f"z = {fit.details['z_pivot']:g}"] if "z_pivot" in fit.details else []
        places += ["the other predictors' pivots"] * bool(galaxies.others.size)
        moved = f" Each point has been moved along the relation to {' and '.join(places)}."
    _points(axes, fit, galaxies, galaxies.x, y)
    if len(galaxies) <= _MOST_ERROR_BARS:
        bars, across = (
            np.array([galaxies.y_err_lo, galaxies.y_err_hi]),
            [galaxies.x_err_lo, galaxies.x_err_hi],
        )
        bars = 2 * y_err * bars / (bars.sum(axis=0) + 1e-300) * (galaxies.censored == 0)
        axes.errorbar(galaxies.x, y, bars, across, "none", ecolor=_GREY, lw=0.7, alpha=0.5)
    else:
        corner = np.quantile(galaxies.x, 0.999), np.quantile(y, 0.002)
        typical = np.median(y_err), np.median(galaxies.x_err)
        axes.errorbar(*corner, *typical, color="k", lw=1, ls="none", label="median error")
    grid, (low, middle, high), scatter = (curve[name].values for name in ("x", "band", "scatter"))
    axes.plot(grid, middle, color="C0", label="fitted relation")
    axes.fill_between(grid, low, high, color="C0", alpha=0.35, lw=0, label="95% band")
    axes.plot(grid, middle + scatter, "--", color="C0", lw=1, label="intrinsic scatter")
    axes.plot(grid, middle - scatter, "--", color="C0", lw=1)
    inside = grid[(grid >= check["x_grid"].values[0]) & (grid <= check["x_grid"].values[-1])]
    true_x = np.interp(inside, check["x_grid"], check["true_x_mean"])
    expected = _continued(true_x, grid, middle) + np.interp(inside, check["x_grid"], check["trend"])
    axes.plot(inside, expected, color="C1", lw=1.3, label="expected at observed x")
    for limit in (galaxies.x_min, galaxies.x_max):
        if (
            np.isfinite(limit).all()
            and not np.ptp(limit)
            and grid[0] - np.ptp(grid) / 5 < limit[0] < grid[-1] + np.ptp(grid) / 5
        ):
            axes.axvline(limit[0], color="k", ls=":", lw=1)
    if not (fit.details.get("selection", {}).get("axis") or "shift" in curve):
        for limit in Selection().quantity(galaxies)[1:]:
            if np.isfinite(limit).all() and not np.ptp(limit):
                axes.axhline(limit[0], color="k", ls=":", lw=1)
    label = fit.details["y_label"] + ", moved to the pivots" * bool(moved)
    axes.set(xlabel=fit.details["x_label"], ylabel=label)
    figure.legend(loc="outside upper center", ncols=5, fontsize=8.5, columnspacing=1.2)
    caption = (
        "The data and the relation between true values. Errors and cuts change the trend that the "
        "points should follow, which is the orange line. A dotted line marks a limit."
        f"{moved}"
    )
    return Plot("relation", figure, caption)


def residuals(fit: Fit, against: str) -> Plot:
    """Against a predictor, or `z`."""
    galaxies, along = Galaxies.of(fit.observed_data), fit.observed_data[against].values
    figure = new_figure(7.5, 3.2)
    axes = figure.subplots()
    residual = fit.groups["predictive_check"]["residual"].values
    _points(axes, fit, galaxies, along, residual)
    axes.axhline(0, color="C0")
    if len(galaxies) <= _MOST_ERROR_BARS:
        error = fit.groups["predictive_check"]["spread"].values * (galaxies.censored == 0)
        axes.errorbar(along, residual, error, fmt="none", ecolor=_GREY, lw=0.7, alpha=0.5)
    groups = galaxies.population * (against == "z")
    for rows in () if galaxies.censored.any() else _bins(along, groups):
        weight = galaxies.weight[rows]
        point = np.average([along[rows], residual[rows]], axis=1, weights=weight)
        error = weighted_sd(residual[rows], weight) * np.linalg.norm(weight) / weight.sum()
        axes.errorbar(point[0], point[1], error, fmt="o", color="C1", ms=4, zorder=3)
    names = fit.details.get("x_labels", [fit.details["x_label"]])
    labels = dict(zip(galaxies.variables, names, strict=False)) | {"z": "redshift"}
    suffix = f"_{against}" * (against != "x")
    axes.set(xlabel=labels[against], ylabel=f"residual in {fit.details['y_label']}")
    caption = "Residuals from the value expected for each galaxy."
    caption += " Orange points are binned means." * (not galaxies.censored.any())
    return Plot(f"relation_residuals{suffix}", figure, caption)


def _bins(along: Floats, groups: np.ndarray) -> Iterator[np.ndarray]:
    """The rows of equally filled bins, none of which spans two groups."""
    for group in (numbers := np.unique(groups)):
        rows = np.flatnonzero(groups == group)
        if count := min(len(rows) // 15, max(12 // len(numbers), 3)):
            yield from np.array_split(rows[np.argsort(along[rows])], count)


def _predictive(fit: Fit) -> Plot:
    figure = new_figure(7.5, 3.4)
    check = fit.groups["predictive_check"]
    labels = {"x": fit.details["x_label"], "residual": "residual / expected spread"}
    for axes, (name, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        edges = check[f"{name}_edges"].values
        low, middle, high = check[f"{name}_counts_band"].values
        axes.stairs(high, edges, baseline=low, fill=True, alpha=0.3, label="95% of simulations")
        axes.stairs(middle, edges, baseline=None, color="C0", label="their median")
        axes.plot((edges[1:] + edges[:-1]) / 2, check[f"{name}_counts"], "ko", ms=3, label="data")
        axes.set(xlabel=label, ylabel="galaxies")
    axes.set(yscale="symlog", ylim=(0, None))
    axes.yaxis.set_major_formatter("{x:g}")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    caption = "Observed x and scaled residuals, in the data and in the simulated catalogues."
    return Plot("relation_check", figure, caption)
