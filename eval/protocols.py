"""From a model's similarities to the number that is compared with the gold scores.

`paper` standardises against the other items of the test set, as the authors' code does, and scores unknown words as
<unk>. `strict` standardises against a fixed sample of the vocabulary, and scores known pairs only.
"""

from functools import cached_property

import numpy as np

from eval.pair_files import Pairs
from eval.scorers import Encoded, Scorer

PROTOCOLS = ("paper", "strict")
MAX_PAPER_TEXTS = 25_000  # `paper` compares every text with every other
_CELLS_AT_ONCE = 2**25


class Comparison:
    """One model on one set of pairs. Each distinct text is encoded once."""

    def __init__(self, scorer: Scorer, pairs: Pairs) -> None:
        self.scorer, self.pairs = scorer, pairs
        items = list(zip([*pairs.left, *pairs.right], pairs.focus or [0] * (2 * len(pairs)), strict=True))
        index = {item: i for i, item in enumerate(dict.fromkeys(items))}
        self.left, self.right = np.array([index[item] for item in items]).reshape(2, -1)
        texts, focus = [text for text, _ in index], [place for _, place in index]
        self.texts = len(texts)
        self.encoded = scorer.sentences(texts, pairs.focus and focus) if pairs.are_sentences else scorer.words(texts)
        known = scorer.knows(texts, pairs.are_sentences)
        self.covered = known[self.left] & known[self.right]

    @cached_property
    def similarity(self) -> np.ndarray:
        return self.scorer.paired(self.encoded[self.left], self.encoded[self.right])

    @cached_property
    def _own(self) -> np.ndarray:
        return self.scorer.paired(self.encoded, self.encoded)

    def _spread(self, others: Encoded, own: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """[3, texts]: the mean, standard deviation and mean size of each text's reg against `others`."""
        weights, step = weights / weights.sum(), max(_CELLS_AT_ONCE // len(own), 1)
        parts = []
        for start in range(0, self.texts, step):
            reg = self.scorer.cross(self.encoded[start : start + step], others)
            reg -= own / 2
            reg -= self._own[start : start + step, None] / 2
            mean, size = reg @ weights, np.abs(reg) @ weights
            reg -= mean[:, None]
            parts.append([mean, np.sqrt(np.square(reg, out=reg) @ weights), size])
        return np.concatenate(parts, axis=1)

    def scores(self, protocol: str) -> np.ndarray:
        """Words and WiC: (reg - mean_a/2 - mean_b/2) / sqrt(std_a std_b). STS: exp(reg / sqrt(size_a size_b))."""
        a, b = self.left, self.right
        if protocol == "paper":
            mean, deviation, size = self._spread(self.encoded, self._own, np.bincount(np.append(a, b)))
        elif sample := self.scorer.sample():
            others = self.scorer.words(sample)
            mean, deviation, size = self._spread(others, self.scorer.paired(others, others), np.ones(len(sample)))
        else:
            return self.similarity
        reg = self.similarity - (self._own[a] + self._own[b]) / 2
        if self.pairs.are_sentences and not self.pairs.focus:
            return np.exp(reg / np.maximum(np.sqrt(size[a] * size[b]), 1e-12))
        return (reg - (mean[a] + mean[b]) / 2) / np.maximum(np.sqrt(deviation[a] * deviation[b]), 1e-12)

    def scored(self, protocol: str) -> np.ndarray:
        """Which pairs count. With nothing known there is nothing to score under either protocol."""
        return self.covered | (protocol == "paper" and self.covered.any())
