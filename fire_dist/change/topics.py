"""A use's topic: the weighted sum of its surrounding words' vectors, less its period's mean."""

import numpy as np

from fire_dist.arrays import unit
from fire_dist.change.sample import Sample, Uses
from fire_dist.induction.field_contexts import contexts
from fire_dist.text.vocabulary import sif
from fire_dist.text.windows import REACH

_WHITENING = 0.25  # at 0.5 all directions would count alike, noise included
_PLACES = 20_000  # that show what is usual
_KERNEL_WIDTH = 48


class Topics:
    """The topics in a sample, partly whitened so that no broad subject dominates.

    Args:
        vectors, frequencies: Of the model's words [words, D] and [words].
        is_used: Whether each word may count in a topic [words].
    """

    def __init__(
        self, sample: Sample, vectors: np.ndarray, frequencies: np.ndarray, is_used: np.ndarray
    ) -> None:
        self._text = sample.tokens, sample.is_end
        weights = sif(frequencies).astype(np.float32)
        weights[0] = 0
        centre = np.average(vectors, 0, weights * frequencies).astype(np.float32)
        self.units = unit(vectors - centre)
        weighted = (weights * is_used)[:, None] * self.units
        self._vectors = np.pad(weighted, ((0, 0), (0, -vectors.shape[1] % _KERNEL_WIDTH)))
        places = np.linspace(0, len(sample.tokens) - 1, _PLACES).astype(np.int64)
        variances, directions = np.linalg.eigh(np.cov(self._sums(places).T))
        scales = variances.clip(1e-3 * variances[-1] + 1e-12) ** -_WHITENING
        self._vectors = self._vectors @ (directions * scales).astype(np.float32)
        in_periods = (sample.anywhere(period, _PLACES) for period in range(len(sample.sizes)))
        self._styles = np.array(
            [self._sums(some).sum(0) / max(len(some), 1) for some in in_periods], np.float32
        )

    def _sums(self, places: np.ndarray) -> np.ndarray:
        return contexts(self._text, places, self._vectors, REACH)

    def of(self, uses: Uses) -> np.ndarray:
        """Return the topics of a word's uses: [uses, D]"""
        return self._sums(uses.places) - self._styles[uses.periods]
