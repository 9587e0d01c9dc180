"""Weighted sums of words."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fire_dist.query.sense import Sense


class Lexicon(Protocol):
    """What a blend needs of its model."""

    def name_of(self, row: int) -> str: ...

    def blend(self, query: "Query") -> "Blend": ...


@dataclass(frozen=True, eq=False)
class Blend:
    """The weighted sum of some words' fields and measures: a word, a sum of words or a sentence.

    Blends and words add and subtract, and a blend times or over a number is a blend.

    Attributes:
        model: The model whose words they are.
        rows: The words' rows in its table [n]. A row may repeat. In a potential model,
            sense number s of row r is r + s len(model).
        weights: [n]
        stand_ins: Those of the rows that only stand in for a word that `infer` placed.

    Example:
        >>> model["river"] + 0.5 * model["bank"] - "money"
        river + 0.5*bank + -1*money
    """

    model: Lexicon
    rows: np.ndarray
    weights: np.ndarray
    stand_ins: frozenset[int] = frozenset()

    __array_ufunc__ = None  # so that a numpy number times a blend is a blend

    def __add__(self, other: "Query") -> "Blend":
        other = self.model.blend(other)
        rows = np.append(self.rows, other.rows)
        weights = np.append(self.weights, other.weights)
        return Blend(self.model, rows, weights, self.stand_ins | other.stand_ins)

    def __radd__(self, other: "Query | int") -> "Blend":
        if isinstance(other, int) and other == 0:  # where `sum` starts
            return self
        return self + other  # type: ignore[operator]

    def __mul__(self, factor: float) -> "Blend":
        return Blend(self.model, self.rows, self.weights * float(factor), self.stand_ins)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "Blend":
        return self * (1 / divisor)

    def __neg__(self) -> "Blend":
        return self * -1

    def __sub__(self, other: "Query") -> "Blend":
        return self + -self.model.blend(other)

    @property
    def words(self) -> list[str]:
        """The word, or the sense, of each row."""
        return [self.model.name_of(row) for row in self.rows]

    def __repr__(self) -> str:
        terms = [
            word if weight == 1 else f"{weight:.2g}*{word}"
            for word, weight in zip(self.words, self.weights, strict=True)
        ]
        return " + ".join(terms)


Query = str | Sense | Blend
