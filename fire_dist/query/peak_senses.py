"""Senses that are peaks of a field: each is a part of the word's own points."""

from dataclasses import replace

import numpy as np

from fire_dist.families.base import HasPeaks
from fire_dist.induction.contexts import (
    SENTENCE_REACH,
    ContextSpace,
    contexts,
    probabilities_of_senses,
    weights_of,
)
from fire_dist.induction.peaks import find_peaks, heights
from fire_dist.query.blend import Blend
from fire_dist.query.sense import Sense, sense_id
from fire_dist.query.senses import NeighborSenses
from fire_dist.query.space import WordSpace
from fire_dist.storage.dataset import Text
from fire_dist.storage.sense_files import Inventory

_WORDS = 30  # of a sense at most. None is less than half as similar as the first
_RADIUS = 2.5  # of a peak that no corpus has confirmed
_SMALLEST_SHARE = 0.1
_MOST_POINTS = 2000  # of a long text, the heaviest


class BarePeaks(NeighborSenses):
    """The peaks of a checkpoint or of a sum, which no corpus has confirmed. Weights go by mass."""

    def __init__(self, model: WordSpace, family: HasPeaks) -> None:
        super().__init__(model)
        self.family = family

    def _describe(self, blend: Blend, has_point: np.ndarray, weight: float, share: float) -> Sense:
        """The sense that has these of a blend's points [n K]."""
        rows = self.model.rows_of(blend.rows)
        rows = self.family.only_points(rows, has_point.reshape(len(rows), -1))
        nearest = self.model.nearest(blend, rows, _WORDS)
        best = max((cosine for _, cosine in nearest), default=0)
        words = [word for word, cosine in nearest if cosine >= min(best / 2, best)]
        locations, masses = (each[has_point] for each in self.model.measure(blend))
        top = locations[heights(self.family, locations, masses).argmax()]
        return Sense(words, weight, tuple(top.tolist()), share=share)

    def _peaks(self, blend: Blend) -> tuple[np.ndarray, np.ndarray]:
        """Whether each has each point [peaks, n K], and their shares [peaks], heaviest first."""
        locations, masses = self.model.measure(blend)
        heaviest = np.argsort(-masses, kind="stable")[:_MOST_POINTS]
        ranks = self.model.field(blend, locations[heaviest])
        found = find_peaks(locations[heaviest], ranks, _RADIUS)
        peaks = np.zeros((len(found), len(masses)), bool)
        peaks[:, heaviest] = found
        sums = np.maximum(peaks @ masses, 1e-12)
        are_large = sums >= max(_SMALLEST_SHARE * sums.sum(), 1e-6)
        kept = np.argsort(-sums, kind="stable")[: max(are_large.sum(), 1)]
        return peaks[kept], sums[kept] / sums.sum()

    def of_sum(self, blend: Blend) -> list[Sense]:
        peaks, shares = self._peaks(blend)
        weights = shares / shares.sum()
        each = zip(peaks, weights.tolist(), shares.tolist(), strict=True)
        return [self._describe(blend, *peak) for peak in each]

    def points(self, row: int) -> np.ndarray:
        """Whether each of a word's senses has each of its points: [senses, K]"""
        return self._peaks(self.model.word_at(row))[0]

    def parameters(self, row: int, index: int) -> np.ndarray:
        """Of a sense: its word's row, with no mass at the points of the other senses."""
        return self.family.only_points(self.model.table[row], self.points(row)[index])

    def blend(self, row: int, index: int) -> Blend:
        return self.model.word_at(row + (index + 1) * len(self.model))


class ConfirmedPeaks(BarePeaks):
    """The peaks that the corpus bore out at the end of training."""

    def __init__(self, model: WordSpace, family: HasPeaks, inventory: Inventory) -> None:
        super().__init__(model, family)
        self.inventory = inventory
        self.space = ContextSpace(family, inventory.basis)
        self.context_weights = weights_of(model.vocabulary.frequencies)

    def count(self, row: int) -> int:
        return max(len(self.inventory[row]), 1)

    def points(self, row: int) -> np.ndarray:
        has_point = np.zeros((self.count(row), self.family.locations), bool)
        for sense, points in enumerate(self.inventory[row]["points"].to_pylist()):
            has_point[sense, points] = True
        return has_point if has_point.any() else ~has_point

    def of_word(self, row: int) -> list[Sense]:
        word = self.model.word_at(row)
        lines = self.inventory[row].to_pylist() or [{"weight": 1.0, "examples": []}]
        senses = []
        for index, (line, has_point) in enumerate(zip(lines, self.points(row), strict=True)):
            sense = self._describe(word, has_point, line["weight"], line["weight"])
            name = sense_id(self.model.words[row], index)
            senses.append(replace(sense, id=name, examples=line["examples"]))
        return senses

    def tag(self, text: Text, places: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
        tokens, is_end = text
        rows, renumbered = np.unique(tokens, return_inverse=True)
        vectors = self.context_weights[rows, None] * self.space.of_rows(self.model.table[rows])
        short_text = renumbered.astype(np.int32), is_end
        tags = {}
        for row, its_places in places.items():
            around = contexts(short_text, its_places, vectors, SENTENCE_REACH)
            tags[row] = probabilities_of_senses(around, self.inventory[row])
        return tags
