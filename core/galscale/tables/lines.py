"""Text as lines and cells. A quote may enclose a cell, or stand for arcseconds or a ditto."""

import csv
import re
from collections import Counter
from functools import cache

_QUOTED_CELL = re.compile(r'(?<![^\t;|,\n])"(?:[^"]++|"")*+"(?![^\t;|,\n])')
_ECSV_LINE = re.compile(r'#.*|(?:[^"\n]++|"[^"]*+"|")++')


def lines_of(text: str) -> list[str]:
    """Those that hold anything. A line break within a quoted cell does not end one."""
    lines = text.split("\n")
    if '"' in text and any(line.count('"') % 2 for line in lines):
        lines = [line.replace("\0", "\n") for line in _breaks_hidden(text, lines).split("\n")]
    return [line for line in lines if line.strip(' \t,;|"')]


def _breaks_hidden(text: str, lines: list[str]) -> str:
    """With NUL for each line break within quotes, unless it would join two whole rows."""

    @cache
    def usual(delimiter: str) -> int:
        counts = Counter(line.count(delimiter) for line in lines if not line.count('"') % 2)
        return max(counts.keys() - {0}, key=lambda n: (counts[n], n), default=len(text))

    def hidden(cell: re.Match[str]) -> str:
        start, end = cell.span()
        if "\n" not in cell[0] or not (beside := (text[start - 1] + text[end]).strip("\n")):
            return cell[0]
        spanned = text[text.rfind("\n", 0, start) + 1 : text.index("\n", end)].split("\n")
        whole = sum(line.count(beside[0]) >= usual(beside[0]) for line in spanned)
        return cell[0] if whole > 1 else cell[0].replace("\n", "\0")

    text = f"\n{text}\n"
    return _QUOTED_CELL.sub(hidden, text)


def ecsv_lines(text: str) -> list[str]:
    """A program wrote these, so its quotes come in pairs."""
    return _ECSV_LINE.findall(text)


def leaves_a_quote_open(line: str, delimiter: str) -> bool:
    reader = csv.reader([line.replace("\n", " "), ""], delimiter=delimiter, skipinitialspace=True)
    next(reader)
    return reader.line_num > 1


def split_line(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        line = line.replace("\t", " ").strip()
    # A stray quote must not make a row of numbers pass for a title or a note.
    quote = None if leaves_a_quote_open(line, delimiter) else '"'
    reader = csv.reader(
        [line.replace("\n", " ")], delimiter=delimiter, quotechar=quote, skipinitialspace=True
    )
    return [cell.strip() for cell in next(reader, [])]
