"""From a pair file's text to rows of cells, within the limits."""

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
_SPARE_LINES = 100_000  # titles, and a spreadsheet's empty rows

# Unlike float(), this takes "nan" for a word.
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?")

Line = tuple[int, str]  # with its number


class Row(NamedTuple):
    number: int  # of its line
    cells: list[str]
    is_padded: bool = False  # whether empty cells followed those


def is_number(cell: str) -> bool:
    return len(cell) < 100 and bool(_NUMBER.fullmatch(cell))


def to_number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("−", "-"))


def too_long(number: int) -> UserError:
    return UserError(f"line {number} has a text longer than the limit of {MAX_CHARS:,} characters")


def too_many() -> UserError:
    return UserError(f"it has more than the limit of {MAX_PAIRS:,} pairs")


def lines_of(text: str) -> list[Line]:
    """Without comments and empty lines. A file far past a limit is refused before any parsing."""
    lines = []
    for number, line in enumerate(io.StringIO(text), 1):
        if len(line) > _MAX_LINE_CHARS:
            raise too_long(number)
        if line.strip() and not line.lstrip().startswith("#"):
            lines.append((number, line))
        if len(lines) > MAX_PAIRS + _SPARE_LINES:
            raise too_many()
    return lines


def _split(line: str, delimiter: str) -> list[str]:
    """One line at a time, so that a sentence's unpaired quote cannot swallow the lines after it."""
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
    """Without empty rows. A spreadsheet's empty row may still have its number."""
    for number, line in lines:
        cells = _split(line, delimiter)
        if len(cells) > 1 or (cells and not cells[0].isdecimal()):
            yield Row(number, cells, line.rstrip(" \n").endswith(delimiter))
