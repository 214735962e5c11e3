"""Where the header and the data are in a text table, and what separates its values."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from galscale.errors import InputError
from galscale.tables.lines import lines_of, split_line

_DELIMITERS = ("\t", ";", "|", ",", " ")
_NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_RULE = re.compile(r"[-=+|;,\s]*-{3}[-=+|;,\s]*")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!)")
_HEAD = 400


class Layout(NamedTuple):
    delimiter: str
    names: list[str]
    rows: list[str]


def find_layout(text: str) -> Layout:
    lines = lines_of(text)
    plain = [i for i, line in enumerate(lines) if "#" not in line or not _is_comment(line)]
    head = plain[:_HEAD]
    problem = "the table has no rows of numbers"
    for delimiter, count in _delimiters([lines[i] for i in head[len(head) // 2 :]]):
        cells = {i: _cells(lines[i], delimiter, count) for i in range(head[-1] + 1)}
        first = next(i for i in head if _has_number(cells[i]))
        above = [i for i in range(first) if cells[i] and not _has_number(cells[i])]
        if not above:
            problem = f"no line above the data names its {count} columns. Add a header line"
            continue
        # A padded title has fewer distinct cells. Names come below comments, and above units.
        order = {i: (1, -i) if i in head else (0, i) for i in above}
        header = max(above, key=lambda i: (len(set(cells[i]) - {""}), order[i]))
        # Units and rules can stand between the names and the data, and notes below it.
        start = next(i for i in head if i > header and _has_number(split_line(lines[i], delimiter)))
        rows = [lines[i] for i in plain if i >= start and lines[i] != lines[header]]
        while _is_note(rows[-1], delimiter):
            rows.pop()
        return Layout(delimiter, cells[header], rows)
    raise InputError(problem)


def layout_of_words(text: str) -> Layout:
    """For a table that need hold no number, such as a list of files. Its names come first."""
    lines = [line for line in lines_of(text) if not _RULE.fullmatch(line)]
    rows = [line for line in lines if not _is_comment(line)]
    for delimiter in _DELIMITERS if rows else ():
        count = len(split_line(rows[-1], delimiter))
        for index, line in enumerate(lines if count > 1 else ()):
            names = split_line(line.lstrip("# "), delimiter)
            if len(names) == count and all(map(str.isidentifier, names[:2])):
                rows = [each for each in lines[index + 1 :] if not _is_comment(each)]
                return Layout(delimiter, names, rows)
    raise InputError("no line names two or more columns. Add a header line")


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#") and not _SPREADSHEET_ERROR.match(line.lstrip())


def _is_note(line: str, delimiter: str) -> bool:
    """Words or a rule. A row that was cut short has a number, or no space, and is an error."""
    cells = [cell for cell in split_line(line, delimiter) if cell]
    words = delimiter != " " and not _has_number(cells) and len(cells) == 1 and " " in cells[0]
    return words or bool(_RULE.fullmatch(line) or re.match(r"Notes?\b[.:]", line))


def _has_number(cells: list[str]) -> bool:
    return any(map(_NUMBER.fullmatch, cells))


def _cells(line: str, delimiter: str, count: int) -> list[str]:
    """The line's values if it has as many as a row of data, or else nothing."""
    if _RULE.fullmatch(line):
        return []
    # Journals end each row of data with a delimiter, but not always the header.
    short = not _has_number(split_line(line, delimiter))
    forms = (line.lstrip("# "), line, line + delimiter * short)
    readings = (split_line(each, delimiter) for each in forms)
    return next((cells for cells in readings if len(cells) == count), [])


def _delimiters(rows: list[str]) -> Iterator[tuple[str, int]]:
    """Each delimiter that splits most rows into one number of values, with that number."""
    for delimiter in _DELIMITERS if rows else ():
        split = [split_line(row, delimiter) for row in rows]
        count, agreeing = Counter(map(len, split)).most_common(1)[0]
        numeric = any(_has_number(cells) for cells in split if len(cells) == count)
        if count > 1 and 2 * agreeing >= len(rows) and numeric:
            yield delimiter, count
    if 2 * sum(bool(_NUMBER.fullmatch(row.strip(' "'))) for row in rows) > len(rows):
        yield ";", 1
