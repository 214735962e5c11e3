"""Text tables as people save them: tidied in one step, then parsed by astropy."""

import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from astropy.io import ascii as astropy_ascii
from astropy.table import Table

from galscale.errors import InputError
from galscale.tables.formulas import each_of, unescaped
from galscale.tables.layout import find_layout, layout_of_words
from galscale.tables.lines import ecsv_lines, leaves_a_quote_open, split_line
from galscale.tables.values import plain

EVERY_COLUMN = "*"


def read_text(text: str, wanted: Callable[[str], bool], is_text: Callable[[str], bool]) -> Table:
    """The wanted columns. `meta` gives all the names, and whether a comma is a decimal point."""
    if "\0" in text:
        raise InputError("it holds NUL bytes, so is damaged or not UTF-8. Save it as UTF-8 CSV")
    if text.startswith("# %ECSV"):
        return Table.read(ecsv_lines(text), format="ascii.ecsv")
    if "Byte-by-byte Description" in text[:20_000] and not text.startswith("#"):
        return Table.read(text.splitlines(), format="ascii.cds")
    delimiter, names, rows = (layout_of_words if is_text(EVERY_COLUMN) else find_layout)(text)
    names = list(map(unescaped, names))
    keys = [f"c{i}" for i in range(len(names))]
    chosen = {key: name for key, name in zip(keys, names, strict=True) if name and wanted(name)}
    if twice := [name for name, count in Counter(chosen.values()).items() if count > 1]:
        raise InputError(f"two columns are named {twice[0]!r}. Rename one")
    # A first row of text keeps astropy from reading the id 007 as a number.
    primer = delimiter.join("_" if is_text(name) else "0" for name in names)
    table = _parse([delimiter.join(keys), primer, *rows], delimiter, list(chosen) or keys[:1])[1:]
    result = Table({name: table[key] for key, name in chosen.items()}, copy=False)
    for name in [each.name for each in result.itercols() if each.dtype.kind == "U"]:
        result[name] = each_of(plain(result[name]), unescaped)
    result.meta.update(columns=names, decimal_comma=delimiter == ";")
    return result


def _parse(lines: list[str], delimiter: str, keys: list[str]) -> Table:
    if delimiter == " ":
        lines = [line.replace("\t", " ") for line in lines]
    text = "\n".join(lines) + "\n"
    with suppress(astropy_ascii.InconsistentTableError), warnings.catch_warnings(action="ignore"):
        table = astropy_ascii.read(
            text if text.isascii() else lines,
            format="tab" if delimiter == "\t" else "basic",
            delimiter=delimiter,
            include_names=keys,
            guess=False,
            comment=None,
            fast_reader=text.isascii(),
        )
        if len(table) == len(lines) - 1:  # an open quote swallows the rows below it
            return table
    count = len(split_line(lines[0], delimiter))
    for row, line in enumerate(lines[2:], 1):
        if leaves_a_quote_open(line, delimiter):
            raise InputError(
                f"row {row} opens a quote that its line does not close: {line[:80]!r}. "
                "Close it on that line, or write out what a ditto mark stands for"
            )
        if (found := len(split_line(line, delimiter))) != count:
            raise InputError(
                f"row {row} has {found} values for {count} columns: {line[:80]!r}. "
                "Complete it, or start it with # to leave it out"
            )
    raise InputError(f"not every row has {count} values. Check its quotes")
