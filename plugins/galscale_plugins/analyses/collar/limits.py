"""The collar mass above which a table is complete, whatever a galaxy's profile."""

import math
from collections.abc import Iterator

import numpy as np
import xarray as xr

from galscale import Floats, InputError, LowerLimit, Term, UpperLimit, per_galaxy
from galscale_plugins.analyses.collar.config import LOWEST_MASS, CollarConfig
from galscale_plugins.analyses.relation.edges import has_sharp_lower_edge
from galscale_plugins.selections.completeness import Completeness, CompletenessConfig

_ROUNDING = 1e-3
_STRAYS = 20


def collar_limits(
    table: xr.Dataset, terms: tuple[Term, ...], config: CollarConfig
) -> tuple[Floats, list[str]]:
    """Each galaxy's limit, and a note on each one that was worked out.

    `table` has the mass in the chosen aperture as `log_m10`, and that in 10 kpc as `standard`.
    """
    floor = config.log_m10_min or (LOWEST_MASS if config.published else -math.inf)
    limits, notes = [np.full(table.sizes["galaxy"], floor)], []
    stated = _stated(table, terms, "log_m10")
    if stated is not None:
        limits.append(stated + _largest_gain(table, "standard"))
    total = _stated(table, terms, "log_mstar")
    for limit, note in _of_flux(table, terms, config) if stated is None else ():
        notes.append(note)
        if limit is not None:
            limits.append(limit)
            # A survey's log_mstar_min only marks that same flux limit, unless it was applied.
            if total is not None and (table["log_mstar"].values < total - _ROUNDING).any():
                total = _stated(
                    table.drop_vars("log_mstar_min", errors="ignore"), terms, "log_mstar"
                )
    if config.log_mstar_min is not None:
        total = per_galaxy(table, config.log_mstar_min)
    elif total is None and "log_mstar" in table and (edge := _total_edge(table)) is not None:
        total = per_galaxy(table, edge)
    if total is not None and "log_mstar" in table:
        limits.append(total + _largest_gain(table, "log_mstar"))
        notes.append(
            f"The table is cut in total mass (at {np.median(total):.4g}), which loses the compact "
            f"galaxies of a given collar mass first. So only those with log_m10 >= "
            f"{np.median(limits[-1]):.4g}, where no profile is lost, were fitted."
        )
    return np.max(limits, axis=0), notes


def _stated(table: xr.Dataset, terms: tuple[Term, ...], mass: str) -> Floats | None:
    """From the standard column, and the cuts that the file carries."""
    cuts = [t.bound for t in terms if isinstance(t, LowerLimit) and t.column == mass]
    bounds = [each for each in [*cuts, f"{mass}_min"] if each in table or not isinstance(each, str)]
    return np.max([per_galaxy(table, each) for each in bounds], axis=0) if bounds else None


def _largest_gain(table: xr.Dataset, mass: str) -> float:
    """Above a limit in `mass` plus this, even the most extreme profile passes that limit."""
    return float((table["log_m10"] - table[mass]).max())


def _total_edge(table: xr.Dataset) -> float | None:
    """Where total mass ends abruptly, but for a few strays.

    A cut in collar mass leaves an edge there too, but a softer one than its own.
    """
    order = np.argsort(table["log_mstar"].values)
    total, error = (table[name].values[order] for name in ("log_mstar", "log_m10_err"))
    collar, near = np.sort(table["standard"].values), 10 + len(order) // 100
    for skip in range(min(1 + len(order) // 100, _STRAYS)):
        depths = [(each[skip:][:near] - each[skip]).mean() for each in (total, collar)]
        if depths[0] < depths[1] and has_sharp_lower_edge(total[skip:], error[skip:]):
            return float(total[skip])
    return None


def faintest(table: xr.Dataset, terms: tuple[Term, ...], config: CollarConfig) -> float:
    cuts = (t.bound for t in terms if isinstance(t, UpperLimit) and t.column == config.magnitude)
    numbers = [each for each in cuts if not isinstance(each, str)]
    # Without a stated limit, the few faintest may be strays beyond it.
    return min(numbers) if numbers else float(table["magnitude"].quantile(0.998))


def _of_flux(
    table: xr.Dataset, terms: tuple[Term, ...], config: CollarConfig
) -> Iterator[tuple[Floats | None, str]]:
    if "magnitude" not in table:
        return
    settings = CompletenessConfig(level=config.completeness)
    if config.published:
        settings = CompletenessConfig(
            recipe="published", paper="liu2025", level=config.completeness
        )
    depth = faintest(table, terms, config)
    try:
        found = Completeness(table, "magnitude", depth, settings, mass="log_m10")
    except InputError as error:
        yield None, f"This sample is NOT known to be complete in log_m10. {error}"
    else:
        yield found.limits(table["z"].values), (
            f"Only galaxies above the {100 * found.level:g}% completeness limit in log_m10 for "
            f"{config.magnitude} < {depth:.2f} were fitted."
        )  # fmt: skip
