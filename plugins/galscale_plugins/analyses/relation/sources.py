"""Which column or number of a catalogue plays each part in the relation."""

from collections.abc import Sequence

import xarray as xr

from galscale import (
    InputError,
    Weight,
    carried_terms,
    find_column,
    parse_filter,
    require_column,
    source_of,
    suggestion,
)
from galscale_plugins.analyses.relation.config import RelationConfig, Variable

Sources = dict[str, str | float]
STANDARD_LIMITED = ("x", "log_mstar", "log_m10")
"""Elsewhere a column such as mass_min is as likely to be the lower end of an error bar."""


def is_filter(text: str) -> bool:
    """Rather than the name of a column."""
    return bool(set(text) & set("<>=&"))


def candidate_columns(config: RelationConfig) -> list[str]:
    """Every column that a fit may ask for."""
    names: list[str | float | None] = [config.weight, config.z, "weight", f"l_{config.y}"]
    for each in config.variables:
        error = each.error if isinstance(each.error, str) else f"{each.column}_err"
        names += [each.column, *each.sides, each.low, each.high, f"{each.column}_min"]
        names += [error, f"{error}_lo", f"{error}_hi"]
    names += [text.rpartition("=")[2].strip() for text in (*config.corr, *config.cov)]
    for text in filter(None, (*config.where, config.y_upper, config.y_lower)):
        names.append(parse_filter(text).column if is_filter(text) else text)
    names += ["log_mstar", "log_mstar_min"] * (len(config.x) > 1)  # a plane is often cut in mass
    return [name for name in names if isinstance(name, str)]


def find_sources(config: RelationConfig, catalog: xr.Dataset) -> Sources:
    """The model's name for each quantity (`x`, `y_err`, ...) to the catalogue's."""
    found = measured_sources(config, catalog, config.variables)
    weights = [term.column for term in carried_terms(catalog) if isinstance(term, Weight)]
    standard = find_column(catalog, "survey") and find_column(catalog, "weight")
    if (weight := config.weight or (weights[-1] if weights else standard)) and weight != "none":
        found["weight"] = require_column(catalog, weight)
    return found


def measured_sources(
    config: RelationConfig, catalog: xr.Dataset, variables: Sequence[Variable]
) -> Sources:
    """Those of these variables, of their errors, and of the redshift."""
    columns = [require_column(catalog, each.column) for each in variables]
    found: Sources = {}
    for each, column in zip(variables, columns, strict=True):
        if (first := variables[columns.index(column)].part) != each.part:
            raise InputError(
                f"{first} and {each.part} are both the column {column!r}. Choose different columns."
            )
        found |= {each.part: column, **_errors(each._replace(column=column), catalog)}
    for kind in ("corr", "cov"):
        for text in getattr(config, kind):
            pair, value = _pair(kind, text, config.variables)
            if found.keys() & {f"{each}_{'_'.join(pair)}" for each in ("corr", "cov")}:
                raise InputError(f"{kind} = {text!r}: that pair already has a correlation.")
            if set(pair) <= found.keys():
                found[f"{kind}_{'_'.join(pair)}"] = value
    found |= {"z": config.z} if config.z else {}
    return {k: require_column(catalog, v) if isinstance(v, str) else v for k, v in found.items()}


def _errors(variable: Variable, catalog: xr.Dataset) -> Sources:
    part, column, (lo, hi) = variable.part, variable.column, variable.sides
    error = f"{column}_err" if variable.error is None else variable.error
    if lo is None and not find_column(catalog, str(error)) and find_column(catalog, f"{error}_lo"):
        lo, hi = f"{error}_lo", f"{error}_hi"
    if lo is not None and hi is not None:
        if part not in ("x", "y"):
            raise InputError(
                f"Only the first predictor can have asymmetric errors. Put {column} first, or "
                "give it one error with --x-err."
            )
        return {f"{part}_err_lo": lo, f"{part}_err_hi": hi}
    if variable.error is None and not find_column(catalog, str(error)):
        raise InputError(
            f"{source_of(catalog)} has no column '{column}_err'. Give the error on {column} with "
            f"--{part[0]}-err: a column, a number, or 0 if it has none."
        )
    return {f"{part}_err": error}


def _pair(kind: str, text: str, variables: Sequence[Variable]) -> tuple[list[str], str | float]:
    """The two parts that `A,B=VALUE` names, in the model's order, and the value."""
    names, _, value = (each.strip() for each in text.rpartition("="))
    parts = {each.column.casefold(): each.part for each in variables}
    wanted = [each.strip().casefold() for each in names.split(",")] if names else list(parts)
    if len(set(wanted)) != 2 or len(wanted) != 2:
        raise InputError(
            f"{kind} = {text!r}: name two of the fitted columns, as in "
            f"{variables[0].column},{variables[-1].column}={value}."
        )
    if unknown := [name for name in wanted if name not in parts]:
        known = suggestion(unknown[0], [each.column for each in variables])
        raise InputError(f"{kind} = {text!r}: {unknown[0]!r} is not being fitted. {known}")
    pair = [part for name, part in parts.items() if name in wanted]
    try:
        return pair, float(value)
    except ValueError:
        return pair, value
