"""Stored senses as parts of a model: where each lies, and what stands for it in a query."""

import numpy as np

from fire_dist.arrays import unit
from fire_dist.families.base import HasVectors
from fire_dist.query.blend import Sum
from fire_dist.query.neighbor_senses import NeighborSenses
from fire_dist.query.peak_senses import WORDS_OF_A_VECTOR, PeakSenses
from fire_dist.query.sense import Sense, sense_id
from fire_dist.query.stored_senses import StoredSenses
from fire_dist.query.table import best_words
from fire_dist.text import windows


def _owners(scores: np.ndarray) -> np.ndarray:
    """Give each point to a sense, from their scores [senses, points]: [senses, points] bool

    A sense that wins none takes its best from a sense that can spare it, or else shares one.
    """
    owners = scores.argmax(0)
    for sense in range(len(scores)):
        can_be_spared = np.bincount(owners)[owners] > 1
        if sense not in owners and can_be_spared.any():
            owners[np.where(can_be_spared, scores[sense], -np.inf).argmax()] = sense
    has_point = owners == np.arange(len(scores))[:, None]
    has_none = np.flatnonzero(~has_point.any(1))
    has_point[has_none, scores[has_none].argmax(1)] = True
    return has_point


class StoredPeaks(StoredSenses, PeakSenses):
    """In a potential field, a sense is a part of its word's points."""

    def _points(self, row: int) -> np.ndarray:
        """A point belongs to the sense whose nearest words have the strongest field there."""
        has_point = np.zeros((self.count(row), self.family.locations), bool)
        for index, sense in enumerate(self.inventory[row]):
            has_point[index, list(sense.points)] = True
        if self.count(row) == 1 or has_point.any(1).all():
            return has_point | (self.count(row) == 1)
        locations, masses = self.family.measure(self.table.rows[row])
        live = np.flatnonzero(masses) if masses.any() else np.arange(len(masses))
        fields = np.array([self.table.field(each, locations[live]) for each in self._near(row)])
        has_point[:, live] = _owners(unit(fields))
        return has_point

    def _near(self, row: int) -> list[Sum]:
        """Return, for each of a word's senses, the sum of the words that are most like it."""
        common = np.arange(self.vocabulary.common_words)
        if (vectors := self._vectors(row)) is not None and self.vectors:
            scores = vectors @ self.vectors.units[common].T
        else:  # a word's context, as if it stood beside this one
            beside = np.full((len(common), len(windows.OFFSETS)), windows.OUTSIDE)
            beside[:, windows.REACH + 1] = common
            centres, _, owners = self._mixture(row)
            scores = owners.T @ centres @ self.contexts.of(beside).T
        word = self.table.sum_of(row)
        best = (best_words(self.vocabulary, each, WORDS_OF_A_VECTOR, word) for each in scores)
        return [self.table.sum_of(self.vocabulary.rows(name for name, _ in some)) for some in best]

    def as_sum(self, row: int, index: int) -> Sum:
        if (row, index) not in self._sums and (vectors := self._vectors(row)) is not None:
            word = self.table.sum_of(row)
            for each, (points, vector) in enumerate(zip(self._points(row), vectors, strict=True)):
                (term,) = self._part(word, points).terms
                name = sense_id(term.name, each)
                self._sums[row, each] = Sum(
                    (term._replace(name=name, sense=each, vector=vector),), np.ones(1)
                )
        return super().as_sum(row, index)


class StoredGroups(StoredSenses, NeighborSenses):
    """In any other model, a sense lies where its nearest words gather."""

    def _with_vector(self, row: int, index: int) -> Sum:
        word = self.table.sum_of(row)
        if (vectors := self._vectors(row)) is None:
            return word
        (term,) = word.terms
        sense = term._replace(name=sense_id(term.name, index), sense=index, vector=vectors[index])
        return Sum((sense,), word.weights)

    def _find(self, row: int) -> list[Sense]:
        found = []
        for index, line in enumerate(self._lines(row)):
            words = self._nearest_by_cosine(self._with_vector(row, index))
            found.append(Sense(words, place=self._place(self.table.sum_of(row), words), **line))
        return found

    def as_sum(self, row: int, index: int) -> Sum:
        if isinstance(self.table.family, HasVectors):
            return self._with_vector(row, index)
        return super().as_sum(row, index)  # its similarity takes rows, which a sense lacks
