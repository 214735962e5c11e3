"""The cuts that a table is known to have: from the settings, its columns and its metadata."""

import json
from dataclasses import replace

import numpy as np
import xarray as xr

from galscale import (
    Curve,
    Cuts,
    Flag,
    Floats,
    InputError,
    LowerLimit,
    Sample,
    UpperLimit,
    carried_terms,
    find_column,
    measured_by,
    optional_column,
    parse_filter,
    require_column,
    source_of,
    user_terms,
)
from galscale_plugins.analyses.relation.config import RelationConfig
from galscale_plugins.analyses.relation.sources import STANDARD_LIMITED, Sources

Limit = LowerLimit | UpperLimit | Curve
KINDS = {"min": LowerLimit, "max": UpperLimit}


def flagged_rows(config: RelationConfig, catalog: xr.Dataset) -> xr.Dataset:
    """The rows that pass the filters on flags and labels, which no likelihood needs to know."""
    flags = [text for text in config.where if isinstance(parse_filter(text), Flag)]
    if not flags:
        return catalog
    if "row" not in catalog.coords:
        catalog = catalog.assign_coords(row=("galaxy", 1 + np.arange(catalog.sizes["galaxy"])))
    earlier = json.loads(catalog.attrs.get("left_out", "{}"))
    sample = Cuts(*user_terms(catalog, flags)).apply(Sample(catalog, earlier))
    if not len(sample):
        raise InputError(f"{source_of(catalog)}: no row has {' and '.join(flags)}.")
    return sample.catalog.assign_attrs(left_out=json.dumps(sample.left_out))


def declared(
    config: RelationConfig, catalog: xr.Dataset, sources: Sources
) -> tuple[xr.Dataset, list[Limit]]:
    """At most one limit of each kind on each column. A setting replaces what the file says."""
    fitted = {str(sources[each.part]): each for each in config.variables}
    mass = find_column(catalog, "log_mstar") if len(config.x) > 1 else None
    watched = [*fitted, *filter(None, [mass])]
    carried = [term for term in carried_terms(catalog) if isinstance(term, Limit)]
    _check_carried(config, catalog, carried, sources)
    terms: list[Limit] = [term for term in carried if term.column in watched]
    for column in watched:
        limit = find_column(catalog, f"{column}_min")
        if (
            limit
            and column.casefold() in STANDARD_LIMITED
            and (config.general or column != sources["y"])
        ):
            terms.append(LowerLimit(column, limit))
    for column, each in fitted.items():
        for kind, bound in ((LowerLimit, each.low), (UpperLimit, each.high)):
            if bound is not None:
                terms = [term for term in terms if (term.column, type(term)) != (column, kind)]
                if bound != "none":
                    named = require_column(catalog, bound) if isinstance(bound, str) else bound
                    terms.append(kind(column, named))
    for axis, points in (("x", config.x_completeness), ("y", config.y_completeness)):
        if points:
            column = str(sources[axis])
            terms = [term for term in terms if (term.column, type(term)) != (column, Curve)]
            terms.append(curve := Curve(column, *zip(*points, strict=True)))
            _check_units(curve, optional_column(catalog, column), fitted[column].logged)
    for term in map(parse_filter, config.where):
        if not isinstance(term, Flag):
            terms.append(replace(term, column=require_column(catalog, term.column)))
    return _tightest(catalog, terms)


def _check_units(curve: Curve, given: Floats, logged: bool) -> None:
    """A curve that changes only far from the data would silently do nothing."""
    given, rises = (
        given[np.isfinite(given) & (given > 0 if logged else True)],
        np.abs(np.diff(curve.fractions)),
    )
    if len(given) < 2 or not rises.any():
        return
    middle = np.average(np.add(curve.values[1:], curve.values[:-1]) / 2, weights=rises)
    ends = np.quantile(given, [0.02, 0.98])
    at, low, high = np.log10(np.maximum([middle, *ends], 1e-300)) if logged else (middle, *ends)
    far = max(low - at, at - high) > 1.5 * (high - low)
    if far and np.ptp(curve.at(ends)) < 0.1 * rises.sum():
        raise InputError(
            f"The completeness curve changes around {curve.column} = {middle:.4g}, but the data "
            f"span {ends[0]:.4g} to {ends[1]:.4g}. Give it in that column's own units, or drop it."
        )


def _tightest(catalog: xr.Dataset, terms: list[Limit]) -> tuple[xr.Dataset, list[Limit]]:
    """Where a number and a column both limit a value, the column takes the tighter of the two."""
    found: dict[tuple[str, type], Limit] = {}
    for term in terms:
        other = found.setdefault((term.column, type(term)), term)
        if isinstance(term, Curve) or isinstance(other, Curve) or other.bound == term.bound:
            continue
        tighter = np.maximum if term.sign == ">" else np.minimum
        both = tighter(_bound(catalog, other.bound), _bound(catalog, term.bound))
        if columns := [each for each in (other, term) if each.modelled]:
            catalog = catalog.assign({columns[-1].bound: ("galaxy", both)})
        found[term.column, type(term)] = (
            columns[-1] if columns else replace(term, bound=float(both))
        )
    return catalog, list(found.values())


def _bound(catalog: xr.Dataset, bound: str | float) -> Floats:
    return optional_column(catalog, bound) if isinstance(bound, str) else np.asarray(bound, float)


def bounds_on(column: str, part: str, terms: list[Limit]) -> Sources:
    """The sources `PART_min` and `PART_max`."""
    return {
        f"{part}_{end}": term.bound if isinstance(term.bound, str) else float(term.bound)
        for term in terms
        for end, kind in KINDS.items()
        if isinstance(term, kind) and not isinstance(term, Curve) and term.column == column
    }


def _check_carried(
    config: RelationConfig, catalog: xr.Dataset, carried: list[Limit], sources: Sources
) -> None:
    y = str(sources["y"])
    for term in carried:
        on_y = measured_by(term.column) == measured_by(y)
        if not config.general and (
            on_y or (isinstance(term, Curve) and term.column == sources["x"])
        ):
            raise InputError(
                f"{source_of(catalog)} is cut in {'y' if on_y else 'x'} ({term}), and this "
                "analysis can only allow for sharp limits on x. Remove that cut, or use `fit`."
            )
        setting = {LowerLimit: "y_min", UpperLimit: "y_max", Curve: "y_completeness"}[type(term)]
        if on_y and term.column != y and getattr(config, setting) in (None, ()):
            raise InputError(
                f"{source_of(catalog)} is cut in y ({term}). Give that cut in terms of {y}, with "
                f"--{setting.replace('_', '-')}, or remove it."
            )
