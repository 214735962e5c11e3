"""A column as it is stored, turned into plain numbers or text."""

import re
from typing import Any, TypeAlias

import numpy as np

from galscale.arrays import Floats, Mask
from galscale.errors import InputError

Column: TypeAlias = np.ndarray[Any, Any]

_BLANKS = ["", "-", "--", "---", "...", "cdots", "\u2026", "\u2014", "\u2013", "?"]
_BLANKS += ["nan", "na", "n/a", "#n/a", "<na>", "null", "none"]
_PLACEHOLDERS = [99, 99.9, 99.99, 999, 999.9, 9999, 99999, 999999]
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_EXPONENT = re.compile(r"\d[.,]\d+[eE]\+\d\d")
_PLUS_MINUS = ("+or-", "+/-", "\u00b1")


def plain(column: Any) -> Column:
    """A native-order array without a mask."""
    blank = np.ma.getmaskarray(column) if np.ma.isMaskedArray(column) else None
    values = np.asarray(column)
    if values.dtype.kind == "S":
        values = _decoded(values)
    elif values.dtype.kind == "O":
        values = values.astype(str)
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if values.dtype == np.float32:
        values = _as_written(values)
    if blank is None or not blank.any():
        return values
    if values.dtype.kind == "f":
        return np.where(blank, np.nan, values)
    return np.where(blank, "", values.astype(str))  # as text, since a long id is no float


def _decoded(values: Column) -> Column:
    codes = np.ascontiguousarray(values).view(np.uint8)
    if codes.max(initial=0) > 127:
        return np.strings.decode(values)
    # ASCII bytes are their own code points, and widening them is ten times quicker.
    return codes.astype(np.uint32).view(f"U{values.itemsize}")


def _as_written(values: Column) -> Column:
    """float32 as the short decimals that it stands for, so that 11.2 passes a limit of 11.2."""
    wide = values.astype(float)
    if values.ndim > 1:  # nobody types a limit on a vector
        return wide
    with np.errstate(all="ignore"):
        decade = np.nan_to_num(np.log10(np.abs(values)), posinf=0, neginf=0) + 50
        scale = (10.0 ** (56 - np.arange(100)))[decade.astype(np.intp)]
        short = np.rint(wide * scale) / scale
        return np.where(short.astype(np.float32) == values, short, wide)


def split_errors(values: Column) -> tuple[Column, Column] | None:
    """Cells such as `168 +or- 84`, as journals print them, as values and errors."""
    if values.dtype.kind != "U" or values.ndim != 1:
        return None
    for sign in _PLUS_MINUS:
        if (np.strings.find(values[:1000], sign) > 0).any():
            parts = np.char.partition(values, sign)
            return parts[:, 0], parts[:, 2]
    return None


def _rounded_ids(values: Column) -> bool:
    if values.dtype.kind == "f":
        return bool(np.abs(values[np.isfinite(values)]).max(initial=0) >= 2**53)
    return values.dtype.kind == "U" and any(map(_EXPONENT.fullmatch, values[:200]))


def as_text(values: Column, where: str) -> Column:
    """Ids and labels, stripped, with the empty string for a blank."""
    if _rounded_ids(values):
        raise InputError(
            f"{where}: these ids were saved as decimal numbers, which has rounded them. "
            "Export them again as text or integers."
        )
    if values.dtype.kind == "f":
        known = np.isfinite(values)
        whole = (values[known] % 1 == 0).all()
        values = np.where(
            known, (np.nan_to_num(values).astype(int) if whole else values).astype(str), ""
        )
    if values.dtype.kind != "U":
        return values.astype(str)
    text = np.strings.strip(values, " ")
    text[text == "null"] = ""
    return text


def as_numbers(values: Column, where: str, decimal_comma: bool = False) -> Floats:
    """Floats, with NaN for a blank. `where` names the column in an error."""
    if values.ndim != 1 or values.dtype.kind not in "fiubU":
        raise InputError(f"{where}: each galaxy needs a single number here.")
    if values.dtype.kind != "U":
        return np.asarray(values, dtype=float)
    written = np.strings.strip(values)
    lower = np.strings.lower(np.strings.replace(written, "\u2212", "-"))
    text = np.where(np.isin(lower, _BLANKS), "nan", lower)
    text = np.where(text == "true", "1", np.where(text == "false", "0", text))
    commas = np.flatnonzero(np.strings.find(text, ",") >= 0)
    if len(commas) and not (np.strings.find(text, ".") >= 0).any():
        if not decimal_comma and all(map(_THOUSANDS.fullmatch, text[commas])):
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


def placeholders(values: Floats) -> Mask:
    """-99 and its kin, unless the column's other values come close to them."""
    size = np.abs(values)
    suspect = size >= min(_PLACEHOLDERS)
    suspect[suspect] = np.isin(size[suspect], _PLACEHOLDERS)
    if not suspect.any():
        return suspect
    rest = values[~suspect & np.isfinite(values)]
    low, high = rest.min(initial=0), rest.max(initial=0)
    return np.asarray(suspect & ((values < 2 * low) | (values > 2 * high)))
