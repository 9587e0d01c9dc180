"""CSV and TSV, with the text in one of their columns."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from fire_dist.errors import UserError
from fire_dist.text.records import NoSuchFieldError, field_among, no_such_field
from preprocessing.readers.base import MAX_RECORD_CHARS, Records
from preprocessing.readers.head import Head, most
from preprocessing.settings import Preparation

_SEPARATORS = "\t,;|"
_MAX_HEADER_ROW = 10
_MIN_ROWS = 3  # to recognise a table by its shape alone
_QUOTED_CELL = r'(?m)(^|\t)"([^"]|"")*+"(?=\t|$)'


class _Layout(NamedTuple):
    separator: str
    skipped: int  # the number of rows up to and including the header
    column: int
    width: int
    header: Sequence[str] = ()

    def names(self, text_field: str) -> list[str]:
        """Return a distinct name for each column. One that has none is named by its number."""
        names: list[str] = []
        for place, cell in enumerate([""] * (self.width - len(self.header)) + [*self.header]):
            is_taken = not cell.strip() or cell.strip() in (*names, text_field)
            names.append(f"column{place + 1}" if is_taken else cell.strip())
        names[self.column] = text_field
        return names

    def cells(self, row: list[str]) -> list[str]:
        if self.width == 1:  # a single column may have unquoted commas
            return [self.separator.join(row)]
        if len(row) <= self.column or any(row[self.width :]):
            raise csv.Error(f"it has {len(row)} cells, not {self.width}")
        return row


def _after_last_row(text: str) -> int:
    """Return the index after the last line end, of any system. A last \\r may be half of one."""
    return max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1


def _rows(head: Head, separator: str) -> list[list[str]]:
    """Return the complete rows in the head, empty ones included."""
    is_plain = separator == "\t" and not _has_quotes(head)
    text = io.StringIO(head.text.replace("\0", ""))
    quoting: Any = csv.QUOTE_NONE if is_plain else csv.QUOTE_MINIMAL
    rows = list(csv.reader(text, delimiter=separator, quoting=quoting))
    return rows if head.is_whole else rows[:-1] or rows


def _has_quotes(head: Head) -> bool:
    """Return whether a tab-separated file has CSV-quoted cells, and no other opening quotes."""
    text = head.text if head.is_whole else head.text.rpartition('"\n')[0] + '"\n'
    rest, count = re.subn(_QUOTED_CELL, "", text)
    return count > 0 and not re.search(r'(?m)(^|\t)"', rest)


def _separator(head: Head) -> str:
    """Return the separator that gives the most rows the same width."""

    def evenness(separator: str) -> int:
        widths = [len(row) for row in _rows(head, separator) if len(row) > 1 and any(row)]
        return max(map(widths.count, set(widths)), default=0)

    return max(_SEPARATORS, key=evenness)


def _has_row_numbers(rows: list[list[str]], named: int) -> bool:
    """Return whether each row starts with a row number that the header lacks, as R writes it."""
    are_numbered = [len(row) == named + 1 and row[0].isdecimal() for row in rows if row]
    return most(are_numbered, 1) and any(row[-1] for row in rows if row)  # and not a last separator


def _by_header(head: Head) -> _Layout | None:
    found = []
    for separator in _SEPARATORS:
        rows = _rows(head, separator)
        for number, row in enumerate(rows[:_MAX_HEADER_ROW], 1):
            if field := field_among(row, head.settings.text_field):
                shift = _has_row_numbers(rows[number:], len(row))
                column = row.index(field) + shift
                found.append(_Layout(separator, number, column, len(row) + shift, row))
    return max(found, key=lambda layout: (layout.width, layout.separator == ","), default=None)


def _layout(head: Head) -> _Layout:
    field = head.settings.text_field
    if not field.isdecimal() and (layout := _by_header(head)):
        return layout
    separator = _separator(head)
    widest = max(_rows(head, separator)[:_MAX_HEADER_ROW], key=len)
    if field.isdecimal() and 0 < int(field[:9]) <= len(widest):
        return _Layout(separator, 0, int(field) - 1, len(widest))
    error = no_such_field([cell[:30] for cell in widest], field)
    raise NoSuchFieldError(
        f"it is a table, and {error}, or a column's number if it has no header; --format text "
        "reads all cells, and --format tokenized keeps each whole"
    )


def _is_table(head: Head) -> bool:
    """Return whether a file is a table. Commas in prose vary in number, and precede a space."""
    layout = _by_header(head)
    separator = layout.separator if layout else _separator(head)
    first = layout.skipped - 1 if layout else 0
    rows = list(filter(any, _rows(head, separator)[first:]))
    width = layout.width if layout else len(rows[0]) if rows else 0
    if not most([len(row) == width > 1 for row in rows], 0.75):
        return False
    if layout and head.settings.text_field != Preparation.text_field:  # the user says so
        return True
    if separator == "\t":
        is_indented = most([not row[0].strip() for row in rows], 0.5)
        return bool(layout) or (len(rows) >= _MIN_ROWS and not is_indented)
    has_names = all(re.fullmatch(r"\w*( \w+)?", cell) for cell in rows[0])
    is_tight = separator.join(rows[0]) in head.text.replace('"', "")
    return has_names and is_tight and len(rows) >= _MIN_ROWS - bool(layout)


def has_named_column(head: Head) -> bool:
    """Return whether a file is a table whose header names the text field."""
    return _by_header(head) is not None and Csv.fits(head)


class Csv(Records):
    """A table with any of the usual separators, and quotes around the cells that need them."""

    are_typed = False
    keeps_line_ends = True
    quoting: Any = csv.QUOTE_MINIMAL
    advice = "mend its quotes, or pass --format tsv if it has tabs and its quotes are only text"

    @classmethod
    def fits(cls, head: Head) -> bool:
        return head.has_ending("csv|tsv") or head.settings.text_field.isdecimal() or _is_table(head)

    def records(self) -> Iterator[dict[str, str]]:
        layout = _layout(self.head)
        names = layout.names(self.settings.text_field)
        csv.field_size_limit(MAX_RECORD_CHARS)
        blocks = (io.StringIO(block, newline="") for block in self.decoded(_after_last_row))
        rows = csv.reader(
            chain.from_iterable(blocks),
            delimiter=layout.separator,
            quoting=self.quoting,
            strict=True,
        )
        line = 1  # where the current record begins
        try:
            for number, row in enumerate(rows):
                if number >= layout.skipped and any(map(str.strip, row)):
                    yield dict(zip(names, layout.cells(row), strict=False))
                line = rows.line_num + 1
        except csv.Error as error:
            raise UserError(f"line {line} does not fit ({error}): {self.advice}") from error


class Tsv(Csv):
    """A table with tabs and no quoting: a quote is ordinary text."""

    quoting = csv.QUOTE_NONE
    advice = "mend it, or pass --format csv if its cells are quoted"

    @classmethod
    def fits(cls, head: Head) -> bool:
        has_tabs = "\t" in head.text and (_by_header(head) or [_separator(head)])[0] == "\t"
        return has_tabs and not _has_quotes(head) and super().fits(head)
