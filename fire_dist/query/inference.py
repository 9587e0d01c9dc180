"""A new word's place, from a few sentences.

It is the sum of some known words that points where its contexts do. A sum has a field and senses
in any family, so nothing needs to be trained.
"""

from collections.abc import Sequence

import numpy as np

from fire_dist import arrays
from fire_dist.errors import UserError
from fire_dist.text.vocabulary import Vocabulary, sif

_REACH = 30  # tokens on each side
_DISTANCE_POWER = 0.7
_WHITENING_POWER = 0.25  # 0.5 would whiten wholly
_SMALLEST_VARIANCE = 5e-3  # of the largest
_COMMON_PART = 1.5  # times the mean context, which every word has in it
_STAND_INS = 32
_RIDGE = 0.02


class Placer:
    """Places new words among a vocabulary's unit vectors [words, D]."""

    def __init__(self, vocabulary: Vocabulary, units: np.ndarray) -> None:
        self.vocabulary, self.units = vocabulary, units
        self.weights = sif(vocabulary.frequencies)  # of each word in a context [words]
        self.weights[0] = 0
        shares = (self.weights * vocabulary.frequencies)[: vocabulary.common_words]
        shares /= shares.sum()
        self.centre = shares @ units[: len(shares)]  # the mean context [D]
        centred = units[: len(shares)] - self.centre
        variances, directions = np.linalg.eigh((centred.T * shares) @ centred)
        variances = np.maximum(variances, _SMALLEST_VARIANCE * variances[-1] + 1e-12)
        # [D, D], so that no broad topic dominates
        self.whitening = (directions / variances**_WHITENING_POWER) @ directions.T

    def _context(self, word: str, sentences: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows [n] and the weights [n] of the words around the word."""
        all_tokens = self.vocabulary.tokenize_each(sentences).lists()
        if not any(word in tokens for tokens in all_tokens):
            raise UserError(f"no sentence has the word {word!r:.100}, as one token in that form")
        rows, weights = [], []
        for tokens in all_tokens:
            rows.append(self.vocabulary.rows_or_zero(tokens))
            weights.append(self.weights[rows[-1]] * _nearness(word, tokens))
        return np.concatenate(rows), np.concatenate(weights)

    def _stand_ins(self, target: np.ndarray, but: int) -> tuple[np.ndarray, np.ndarray]:
        """Find rows and weights whose sum is near a unit vector, by matching pursuit."""
        candidates = self.units[: self.vocabulary.common_words]
        is_free = np.arange(len(candidates)) > 0
        is_free[but : but + 1] = False
        rows, rest = [], target
        for _ in range(min(_STAND_INS, is_free.sum())):
            rows.append(np.where(is_free, candidates @ rest, -np.inf).argmax())
            is_free[rows[-1]] = False
            chosen = candidates[rows]
            products = chosen @ chosen.T + _RIDGE * np.eye(len(rows))
            weights = np.linalg.solve(products, chosen @ target)
            rest = (target - weights @ chosen).astype(np.float32)
        return np.array(rows), weights

    def place(self, word: str, sentences: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and weights of the words that stand in for it, the heaviest first."""
        rows, weights = self._context(self.vocabulary.spelled(word), sentences)
        if not weights.any():
            raise UserError(f"no known word stands near {word!r:.100}, so it cannot be placed")
        target = weights @ (self.units[rows] - self.centre) @ self.whitening
        (target,) = arrays.unit(arrays.unit(target[None]) + _COMMON_PART * self.centre)
        target = target.astype(np.float32)
        rows, weights = self._stand_ins(target, but=self.vocabulary.find(word) or 0)
        heaviest = np.argsort(-weights, kind="stable")
        return rows[heaviest], weights[heaviest]


def _nearness(word: str, tokens: list[str]) -> np.ndarray:
    """Weigh each token by its distance from the word's nearest use: [tokens]

    A sentence that lacks the word, such as a definition, counts as if all of it stood far off.
    """
    places = np.arange(len(tokens))
    uses = np.flatnonzero([token == word for token in tokens])
    if not len(uses):
        return np.full(len(tokens), _REACH**-_DISTANCE_POWER)
    nearest = uses[np.searchsorted((uses[:-1] + uses[1:]) / 2, places)]
    distances = abs(places - nearest)
    is_near = (distances > 0) & (distances <= _REACH)
    return is_near * np.maximum(distances, 1.0) ** -_DISTANCE_POWER
