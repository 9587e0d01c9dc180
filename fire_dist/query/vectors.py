"""A model's vectors, which give its one cosine: of words, senses, sums and texts."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from fire_dist import arrays
from fire_dist.errors import UserError, refuse_one_text, require_one_text
from fire_dist.query import encoding
from fire_dist.query.blend import Sum
from fire_dist.query.table import distinct_terms
from fire_dist.storage.subword_files import Subwords
from fire_dist.subwords.guessing import Guesser
from fire_dist.text.tables import cell_value, refuse_table
from fire_dist.text.vocabulary import Vocabulary

_TEXTS_AT_ONCE = 10_000


class Hit(NamedTuple):
    """A text that `search` found."""

    text: str
    cosine: float
    position: int  # among the texts, from 0


def batches(texts: Iterable[str]) -> Iterator[list[str]]:
    """Yield a user's texts in lists, with an empty text for an empty cell."""
    refuse_one_text(texts, "texts")
    refuse_table(texts, "this")
    rest = ("" if value is None else value for value in map(cell_value, texts))
    while batch := list(islice(rest, _TEXTS_AT_ONCE)):
        for text in batch:
            require_one_text(text)
        yield batch


def listed_texts(texts: Iterable[str]) -> list[str]:
    """Return the texts of all `batches` as one list."""
    return [text for batch in batches(texts) for text in batch]


class WordVectors:
    """The vectors [words, D] of a vocabulary, and with `subwords` those of other words too."""

    def __init__(
        self, values: np.ndarray, vocabulary: Vocabulary, subwords: Subwords | None = None
    ) -> None:
        self.values, self.vocabulary = values, vocabulary
        self.dim = values.shape[1]
        self._guesser = subwords and Guesser(subwords, vocabulary, values)

    def guess(self, tokens: Sequence[str]) -> np.ndarray:
        """Return unit vectors [n, D] from the tokens' spelling, and zeros where it says nothing."""
        if not self._guesser:
            return np.zeros((len(tokens), self.dim), np.float32)
        return self._guesser.of(tokens)

    def of_tokens(self, tokens: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the tokens' unit vectors [n, D], known, guessed or zero, and their frequencies."""
        rows = self.vocabulary.rows_or_zero(tokens)
        units, unknown = arrays.unit(self.values[rows]), np.flatnonzero(rows == 0)
        units[unknown] = self.guess([tokens[index] for index in unknown.tolist()])
        return units, self.vocabulary.frequencies[rows] * (rows > 0)

    @cached_property
    def units(self) -> np.ndarray:
        """The vectors, each of length 1."""
        return arrays.unit(self.values)

    def embed(self, sums: Sequence[Sum]) -> np.ndarray:
        """Return a unit row for each sum, such that the product of two rows is their cosine.

        A sum adds up its terms' unit vectors. A sentence is one such term, with its row of
        `encode`, and then all rows are as wide as that.
        """
        terms, weights = distinct_terms(sums, lambda term: (term.text,) if term.text else term.name)
        vectors = self.values[[term.row for term in terms]]
        for index, term in enumerate(terms):
            if term.vector is not None:
                vectors[index] = term.vector
            elif term.near_rows:
                vectors[index] = arrays.unit(self.values[[term.row, *term.near_rows]]).sum(0)
        if texts := {index: term.text for index, term in enumerate(terms) if term.text}:
            vectors = np.pad(vectors, ((0, 0), (0, encoding.SPELLING_DIMENSIONS)))
            vectors[list(texts)] = self._encode_known(list(texts.values()))
        return arrays.unit(weights @ arrays.unit(vectors))

    def paired(self, a: Sequence[Sum], b: Sequence[Sum]) -> np.ndarray:
        """Return the cosine of a[i] and b[i]: [n]"""
        left, right = np.split(self.embed([*a, *b]), [len(a)])
        return np.einsum("ij,ij->i", left, right).clip(-1, 1)

    def cross(self, a: Sequence[Sum], b: Sequence[Sum]) -> np.ndarray:
        """Return the cosine of a[i] and b[j]: [n, m]"""
        left, right = np.split(self.embed([*a, *b]), [len(a)])
        return (left @ right.T).clip(-1, 1)

    def cosines(
        self, terms: Sequence[tuple[Sum | np.ndarray, float]], among: int | None
    ) -> np.ndarray:
        """Return the first words' cosines with a weighted total of sums and bare vectors [D]."""
        sums = [(term, weight) for term, weight in terms if isinstance(term, Sum)]
        total = np.array([weight for _, weight in sums], np.float32) @ self.embed(
            [term for term, _ in sums]
        )
        for term, weight in terms:
            if isinstance(term, np.ndarray):
                if term.shape != (self.dim,):
                    raise UserError(f"a vector must have shape {(self.dim,)}, not {term.shape}")
                total[: self.dim] += weight * term
        return (self.units[:among] @ arrays.unit(total[None])[0, : self.dim]).clip(-1, 1)

    def _encoded(self, texts: list[str]) -> np.ndarray:
        return encoding.encode(self.vocabulary.tokenize_each(texts), self.of_tokens)

    def encode(self, texts: Iterable[str]) -> np.ndarray:
        return np.concatenate([*map(self._encoded, batches(texts))] or [self._encoded([])])

    def _encode_known(self, texts: list[str]) -> np.ndarray:
        """Encode texts, and refuse one that has no known word."""
        rows = self.encode(texts)
        for index in np.flatnonzero(~rows.any(1)):
            raise UserError(f"no word of {texts[index][:100]!r} is in the vocabulary")
        return rows

    def search(self, query: str, texts: Iterable[str], count: int) -> list[Hit]:
        (wanted,) = self._encode_known([query])
        # One word is encoded as its vector alone, which blurs a name. So it is also looked for.
        words = set(filter(encoding.is_word, self.vocabulary.tokens(query)))

        def hits() -> Iterator[tuple[bool, Hit]]:
            for number, batch in enumerate(batches(texts)):
                encoded = self._encoded(batch)
                cosines = np.clip(encoded @ wanted, -1, 1).tolist()
                tokens = self.vocabulary.tokenize_each(batch).lists() if len(words) == 1 else []
                for index in np.flatnonzero(encoded.any(1)).tolist():
                    hit = Hit(batch[index], cosines[index], number * _TEXTS_AT_ONCE + index)
                    yield bool(tokens) and words.issubset(tokens[index]), hit

        best = heapq.nlargest(count, hits(), key=lambda found: (found[0], found[1].cosine))
        return [hit for _, hit in best]
