"""The protocols that turn a model's similarities into scores to compare with the gold ones.

Both protocols start from the closeness, sim(a, b) - (sim(a, a) + sim(b, b)) / 2. `paper`
standardises it against the other items of the test set, as the authors' code does, and scores
unknown words as <unk>. `strict` standardises it against a fixed sample of the vocabulary, and
scores known pairs only.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from eval.pair_files import Pairs
from eval.scorers import Encoded, Scorer

PROTOCOLS = ("paper", "strict")
MAX_PAPER_TEXTS = 25_000  # `paper` compares every text with every other
_CELLS_AT_ONCE = 2**25


class _Background(NamedTuple):
    """Statistics of each text's closeness to a set of reference texts. Each is [texts]."""

    mean: np.ndarray
    deviation: np.ndarray
    size: np.ndarray  # the mean of its absolute value


def _geometric_mean(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.maximum(np.sqrt(a * b), 1e-12)


def is_scored(is_covered: np.ndarray, protocol: str) -> np.ndarray:
    """Return a mask of the items that a protocol scores. If none is known, none is scored."""
    return is_covered | (protocol == "paper" and is_covered.any())


class Comparison:
    """One model on one set of pairs. Each distinct text is encoded once."""

    def __init__(self, scorer: Scorer, pairs: Pairs) -> None:
        self.scorer, self.pairs = scorer, pairs
        all_places = pairs.focus or [0] * (2 * len(pairs))
        items = list(zip([*pairs.left, *pairs.right], all_places, strict=True))
        numbers = {item: number for number, item in enumerate(dict.fromkeys(items))}
        self.left, self.right = np.array([numbers[item] for item in items]).reshape(2, -1)

        texts = [text for text, _ in numbers]
        self.texts = len(texts)
        if pairs.are_sentences:
            focus = [place for _, place in numbers] if pairs.focus else None
            self.encoded = scorer.sentences(texts, focus)
        else:
            self.encoded = scorer.words(texts)
        known = scorer.knows(texts, pairs.are_sentences)
        self.covered = known[self.left] & known[self.right]

    @cached_property
    def similarity(self) -> np.ndarray:
        """The model's raw similarity of each pair: [pairs]."""
        return self.scorer.paired(self.encoded[self.left], self.encoded[self.right])

    @cached_property
    def _self_similarity(self) -> np.ndarray:
        return self.scorer.paired(self.encoded, self.encoded)

    def _statistics(
        self, others: Encoded, their_self_similarity: np.ndarray, counts: np.ndarray
    ) -> _Background:
        weights = counts / counts.sum()
        step = max(_CELLS_AT_ONCE // len(counts), 1)
        parts = []
        for start in range(0, self.texts, step):
            block = slice(start, start + step)
            closeness = self.scorer.cross(self.encoded[block], others)  # large, so changed in place
            closeness -= their_self_similarity / 2
            closeness -= self._self_similarity[block, None] / 2
            mean = closeness @ weights
            size = np.abs(closeness) @ weights
            closeness -= mean[:, None]
            deviation = np.sqrt(np.square(closeness, out=closeness) @ weights)
            parts.append([mean, deviation, size])
        return _Background(*np.concatenate(parts, axis=1))

    def _background(self, protocol: str) -> _Background | None:
        if protocol == "paper":
            occurrences = np.bincount(np.append(self.left, self.right))
            return self._statistics(self.encoded, self._self_similarity, occurrences)
        if not (sample := self.scorer.sample()):
            return None
        others = self.scorer.words(sample)
        return self._statistics(others, self.scorer.paired(others, others), np.ones(len(sample)))

    def scores(self, protocol: str) -> np.ndarray:
        """Return each pair's closeness c, standardised: [pairs].

        Words and WiC: (c - mean_a/2 - mean_b/2) / sqrt(deviation_a deviation_b)
        Other sentences: exp(c / sqrt(size_a size_b))
        """
        background = self._background(protocol)
        if background is None:
            return self.similarity
        mean, deviation, size = background
        a, b = self.left, self.right
        closeness = self.similarity - (self._self_similarity[a] + self._self_similarity[b]) / 2
        if self.pairs.are_sentences and not self.pairs.focus:
            return np.exp(closeness / _geometric_mean(size[a], size[b]))
        return (closeness - (mean[a] + mean[b]) / 2) / _geometric_mean(deviation[a], deviation[b])

    def scored(self, protocol: str) -> np.ndarray:
        """Return a mask of the pairs that a protocol scores: [pairs]."""
        return is_scored(self.covered, protocol)
