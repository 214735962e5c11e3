"""Which column or number of a catalogue plays each part in the relation."""

import math
import re

import xarray as xr

from galscale import (
    InputError,
    LowerLimit,
    UpperLimit,
    Weight,
    carried_terms,
    find_column,
    require_column,
    source_of,
)
from galscale_plugins.analyses.relation.config import RelationConfig

Sources = dict[str, str | float]
# Elsewhere a column such as mass_min is as likely to be the lower end of an error bar.
_STANDARD_LIMITED = ("x", "log_mstar", "log_m10")


def candidate_columns(config: RelationConfig) -> list[str]:
    """Every column that `find_sources` may ask for."""
    given = [config.x, config.y, config.x_err, config.y_err, config.y_err_lo, config.y_err_hi]
    given += [config.x_min, config.x_max, config.weight, config.z]
    y_err = config.y_err if isinstance(config.y_err, str) else f"{config.y}_err"
    implied = [f"{config.x}_err", f"{config.x}_min", "weight", y_err, f"{y_err}_lo", f"{y_err}_hi"]
    return [*(name for name in given if isinstance(name, str)), *implied]


def find_sources(config: RelationConfig, catalog: xr.Dataset) -> Sources:
    """The model's name for each quantity (`x`, `y_err`, ...) to the catalogue's."""
    x, y = require_column(catalog, config.x), require_column(catalog, config.y)
    if x == y:
        raise InputError(f"x and y are both the column {x!r}. Choose two different columns.")
    wanted: dict[str, str | float | None] = {"x": x, "y": y}
    wanted["x_err"] = _error("x", config.x_err, x, catalog)
    y_err = f"{y}_err" if config.y_err is None else config.y_err
    if config.y_err_lo is not None:
        wanted |= {"y_err_lo": config.y_err_lo, "y_err_hi": config.y_err_hi}
    elif not find_column(catalog, str(y_err)) and find_column(catalog, f"{y_err}_lo"):
        wanted |= {"y_err_lo": f"{y_err}_lo", "y_err_hi": f"{y_err}_hi"}
    else:
        wanted["y_err"] = _error("y", config.y_err, y, catalog)
    if find_column(catalog, "survey"):  # a table in the standard columns
        wanted["weight"] = find_column(catalog, "weight")
    wanted |= _carried(catalog, x, y)
    if x.casefold() in _STANDARD_LIMITED and (limit := find_column(catalog, f"{x}_min")):
        wanted["x_min"] = limit
    chosen = {"x_min": config.x_min, "x_max": config.x_max, "weight": config.weight, "z": config.z}
    wanted |= {part: value for part, value in chosen.items() if value is not None}
    return {
        part: require_column(catalog, value) if isinstance(value, str) else value
        for part, value in wanted.items()
        if value is not None and value != "none"
    }


def carried_floor(catalog: xr.Dataset, x: str) -> float:
    """The highest number that the file's own selection puts under x."""
    cuts = (t for t in carried_terms(catalog) if isinstance(t, LowerLimit) and t.column == x)
    return max((t.bound for t in cuts if not isinstance(t.bound, str)), default=-math.inf)


def _error(axis: str, given: str | float | None, column: str, catalog: xr.Dataset) -> str | float:
    if given is not None:
        return given
    if found := find_column(catalog, f"{column}_err"):
        return found
    raise InputError(
        f"{source_of(catalog)} has no column '{column}_err'. Give the error on {column} with "
        f"--{axis}-err: a column, a number, or 0 if it has none."
    )


def _carried(catalog: xr.Dataset, x: str, y: str) -> Sources:
    """The part of the file's own selection that the likelihood has to know."""
    found: Sources = {}
    for term in carried_terms(catalog):
        match term:
            case Weight():
                found["weight"] = term.column
            case LowerLimit() | UpperLimit() if term.column == x:
                part, tighter = ("x_min", max) if term.sign == ">" else ("x_max", min)
                both = found.get(part, term.bound), term.bound
                columns = [bound for bound in both if isinstance(bound, str)]
                found[part] = columns[0] if columns else float(tighter(both))
            case LowerLimit() | UpperLimit() if _quantity(term.column) == _quantity(y):
                raise InputError(
                    f"{source_of(catalog)} is cut in y ({term}), and the relation model can only "
                    f"allow for limits on x. Remove that cut."
                )
    return found


def _quantity(column: str) -> str:
    """What a column measures: a cut on `sigma` cuts `log_sigma_e` too."""
    return re.sub(r"^log_|(?<=sigma)_e$|(?<=re)(_major)?_(kpc|arcsec)$", "", column)
