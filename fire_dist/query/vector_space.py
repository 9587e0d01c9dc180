"""The queries that people know from word vectors: cosines, analogies, encoding and search."""

import heapq
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from numbers import Real
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from fire_dist import arrays
from fire_dist.errors import UserError, refuse_one_text, require, require_one_text
from fire_dist.query import encoding
from fire_dist.query.approximation import Approximation, approximation
from fire_dist.query.blend import Blend, Query
from fire_dist.query.inference import Placer
from fire_dist.query.sense import MARK
from fire_dist.query.space import WordSpace
from fire_dist.text.columns import cell_value, refuse_table

Term = Query | np.ndarray
Terms = Term | Iterable[Term | tuple[Term, float]] | None

_TEXTS_AT_ONCE = 10_000


class Hit(NamedTuple):
    """A text that `search` found."""

    text: str
    cosine: float
    position: int  # among the texts, from 0


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    refuse_one_text(texts, "texts")
    refuse_table(texts, "this")
    rest = ("" if value is None else value for value in map(cell_value, texts))
    while batch := list(islice(rest, _TEXTS_AT_ONCE)):
        for text in batch:
            require_one_text(text)
        yield batch


def _weighted(terms: Terms, sign: int) -> list[tuple[Any, float]]:
    """gensim's forms of `positive` and `negative`, as (term, weight)."""
    is_vector = isinstance(terms, np.ndarray) and terms.ndim == 1 and terms.dtype.kind == "f"
    if is_vector or isinstance(terms, Query):
        return [(terms, sign)]

    def has_weight(term: Any) -> bool:
        return isinstance(term, tuple | list) and len(term) == 2 and isinstance(term[1], Real)

    if isinstance(terms, Real):
        raise UserError(f"{terms} is no word: give the number of results as topn={terms}")
    listed: Iterable[Any] = () if terms is None else terms
    return [(term[0], term[1]) if has_weight(term) else (term, sign) for term in listed]


