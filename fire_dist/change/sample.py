"""The text that is compared, held in memory, and a sample of each word's uses in each period.

Uses near each other say much the same, so the unit of evidence is a *stretch*: a document, several
short ones in a row, or a part of a very long one.
"""

from typing import NamedTuple

import numpy as np

from fire_dist.change.periods import NO_PERIOD, Periods
from fire_dist.storage.dataset import Dataset
from fire_dist.text import windows
from fire_dist.text.tokenizer import PASSAGE_END, SENTENCE_END

MOST_TOKENS = 64_000_000
FREQUENT_WORDS = 50_000  # no others are compared
_USES_OF_A_WORD, _FEWEST_IN_A_PERIOD = 1200, 30
_USES_IN_A_TIMELINE = 500  # of each period
_USUAL_STRETCH, _STRETCHES = 2000, 32  # tokens; but so many stretches in the second largest period
_LONGEST_STRETCH, _FEWEST_PARTS = 10_000, 100  # tokens; but at most such a part of the whole text
_TOKENS_AT_ONCE = 2**22


class Pieces(NamedTuple):
    """Parts of a dataset in their order, none of which spans two documents. Each is [pieces]."""

    starts: np.ndarray
    lengths: np.ndarray
    periods: np.ndarray
    stretches: np.ndarray  # numbered period after period


def _ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the numbers of some ranges, one after another."""
    return np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())


def _firsts(stretches: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(stretches, prepend=-1))


def _allowance(tokens: np.ndarray) -> float:
    """Return how many of its `tokens` [periods] a period may give, for `MOST_TOKENS` in all."""
    limits = np.append(0, np.sort(tokens))
    return float(np.interp(MOST_TOKENS, np.minimum.outer(limits, tokens).sum(1), limits))


def _pieces(periods: Periods, random: np.random.Generator) -> Pieces:
    """Cut the periods into stretches, and draw of each period its share of `MOST_TOKENS`."""
    usual = int(np.clip(np.sort(periods.tokens)[-2] // _STRETCHES, 1, _USUAL_STRETCH))
    longest = int(np.clip(periods.tokens.sum() // _FEWEST_PARTS, 1, _LONGEST_STRETCH))
    parts = -(-np.diff(periods.bounds) // longest)
    starts = periods.bounds[:-1].repeat(parts) + longest * _ranges(0 * parts, parts)
    lengths, of_pieces = (
        np.diff(starts, append=periods.bounds[-1]),
        periods.of_documents.repeat(parts),
    )

    order = np.argsort(of_pieces, kind="stable")
    before = lengths[order].cumsum() - lengths[order]
    is_first = (np.diff(before // usual, prepend=-1) != 0) | (
        np.diff(of_pieces[order], prepend=-2) != 0
    )
    stretches = np.empty(len(order), np.int64)
    stretches[order] = is_first.cumsum() - 1

    chances = _allowance(periods.tokens) / periods.tokens.clip(1)
    is_kept = random.random(stretches.max() + 1)[stretches] < chances[of_pieces]
    is_kept &= of_pieces != NO_PERIOD
    return Pieces(*(each[is_kept] for each in (starts, lengths, of_pieces, stretches)))


def _read(dataset: Dataset, pieces: Pieces) -> tuple[np.ndarray, np.ndarray]:
    """Return the pieces' tokens [n], and what kind of end follows each [n]."""
    tokens, ends = [], []
    edges = pieces.starts.searchsorted(dataset.starts)
    for index in np.flatnonzero(np.diff(edges)).tolist():
        shard, inside = dataset.shard(index), slice(edges[index], edges[index + 1])
        local = _ranges(pieces.starts[inside] - dataset.starts[index], pieces.lengths[inside])
        tokens.append(shard.tokens[local])
        ends.append(shard.token_ends[local])
    all_ends = np.concatenate(ends)
    all_ends[pieces.lengths.cumsum() - 1] = PASSAGE_END
    return np.concatenate(tokens), all_ends


class Uses(NamedTuple):
    """Some uses of a word, stretch after stretch and so period after period."""

    places: np.ndarray  # [uses] in the sample's text
    periods: np.ndarray  # [uses]
    firsts: np.ndarray  # [stretches] the index of each stretch's first use

    @property
    def sizes(self) -> np.ndarray:
        """How many uses each stretch has: [stretches]"""
        return np.diff(self.firsts, append=len(self.places))

    def by_stretch(self, values: np.ndarray) -> np.ndarray:
        """Return the mean of some values [uses, D] in each stretch: [stretches, D]"""
        from fire_dist.kernels.cpu.group_sums import group_means  # numba is slow to import

        return group_means(values, self.firsts)


