"""Senses that are peaks of a field: each is a part of the word's own points."""

from dataclasses import replace

import numpy as np

from fire_dist.families.base import HasPeaks
from fire_dist.induction.contexts import (
    ContextSpace,
    plain_contexts,
    probabilities_of_senses,
    weights_of,
)
from fire_dist.induction.peaks import find_peaks, heights
from fire_dist.query.blend import Sum, Term
from fire_dist.query.sense import Sense
from fire_dist.query.senses import Senses
from fire_dist.query.table import WordTable
from fire_dist.storage.dataset import Text
from fire_dist.storage.sense_files import Inventory

_WORDS = 30  # of a sense at most. None is less than half as similar as the first
_WORDS_OF_A_VECTOR = 10
_RADIUS = 2.5  # of a peak that no corpus has confirmed
_SMALLEST_SHARE = 0.1
_MOST_POINTS = 2000  # of a long text, the heaviest


class PeakSenses(Senses):
    """The peaks of a field, weighted by their mass. A checkpoint or a sum has no other senses."""

    def __init__(self, table: WordTable, family: HasPeaks) -> None:
        super().__init__(table)
        self.family = family

    def _describe(self, query: Sum, has_point: np.ndarray, weight: float, share: float) -> Sense:
        """Return the sense that has these of a sum's points [n K]."""
        part = self.family.only_points(query.parameters, has_point.reshape(len(query.terms), -1))
        nearest = self.table.nearest(query.with_parameters(part), _WORDS)
        best = max((score for _, score in nearest), default=0)
        words = [word for word, score in nearest if score >= min(best / 2, best)]
        locations, masses = (each[has_point] for each in self.table.measure(query))
        top = locations[heights(self.family, locations, masses).argmax()]
        return Sense(words, weight, tuple(top.tolist()), share=share)

    def _peaks(self, query: Sum) -> tuple[np.ndarray, np.ndarray]:
        """Return which points each peak has [peaks, n K], and its share, heaviest first."""
        locations, masses = self.table.measure(query)
        heaviest = np.argsort(-masses, kind="stable")[:_MOST_POINTS]
        ranks = self.table.field(query, locations[heaviest])
        found = find_peaks(locations[heaviest], ranks, _RADIUS)
        peaks = np.zeros((len(found), len(masses)), bool)
        peaks[:, heaviest] = found
        sums = np.maximum(peaks @ masses, 1e-12)
        are_large = sums >= max(_SMALLEST_SHARE * sums.sum(), 1e-6)
        kept = np.argsort(-sums, kind="stable")[: max(are_large.sum(), 1)]
        return peaks[kept], sums[kept] / sums.sum()

    def of_sum(self, query: Sum) -> list[Sense]:
        peaks, shares = self._peaks(query)
        each = zip(peaks, (shares / shares.sum()).tolist(), shares.tolist(), strict=True)
        return [self._describe(query, *peak) for peak in each]

    def _points(self, row: int) -> np.ndarray:
        """Return whether each of a word's senses has each of its points: [senses, K]"""
        return self._peaks(self.table.sum_of(row))[0]

    def as_sum(self, row: int, index: int) -> Sum:
        """A word's only sense has the word's vector. Any other leans to its nearest words."""
        senses = self.of_word(row)
        near = senses[index].words[:_WORDS_OF_A_VECTOR] if len(senses) > 1 else []
        near_rows = tuple(self.table.vocabulary.rows(near).tolist())
        parameters = self.family.only_points(self.table.rows[row], self._points(row)[index])
        return Sum((Term(senses[index].id, row, parameters, index, near_rows),), np.ones(1))


class StoredSenses(PeakSenses):
    """The peaks that the words' contexts in the corpus confirmed, at the end of training."""

    def __init__(self, table: WordTable, family: HasPeaks, inventory: Inventory) -> None:
        super().__init__(table, family)
        self.inventory = inventory
        self.space = ContextSpace(family, inventory.basis)
        # What each word adds to a context. A row is worked out when a text first has the word.
        self._vectors = np.zeros((len(table.rows), inventory.basis.projection.shape[1]), np.float32)
        self._has_vector = np.zeros(len(table.rows), bool)

    def count(self, row: int) -> int:
        return max(len(self.inventory[row]), 1)

    def _points(self, row: int) -> np.ndarray:
        has_point = np.zeros((self.count(row), self.family.locations), bool)
        for sense, points in enumerate(self.inventory[row]["points"].to_pylist()):
            has_point[sense, points] = True
        return has_point if has_point.any() else ~has_point

    def _find(self, row: int) -> list[Sense]:
        word = self.table.sum_of(row)
        lines = self.inventory[row].to_pylist() or [{"weight": 1.0, "examples": []}]
        senses = []
        for line, has_point in zip(lines, self._points(row), strict=True):
            sense = self._describe(word, has_point, line["weight"], line["weight"])
            senses.append(replace(sense, examples=line["examples"]))
        return senses

    def tag(self, text: Text, places: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
        tokens, _ = text
        new = np.unique(tokens[~self._has_vector[tokens]])
        weights = weights_of(self.table.vocabulary.frequencies)[new, None]
        self._vectors[new] = weights * self.space.of_rows(self.table.rows[new])
        self._has_vector[new] = True

        in_order = np.sort(np.concatenate([np.zeros(0, int), *places.values()]))
        around = plain_contexts(text, in_order, self._vectors)
        return {
            row: probabilities_of_senses(around[in_order.searchsorted(its)], self.inventory[row])
            for row, its in places.items()
        }
