"""Finding a pair file's delimiter, header and columns.

We know what a row must hold, two texts and a number, and `csv.Sniffer` does not: it is misled by
titles, decimal commas and the punctuation of sentences.
"""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from eval.pair_files.cells import MISSING, Line, Row, is_number, rows_of, to_number
from fire_dist.errors import UserError

_DELIMITERS = "\t;|, "  # in order of preference, for ties
_SAMPLE_ROWS = 1000
_TEXT_NAME = re.compile(r"(word|w|term|sentence|sent|s|text)[ _-]?[12]|(word|sentence)[ _-][ab]")
_SCORE_NAME = re.compile(
    r"score|similarity|sim|simlex\d*|human( \(mean\))?|rating|gold|relatedness|mean|label|average"
    r"|(avg|mean|gold|sim|similarity|relatedness)[ _](score|rating)"
)
_LABEL = re.compile(r"[A-Za-z]{1,2}|[A-Z/_-]+|noun|verb|adj|adv|.*<b>.*")  # or SCWS's context
_NO_VALUE = re.compile(r"-|\?|n/?a|nan|null|none|inf\w*|#.*|\d.*")
_UNNAMED = (["0", "1", "2"], ["", "0", "1", "2"])  # pandas' header for columns without names


@dataclass(frozen=True)
class Layout:
    header: list[str]  # empty if there is none
    start: int  # the first row that is a pair
    width: int  # the number of cells that most pairs have
    left: int  # left, right and score are column indices
    right: int
    score: int
    is_ragged: bool = False  # whether a pair may have more cells than most

    def has_texts(self, cells: list[str]) -> bool:
        return max(self.left, self.right) < len(cells) and all(
            [cells[self.left], cells[self.right]]
        )

    def score_of(self, cells: list[str]) -> str:
        return cells[self.score] if self.score < len(cells) else ""


def names_columns(cells: list[str]) -> bool:
    """Return whether a row is clearly a header."""
    names = [cell.lower() for cell in cells if cell.lower().startswith(("word", "sent"))]
    return sum(bool(_TEXT_NAME.fullmatch(name)) for name in names) == 2 or cells in _UNNAMED


def _is_pair(row: Row) -> bool:
    """Return whether a row looks like a scored pair. A header may hold the judges' numbers."""
    return len(row.cells) >= 3 and any(map(is_number, row.cells)) and not names_columns(row.cells)


def find_delimiter(lines: list[Line]) -> str:
    """Return the delimiter under which the most lines look like pairs."""

    def fit(delimiter: str) -> float:
        pairs = sum(map(_is_pair, islice(rows_of(lines, delimiter), _SAMPLE_ROWS)))
        return pairs / 2 if delimiter == " " else pairs  # sentences are full of spaces

    return max(_DELIMITERS, key=fit)


def _header_and_start(rows: list[Row], first: int, delimiter: str) -> tuple[list[str], int]:
    """Return the header, if any, and the first pair's index. Bad pairs may come before `first`."""
    for index, row in enumerate(rows[:first]):
        if names_columns(row.cells):
            return row.cells, index + 1
    # Rows above that are as wide as a pair belong to the table. Split at spaces, any title is that
    # wide, so only one such row counts.
    earliest = max(first - 1, 0) if delimiter == " " else 0
    start = first
    while start > earliest and len(rows[start - 1].cells) >= len(rows[first].cells):
        start -= 1
    top = rows[start].cells
    has_value = any(is_number(cell) or _NO_VALUE.fullmatch(cell.lower()) for cell in top[1:])
    return (top, start + 1) if start < first and not has_value else ([], start)


def _is_numeric(column: tuple[str, ...]) -> bool:
    given = [cell for cell in column if cell not in MISSING]
    return sum(map(is_number, given)) > len(given) / 2


def _are_row_numbers(column: tuple[str, ...]) -> bool:
    return all(map(str.isdecimal, column)) and all(int(a) < int(b) for a, b in pairwise(column))


def _without_labels(texts: list[int], columns: list[tuple[str, ...]]) -> list[int]:
    """Return the text columns without those of labels: parts of speech, relations and genres."""
    others = [c for c in texts if not all(map(_LABEL.fullmatch, columns[c]))]
    sentences = [c for c in others if sum(" " in cell for cell in columns[c]) > len(columns[c]) / 2]
    variety = {c: len(set(columns[c])) for c in others}
    varied = [c for c in others if 3 * variety[c] > max(variety.values()) and variety[c] > 1]
    return next((some for some in (others, sentences, varied) if len(some) == 2), texts)