class Sample:
    """Of text that is repeated, such as a footer or a copied document, a random copy is kept.

    Attributes:
        tokens: [n], with 0 in place of the other copies.
        is_end: Whether a passage ends after each [n].
        counts: Of the `FREQUENT_WORDS` in those tokens [periods, words].
        drawn, sizes: How many tokens of each period were read, and are kept [periods].
    """

    def __init__(self, dataset: Dataset, periods: Periods, seed: int) -> None:
        random = np.random.default_rng(seed)
        self._pieces = _pieces(periods, random)
        self._offsets = self._pieces.lengths.cumsum() - self._pieces.lengths
        self.tokens, ends = _read(dataset, self._pieces)
        self.is_end = ends == PASSAGE_END
        self._passages = windows.bounds_of(self.is_end)
        self._sentences = windows.bounds_of(ends >= SENTENCE_END)
        is_repeat = self._repeats(random)
        self.tokens[is_repeat] = 0

        of_tokens = self._pieces.periods.astype(np.uint8).repeat(self._pieces.lengths)
        self.drawn = np.bincount(self._pieces.periods, self._pieces.lengths, len(periods.names))
        self.sizes = np.bincount(of_tokens[~is_repeat], minlength=len(periods.names))
        periods.require_enough(self.sizes, "tokens that are not repeated")
        self._draw(of_tokens, min(len(dataset.vocabulary), FREQUENT_WORDS), random)

    def _piece_of(self, places: np.ndarray) -> np.ndarray:
        return self._offsets.searchsorted(places, "right") - 1

    def _repeats(self, random: np.random.Generator) -> np.ndarray:
        from fire_dist.kernels.cpu.repeats import repeats  # numba is slow to import

        starts, stops, stretches = self._sentences[:-1], self._sentences[1:], self._pieces.stretches
        turns = random.permutation(stretches.max() + 1)[stretches[self._piece_of(starts)]]
        order = np.argsort(turns, kind="stable")
        return repeats(self.tokens, starts[order], stops[order])

    def _draw(self, of_tokens: np.ndarray, words: int, random: np.random.Generator) -> None:
        """Count the words, and draw as many uses of each from every period."""
        periods, firsts = len(self.sizes), range(0, len(self.tokens), _TOKENS_AT_ONCE)

        def cells(first: int) -> np.ndarray:
            rows, its = (each[first : first + _TOKENS_AT_ONCE] for each in (self.tokens, of_tokens))
            return np.where(rows < words, rows, 0) + words * its.astype(np.int32)

        counts = sum(np.bincount(cells(first), minlength=periods * words) for first in firsts)
        self.counts = np.reshape(counts, (periods, words))
        large_periods = max(self.sizes.sum() ** 2 / np.square(self.sizes).sum(), 2)
        chances = max(_USES_OF_A_WORD / large_periods, _FEWEST_IN_A_PERIOD) / self.counts.clip(1)
        chances[:, 0] = 0
        drawn = []
        for first in firsts:
            its_chances = chances.ravel()[cells(first)]
            drawn.append(first + np.flatnonzero(random.random(len(its_chances)) < its_chances))
        places = np.concatenate(drawn)
        stretches = self._pieces.stretches[self._piece_of(places)]
        order = np.lexsort([stretches, self.tokens[places].astype(np.uint16)])
        self._places, self._stretches = places[order], stretches[order]
        self._periods = of_tokens[self._places]
        self._starts = self.tokens[self._places].searchsorted(np.arange(words + 1))

    def uses(self, row: int) -> Uses:
        own = slice(self._starts[row], self._starts[row + 1])
        return Uses(self._places[own], self._periods[own], _firsts(self._stretches[own]))

    def for_a_timeline(self, row: int) -> Uses:
        """Return enough of a word's uses to show each period on its own."""
        if len(self.sizes) == 2:
            return self.uses(row)
        places = np.flatnonzero(self.tokens == row)
        pieces = self._piece_of(places)
        chances = _USES_IN_A_TIMELINE / self.counts[self._pieces.periods[pieces], row]
        drawn = np.flatnonzero(np.random.default_rng(row).random(len(places)) < chances)
        drawn = drawn[np.argsort(self._pieces.stretches[pieces[drawn]], kind="stable")]
        _, _, periods, stretches = (each[pieces[drawn]] for each in self._pieces)
        return Uses(places[drawn], periods, _firsts(stretches))

    @property
    def burstiness(self) -> np.ndarray:
        """Each word's mean number of uses in a stretch, as seen from one of those uses: [words]"""
        rows = self.tokens[self._places]
        is_first = (np.diff(self._stretches, prepend=-1) != 0) | (np.diff(rows, prepend=-1) != 0)
        sizes = np.diff(np.flatnonzero(is_first), append=len(rows))
        squares = np.bincount(rows[is_first], sizes**2, len(self._starts) - 1)
        return (squares / np.diff(self._starts).clip(1)).clip(1)

    def anywhere(self, period: int, count: int) -> np.ndarray:
        """Return up to so many places, evenly spread over a period's known words."""
        is_own = self._pieces.periods == period
        offsets, lengths = self._offsets[is_own], self._pieces.lengths[is_own]
        ranks = np.arange(0, lengths.sum(), max(lengths.sum() // count, 1))
        pieces = lengths.cumsum().searchsorted(ranks, "right")
        places = ranks + (offsets + lengths - lengths.cumsum())[pieces]
        return places[self.tokens[places] > 0]

    def windows(self, places: np.ndarray) -> np.ndarray:
        return windows.windows_in(self.tokens, self._passages, places)

    def sentence_lengths(self, places: np.ndarray) -> np.ndarray:
        after = self._sentences.searchsorted(places, "right")
        return self._sentences[after] - self._sentences[after - 1]

    def in_dataset(self, places: np.ndarray) -> np.ndarray:
        """Turn places in the sample's text into places in the dataset."""
        pieces = self._piece_of(places)
        return places + self._pieces.starts[pieces] - self._offsets[pieces]
