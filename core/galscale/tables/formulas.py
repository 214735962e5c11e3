"""Text that a spreadsheet would run as a formula. In a CSV file, a leading ' keeps it as text."""

import re
from collections.abc import Callable

import numpy as np

from galscale.tables.values import Column

_FORMULA = re.compile(r"'*([=@]|[-+](?![\d.\s]*$))")


def escaped(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def each_of(column: Column, change: Callable[[str], str]) -> Column:
    """With `escaped` or `unescaped` applied to the few cells that it could change."""
    if column.dtype.kind != "U" or not np.isin(column.astype("U1"), list("'=@+-")).any():
        return column
    return np.array([change(each) for each in column.tolist()])
