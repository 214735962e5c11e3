"""The counterparts of Table 1 and Figures 2 to 6 and 12 of Liu et al. (2025)."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr

from galscale import Fit, Plot, Result, Section, Table, corner_plot, new_figure, with_error
from galscale_plugins.analyses.collar.sample import ILLUSTRATIVE_GRADIENT
from galscale_plugins.analyses.relation.report import band, check_section, cloud, residuals
from galscale_plugins.models.relation.line import LINE

_MEASURES = ("log_m10", "gamma10")


def differences(galaxies: xr.Dataset, other: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """This measurement less the user's second: the median, and the rms about the mean."""
    found = {}
    for name in _MEASURES if other["log_m10"] or other["re_kpc"] else ():
        if len(gaps := _gaps(galaxies, name)) > 1:
            found[f"{name}_less_other"] = {"value": float(np.median(gaps)), "sd": float(gaps.std())}
    return found


def _gaps(galaxies: xr.Dataset, name: str) -> np.ndarray:
    if f"other_{name}" not in galaxies:
        return np.empty(0)
    return (galaxies[name] - galaxies[f"other_{name}"]).dropna("galaxy").values


def sections(result: Result) -> Iterator[Section]:
    galaxies = result.groups["galaxies"]
    bins = {name: fit for name, fit in result.fits.items() if name != "unbinned"}
    if "zeta_mu" in result.derived:
        low, high = result.details["z_span"]
        text = (
            "mu and beta are the intercept and slope. Each limit is the size of its zeta plus 3 "
            f"sd, and each band is the change that this allows from z = {low:.3g} to {high:.3g}."
        )
        yield Section("What the derived quantities mean", [text])
    if bins:
        yield Section(
            "The relation", [_table(bins), _relations(result, bins), *corner_plot("bins", bins)]
        )
    lost = list(result.details["left_out"].items())
    left_out = [Table("left_out", ["left out", "galaxies"], lost)] if lost else []
    plots = [*_ratios(galaxies), _limits(galaxies), _distributions(galaxies)]
    yield Section("The sample", [*left_out, *plots])
    if any(len(_gaps(galaxies, name)) for name in _MEASURES):
        yield Section("A second measurement", [_second(galaxies, result.provenance["config"])])
    if unbinned := result.fits.get("unbinned"):
        check = check_section(unbinned)
        yield Section(
            check.title, [*check.parts, residuals(unbinned, "x"), residuals(unbinned, "z")]
        )


def _table(bins: Mapping[str, Fit]) -> Table:
    masses = [k for k in next(iter(bins.values())).summary["nuisance"] if k.startswith("x_")]
    rows = []
    for name, fit in bins.items():
        found = fit.summary["parameters"] | fit.summary["nuisance"]
        cells = (with_error(found[k]["median"], found[k]["sd"]) for k in (*LINE, *masses))
        rows.append(
            [name, fit.details["z_low"], fit.details["z_high"], fit.summary["n_used"], *cells]
        )
    return Table("bins", ["fit", "from z", "to z", "galaxies", *LINE, *masses], rows, decimals=3)


def _relations(result: Result, bins: Mapping[str, Fit]) -> Plot:
    figure = new_figure(7.5, 5)
    axes = figure.subplots()
    masses = np.concatenate([fit.observed_data["x"].values for fit in bins.values()])
    mass = np.linspace(masses.min(), np.quantile(masses, 0.999), 40)
    above = mass - result.details["pivot"]
    if "mu" in result.derived:
        mu, beta, mu_band, beta_band = (
            result.derived[name]["value"] for name in ("mu", "beta", "mu_band", "beta_band")
        )
        middle, width = mu + beta * above, np.hypot(mu_band, beta_band * above)
        axes.fill_between(mass, middle - width, middle + width, color="0.9", label="allowed change")
    for index, fit in enumerate(bins.values()):
        intercept, slope = (fit.posterior[name].values.ravel() for name in LINE[:2])
        band(
            axes,
            mass,
            intercept + slope * above[:, None],
            f"C{index}",
            ls=":",
            label=fit.caption[:-1],
        )
    axes.set(xlabel="log_m10", ylabel="gamma10")
    axes.legend()
    return Plot("relations", figure, "The relation in each bin, with its 68% interval.")


