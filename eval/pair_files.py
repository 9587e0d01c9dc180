"""Files of word or sentence pairs with scores, as people save them."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from fire_dist.errors import UserError
from fire_dist.location import Location
from fire_dist.text_files import read_text

log = logging.getLogger(__name__)

MAX_BYTES = 100_000_000
MAX_PAIRS = 1_000_000
MAX_CHARS = 10_000  # in one sentence
_MAX_LINE_CHARS = 100 * MAX_CHARS
_SPARE_LINES = 100_000  # titles, and a spreadsheet's empty rows

_DELIMITERS = "\t;|, "  # the first of those that fit best is taken
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?")  # unlike float(), it takes "nan" for a word
_TEXT_NAME = re.compile(r"(word|w|term|sentence|sent|s|text)[ _-]?[12]|(word|sentence)[ _-][ab]")
_SCORE_NAME = re.compile(r"score|similarity|sim|simlex\d*|human( \(mean\))?|rating|gold|relatedness|mean")
_NO_VALUE = re.compile(r"-|\?|n/?a|nan|null|none|inf\w*|#.*|\d.*")
_UNNAMED = (["0", "1", "2"], ["", "0", "1", "2"])  # pandas' header for columns without names

Line = tuple[int, str]  # with its number
Row = tuple[int, list[str]]  # a line number and its cells


@dataclass(frozen=True)
class Pairs:
    name: str
    left: list[str]
    right: list[str]
    gold: np.ndarray
    are_sentences: bool = False
    focus: list[int] | None = None  # WiC: the place of the target word in each left, then each right sentence

    def __len__(self) -> int:
        return len(self.gold)


def _is_number(cell: str) -> bool:
    return len(cell) < 100 and bool(_NUMBER.fullmatch(cell))


def _lines(text: str) -> list[Line]:
    """Without comments and empty lines. A file far past a limit is refused here, before any parsing."""
    lines = []
    for number, line in enumerate(io.StringIO(text), 1):
        if len(line) > _MAX_LINE_CHARS:
            raise _too_long(number)
        if line.strip() and not line.lstrip().startswith("#"):
            lines.append((number, line))
        if len(lines) > MAX_PAIRS + _SPARE_LINES:
            raise _too_many()
    return lines


def _too_long(number: int) -> UserError:
    return UserError(f"line {number} has a text longer than the limit of {MAX_CHARS:,} characters")


def _too_many() -> UserError:
    return UserError(f"it has more than the limit of {MAX_PAIRS:,} pairs")


def _rows(lines: list[Line], delimiter: str) -> Iterator[Row]:
    """Without empty rows. A spreadsheet's empty row may still have its number."""
    for number, line in lines:
        try:  # line by line, so that a sentence's unpaired quote cannot swallow the lines after it
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True), [])
        except csv.Error:
            cells = line.split(delimiter)
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > 1 or (cells and not cells[0].isdecimal()):
            yield number, cells


def _names_columns(cells: list[str]) -> bool:
    names = [cell.lower() for cell in cells if cell.lower().startswith(("word", "sent"))]
    return sum(bool(_TEXT_NAME.fullmatch(name)) for name in names) == 2 or cells in _UNNAMED


def _is_pair(cells: list[str]) -> bool:
    """A header may hold numbers too, those of the judges."""
    return len(cells) >= 3 and any(map(_is_number, cells)) and not _names_columns(cells)


def _columns(header: list[str], body: list[Row], width: int) -> tuple[int, int, int]:
    """The columns of the two texts and of the score: by the header's names, else by what they hold."""
    sample = [cells for _, cells in islice(body, 1000) if len(cells) == width]
    filled = [c for c in range(width) if any(cells[c] for cells in sample)]
    numeric = [c for c in filled if 2 * sum(_is_number(cells[c]) for cells in sample) > len(sample)]
    names = dict(enumerate(cell.lower() for cell in header))
    if len(header) == width - 1 and any(_TEXT_NAME.fullmatch(names.get(c, "")) for c in numeric):
        names = {c + 1: name for c, name in names.items()}  # R's header leaves out the column of row numbers
    texts = [c for c in filled if _TEXT_NAME.fullmatch(names.get(c, ""))] or [c for c in filled if c not in numeric]
    scores = [c for c in numeric if _SCORE_NAME.fullmatch(names.get(c, ""))] or [c for c in numeric if c not in texts]
    if len(filled) == 3 and len(texts) < 2:  # words that are numbers, such as years
        texts, scores = filled[:2], filled[2:]
    if len(scores) > 1:  # a column of row numbers is no score
        first = [cells[scores[0]] for cells in sample]
        if scores[0] < min(texts, default=0) and all(map(str.isdecimal, first)):
            scores = scores[1:] if all(int(a) < int(b) for a, b in pairwise(first)) else scores
    if len(scores) != 1 or len(texts) < 2 or (len(texts) > 2 and not header):
        raise UserError(
            f"it is unclear which of the {width} columns on line {body[0][0]} are the pair and the score: "
            "add the header word1,word2,score, and quote sentences and decimal commas"
        )
    return texts[0], texts[1], scores[0]


