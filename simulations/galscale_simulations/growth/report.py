"""The counterparts of Figures 8, 10 and 11 of Liu et al. (2025), and the virial comparison."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from galscale import Floats, Plot, Result, Section, Table, new_figure
from galscale_simulations.growth.band import SDS, Band
from galscale_simulations.growth.model import OFFSETS, moved
from galscale_simulations.mergers.design import SIZE_POWER
from galscale_simulations.responses.report import brief_table


def sections(result: Result) -> Iterator[Section]:
    band, found = Band(**result.details["band"]), result.groups["growth"].sortby("xi", False)
    plots = [_relation(result, band, found), _zetas(result, band, found), _rates(result, found)]
    yield Section("Each mass ratio", [_limits(found), *plots])
    yield Section("Posterior on the growth", [_posterior(result, found)])
    runs, size = result.details["runs"], result.details["re_kpc"][0]
    text = (
        "The factors by which one merger multiplies R_e and sigma_e, with the spread of the runs."
    )
    yield Section("Size and dispersion", [text, _virial(result, found["xi"].values)])
    yield Section("The runs", [f"For R_e = {size:.1f} kpc.", brief_table(runs)], folded=True)


def _ratios(found: xr.Dataset) -> Iterator[tuple[xr.Dataset, dict[str, Any]]]:
    for index, xi in enumerate(found["xi"].values):
        yield found.sel(xi=xi), {"color": f"C{index}", "label": f"mass ratio {xi:g}"}


def _drawn(result: Result, found: xr.Dataset) -> Iterator[tuple[xr.Dataset, dict[str, Any]]]:
    """Each of the library's ratios, and the user's own choice if it is none of them."""
    yield from _ratios(found)
    first, *others = result.details["xi"]
    if others or first not in found["xi"]:
        track = found["chosen_track"]
        emerge = track.interp(f_m=result.derived["f_m_emerge"]["value"])
        own = {"rate": found["chosen_rate"], "track": track, "emerge": emerge.drop_vars("f_m")}
        limit = result.derived["f_m_max"]["value"]
        yield xr.Dataset(own | {"f_m_max": limit}), {"color": "k", "label": "your mass ratios"}


def _limits(found: xr.Dataset) -> Table:
    rows = [
        [
            *(float(each[name]) for name in ("xi", "f_m_max", "f_m_max_sd")),
            *np.column_stack([each["emerge"], each["emerge_sd"]]).ravel().tolist(),
        ]
        for each, _ in _ratios(found)
    ]
    names = ("f_m_max", "zeta_mu_emerge", "zeta_beta_emerge")
    return Table(
        "limits", ["xi", *(n + end for n in names for end in ("", "_sd"))], rows, decimals=3
    )


def _relation(result: Result, band: Band, found: xr.Dataset) -> Plot:
    figure, x = new_figure(), np.linspace(-0.03, 0.37, 50)
    axes, line, growth = figure.subplots(), band.mu + band.beta * x, result.details["predicted_for"]
    middle, half = line + np.dot(band.change, [x**0, x]), SDS * np.dot(band.sd, [x**0, abs(x)])
    axes.fill_between(band.pivot + x, middle - half, middle + half, color="0.9", label="allowed")
    axes.plot(band.pivot + x, line, "--", color="0.4", label="at the start")
    starts = np.column_stack([band.pivot + OFFSETS, band.mu + band.beta * OFFSETS])
    axes.plot(*starts.T, "o", color="0.4", ms=4)
    for each, style in _drawn(result, found):
        shifts = growth * each["rate"].values
        axes.plot(band.pivot + x, line + moved(band, shifts) @ [x**0, x], ":", **style)
        arrow = {"arrowstyle": "->", "color": style["color"], "shrinkA": 0, "shrinkB": 0}
        for start, shift in zip(starts, shifts[:, ::-1], strict=True):
            axes.annotate("", start + shift, start, arrowprops=arrow)
    axes.set(xlabel="log_m10", ylabel="gamma10")
    axes.legend()
    caption = (
        f"The relation after growth by {growth:.1%}, as in Figure 10. A line is allowed only if it "
        "stays in the band throughout, which is hardest at the pivot."
    )
    return Plot("relation", figure, caption)


def _zetas(result: Result, band: Band, found: xr.Dataset) -> Plot:
    figure, (seen, sd) = new_figure(), band.zetas(np.array([band.change, band.sd]))
    axes, (low, high) = figure.subplots(), np.sort([seen + SDS * sd, seen - SDS * sd], axis=0)
    axes.fill_between([low[0], high[0]], low[1], high[1], color="0.9", label="allowed")
    for each, style in _drawn(result, found):
        end = max(1.2 * float(each["f_m_max"]), 1.2 * result.derived["f_m_emerge"]["value"])
        track = each["track"].sel(f_m=slice(end)).values
        axes.plot(*track.T, **style)
        arrow = {"arrowstyle": "->", "color": style["color"]}
        axes.annotate("", track[-1], track[-10], arrowprops=arrow)
        axes.plot(*each["emerge"].values, "*", color=style["color"], ms=11)
    x, y = (result.derived[f"zeta_{symbol}_conselice"] for symbol in ("mu", "beta"))
    axes.plot([], "k*", ms=11, label="EMERGE")
    axes.errorbar(x["value"], y["value"], y["sd"], x["sd"], "ko", ms=4, lw=1, label="Conselice")
    axes.set(xlabel="zeta_mu, per log10(1 + z)", ylabel="zeta_beta, per log10(1 + z)")
    figure.legend(loc="outside right upper")
    return Plot("zetas", figure, "The evolution as f_M grows along each arrow, as in Figure 11.")


def _rates(result: Result, found: xr.Dataset) -> Plot:
    figure, xi = new_figure(9, 3.5), found["xi"].values
    panels = figure.subplots(1, 2)
    for change, (axes, name) in enumerate(zip(panels, ("gamma10", "log_m10"), strict=True)):
        for galaxy, size in enumerate(result.details["re_kpc"]):
            each = found.isel(galaxy=galaxy, change=change)
            label = f"R_e = {size:.1f} kpc"
            axes.errorbar(xi * 1.04**galaxy, each["rate"], each["rate_sd"], fmt="o-", label=label)
        axes.axhline(0, color="0.6", lw=0.8)
        axes.set(xscale="log", xlabel="mass ratio", ylabel=f"change in {name} / f_M")
        axes.set_xticks(xi, [f"{each:g}" for each in xi])
        axes.set_xticks([], minor=True)
    panels[0].legend()
    return Plot("rates", figure, "The response per unit of growth, with the spread of the runs.")


def _posterior(result: Result, found: xr.Dataset) -> Plot:
    figure, value = new_figure(7, 3.5), {k: v["value"] for k, v in result.derived.items()}
    axes = figure.subplots()
    axes.fill_between(found["f_m"], found["posterior"], color="0.8")
    names = ("f_m_emerge", "f_m_conselice", "f_m_95", "f_m_max")
    for index, name in enumerate(names):
        axes.axvline(value[name], color=f"C{index}", label=name)
    reach = min(1.3 * max(value[name] for name in names), 1)
    axes.set(xlabel="f_M", ylabel="posterior density", xlim=(0, reach), ylim=(0, None))
    axes.legend(frameon=True)
    return Plot("posterior", figure, "With a flat prior from 0 to 1.")


def virial_factors(xi: float) -> tuple[float, float]:
    """Of size and dispersion, if a parabolic merger keeps its mass, energy and structure."""
    energy = 1 + xi ** (2 - SIZE_POWER)
    return (1 + xi) ** 2 / energy, (energy / (1 + xi)) ** 0.5


def _virial(result: Result, ratios: Floats) -> Table:
    rows = []
    for xi in ratios.tolist():
        row: list[Any] = [xi]
        for name, virial in zip(("re", "sigma_e"), virial_factors(xi), strict=True):
            own = [10 ** r[f"delta_log_{name}"] for r in result.details["runs"] if r["xi"] == xi]
            row += [float(np.median(own)), float(np.std(own)), virial]
        rows.append(row)
    names = [f"{name}{end}" for name in ("re", "sigma_e") for end in ("", "_sd", "_virial")]
    return Table("virial", ["xi", *names], rows, decimals=3)
