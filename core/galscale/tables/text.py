"""Text tables as people save them: tidied in one step, then parsed by astropy."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Callable

from astropy.io import ascii as astropy_ascii
from astropy.table import Table

from galscale.errors import InputError

_DELIMITERS = ("\t", ";", "|", ",", " ")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_RULE = re.compile(r"[-=+|;,\s]*-{3}[-=+|;,\s]*")
_HEAD = 400


def read_text(text: str, wanted: Callable[[str], bool]) -> Table:
    """The wanted columns. `meta` gives all the names, and whether a comma is a decimal point."""
    if text.startswith("# %ECSV"):
        return Table.read(text.splitlines(), format="ascii.ecsv")
    if "Byte-by-byte Description" in text[:20_000]:
        return Table.read(text.splitlines(), format="ascii.cds")
    lines = [line for line in text.split("\n") if line.strip(' \t,;|"')]
    delimiter, names, rows = _layout(lines)
    keys = [f"c{i}" for i in range(len(names))]
    chosen = {key: name for key, name in zip(keys, names, strict=True) if name and wanted(name)}
    if twice := [name for name, count in Counter(chosen.values()).items() if count > 1]:
        raise InputError(f"two columns are named {twice[0]!r}. Rename one")
    # A first row with text under `id` keeps astropy from reading 007 as a number.
    primer = delimiter.join("_" if name.casefold() == "id" else "0" for name in names)
    table = _parse([delimiter.join(keys), primer, *rows], delimiter, list(chosen) or keys[:1])[1:]
    result = Table({name: table[key] for key, name in chosen.items()}, copy=False)
    result.meta.update(columns=names, decimal_comma=delimiter == ";")
    return result


def _parse(lines: list[str], delimiter: str, keys: list[str]) -> Table:
    text = "\n".join(lines) + "\n"
    if delimiter == " ":
        text = text.replace("\t", " ")
    try:
        with warnings.catch_warnings(action="ignore"):
            return astropy_ascii.read(
                text,
                format="tab" if delimiter == "\t" else "basic",
                delimiter=delimiter,
                include_names=keys,
                guess=False,
                fast_reader=text.isascii(),
            )
    except astropy_ascii.InconsistentTableError:
        count = len(_fields(lines[0], delimiter))
        for row, line in enumerate(lines[2:], 1):
            if (found := len(_fields(line, delimiter))) != count:
                raise InputError(
                    f"row {row} has {found} values for {count} columns: {line[:80]!r}. "
                    "Complete it, or start it with # to leave it out"
                ) from None
        raise


def _fields(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = line.replace("\t", " ").strip()
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _layout(lines: list[str]) -> tuple[str, list[str], list[str]]:
    """The delimiter, the column names and the lines of data."""
    plain = [i for i, line in enumerate(lines) if "#" not in line or not _is_comment(line)]
    if not any(re.search(r"\d", lines[i]) for i in plain[:_HEAD]):
        raise InputError("the table has no rows of data")
    probe = [lines[i] for i in plain[:_HEAD][len(plain[:_HEAD]) // 2 :]]
    delimiter, count = _delimiter(probe)

    def cells(index: int) -> list[str]:
        found = _fields(lines[index].lstrip("# "), delimiter)
        return found if len(found) == count and not _RULE.fullmatch(lines[index]) else []

    def numbers(index: int) -> int:
        return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells(index))

    first = next((i for i in plain[:_HEAD] if numbers(i)), None)
    if first is None:
        raise InputError("the table has no rows of numbers")
    # A title padded with delimiters, or a line of units, has empty or repeated cells.
    above = [i for i in range(first) if cells(i) and not numbers(i)]
    if not above:
        raise InputError(f"no line above the data names its {count} columns. Add a header line")
    # Among equals, names come below any comments but above any units.
    header = max(above, key=lambda i: (len(set(cells(i)) - {""}), i in plain, -i if i in plain else i))
    names = cells(header)
    rule = next((i for i in range(header, first) if _RULE.fullmatch(lines[i])), header)
    rows = [lines[i] for i in plain if i > rule and lines[i] != lines[header]]
    return delimiter, names, rows


def _delimiter(rows: list[str]) -> tuple[str, int]:
    """The first delimiter that splits most rows into the same number of values."""
    for delimiter in _DELIMITERS:
        split = [_fields(row, delimiter) for row in rows]
        count, agreeing = Counter(map(len, split)).most_common(1)[0]
        numeric = any(_NUMBER.fullmatch(cell) for cells in split for cell in cells)
        if count > 1 and 2 * agreeing >= len(rows) and numeric:
            return delimiter, count
    return " ", len(_fields(rows[-1], " "))
