"""The periods of a corpus, read through the model that was trained on all of them."""

import logging
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import loky
import numpy as np
from threadpoolctl import threadpool_limits

from fire_dist.arrays import unit
from fire_dist.change.distance import FEWEST_STRETCHES, Move, move_of
from fire_dist.change.periods import NO_PERIOD, Periods
from fire_dist.change.sample import Sample
from fire_dist.change.shares import Shares
from fire_dist.change.topics import Topics
from fire_dist.errors import UserError
from fire_dist.families.base import HasPeaks
from fire_dist.query.parts import Parts
from fire_dist.query.stored_senses import StoredSenses

log = logging.getLogger(__name__)

_MARGIN = 4  # a word with an expected count of 16 hardly ever occurs fewer than 5 times
_RIDGE = 1e-3  # relative to the topics' variance
_USES_OF_A_NEIGHBOR = 5
_MOST_THREADS = 4  # more would wait for Python's lock


class Comparison:
    """Each word's move and the shares of its senses, by its row in the model.

    Attributes:
        counts: Of the most frequent words, in the whole corpus [periods, words].
        moves: Of the words that stand in enough stretches.
        sense_shares: [periods, senses], of those of them that have several senses.
    """

    def __init__(self, parts: Parts, periods: Periods, seed: int) -> None:
        if not (isinstance(parts.family, HasPeaks) and isinstance(parts.senses, StoredSenses)):
            raise UserError("only a finished model of the recipe potential shows what changed")
        self.parts, self.family, self.senses = parts, parts.family, parts.senses
        self.periods, self.seed = periods, seed
        dataset, frequencies = parts.source.dataset, parts.vocabulary.frequencies
        if left_out := int((periods.of_documents == NO_PERIOD).sum()):
            log.warning(f"{left_out:,} documents have no period or group, and are not compared")
        self.sample = Sample(dataset, periods, seed)
        self.counts = periods.counts(dataset, self.sample.counts.shape[1])
        # What a corpus lost to its own min_count must not look like a change in its neighbours.
        is_used = frequencies >= _MARGIN * (periods.unseen / periods.tokens).max()
        self.topics = Topics(self.sample, parts.vectors.values, frequencies, is_used)

        self.is_word = np.array(
            [any(map(str.isalnum, word)) for word in parts.vocabulary.words[: self.counts.shape[1]]]
        )
        self.is_word[0] = False
        rows = np.flatnonzero(self.is_word & (self.sample.counts.sum(0) >= 2 * FEWEST_STRETCHES))
        self.sense_shares: dict[int, np.ndarray] = {}
        self._topic_sums: dict[int, np.ndarray] = {}
        with threadpool_limits(1), ThreadPoolExecutor(min(loky.cpu_count(), _MOST_THREADS)) as pool:
            moves = zip(rows.tolist(), pool.map(self._measure, rows.tolist()), strict=True)
            self.moves = {row: move for row, move in moves if move}
        if not self.moves:
            raise UserError(
                f"no word stands in {FEWEST_STRETCHES} parts of each side: are the texts too "
                "short, or in different languages?"
            )

    def _measure(self, row: int) -> Move | None:
        uses = self.sample.uses(row)
        topics = uses.by_stretch(self.topics.of(uses))
        move = move_of(topics, uses.periods[uses.firsts], self.periods, self.seed << 16 | row)
        if move:
            self._topic_sums[row] = topics.sum(0)
            if self.senses.count(row) > 1:
                self.sense_shares[row] = Shares(self.senses, row, self.sample, uses).by_period
        return move

    def weights(self, row: int) -> np.ndarray:
        """Return a word's uses in each period, without the repeated ones: [periods]"""
        return self.sample.counts[:, row] * self.periods.tokens / self.sample.drawn.clip(1)

    def is_in_use(self, is_in: np.ndarray) -> np.ndarray:
        """Return whether each word is used in some periods [periods]: [words]"""
        return self.is_word & (self.sample.counts[is_in].sum(0) >= _USES_OF_A_NEIGHBOR)

    @cached_property
    def to_vector(self) -> np.ndarray:
        """The linear map [D, D'] from a word's mean topic to its vector (à la carte embedding)."""
        rows = list(self.moves)
        topics = unit(np.array([self._topic_sums[row] for row in rows]))
        ridge = _RIDGE * len(rows) * np.eye(topics.shape[1], dtype=np.float32)
        return np.linalg.solve(topics.T @ topics + ridge, topics.T @ self.topics.units[rows])
