"""A new word's place, from a few sentences and from its spelling.

It is the sum of some known words that points where those do. A sum has a field and senses in any
family, so nothing needs to be trained.
"""

from collections.abc import Sequence

import numpy as np

from fire_dist import arrays
from fire_dist.errors import UserError
from fire_dist.query.vectors import WordVectors
from fire_dist.text.vocabulary import sif

_REACH = 30  # tokens on each side
_DISTANCE_POWER = 0.7
_WHITENING_POWER = 0.25  # 0.5 would whiten wholly
_SMALLEST_VARIANCE = 5e-3  # of the largest
_COMMON_PART = 1.5  # times the mean context, which every word has in it
_SPELLING_WEIGHT = 0.6  # against 1 for a great many sentences
_HALF_EVIDENCE = 6  # contexts with this much weight count half
_STAND_INS = 32
_RIDGE = 0.02


class Placer:
    """Places new words among a model's vectors."""

    def __init__(self, vectors: WordVectors) -> None:
        vocabulary, units = vectors.vocabulary, vectors.units
        self.vectors, self.vocabulary, self.units = vectors, vocabulary, units
        shares = (sif(vocabulary.frequencies) * vocabulary.frequencies)[: vocabulary.common_words]
        shares[0] = 0
        shares /= shares.sum()
        self.centre = shares @ units[: len(shares)]  # the mean context [D]
        centred = units[: len(shares)] - self.centre
        variances, directions = np.linalg.eigh((centred.T * shares) @ centred)
        variances = np.maximum(variances, _SMALLEST_VARIANCE * variances[-1] + 1e-12)
        # [D, D], so that no broad topic dominates
        self.whitening = (directions / variances**_WHITENING_POWER) @ directions.T

    def _context(self, word: str, sentences: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the unit vectors [n, D] and the weights [n] of the words around the word."""
        tokens = self.vocabulary.tokenize_each(sentences)
        all_tokens = tokens.lists()
        if not any(word in some for some in all_tokens):
            raise UserError(f"no sentence has the word {word!r:.100}, as one token in that form")
        units, frequencies = self.vectors.of_tokens(tokens.words.to_pylist())
        nearness = np.concatenate([_nearness(word, some) for some in all_tokens])
        weights = sif(frequencies) * units.any(1)
        return units, weights * np.bincount(tokens.ids, nearness, len(units))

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
        spelled = self.vocabulary.spelled(word)
        units, weights = self._context(spelled, sentences)
        # A known word is asked about for its use in these very sentences.
        guess = self.vectors.guess([spelled])[0] * (word not in self.vocabulary)
        if not (weights.any() or guess.any()):
            raise UserError(f"no known word stands near {word!r:.100}, so it cannot be placed")
        (context,) = arrays.unit(weights[None] @ (units - self.centre) @ self.whitening)
        evidence = weights.sum() / (weights.sum() + _HALF_EVIDENCE) if guess.any() else 1
        target = evidence * (context + _COMMON_PART * self.centre) + _SPELLING_WEIGHT * guess
        (target,) = arrays.unit(target[None])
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
