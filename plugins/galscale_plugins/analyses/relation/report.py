"""The relation's figures and report sections."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from galscale import Fit, Floats, Plot, Section, Table, new_figure, weighted_sd
from galscale_plugins.analyses.relation import checks
from galscale_plugins.models.relation.data import Galaxies

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ERROR_BARS = 200
_MOST_POINTS = 20_000
_GREY = "#6b7683"


def sections(fit: Fit) -> Iterator[Section]:
    galaxies = Galaxies.of(fit.observed_data)
    plots = [_relation(fit, galaxies), *(residuals(fit, k) for k in "xz" if k in fit.observed_data)]
    yield Section("The relation", plots)
    yield check_section(fit)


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


def _relation(fit: Fit, galaxies: Galaxies) -> Plot:
    figure = new_figure(7.5, 5)
    axes = figure.subplots()
    y, y_err = galaxies.rough_y()
    moved = ""
    if "z_pivot" in fit.details:
        zeta, eta = (fit.parameters[name].median for name in ("zeta", "eta"))
        y -= galaxies.line_epoch * (zeta + eta * (galaxies.x - fit.details["pivot"]))
        moved = (
            f" Each point has been moved to z = {fit.details['z_pivot']:g} by the fitted evolution."
        )
    cloud(axes, galaxies.x, y)
    if len(galaxies) <= _MOST_ERROR_BARS:
        bars = np.array([galaxies.y_err_lo, galaxies.y_err_hi])
        bars = 2 * y_err * bars / (bars.sum(axis=0) + 1e-300)
        axes.errorbar(galaxies.x, y, bars, galaxies.x_err, "none", ecolor=_GREY, lw=0.7, alpha=0.5)
    else:
        corner = np.quantile(galaxies.x, 0.999), np.quantile(y, 0.002)
        typical = np.median(y_err), np.median(galaxies.x_err)
        axes.errorbar(*corner, *typical, color="k", lw=1, ls="none", label="median error")
    pivot, grid = fit.details["pivot"], np.linspace(galaxies.x.min(), galaxies.x.max(), 100)
    intercept, slope = (fit.posterior[name].values.ravel() for name in ("intercept", "slope"))
    lines = (intercept[:, None] + slope[:, None] * (grid - pivot))[:: 1 + len(slope) // 4000]
    low, middle, high = np.quantile(lines, [0.025, 0.5, 0.975], axis=0)
    scatter = fit.parameters["scatter"].median
    axes.plot(grid, middle, color="C0", label="fitted relation")
    axes.fill_between(grid, low, high, color="C0", alpha=0.35, lw=0, label="95% band")
    axes.plot(grid, middle + scatter, "--", color="C0", lw=1, label="intrinsic scatter")
    axes.plot(grid, middle - scatter, "--", color="C0", lw=1)
    check = fit.groups["predictive_check"]
    inside = grid[(grid >= check["x_grid"].values[0]) & (grid <= check["x_grid"].values[-1])]
    true_x = np.interp(inside, check["x_grid"], check["true_x_mean"])
    expected = np.median(intercept) + np.median(slope) * (true_x - pivot)
    axes.plot(inside, expected, color="C1", lw=1.3, label="expected at observed x")
    for limit in (galaxies.x_min, galaxies.x_max):
        if (
            np.isfinite(limit).all()
            and not np.ptp(limit)
            and grid[0] - np.ptp(grid) / 5 < limit[0] < grid[-1] + np.ptp(grid) / 5
        ):
            axes.axvline(limit[0], color="k", ls=":", lw=1)
    axes.set(xlabel=fit.details["x_label"], ylabel=fit.details["y_label"])
    figure.legend(loc="outside upper center", ncols=5, fontsize=8.5, columnspacing=1.2)
    caption = (
        "The data and the relation between true values. Errors on x flatten the trend that the "
        "points should follow, which is the orange line. A dotted line marks a limit."
        f"{moved}"
    )
    return Plot("relation", figure, caption)


def residuals(fit: Fit, against: str) -> Plot:
    """Against `x` or `z`."""
    galaxies, along = Galaxies.of(fit.observed_data), fit.observed_data[against].values
    figure = new_figure(7.5, 3.2)
    axes = figure.subplots()
    residual = fit.groups["predictive_check"]["residual"].values
    cloud(axes, along, residual)
    axes.axhline(0, color="C0")
    if len(galaxies) <= _MOST_ERROR_BARS:
        error = np.hypot(galaxies.rough_y()[1], fit.parameters["slope"].median * galaxies.x_err)
        axes.errorbar(along, residual, error, fmt="none", ecolor=_GREY, lw=0.7, alpha=0.5)
    for rows in _bins(along, galaxies.population * (against == "z")):
        weight = galaxies.weight[rows]
        point = np.average([along[rows], residual[rows]], axis=1, weights=weight)
        error = weighted_sd(residual[rows], weight) * np.linalg.norm(weight) / weight.sum()
        axes.errorbar(point[0], point[1], error, fmt="o", color="C1", ms=4, zorder=3)
    label, suffix = (fit.details["x_label"], "") if against == "x" else ("redshift", "_z")
    axes.set(xlabel=label, ylabel=f"residual in {fit.details['y_label']}")
    caption = "Residuals from the value expected for each galaxy, with their binned means."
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
