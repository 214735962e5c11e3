"""Finding a catalogue's columns by name, and reading them as numbers."""

import re
from collections.abc import Iterable

import numpy as np
import xarray as xr

from galscale.arrays import Floats, Mask
from galscale.errors import InputError, suggestion
from galscale.sample import Sample

_BLANKS = [
    "",
    "-",
    "--",
    "---",
    "...",
    "\u2014",
    "\u2013",
    "?",
    "na",
    "n/a",
    "#n/a",
    "null",
    "none",
]
_PLACEHOLDERS = [
    sign * size for sign in (1, -1) for size in (99, 99.9, 99.99, 999, 999.9, 9999, 99999, 999999)
]
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def source_of(catalog: xr.Dataset) -> str:
    return str(catalog.attrs.get("source", "the table"))


def find_column(catalog: xr.Dataset, name: str) -> str | None:
    """The catalogue's spelling of `name`. Case matters only where it tells two columns apart."""
    if name in catalog:
        return name
    alike = [str(each) for each in catalog if str(each).casefold() == name.strip().casefold()]
    if len(alike) > 1:
        raise InputError(f"{source_of(catalog)}: {name!r} could be {' or '.join(alike)}. Pick one.")
    return alike[0] if alike else None


def require_column(catalog: xr.Dataset, name: str) -> str:
    if found := find_column(catalog, name):
        return found
    known = catalog.attrs.get("columns", map(str, catalog))
    raise InputError(f"{source_of(catalog)} has no column {name!r}. {suggestion(name, known)}")


def numeric_sample(catalog: xr.Dataset, names: Iterable[str]) -> Sample:
    """These columns as floats, with `row` and any `id`, less the rows that lack a number."""
    size = catalog.sizes.get("galaxy", 0)
    if not size:
        raise InputError(f"{source_of(catalog)}: the table has no rows of data.")
    numbers = {name: _numbers(catalog, name) for name in names}
    labels = {"row": ("galaxy", np.arange(1, size + 1))}
    if found := find_column(catalog, "id"):
        labels["id"] = ("galaxy", catalog[found].values.astype(str))
    columns = {name: ("galaxy", values) for name, values in numbers.items()}
    sample = Sample(xr.Dataset(columns, coords=labels, attrs=catalog.attrs))
    if size > 3 and sum(map(_ends_in_total, numbers.values())) > 1:
        sample = sample.keep(np.arange(size) < size - 1, "row of totals")
    for name in numbers:
        sample = sample.keep(np.isfinite(sample.catalog[name].values), f"blank or NaN in {name}")
        real = ~_placeholders(sample.catalog[name].values)
        sample = sample.keep(real, f"placeholder such as -99 in {name}")
    return sample


def _ends_in_total(values: Floats) -> bool:
    total = values[:-1][np.isfinite(values[:-1])].sum()
    return bool(total and abs(values[-1] - total) < 1e-3 * abs(total))


def _placeholders(values: Floats) -> Mask:
    """-99 and its kin, unless the column's other values come close to them."""
    suspect = np.isin(values, _PLACEHOLDERS)
    low, high = values[~suspect].min(initial=0), values[~suspect].max(initial=0)
    return np.asarray(suspect & ((values < 2 * low) | (values > 2 * high)))


def _numbers(catalog: xr.Dataset, name: str) -> Floats:
    values = catalog[name].values
    where = f"{source_of(catalog)}, column {name}"
    if values.ndim != 1 or values.dtype.kind not in "fiubU":
        raise InputError(f"{where}: each galaxy needs a single number here.")
    if values.dtype.kind != "U":
        return np.asarray(values, dtype=float)
    written = np.strings.strip(values)
    text = np.where(np.isin(np.strings.lower(written), _BLANKS), "nan", written)
    text = np.strings.replace(text, "\u2212", "-")
    commas = np.flatnonzero(np.strings.find(text, ",") >= 0)
    if len(commas) and not (np.strings.find(text, ".") >= 0).any():
        if not catalog.attrs.get("decimal_comma") and all(map(_THOUSANDS.fullmatch, text[commas])):
            raise InputError(
                f"{where}, row {commas[0] + 1}: the comma in {text[commas[0]]} could mark "
                "decimals or thousands. Use a decimal point."
            )
        text = np.strings.replace(text, ",", ".")
    try:
        return np.asarray(text.astype(float))
    except ValueError:
        row = next(i for i, each in enumerate(text) if not _is_number(each))
        raise InputError(
            f"{where}, row {row + 1}: {str(written[row])!r} is not a number. Correct it, or "
            "leave it blank."
        ) from None


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
