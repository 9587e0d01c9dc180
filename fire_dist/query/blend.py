"""Weighted sums of words and senses."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from fire_dist.query.sense import Sense


class Term(NamedTuple):
    """A word or a sense, as a part of a sum."""

    name: str  # the word, or the sense's id
    row: int  # of the word. A word that was guessed has 0, and a `vector`
    parameters: np.ndarray  # [width]. A sense has no mass at the points of the word's other senses
    sense: int | None = None  # its index among the word's senses
    near_rows: tuple[int, ...] = ()  # of the words whose vectors lead from the word to the sense
    vector: np.ndarray | None = None  # or else the sense's own, where it has one
    text: str | None = None  # of a sentence's word: the sentence, whose encoding stands for it


@dataclass(frozen=True, eq=False)
class Sum:
    """Terms with their weights [terms].

    Attributes:
        stand_ins: The rows of terms that only stand in for a word that `infer` placed.
    """

    terms: tuple[Term, ...]
    weights: np.ndarray
    stand_ins: frozenset[int] = frozenset()

    @property
    def rows(self) -> np.ndarray:
        """The row of each term's word [terms]."""
        return np.array([term.row for term in self.terms], np.int64)

    @property
    def parameters(self) -> np.ndarray:
        """The parameters of each term [terms, width]."""
        return np.array([term.parameters for term in self.terms], np.float32)

    @property
    def words(self) -> list[str]:
        """The word, or the sense's id, of each term."""
        return [term.name for term in self.terms]

    @property
    def guessed(self) -> list[str]:
        """The words that the model lacks, whose vectors it guessed from their spelling."""
        names = (term.name for term in self.terms if term.row == 0 and term.vector is not None)
        return list(dict.fromkeys(names))

    def with_parameters(self, parameters: np.ndarray) -> Self:
        """Return a copy whose terms have other parameters [terms, width]."""
        pairs = zip(self.terms, parameters, strict=True)
        return replace(self, terms=tuple(term._replace(parameters=new) for term, new in pairs))

    def __repr__(self) -> str:
        terms = [
            word if weight == 1 else f"{weight:.2g}*{word}"
            for word, weight in zip(self.words, self.weights, strict=True)
        ]
        return " + ".join(terms)


class Lexicon(Protocol):
    """What reads words and sentences into blends: a `Model`."""

    def __contains__(self, word: object) -> bool: ...

    def __getitem__(self, query: "Query") -> "Blend": ...

    def tokens(self, text: str) -> list[str]: ...

    def sentence(self, text: str) -> "Blend": ...


@dataclass(frozen=True, eq=False, repr=False)
class Blend(Sum):
    """A word, a sense, a weighted sum of them or a sentence, of one model.

    Blends and words add and subtract, and a blend times or over a number is a blend.

    Example:
        >>> model["river"] + 0.5 * model["bank"] - "money"
        river + 0.5*bank + -1*money
    """

    model: Lexicon = field(kw_only=True)

    __array_ufunc__ = None  # so that a numpy number times a blend is a blend

    def __add__(self, other: "Query") -> "Blend":
        other = self.model[other]
        terms, weights = self.terms + other.terms, np.append(self.weights, other.weights)
        return Blend(terms, weights, self.stand_ins | other.stand_ins, model=self.model)

    def __radd__(self, other: "Query | int") -> "Blend":
        if isinstance(other, int) and other == 0:  # where `sum` starts
            return self
        return self + other  # type: ignore[operator]

    def __mul__(self, factor: float) -> "Blend":
        return replace(self, weights=self.weights * float(factor))

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "Blend":
        return self * (1 / divisor)

    def __neg__(self) -> "Blend":
        return self * -1

    def __sub__(self, other: "Query") -> "Blend":
        return self + -self.model[other]


Query = str | Sense | Blend