def _delimiter(lines: list[Line]) -> str:
    """The one that makes most lines pairs. Sentences are full of spaces, so the space must do twice as well."""
    pairs = {d: sum(_is_pair(cells) for _, cells in islice(_rows(lines, d), 1000)) for d in _DELIMITERS}
    return max(pairs, key=lambda d: pairs[d] / (2 if d == " " else 1))


def _top(rows: list[Row], first: int, delimiter: str) -> tuple[list[str], int]:
    """The header, if any, and where the pairs start. `first` is the first sound pair; faulty ones may precede it."""
    width = len(rows[first][1])
    for index, (_, cells) in enumerate(rows[:first]):
        if _names_columns(cells):
            return cells, index + 1
    start = first
    while start and len(rows[start - 1][1]) >= width and (delimiter != " " or start == first):
        start -= 1
    cells = rows[start][1]
    is_header = start < first and not any(_is_number(cell) or _NO_VALUE.fullmatch(cell.lower()) for cell in cells[1:])
    return (cells, start + 1) if is_header else ([], start)


def _refuse_title(number: int, gold: np.ndarray) -> None:
    """A title such as `Similarity ratings 2024` has the form of a pair."""
    if len(gold) > 4 and abs(gold[0] - gold[1:].mean()) > 20 * np.ptp(gold[1:]) > 0:
        raise UserError(
            f"line {number} may be a title, since {gold[0]:g} is far from all other scores: start it with #, or, if "
            "it is a pair, put the header word1,word2,score above it"
        )


def _parse(text: str, name: str) -> Pairs:
    lines = _lines(text)
    delimiter = _delimiter(lines)
    rows = list(_rows(lines, delimiter))
    widths = Counter(len(cells) for _, cells in rows if _is_pair(cells))
    if not widths:
        raise UserError("no line holds two words or sentences and a score")
    width = max(widths, key=lambda w: (widths[w], -w))
    first = next(i for i, (_, cells) in enumerate(rows) if _is_pair(cells) and len(cells) == width)
    header, start = _top(rows, first, delimiter)
    left, right, score = _columns(header, rows[first:], width)
    for number, cells in rows[: start - _names_columns(header)]:
        log.info("%s: line %d is taken for a title or header: %.60s", name, number, delimiter.join(cells))
    if hashed := len(re.findall(r"(?m)^#\w.*\d\s*$", text)):
        log.warning("%s: %d lines that start with # are taken for comments; quote a word that starts so", name, hashed)
    body = rows[start:]
    if len(body) > MAX_PAIRS:
        raise _too_many()
    for number, cells in body:
        fits = max(left, right, score) < len(cells) <= max(width, len(header))
        if not (fits and cells[left] and cells[right] and _is_number(cells[score])):
            raise UserError(f"line {number} is not a pair with a score: {delimiter.join(cells)[:80]!r}")
        if delimiter == "," and 0 < len(header) < len(cells) and "".join(cells[score + 1 : score + 2]).isdecimal():
            raise UserError(f"line {number} has more cells than the header: quote decimal commas, or name the column")
        if max(len(cells[left]), len(cells[right])) > MAX_CHARS:
            raise _too_long(number)

    texts = [cells[column] for column in (left, right) for _, cells in body]
    if all(text.lower().endswith(("-n", "-v", "-j")) for text in texts):  # MEN's parts of speech
        texts = [text[:-2] for text in texts]
    gold = np.array([float(cells[score].replace(",", ".").replace("−", "-")) for _, cells in body])
    if not header:
        _refuse_title(body[0][0], gold)
    are_sentences = 2 * sum(" " in text for text in texts) > len(texts)
    return Pairs(name, texts[: len(body)], texts[len(body) :], gold, are_sentences)


def read_pairs(file: Location) -> Pairs:
    text = read_text(file, MAX_BYTES)
    try:
        return _parse(text, file.name.rpartition(".")[0] or file.name)
    except UserError as error:
        raise UserError(f"{file}: {error}") from error
