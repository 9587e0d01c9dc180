"""Senses that are peaks of a field: each is a part of the word's own points."""

from typing import Any

import numpy as np

from fire_dist.families.base import HasPeaks
from fire_dist.induction.peaks import find_peaks, heights
from fire_dist.query.blend import Sum, Term
from fire_dist.query.sense import Sense, sense_id
from fire_dist.query.senses import MOST_WORDS, Senses, near_enough
from fire_dist.query.table import WordTable
from fire_dist.query.vectors import WordVectors

WORDS_OF_A_VECTOR = 10
_RADIUS = 2.5  # of a peak that no corpus has confirmed
_SMALLEST_SHARE = 0.1
_MOST_POINTS = 2000  # of a long text, the heaviest


class PeakSenses(Senses):
    """The peaks of a field, weighted by their mass. A checkpoint or a sum has no other senses."""

    def __init__(self, table: WordTable, vectors: WordVectors | None) -> None:
        super().__init__(table, vectors)
        assert isinstance(table.family, HasPeaks)
        self.family = table.family
        self._sums: dict[tuple[int, int], Sum] = {}

    def _part(self, query: Sum, has_point: np.ndarray) -> Sum:
        """Return the part of a sum that has these of its points [n K]."""
        kept = has_point.reshape(len(query.terms), -1)
        return query.with_parameters(self.family.keep_points(query.parameters, kept))

    def _describe(self, part: Sum, **facts: Any) -> Sense:
        if self.vectors and part.terms[0].sense is not None and len(part.terms) == 1:
            words = self._nearest_by_cosine(part)
        else:
            words = near_enough(self.table.nearest(part, MOST_WORDS))
        locations, masses = self.table.measure(part)
        own = masses != 0 if masses.any() else slice(None)
        top = locations[own][heights(self.family, locations[own], masses[own]).argmax()]
        return Sense(words, place=tuple(top.tolist()), **facts)

    def _peaks(self, query: Sum) -> tuple[np.ndarray, list[float]]:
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
        return peaks[kept], (sums[kept] / sums.sum()).tolist()

    def of_sum(self, query: Sum) -> list[Sense]:
        peaks, shares = self._peaks(query)
        return [
            self._describe(self._part(query, peak), weight=share / sum(shares), share=share)
            for peak, share in zip(peaks, shares, strict=True)
        ]

    def _lines(self, row: int) -> list[dict[str, Any]]:
        """Return the `weight`, the `share` and any `examples` of each of a word's senses."""
        _, shares = self._peaks(self.table.sum_of(row))
        return [{"weight": each / sum(shares), "share": each} for each in shares]

    def _find(self, row: int) -> list[Sense]:
        lines = enumerate(self._lines(row))
        return [self._describe(self.as_sum(row, index), **line) for index, line in lines]

    def _points(self, row: int) -> np.ndarray:
        """Return whether each of a word's senses has each of its points: [senses, K]"""
        return self._peaks(self.table.sum_of(row))[0]

    def as_sum(self, row: int, index: int) -> Sum:
        """Return a sense as one term. Beside other senses, its vector leans to its peak's words."""
        if (row, index) not in self._sums:
            points = self._points(row)
            part = self._part(self.table.sum_of(row), points[index])
            nearest = self.table.nearest(part, WORDS_OF_A_VECTOR) if len(points) > 1 else []
            near_rows = tuple(self.vocabulary.rows(near_enough(nearest)).tolist())
            name = sense_id(self.vocabulary.words[row], index)
            term = Term(name, row, part.parameters[0], index, near_rows)
            self._sums[row, index] = Sum((term,), np.ones(1))
        return self._sums[row, index]
