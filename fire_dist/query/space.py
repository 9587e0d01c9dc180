"""A table with its words: sums, similarities, neighbours and fields. Others build on it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from fire_dist import arrays
from fire_dist.errors import UserError, refuse_one_text, require_one_text
from fire_dist.families.base import Family, HasPeaks, require_field
from fire_dist.families.settings import Shape
from fire_dist.kernels import backends
from fire_dist.kernels.contract import QueryKernels
from fire_dist.query.blend import Blend, Query
from fire_dist.text.rules import Rules
from fire_dist.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_COMMON_COUNT = 40
_FEWEST_COMMON, _MOST_COMMON = 2000, 50_000


class WordSpace:
    """Wherever a method takes a word, it also takes a `Blend`. `Vocabulary.find` reads words."""

    def __init__(
        self,
        table: np.ndarray,
        vocabulary: Vocabulary,
        shape: Shape,
        tokenizer: dict[str, Any] | None = None,
        history: dict[str, Any] | None = None,
    ) -> None:
        if table.shape != (len(vocabulary), shape.width):
            raise UserError(
                f"a table of {table.shape} does not fit {len(vocabulary)} words of "
                f"{shape.width} parameters"
            )
        self.table = np.ascontiguousarray(table, np.float32)  # [words, parameters]
        self.shape = shape
        self.tokenizer = tokenizer or vocabulary.rules.to_dict()
        self.vocabulary = vocabulary.under(Rules.of(self.tokenizer))
        self.history: dict[str, Any] = {"step": 0, "triples": 0} | (history or {})

    @property
    def family(self) -> Family:
        """The kind of model, which says what it can do."""
        return self.shape.family

    @property
    def kernels(self) -> QueryKernels:
        """The similarity of bare rows."""
        return backends.for_queries(self.family)

    # Words

    @property
    def words(self) -> list[str]:
        """The word of each row. Row 0 is <unk>, and the others go by falling count."""
        return self.vocabulary.words

    @property
    def counts(self) -> np.ndarray:
        """How often each word stood in the corpus: [words]"""
        return self.vocabulary.counts

    def __len__(self) -> int:
        return len(self.vocabulary)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self.vocabulary

    def __getitem__(self, word: str) -> Blend:
        """A word as a `Blend`, ready for sums. Raises `UnknownWordError`."""
        if not isinstance(word, str):
            raise UserError(
                f"a word is a string, not {word!r:.100}: model.words has the word of each row"
            )
        return self.word_at(self.vocabulary.row(word))

    def word_at(self, row: int) -> Blend:
        return Blend(self, np.array([row]), np.ones(1))

    def name_of(self, row: int) -> str:
        """Of one of a blend's rows."""
        return self.words[row]

    def rows_of(self, rows: np.ndarray) -> np.ndarray:
        """A copy of the parameters of a blend's rows [n]: [n, width]"""
        return self.table[rows]

    def blend(self, query: Query) -> Blend:
        """A word as a `Blend`, or a blend of this model's words as it is."""
        blend = self[query] if isinstance(query, str) else query
        if not isinstance(blend, Blend) or blend.model is not self:
            raise UserError(f"{query!r} is neither a word nor a sum of this model's words")
        return blend

    def tokens(self, text: str) -> list[str]:
        """A text's tokens, known or not, as the model's corpus would have them."""
        return self.vocabulary.tokens(text)

    def sentence(self, text: str) -> Blend:
        """A sentence as a sum of words.

        Args:
            text: One string, with at least one known word. Unknown words are dropped.

        Returns:
            The known words with their SIF weights, which favour rare words and sum to 1.
        """
        require_one_text(text)
        rows = self.vocabulary.rows_or_zero(self.tokens(text))
        known = rows[rows > 0]
        if not len(known):
            raise UserError(f"no word of {text[:100]!r} is in the vocabulary")
        return Blend(self, known, self.vocabulary.sif_weights(known))

    # Similarity

    def _weights(self, queries: Sequence[Query]) -> tuple[np.ndarray, "csr_array"]:
        """The distinct rows that the queries use [used, width], and their weights [n, used]."""
        from scipy.sparse import csr_array  # slow to import, and single queries do without

        refuse_one_text(queries)
        blends = [self.blend(query) for query in queries]
        rows = np.concatenate([np.zeros(0, int), *(blend.rows for blend in blends)])
        weights = np.concatenate([[], *(blend.weights for blend in blends)], dtype=np.float32)
        starts = np.cumsum([0, *(len(blend.rows) for blend in blends)])
        used, columns = np.unique(rows, return_inverse=True)
        matrix = csr_array((weights, columns, starts), shape=(len(blends), len(used)))
        return self.rows_of(used), matrix

    def similarity(self, a: Query, b: Query) -> float:
        """The model's own similarity: for FIRE, the paper's formula 3.

        Args:
            a, b: Words or blends.

        Returns:
            For planar FIRE, a log-odds of sharing a window; for potential fields, an inner product.
            Neither has bounds, and a word need not be most similar to itself. For blends it is
            additive in both arguments. `cosine` has bounds.

        Example:
            >>> model.similarity(model["river"] + model["bank"], "shore")
        """
        a, b = self.blend(a), self.blend(b)
        of_words = self.kernels.cross(self.rows_of(a.rows), self.rows_of(b.rows))
        return float(a.weights @ of_words @ b.weights)

    def paired_similarity(self, a: Sequence[Query], b: Sequence[Query]) -> np.ndarray:
        """The similarities of many pairs at once.

        Args:
            a, b: Lists of n words or blends each.

        Returns:
            [n], with similarity(a[i], b[i]) at i.
        """
        rows_a, weights_a = self._weights(a)
        rows_b, weights_b = self._weights(b)
        if len(a) != len(b):
            raise UserError(f"pairs need two lists of one length, not of {len(a)} and {len(b)}")

        def of_words(i: np.ndarray, j: np.ndarray) -> np.ndarray:
            return self.kernels.paired(rows_a[i], rows_b[j])

        return arrays.paired_sums(weights_a, weights_b, of_words)

    def cross_similarity(self, a: Sequence[Query], b: Sequence[Query]) -> np.ndarray:
        """The similarities of all of one list to all of another.

        Args:
            a, b: Lists of n and of m words or blends.

        Returns:
            [n, m], with similarity(a[i], b[j]) at (i, j).
        """
        rows_a, weights_a = self._weights(a)
        rows_b, weights_b = self._weights(b)
        return weights_a @ self.kernels.cross(rows_a, rows_b) @ weights_b.T

    def closeness(self, a: Query, b: Query) -> float:
        """The paper's formula 9, sim(a, b) - (sim(a, a) + sim(b, b)) / 2.

        Args:
            a, b: Words or blends.

        Returns:
            0 for equals, and as a rule less for things apart. With planar fields it may be more,
            which `cosine` cannot.
        """
        return self.similarity(a, b) - (self.similarity(a, a) + self.similarity(b, b)) / 2

    def sentence_similarity(self, a: str, b: str) -> float:
        """The `closeness` of two texts, each read as a `sentence`. To rank texts, use `cosine`.

        This is the paper's measure. A planar field's similarity is no inner product, so it can put
        unrelated sentences above identical ones.
        """
        return self.closeness(self.sentence(a), self.sentence(b))

    @cached_property
    def common_words(self) -> int:
        """How many of the first rows had enough text to be trusted as neighbours."""
        if not self.vocabulary.has_counts:
            return len(self)
        common = 1 + int((self.counts[1:] >= _COMMON_COUNT).sum())
        return min(max(common, _FEWEST_COMMON), _MOST_COMMON, len(self))

    def neighbors(
        self, query: Query, count: int = 10, among: int | None = None
    ) -> list[tuple[str, float]]:
        """The words of highest `similarity` to a query, without the query's own.

        For potential fields it is the cosine, since there a heavy word is similar to everything.

        Args:
            query: A word or a blend.
            count: How many to return at most.
            among: How many of the most frequent words to search; `len(model)` searches all. Rare
                words reach high similarities by chance, so the default is `common_words`.

        Returns:
            (word, similarity), best first.

        Example:
            >>> [word for word, _ in model.neighbors("river", 3)]
        """
        if among is not None and (not isinstance(among, Integral) or among < 0):
            raise UserError(
                f"among is how many of the most frequent words to search, not {among!r:.100}"
            )
        blend = self.blend(query)
        return self.nearest(blend, self.rows_of(blend.rows), count, among)

    @cached_property
    def _lengths(self) -> np.ndarray:
        """Of all words, where similarity is an inner product: [words]"""
        return np.sqrt(np.maximum(self.kernels.paired(self.table, self.table), 1e-12))

    def nearest(
        self, blend: Blend, rows: np.ndarray, count: int, among: int | None = None
    ) -> list[tuple[str, float]]:
        """As `neighbors`, with these parameters [n, width] for the blend's rows."""
        candidates = self.table[: among or self.common_words]
        scores = blend.weights @ self.kernels.cross(rows, candidates)
        if isinstance(self.family, HasPeaks):
            square = blend.weights @ self.kernels.cross(rows, rows) @ blend.weights
            scores /= np.sqrt(max(square, 1e-12)) * self._lengths[: len(candidates)]
        return self._best(scores, count, blend)

    def _best(self, scores: np.ndarray, count: int, *queries: Blend) -> list[tuple[str, float]]:
        """The words of the highest scores [n], without <unk> and those of the queries."""
        asked = (set(blend.rows.tolist()) - blend.stand_ins for blend in queries)
        left_out = {0, *(row % len(self) for rows in asked for row in rows)}
        best = [row for row in arrays.highest(scores, count + len(left_out)) if row not in left_out]
        return [(self.words[row], float(scores[row])) for row in best[: max(count, 0)]]

    def odd_one_out(self, words: Sequence[str]) -> str:
        """Of three words or more, the one whose mean `closeness` to them all is lowest."""
        if len(words) < 3:
            raise UserError("an odd one out needs at least three words")
        similarities = self.cross_similarity(words, words)
        if isinstance(self.family, HasPeaks):  # as in `neighbors`
            lengths = np.sqrt(np.maximum(similarities.diagonal(), 1e-12))
            similarities = similarities / np.outer(lengths, lengths)
        closeness = similarities.mean(1) - similarities.diagonal() / 2  # up to a constant
        return words[int(closeness.argmin())]

    # For families with a field

    def field(self, query: Query, points: ArrayLike) -> np.ndarray:
        """The value of a field.

        Args:
            query: A word or a blend.
            points: [..., D]

        Returns:
            The field at each point: [...]

        Example:
            >>> model.field("bank", [[0.0, 1.0], [2.0, 0.5]]).shape
            (2,)
        """
        blend = self.blend(query)
        points = np.asarray(points, np.float32)
        dim = self.shape.dim
        if points.shape[-1:] != (dim,):
            raise UserError(f"points must have shape [..., {dim}], not {list(points.shape)}")
        kernels = backends.for_fields(require_field(self.family))
        values = kernels.field(self.rows_of(blend.rows), points.reshape(-1, dim))
        return (blend.weights @ values).reshape(points.shape[:-1])

    def measure(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        """The weighted points of a word, or of all words of a blend.

        Returns:
            Locations [n, D] and masses [n], with K points for each word. A blend's weights are in
            the masses.
        """
        blend = self.blend(query)
        locations, masses = require_field(self.family).measure(self.rows_of(blend.rows))
        weighted = blend.weights[:, None] * masses
        return locations.reshape(-1, self.shape.dim), weighted.ravel()