def _is_mean(first: int, sample: list[list[str]]) -> bool:
    """Return whether column `first` is the mean of the judges' ratings to its right."""

    def fits(row: list[str]) -> bool:
        ratings = [to_number(cell) for cell in row[first + 1 :] if is_number(cell)]
        has_judges = len(ratings) > 1 and is_number(row[first])
        return has_judges and abs(to_number(row[first]) - sum(ratings) / len(ratings)) < 0.06

    return sum(map(fits, sample)) > 0.8 * len(sample)


def _without_ids(scores: list[int], texts: list[int], columns: list[tuple[str, ...]]) -> list[int]:
    """Return the score columns without row numbers and years, which come before the pair."""
    if len(scores) < 2 or scores[0] > min(texts, default=0):
        return scores
    *before, last = scores
    are_whole = {c: all(map(str.isdecimal, columns[c])) for c in scores}
    if last < texts[0] and all(are_whole[c] for c in before) and not are_whole[last]:
        return [last]
    return scores[1:] if _are_row_numbers(columns[scores[0]]) else scores


def _texts_and_scores(header: list[str], sample: list[list[str]]) -> tuple[list[int], list[int]]:
    """Return the candidate text columns and score columns, by header name or else by content."""
    columns = list(zip(*sample, strict=True))
    filled = [c for c, column in enumerate(columns) if any(column)]
    numeric = [c for c in filled if _is_numeric(columns[c])]

    def named(pattern: re.Pattern[str], among: list[int]) -> list[int]:
        return [c for c in among if c < len(header) and pattern.fullmatch(header[c].lower())]

    if len(header) == len(columns) - 1 and named(_TEXT_NAME, numeric):
        header = ["", *header]  # R's header leaves out the column of row numbers
    texts = named(_TEXT_NAME, filled) or [c for c in filled if c not in numeric]
    scores = named(_SCORE_NAME, numeric) or [c for c in numeric if c not in texts]
    if len(filled) == 3 and len(texts) < 2:  # words that are numbers, such as years
        return filled[:2], filled[2:]
    if len(texts) > 2 and not header:
        texts = _without_labels(texts, columns)
    scores = _without_ids(scores, texts, columns)
    if len(scores) > 2 and _is_mean(scores[0], sample):
        return texts, scores[:1]
    return texts, scores


def _is_short_pair(row: Row, layout: Layout, sample: list[list[str]]) -> bool:
    """Return whether a short row above the others is a pair, with fewer judges or no score yet."""
    if not layout.has_texts(row.cells):
        return False
    if score := layout.score_of(row.cells):
        return layout.is_ragged and is_number(score)
    has_spaces = any(" " in cells[layout.left] for cells in sample)
    return row.is_padded and has_spaces == (" " in row.cells[layout.left] + row.cells[layout.right])


def _usual_width(pairs: list[list[str]]) -> int:
    """Return the usual number of cells. Unscored pairs with an id only look like narrower pairs."""
    if not pairs:
        raise UserError("no line holds two words or sentences and a score")
    widths = Counter(map(len, pairs))
    width = max(widths, key=lambda width: (widths[width], -width))
    have_ids_alone = all(
        cells[0].isdecimal() and not is_number(cells[-1]) for cells in pairs if len(cells) == width
    )
    scored = [cells for cells in pairs if len(cells) > width and is_number(cells[width])]
    return _usual_width(scored) if have_ids_alone and scored else width


def find_layout(rows: list[Row], delimiter: str) -> Layout:
    """Find the header and the columns of a file's rows. Raise `UserError` if they are unclear."""
    width = _usual_width([row.cells for row in rows if _is_pair(row)])
    first = next(i for i, row in enumerate(rows) if _is_pair(row) and len(row.cells) == width)
    header, start = _header_and_start(rows, first, delimiter)
    sample = [row.cells for row in rows[first : first + _SAMPLE_ROWS] if len(row.cells) == width]
    texts, scores = _texts_and_scores(header, sample)
    is_named = [bool(_SCORE_NAME.fullmatch(name.lower())) for name in header]
    if any(is_named[width:]) and not any(is_named[:width]):
        raise UserError("no pair has a score yet")
    if len(scores) != 1 or len(texts) < 2 or (len(texts) > 2 and not header):
        raise UserError(
            f"it is unclear which of the {width} columns on line {rows[first].number} are the pair "
            "and the score: add the header word1,word2,score, and quote sentences and decimal "
            "commas"
        )
    is_ragged = width > 3 and (delimiter == "\t" or _is_mean(scores[0], sample))
    layout = Layout(header, start, width, texts[0], texts[1], scores[0], is_ragged)
    while not header and start and _is_short_pair(rows[start - 1], layout, sample):
        start -= 1
    return replace(layout, start=start)
