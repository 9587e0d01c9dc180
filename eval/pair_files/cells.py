"""Splitting a pair file's text into rows of cells, within the size limits."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from fire_dist.errors import UserError

MISSING = ("NA", "#N/A", "#DIV/0!")  # as R and spreadsheets write a score that is not there yet
MAX_PAIRS = 1_000_000
MAX_CHARS = 10_000  # in one sentence
_MAX_LINE_CHARS = 100 * MAX_CHARS
_SPARE_LINES = 100_000  # allowed beyond MAX_PAIRS, for titles and a spreadsheet's empty rows

# Unlike float(), this treats "nan" as a word.
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?")

Line = tuple[int, str]  # a line's number and its text


class Row(NamedTuple):
    number: int  # of its line
    cells: list[str]
    is_padded: bool = False  # whether trailing empty cells were removed


def is_number(cell: str) -> bool:
    return len(cell) < 100 and bool(_NUMBER.fullmatch(cell))


def to_number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("−", "-"))


def too_long(number: int) -> UserError:
    """Return the error for a text that is too long, on the line of this number."""
    return UserError(f"line {number} has a text longer than the limit of {MAX_CHARS:,} characters")


def too_many() -> UserError:
    """Return the error for a file with too many pairs."""
    return UserError(f"it has more than the limit of {MAX_PAIRS:,} pairs")


def lines_of(text: str, comment: str = "#") -> list[Line]:
    """Return the numbered lines, without comments and empty ones. Refuse an oversized file."""
    lines = []
    for number, line in enumerate(io.StringIO(text), 1):
        if len(line) > _MAX_LINE_CHARS:
            raise too_long(number)
        if line.strip() and not line.lstrip().startswith(comment):
            lines.append((number, line))
        if len(lines) > MAX_PAIRS + _SPARE_LINES:
            raise too_many()
    return lines


def _split(line: str, delimiter: str) -> list[str]:
    """Split one line into cells. Line by line, an unpaired quote cannot swallow later lines."""
    try:
        reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True)
        cells = next(reader, [])
    except csv.Error:
        cells = line.split(delimiter)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def rows_of(lines: list[Line], delimiter: str) -> Iterator[Row]:
    """Yield the rows that are not empty. A row with only a row number counts as empty."""
    for number, line in lines:
        cells = _split(line, delimiter)
        if len(cells) > 1 or (cells and not cells[0].isdecimal()):
            yield Row(number, cells, line.rstrip(" \n").endswith(delimiter))
