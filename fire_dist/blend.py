"""Weighted sums of words."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from fire_dist.model import Model, Query


@dataclass(frozen=True, eq=False)
class Blend:
    """The weighted sum of some words' fields and measures: a word, `model["river"] + model["bank"]`, a sentence."""

    model: "Model"
    rows: np.ndarray
    weights: np.ndarray

    __array_ufunc__ = None  # so that a numpy number times a blend is a blend

    def __add__(self, other: "Query") -> "Blend":
        other = self.model.blend(other)
        return Blend(self.model, np.append(self.rows, other.rows), np.append(self.weights, other.weights))

    def __radd__(self, other: "Query | int") -> "Blend":
        return self if isinstance(other, int) and other == 0 else self + other  # type: ignore[operator]

    def __mul__(self, factor: float) -> "Blend":
        return Blend(self.model, self.rows, self.weights * float(factor))

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "Blend":
        return self * (1 / divisor)

    def __neg__(self) -> "Blend":
        return self * -1

    def __sub__(self, other: "Query") -> "Blend":
        return self + -self.model.blend(other)

    @property
    def words(self) -> list[str]:
        return [self.model.words[row] for row in self.rows]

    def __repr__(self) -> str:
        terms = (word if w == 1 else f"{w:.2g}*{word}" for word, w in zip(self.words, self.weights, strict=True))
        return " + ".join(terms)
