"""Finding a pair file's delimiter, header and columns.

We know what a row must hold, two texts and a number, and `csv.Sniffer` does not: it is misled by
titles, decimal commas and the punctuation of sentences.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, pairwise

from eval.pair_files.cells import Line, Row, is_number, rows_of
from fire_dist.errors import UserError

_DELIMITERS = "\t;|, "  # the first of those that fit best is taken
_SAMPLE_ROWS = 1000
_TEXT_NAME = re.compile(r"(word|w|term|sentence|sent|s|text)[ _-]?[12]|(word|sentence)[ _-][ab]")
_SCORE_NAME = re.compile(
    r"score|similarity|sim|simlex\d*|human( \(mean\))?|rating|gold|relatedness|mean"
)
_NO_VALUE = re.compile(r"-|\?|n/?a|nan|null|none|inf\w*|#.*|\d.*")
_UNNAMED = (["0", "1", "2"], ["", "0", "1", "2"])  # pandas' header for columns without names


@dataclass(frozen=True)
class Layout:
    header: list[str]  # empty if there is none
    start: int  # the first row that is a pair
    width: int  # the cells of most pairs
    left: int  # this and the next two are columns
    right: int
    score: int


def names_columns(cells: list[str]) -> bool:
    """Whether a row is a header beyond doubt."""
    names = [cell.lower() for cell in cells if cell.lower().startswith(("word", "sent"))]
    return sum(bool(_TEXT_NAME.fullmatch(name)) for name in names) == 2 or cells in _UNNAMED


def _is_pair(row: Row) -> bool:
    """A header may hold numbers too, those of the judges."""
    return len(row.cells) >= 3 and any(map(is_number, row.cells)) and not names_columns(row.cells)


def find_delimiter(lines: list[Line]) -> str:
    """The one that makes most lines pairs."""

    def fit(delimiter: str) -> float:
        pairs = sum(map(_is_pair, islice(rows_of(lines, delimiter), _SAMPLE_ROWS)))
        return pairs / 2 if delimiter == " " else pairs  # sentences are full of spaces

    return max(_DELIMITERS, key=fit)


def _top(rows: list[Row], first: int, delimiter: str) -> tuple[list[str], int]:
    """The header, if any, and where the pairs start. Faulty ones may precede the `first` sound."""
    for index, row in enumerate(rows[:first]):
        if names_columns(row.cells):
            return row.cells, index + 1
    # Rows that are as wide belong to the table. Between spaces any title is, so one counts at most.
    earliest = max(first - 1, 0) if delimiter == " " else 0
    start = first
    while start > earliest and len(rows[start - 1].cells) >= len(rows[first].cells):
        start -= 1
    top = rows[start].cells
    has_value = any(is_number(cell) or _NO_VALUE.fullmatch(cell.lower()) for cell in top[1:])
    return (top, start + 1) if start < first and not has_value else ([], start)


def _are_row_numbers(column: tuple[str, ...]) -> bool:
    return all(map(str.isdecimal, column)) and all(int(a) < int(b) for a, b in pairwise(column))


def _texts_and_scores(header: list[str], sample: list[list[str]]) -> tuple[list[int], list[int]]:
    """The columns that may hold texts, and scores: by the header's names, else by their cells."""
    columns = list(zip(*sample, strict=True))
    filled = [c for c, column in enumerate(columns) if any(column)]
    numeric = [c for c in filled if sum(map(is_number, columns[c])) > len(sample) / 2]

    def named(pattern: re.Pattern[str], among: list[int]) -> list[int]:
        return [c for c in among if c < len(header) and pattern.fullmatch(header[c].lower())]

    if len(header) == len(columns) - 1 and named(_TEXT_NAME, numeric):
        header = ["", *header]  # R's header leaves out the column of row numbers
    texts = named(_TEXT_NAME, filled) or [c for c in filled if c not in numeric]
    scores = named(_SCORE_NAME, numeric) or [c for c in numeric if c not in texts]
    if len(filled) == 3 and len(texts) < 2:  # words that are numbers, such as years
        return filled[:2], filled[2:]
    comes_first = len(scores) > 1 and scores[0] < min(texts, default=0)
    if comes_first and _are_row_numbers(columns[scores[0]]):
        return texts, scores[1:]
    return texts, scores


def find_layout(rows: list[Row], delimiter: str) -> Layout:
    """Raises `UserError` where it is unclear."""
    widths = Counter(len(row.cells) for row in rows if _is_pair(row))
    if not widths:
        raise UserError("no line holds two words or sentences and a score")
    width = max(widths, key=lambda width: (widths[width], -width))
    first = next(i for i, row in enumerate(rows) if _is_pair(row) and len(row.cells) == width)
    header, start = _top(rows, first, delimiter)
    sample = [row.cells for row in rows[first : first + _SAMPLE_ROWS] if len(row.cells) == width]
    texts, scores = _texts_and_scores(header, sample)
    if len(scores) != 1 or len(texts) < 2 or (len(texts) > 2 and not header):
        raise UserError(
            f"it is unclear which of the {width} columns on line {rows[first].number} are the pair "
            "and the score: add the header word1,word2,score, and quote sentences and decimal "
            "commas"
        )
    return Layout(header, start, width, texts[0], texts[1], scores[0])
