"""Finding two-word phrases by their normalised PMI (Bouma, 2009), and reading lists of phrases.

    npmi(a, b) = log(p(a b) / (p(a) p(b))) / -log p(a b)

It is 1 for words that only occur together, and 0 for independent words.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fire_dist.errors import UserError
from fire_dist.storage.location import Location
from fire_dist.storage.text_files import read_text
from fire_dist.text import tokenizer
from fire_dist.text.phrases import JOINER
from fire_dist.text.rules import Rules

MIN_PAIR_COUNT = 5  # or --min-count, if that is more. Two rare words score high by chance
MAX_LIST_BYTES = 30_000_000

_MAX_WORDS_TO_RECASE = 5
_WORD = r"^\pL[\pL\pM\pN.'-]*$"
_CLITICS = pa.array(["n't", "s", "t"])  # the ends of isn't, and of it’s


class Pairs(NamedTuple):
    """Pairs of adjacent words, with their counts and NPMI scores. Each field is [pairs]."""

    firsts: np.ndarray  # rows of the vocabulary
    seconds: np.ndarray
    counts: np.ndarray
    scores: np.ndarray


def pair_counts(rows: np.ndarray, ends: np.ndarray, words: pa.Array) -> pa.RecordBatch:
    """Count adjacent words in a sentence, without punctuation. `word` packs the pair's two rows."""
    is_word = np.array(
        pc.and_not(pc.match_substring_regex(words, _WORD), pc.is_in(words, _CLITICS))
    )
    is_pair = is_word[rows[:-1]] & is_word[rows[1:]] & (ends[:-1] == 0) & (rows[:-1] != rows[1:])
    keys = rows[:-1][is_pair].astype(np.int64) << 32 | rows[1:][is_pair]
    distinct, counts = np.unique(keys, return_counts=True)
    return pa.record_batch({"word": distinct, "count": counts})


def strong_pairs(pairs: pa.Table, counts: np.ndarray, min_count: int, threshold: float) -> Pairs:
    """Return the pairs that reach `threshold`, from summed `pair_counts` and the words' counts."""
    pairs = pairs.filter(pc.greater_equal(pairs["count"], max(min_count, MIN_PAIR_COUNT)))
    keys, together = pairs["word"].to_numpy(), pairs["count"].to_numpy()
    firsts, seconds = keys >> 32, keys & 0xFFFFFFFF
    log_total = np.log(counts.sum())
    log_together = np.log(together) - log_total
    log_apart = np.log(counts[firsts]) + np.log(counts[seconds]) - 2 * log_total
    scores = (log_together - log_apart) / -log_together
    return Pairs(*(each[scores >= threshold] for each in (firsts, seconds, together, scores)))


def phrases_of(parts: list[Pairs], words: list[str], counts: np.ndarray) -> list[str]:
    """Return the phrases. Joining goes left to right, so `los angeles` removes `downtown los`."""
    firsts, seconds, together, scores = map(np.concatenate, zip(*parts, strict=True))
    is_usual = together > counts[firsts] / 2  # most uses of the first word are in this pair
    usual_scores = np.zeros(len(words))
    usual_scores[firsts[is_usual]] = scores[is_usual]
    is_kept = scores >= usual_scores[seconds]
    pairs = zip(firsts[is_kept].tolist(), seconds[is_kept].tolist(), strict=True)
    return sorted(f"{words[first]}{JOINER}{words[second]}" for first, second in pairs)


def read_list(path: str) -> list[str]:
    """Read a file's phrases as typed, without a spreadsheet's quotes and further columns."""
    lines = read_text(Location(path), MAX_LIST_BYTES).split("\n")
    cells = (re.split(r'\t|;|",|,(?! )', line)[0].strip(' "') for line in lines)
    typed = [cell.replace(JOINER, " ") for cell in cells if not cell.startswith("#")]
    if not (phrases := [phrase for phrase in typed if len(phrase.split()) > 1]):
        raise UserError(f"{path} has no phrase: put two words or more on each line")
    return phrases


def _spellings(words: list[str]) -> Iterable[Sequence[str]]:
    """Return a phrase's spellings. One in lower case stands for its capitalised forms too."""
    if any(word != word.lower() for word in words) or len(words) > _MAX_WORDS_TO_RECASE:
        return [words]
    with_initials = product(*((word, word.capitalize()) for word in words))
    return [*with_initials, [word.upper() for word in words]]


def as_tokens(typed: list[str], rules: Rules) -> list[str]:
    """Return typed phrases as the single tokens that they become under `rules`."""
    phrases = tokenizer.tokenize_each(typed, rules).lists()
    phrases = [words[:-1] if words[-1:] == ["."] else words for words in phrases]  # of D.C.
    if rules.lowercase:
        return list(map(JOINER.join, phrases))
    return [JOINER.join(spelling) for words in phrases for spelling in _spellings(words)]
