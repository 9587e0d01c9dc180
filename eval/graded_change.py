"""Scoring a ranking of words against people's graded judgements of their change."""

import logging
import re
from itertools import islice

import numpy as np

from eval import statistics
from eval.pair_files import MAX_BYTES, cells
from eval.pair_files.cells import Row, is_number
from eval.results import Result, Subject
from fire_dist.errors import UserError
from fire_dist.storage.location import Location
from fire_dist.storage.text_files import read_text

log = logging.getLogger(f"fire_dist.{__name__}")

_DELIMITERS = "\t;|, "  # in order of preference, for ties
_SAMPLE_ROWS = 1000
_WORD_NAMES = ("word", "lemma", "target", "term")
_SCORE_NAMES = ("score", "change_graded", "graded", "change", "gold", "distance")
_PART_OF_SPEECH = re.compile(r"(_(nn?|vb?|a|jj|adj|noun|verb)|\.[nva])$")  # as in plane_nn
_FORMULA_GUARD = re.compile(r"^'(?=[-=+@])")


def _is_scored(row: Row) -> bool:
    return len(row.cells) > 1 and any(map(is_number, row.cells[1:]))


def _columns(rows: list[Row]) -> tuple[int, int, int]:
    """Return the index of the first row below any title and header, of the word and the score."""
    for index, row in enumerate(rows[:_SAMPLE_ROWS]):
        names = [cell.casefold() for cell in row.cells]
        word, score = (
            next((names.index(name) for name in known if name in names), None)
            for known in (_WORD_NAMES, _SCORE_NAMES)
        )
        if word is not None and score is not None:
            return index + 1, word, score
    widths = [len(row.cells) for row in rows if _is_scored(row)]
    if not widths or np.median(widths) != 2:
        raise UserError("it needs a word and a score on each line, or the header word,score")
    return next(i for i, row in enumerate(rows) if _is_scored(row) and len(row.cells) == 2), 0, 1


def _parse(text: str) -> dict[str, float]:
    lines = cells.lines_of(text, comment="# ")  # a word may be a hashtag

    def fit(delimiter: str) -> int:
        return sum(map(_is_scored, islice(cells.rows_of(lines, delimiter), _SAMPLE_ROWS)))

    best = max(map(fit, _DELIMITERS))  # a title such as `Ratings 2024` fits spaces alone
    rows = list(cells.rows_of(lines, next(each for each in _DELIMITERS if 2 * fit(each) >= best)))
    start, word, score = _columns(rows)
    for row in filter(_is_scored, rows[:start]):
        log.warning("line %d is taken for a title", row.number)
    scores: dict[str, float] = {}
    for row in rows[start:]:
        name, value = ("".join(row.cells[column : column + 1]) for column in (word, score))
        if value in ("", *cells.MISSING):
            continue
        if not name or not is_number(value):
            raise UserError(f"line {row.number} is not a word with a score")
        number = cells.to_number(value)
        if scores.setdefault(_FORMULA_GUARD.sub("", name), number) != number:
            raise UserError(f"line {row.number} gives {name!r:.60} a second score")
    if not scores:
        raise UserError("it has no word with a score")
    return scores


def read_scores(file: Location) -> dict[str, float]:
    """Read a file with a word and a number on each line: a ranking, or graded change."""
    text = read_text(file, MAX_BYTES)
    try:
        return _parse(text)
    except UserError as error:
        raise UserError(f"{file}: {error}") from error


def score(ranking: dict[str, float], name: str, graded: dict[str, float]) -> list[Result]:
    """Return Spearman's ρ. A word that is not ranked gets the middle score, or is left out."""
    in_any_case = {word.casefold(): value for word, value in reversed(ranking.items())}

    def found(word: str) -> float:
        spellings = word.casefold(), _PART_OF_SPEECH.sub("", word.casefold())
        fitting = (in_any_case[each] for each in spellings if each in in_any_case)
        return ranking.get(word, next(fitting, np.nan))

    ours, gold = np.array(list(map(found, graded))), np.array(list(graded.values()))
    is_ranked = np.isfinite(ours)
    filled = np.where(is_ranked, ours, np.median(ours[is_ranked]) if is_ranked.any() else 0)
    columns = {"paper": (filled, gold), "strict": (ours[is_ranked], gold[is_ranked])}
    return [
        Subject("change", name, protocol, len(gold), int(is_ranked.sum())).measure(
            "spearman", statistics.spearman, *both
        )
        for protocol, both in columns.items()
    ]