def _ratios(galaxies: xr.Dataset) -> Iterator[Plot]:
    if "magnitude" not in galaxies or "faintest" not in galaxies.attrs:
        return
    figure, known = new_figure(9, 3), galaxies.dropna("galaxy", subset=["magnitude"])
    z, limit = known["z"].values, known["log_m10_min"].values
    at_limit = known["log_m10"].values + 0.4 * (known["magnitude"].values - known.attrs["faintest"])
    for axes, levels in zip(
        figure.subplots(1, 3), ((0.1, 0.2), (0.45, 0.55), (0.8, 0.9)), strict=True
    ):
        low, high = np.quantile(z, levels, method="nearest")
        rows = (z >= low) & (z <= high)
        axes.hist(at_limit[rows], "sturges", color="0.6")
        axes.axvline(np.quantile(at_limit[rows], 0.95), color="k", ls="--")
        axes.axvline(np.median(limit[rows]), color="C1")
        axes.set(title=f"{low:.3f} < z < {high:.3f}", xlabel="log_m10 at the flux limit")
    caption = "Mass-to-flux ratios times the limiting flux. Dashed: 95%. Solid: the limit used."
    yield Plot("mass_to_flux", figure, caption)


def _limits(galaxies: xr.Dataset) -> Plot:
    names = [name for name in ("log_m10", "log_mstar") if name in galaxies]
    figure = new_figure(7.5, 0.5 + 2.6 * len(names))
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    some = galaxies.isel(galaxy=slice(None, None, 1 + galaxies.sizes["galaxy"] // 20_000)).sortby(
        "z"
    )
    z, used = some["z"].values, some["used"].values
    for axes, name in zip(panels, names, strict=True):
        for rows, colour in ((~used, "0.75"), (used, "C0")):
            axes.plot(
                z[rows], some[name].values[rows], ".", ms=2.5, mew=0, color=colour, rasterized=True
            )
        axes.set(ylabel=name)
    panels[0].plot(z, some["log_m10_min"], color="C1")
    axes.set(xlabel="redshift")
    return Plot("mass_limits", figure, "The galaxies, grey where left out, and the limit.")


def _distributions(galaxies: xr.Dataset) -> Plot:
    figure, used = new_figure(10, 2.8), galaxies.isel(galaxy=galaxies["used"].values)
    *panels, last = figure.subplots(1, 4)
    for axes, name in zip(panels, (*_MEASURES, "z"), strict=True):
        axes.hist(used[name], 30, color="0.6")
        axes.set(xlabel=name)
    panels[0].set(ylabel="galaxies")
    cloud(last, used["log_m10"].values, used["gamma10"].values)
    last.set(xlabel="log_m10", ylabel="gamma10")
    return Plot("distributions", figure, "The galaxies that were fitted.")


def _second(galaxies: xr.Dataset, config: Mapping[str, Any]) -> Plot:
    names = [name for name in _MEASURES if len(_gaps(galaxies, name))]
    figure = new_figure(7.5, 0.5 + 2.4 * len(names))
    for axes, name in zip(figure.subplots(len(names), squeeze=False).flat, names, strict=True):
        known = galaxies.dropna("galaxy", subset=[f"other_{name}"])
        cloud(axes, known[name].values, gaps := _gaps(known, name))
        axes.axhline(np.median(gaps), ls="--", color="C1")
        axes.set(xlabel=name, ylabel="this less the other")
    other = config["other"]["log_m10"] or config["other"]["re_kpc"]
    gradient = 0 if config["ml_gradient"] else ILLUSTRATIVE_GRADIENT
    source = f"that from {other}" if other else f"one with ml_gradient = {gradient:g}"
    return Plot("second_measurement", figure, f"This measurement less {source}, with the median.")
