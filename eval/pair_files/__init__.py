"""Reading files of scored word or sentence pairs, in the many layouts that people use."""

import logging
import re
from dataclasses import dataclass

import numpy as np

from eval.pair_files import cells
from eval.pair_files.cells import Row, is_number
from eval.pair_files.layout import Layout, find_delimiter, find_layout, names_columns
from fire_dist.errors import UserError
from fire_dist.storage.location import Location
from fire_dist.storage.text_files import read_text

log = logging.getLogger(f"fire_dist.{__name__}")

MAX_BYTES = 100_000_000
_PARTS_OF_SPEECH = ("-n", "-v", "-j")  # as MEN marks them


@dataclass(frozen=True)
class Pairs:
    name: str
    left: list[str]
    right: list[str]
    gold: np.ndarray
    are_sentences: bool = False
    # For WiC: the index of the target word in each left sentence, and then in each right one.
    focus: list[int] | None = None

    def __len__(self) -> int:
        return len(self.gold)


def _lacks_a_score(row: Row, layout: Layout) -> bool:
    """Return whether a row is a pair with no score yet. `a,2` is not: it lacks a word."""
    if not layout.has_texts(row.cells):
        return False
    if score := layout.score_of(row.cells):
        return score in cells.MISSING
    return row.is_padded or not is_number(row.cells[layout.right])


def _check(row: Row, layout: Layout, delimiter: str) -> None:
    fits = layout.is_ragged or len(row.cells) <= max(layout.width, len(layout.header))
    if not (fits and layout.has_texts(row.cells) and is_number(layout.score_of(row.cells))):
        line = delimiter.join(row.cells)
        raise UserError(f"line {row.number} is not a pair with a score: {line[:80]!r}")
    after_score = "".join(row.cells[layout.score + 1 : layout.score + 2])
    if delimiter == "," and 0 < len(layout.header) < len(row.cells) and after_score.isdecimal():
        raise UserError(
            f"line {row.number} has more cells than the header: quote decimal commas, or name the "
            "column"
        )
    if max(len(row.cells[layout.left]), len(row.cells[layout.right])) > cells.MAX_CHARS:
        raise cells.too_long(row.number)


def _refuse_title(number: int, gold: np.ndarray) -> None:
    """Refuse a first pair with an outlying score: it may be a title like `Word ratings 2024`."""
    first, others = gold[0], gold[1:]
    if len(others) > 3 and abs(first - others.mean()) > 20 * np.ptp(others) > 0:
        raise UserError(
            f"line {number} may be a title, since {first:g} is far from all other scores: start it "
            "with #, or, if it is a pair, put the header word1,word2,score above it"
        )


def _report_skipped(text: str, name: str, above: list[Row], delimiter: str) -> None:
    for row in above:
        if not names_columns(row.cells):
            line = delimiter.join(row.cells)
            log.info("%s: line %d is taken for a title or header: %.60s", name, row.number, line)
    if hashed := len(re.findall(r"(?m)^#\w.*\d\s*$", text)):
        log.warning(
            "%s: %d lines that start with # are taken for comments; quote a word that starts so",
            name,
            hashed,
        )


def _parse(text: str, name: str) -> Pairs:
    lines = cells.lines_of(text)
    delimiter = find_delimiter(lines)
    rows = list(cells.rows_of(lines, delimiter))
    layout = find_layout(rows, delimiter)
    _report_skipped(text, name, rows[: layout.start], delimiter)
    body = [row for row in rows[layout.start :] if not _lacks_a_score(row, layout)]
    if unscored := len(rows) - layout.start - len(body):
        log.warning("%s: %d pairs have no score yet, and are skipped", name, unscored)
    if len(body) > cells.MAX_PAIRS:
        raise cells.too_many()
    for row in body:
        _check(row, layout, delimiter)

    texts = [row.cells[column] for column in (layout.left, layout.right) for row in body]
    if all(text.lower().endswith(_PARTS_OF_SPEECH) for text in texts):
        texts = [text[:-2] for text in texts]
    gold = np.array([cells.to_number(row.cells[layout.score]) for row in body])
    if not layout.header:
        _refuse_title(body[0].number, gold)
    are_sentences = sum(" " in text for text in texts) > len(texts) / 2
    return Pairs(name, texts[: len(body)], texts[len(body) :], gold, are_sentences)


def read_pairs(file: Location) -> Pairs:
    """Read a file's pairs, named after its stem. docs/evaluation.md lists the layouts."""
    text = read_text(file, MAX_BYTES)
    try:
        return _parse(text, file.name.rpartition(".")[0] or file.name)
    except UserError as error:
        raise UserError(f"{file}: {error}") from error
