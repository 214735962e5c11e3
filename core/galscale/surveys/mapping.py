"""A column map at work: any table's columns as standard ones."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr

from galscale.arrays import Floats
from galscale.errors import InputError
from galscale.selection import Flag, Term, parse_filter, tests_text
from galscale.surveys.config import ColumnMap, ColumnRule
from galscale.surveys.standard import IMF_OFFSETS, LABELS, LITTLE_H, UNITS, is_standard, quantity_of
from galscale.tables.columns import find_column, number_column, require_column, text_column
from galscale.tables.read import read_catalog


def mapped_columns(path: Path, mapping: ColumnMap) -> xr.Dataset:
    """The mapped columns of a file, its standard ones, and those that the filters test."""
    rules, filters = mapping.columns, [parse_filter(text) for text in mapping.where]
    named = [name for rule in rules.values() for name in rule.sources]
    # `value +or- error` cells bring an error column that the file does not list.
    named += [*(f"{name}_err" for name in named), *(term.column for term in filters)]
    raw = read_catalog(
        path,
        lambda name: is_standard(name) or name in {each.strip().casefold() for each in named},
        text=rules["id"].sources if "id" in rules else (),
    )
    own = {
        key: ColumnRule(column=find_column(raw, key))
        for key in (str(name).casefold() for name in raw if raw[name].ndim == 1)
        if is_standard(key) and quantity_of(key) not in rules.keys() - {key} and key not in rules
    }
    for name, rule in rules.items():
        error = rule.column and find_column(raw, f"{rule.column}_err")
        if error and not any(key.startswith(f"{name}_err") for key in rules):
            own[f"{name}_err"] = ColumnRule(column=error)
    mapped = apply_rules(raw, own | rules)
    if curve := find_column(raw, "sigma_lnl"):
        mapped["sigma_lnl"] = raw[curve]
    for term in filters:
        if term.column not in mapped and (found := find_column(raw, term.column)):
            read = text_column if tests_text(term) else number_column
            mapped[term.column] = ("galaxy", read(raw, found))
    if not mapped.sizes.get("galaxy"):
        raise InputError(
            f"{path} has no rows, or no standard column. Map its columns, as in "
            f"--set columns.z=NAME. It has: {', '.join(raw.attrs['columns'][:30])}."
        )
    return mapped.assign_attrs(raw.attrs)


def user_terms(catalog: xr.Dataset, where: Iterable[str]) -> list[Term]:
    """The filters, in the catalogue's spelling, with ids and labels compared as text."""
    terms: list[Term] = []
    for term in map(parse_filter, where):
        term = replace(term, column=require_column(catalog, term.column))
        if catalog[term.column].dtype.kind == "U":
            if not isinstance(term, Flag) or term.test == "&":
                raise InputError(f"The filter {term}: {term.column} is text. Use == or !=.")
            term = replace(term, values=tuple(map(str, term.values)))
        elif tests_text(term):
            raise InputError(f"The filter {term}: {term.column} holds numbers, not text.")
        terms.append(term)
    return terms


def apply_rules(raw: xr.Dataset, rules: Mapping[str, ColumnRule]) -> xr.Dataset:
    columns = {}
    for name, rule in rules.items():
        parent = rules.get(quantity_of(name), rule)
        if name in LABELS:
            columns[name] = text_column(raw, require_column(raw, rule.column or ""))
        elif rule.percentiles:  # eqs. 1 and 2 of Cannarozzo et al. (2020)
            low, high = (_converted(name, _numbers(raw, key), rule) for key in rule.percentiles)
            columns = {f"{name}_err": np.abs(high - low) / 2} | columns | {name: (high + low) / 2}
        elif rule.column is None:
            columns[name] = np.full(raw.sizes.get("galaxy", 0), rule.value)
        elif "_err" in name and parent is not rule and parent.column:
            columns[name] = _error(name, raw, rule, parent)
        elif (
            name in ("ra", "dec")
            and rule.unit
            and raw[require_column(raw, rule.column)].dtype.kind == "U"
        ):
            columns[name] = _sexagesimal(raw, rule.column, rule.unit)
        else:
            columns[name] = _converted(name, _numbers(raw, rule.column), rule)
    return xr.Dataset({name: ("galaxy", values) for name, values in columns.items()})


def _numbers(raw: xr.Dataset, column: str) -> Floats:
    return number_column(raw, require_column(raw, column))


def _sexagesimal(raw: xr.Dataset, column: str, unit: str) -> Floats:
    from astropy.coordinates import Angle

    try:
        return np.asarray(Angle(text_column(raw, require_column(raw, column)), unit).deg)
    except ValueError as error:
        raise InputError(f"{raw.attrs['source']}, column {column}: {error}.") from None


def _factor(name: str, rule: ColumnRule) -> float:
    """What takes the linear quantity from the rule's unit and h to the standard ones."""
    quantity = quantity_of(name)
    power = {"solMass": 2, "kpc": 1}.get(UNITS.get(quantity, ""), 0)
    if rule.h != LITTLE_H and not is_standard(name):
        raise InputError(
            f"columns.{name}: how h enters is known only for the standard columns. Use scale."
        )
    factor = (rule.h / LITTLE_H) ** power
    if rule.unit is None:
        return factor
    from astropy.units import Unit

    try:
        return float(factor * Unit(rule.unit).to(UNITS.get(quantity, "")))
    except ValueError:
        raise InputError(
            f"columns.{name}: the unit {rule.unit!r} cannot be converted to "
            f"{UNITS.get(quantity, 'a plain number')}."
        ) from None


def _converted(name: str, values: Floats, rule: ColumnRule) -> Floats:
    values = values * rule.scale
    if rule.power_of_ten:
        values = 10 ** values.clip(max=300)
    if rule.log:
        values = np.log10(np.where(values > 0, values, np.nan))
    if "_err" in name and name.startswith("log_"):
        return values
    if rule.log or name.startswith("log_"):
        return values + math.log10(_factor(name, rule)) + IMF_OFFSETS[rule.imf] + rule.offset
    return values * _factor(name, rule) + rule.offset


def _error(name: str, raw: xr.Dataset, rule: ColumnRule, parent: ColumnRule) -> Floats:
    """An error column, which is in the same unit as its value's column unless it says otherwise."""
    errors = _numbers(raw, rule.column or "") * rule.scale
    if parent.power_of_ten:
        values = _converted(quantity_of(name), _numbers(raw, parent.column or ""), parent)
        return np.asarray(errors * values * math.log(10))
    if parent.log and rule.unit != "dex":
        values = _numbers(raw, parent.column or "")
        return np.asarray(errors / np.where(values > 0, values, np.nan) / math.log(10))
    if parent.log or name.startswith("log_"):
        return errors
    return errors * (
        _factor(name, rule) if rule.unit else abs(parent.scale) * _factor(name, parent)
    )