class VectorSpace(WordSpace):
    """Any model but one of vectors works its `vectors` out at first use, in a few seconds."""

    @cached_property
    def _approximation(self) -> Approximation:
        return approximation(self)

    @property
    def vectors(self) -> np.ndarray:
        """Those that `export` writes, or a vector model's own: [words, D] float32"""
        return self._approximation.vectors

    @cached_property
    def unit_vectors(self) -> np.ndarray:
        """The `vectors`, each of length 1."""
        return arrays.unit(self.vectors)

    def vector(self, query: Query) -> np.ndarray:
        """The unit vector [D] of a word, a sense or a blend. A blend adds its words' up."""
        blend = self.blend(query)
        units = self.unit_vectors[blend.rows % len(self)]
        is_sense = blend.rows >= len(self)
        if is_sense.any():
            parameters = self.rows_of(blend.rows[is_sense])
            units[is_sense] = arrays.unit(self._approximation.of_rows(parameters))
        return arrays.unit(blend.weights[None] @ units)[0].astype(np.float32)

    def _split_id(self, text: object) -> tuple[int, int] | None:
        """The word's row and the sense's number, if the text has the form of a sense's id."""
        word, _, number = text.rpartition(MARK) if isinstance(text, str) else ("", "", "")
        row = self.vocabulary.find(word) if word and number.isdecimal() else None
        return None if row is None else (row, int(number[:9]))

    def _is_text(self, query: Query) -> bool:
        return isinstance(query, str) and query not in self and len(self.tokens(query)) > 1

    def _encoded(self, text: str) -> np.ndarray:
        """As `encode`, but a text with no known word is an error."""
        (encoded,) = self.encode([text])
        if not encoded.any():
            raise UserError(f"no word of {text[:100]!r} is in the vocabulary")
        return encoded

    def cosine(self, a: Query, b: Query) -> float:
        """How alike two words, blends or texts are: from -1 to 1, and 1 for equals.

        Args:
            a, b: Words, senses, blends, or texts of several words.

        Returns:
            The product of their unit `vector`s, as in `most_similar`. For two strings of which one
            is a text, that of their rows from `encode`, as in `search`. These run lower than
            those of two words, so to rank a mix of words and texts, use `encode` for all.

        Example:
            >>> model.cosine("A boat on the lake.", "Fish swim in the river.")
        """
        a, b = (self.blend(each) if self._split_id(each) else each for each in (a, b))
        if not (self._is_text(a) or self._is_text(b)):
            product = self.vector(a) @ self.vector(b)
        elif isinstance(a, str) and isinstance(b, str):
            product = self._encoded(a) @ self._encoded(b)
        else:
            a, b = (self.sentence(each) if isinstance(each, str) else each for each in (a, b))
            product = self.vector(a) @ self.vector(b)
        return float(np.clip(product, -1, 1))

    def _direction(self, terms: list[tuple[Any, float]]) -> tuple[np.ndarray, list[Blend]]:
        """The unit vector of a weighted sum, and those of its terms that are no bare vectors."""
        if not terms:
            raise UserError("give at least one positive or negative word")
        total, blends = np.zeros_like(self.unit_vectors[0]), []
        for term, weight in terms:
            if not isinstance(term, np.ndarray):
                blends.append(self.blend(term))
                term = self.vector(blends[-1])
            elif term.shape != total.shape:
                raise UserError(f"a vector must have shape {total.shape}, not {term.shape}")
            total += weight * term
        return arrays.unit(total[None])[0], blends

    def most_similar(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """The words of highest cosine to a sum of unit vectors, as gensim's method of this name.

        Args:
            positive, negative: A term, or a list of terms or of (term, weight). A term is a word, a
                sense, a blend or a vector [D].
            topn: How many to return at most. With None, it returns the cosine of each word of
                `words[1:]`.
            restrict_vocab: How many of the most frequent words to search. By default all.

        Returns:
            (word, cosine), best first, without the words that were given.

        Example:
            >>> model.most_similar(positive=["king", "woman"], negative=["man"], topn=3)
        """
        direction, blends = self._direction(_weighted(positive, 1) + _weighted(negative, -1))
        cosines = self.unit_vectors[: restrict_vocab + 1 if restrict_vocab else None] @ direction
        return cosines[1:] if topn is None else self._best(cosines, topn, *blends)

    def to_gensim(self) -> Any:
        """gensim's `KeyedVectors`, with a copy of the `vectors` and the counts, and no <unk>."""
        keyed = require("gensim.models", "baselines").KeyedVectors(self.vectors.shape[1])
        keyed.add_vectors(self.words[1:], self.vectors[1:])
        keyed.allocate_vecattrs(["count"], [np.int64])
        keyed.expandos["count"][:] = self.counts[1:]
        return keyed

    def encode(self, texts: Iterable[str]) -> np.ndarray:
        """Texts as rows for scikit-learn or FAISS. Their products are the texts' `cosine`s.

        A row joins the words' vectors with signs that follow from their spelling, so that names and
        numbers match too, even unknown ones. Rare words count most, and each word counts once.

        Args:
            texts: Any iterable of strings, such as a column. An empty cell is an empty text.

        Returns:
            [texts, D + 416] float32. A row has length 1, or is zero if the text has no known word.

        Example:
            >>> LogisticRegression().fit(model.encode(reviews), labels)
        """
        parts = [encoding.encode(self, self.unit_vectors, batch) for batch in _batches(texts)]
        return np.concatenate(parts or [encoding.encode(self, self.unit_vectors, [])])

    def search(self, query: str, texts: Iterable[str], count: int = 10) -> list[Hit]:
        """The texts of highest `cosine` to a query, best first. Only those are kept in memory.

        Args:
            query: A word or a text, with at least one known word.
            texts: Any iterable of strings. One with no known word is never found.
            count: How many to return at most.
        """
        wanted = self._encoded(query)

        def hits() -> Iterator[Hit]:
            for number, batch in enumerate(_batches(texts)):
                encoded = encoding.encode(self, self.unit_vectors, batch)
                cosines = np.clip(encoded @ wanted, -1, 1).tolist()
                for index in np.flatnonzero(encoded.any(1)).tolist():
                    yield Hit(batch[index], cosines[index], number * _TEXTS_AT_ONCE + index)

        return heapq.nlargest(count, hits(), key=attrgetter("cosine"))

    @cached_property
    def _placer(self) -> Placer:
        return Placer.of(self, self.unit_vectors)

    def infer(self, word: str, sentences: Iterable[str]) -> Blend:
        """Place a word that the model lacks, from a few sentences. The model does not change.

        Args:
            word: One token.
            sentences: That use it. Ten are a good number.

        Returns:
            A sum of known words that stands in for it, wherever a word can stand.

        Example:
            >>> model.most_similar(model.infer("kayak", ["We paddled a kayak down the river."]))
        """
        require_one_text(word)
        return self._placer.place(word, [text for batch in _batches(sentences) for text in batch])
