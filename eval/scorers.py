"""The one interface through which every model is scored, and its forms for our own models."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from eval import clusters
from fire_dist import arrays
from fire_dist.families.base import HasField, HasPeaks, HasVectors, require_field
from fire_dist.families.settings import Shape
from fire_dist.kernels import backends
from fire_dist.profiles.model import Profiles
from fire_dist.query import neighbor_senses
from fire_dist.query.model import Model, parts_of
from fire_dist.query.parts import Parts
from fire_dist.storage.model_folder import Contents
from fire_dist.text.nltk_rules import nltk_tokens
from fire_dist.text.vocabulary import UNKNOWN, Vocabulary

Encoded = Any  # a matrix, dense or sparse, with one row for each text
Neighborhood = tuple[list[str], np.ndarray]  # n labels, best first, and their places [n, 2]

SAMPLE_SIZE, SAMPLE_AMONG = 1000, 20_000
SENSE_POINTS, SENSE_AMONG = 1000, 50_000
_PROFILE_NEIGHBORS = 50
_CELLS_AT_ONCE = 2**24


class Scorer(ABC):
    """A model turns texts into rows of its own kind, and compares them. The protocols do the rest.

    Attributes:
        vocabulary: Decides which words count as known.
        tasks: Those that the model can be scored on.
        part: What is scored, of a model that has two parts: "vectors" or "field".
        parameters: How many numbers a word the scores use, where that is known.
    """

    vocabulary: Vocabulary
    part = ""
    parameters: int | None = None
    tasks = frozenset({"words", "sts", "wic", "senses", "pairs", "heldout", "analogies", "search"})

    @abstractmethod
    def words(self, words: Sequence[str]) -> Encoded:
        """A row for each word, known or not."""

    @abstractmethod
    def sentences(self, sentences: Sequence[str], focus: Sequence[int] | None = None) -> Encoded:
        """A row for each sentence.

        Args:
            sentences: As they are written.
            focus: The place of the word in question in each, for models that read it in context.
        """

    @abstractmethod
    def paired(self, a: Encoded, b: Encoded) -> np.ndarray:
        """The similarity of a[i] and b[i]: [n]"""

    @abstractmethod
    def cross(self, a: Encoded, b: Encoded) -> np.ndarray:
        """The similarity of a[i] and b[j], in a new array: [n, m]"""

    @abstractmethod
    def neighborhood(self, word: str) -> Neighborhood:
        """What lies nearest to a word, best first, and the places of these in a plane."""

    def picture(self, word: str) -> Neighborhood:
        """The neighbourhood as it is drawn for people."""
        return self.neighborhood(word)

    def pictures(self, word: str) -> dict[str, Neighborhood]:
        """All ways to draw it, by the name of their reduction to the plane."""
        return {"": self.picture(word)}

    def sense_counts(self, word: str, radii: np.ndarray) -> np.ndarray:
        """The clusters of the neighbourhood at each of DBSCAN's radii [m]: [m]"""
        _, places = self.neighborhood(word)
        return clusters.dbscan_counts(places, radii)

    def afresh(self) -> "Scorer":
        """The same scorer, with no memory of earlier queries."""
        return self

    def sample(self) -> list[str]:
        """The fixed words that `strict` standardises against."""
        frequent = self.vocabulary.words[1 : SAMPLE_AMONG + 1]
        stride = max(len(frequent) // SAMPLE_SIZE, 1)
        return frequent[::stride][:SAMPLE_SIZE]

    def knows(self, texts: Sequence[str], are_sentences: bool) -> np.ndarray:
        """Whether each text is known: [n]. A sentence is known if any of its words is."""

        words = sentence_tokens(self.vocabulary, texts) if are_sentences else [[t] for t in texts]
        return np.array([any(map(self.vocabulary.find, some)) for some in words], bool)


class ReducedScorer(Scorer):
    """For a model with no plane of its own. PCA gives the places by which senses are counted."""

    @abstractmethod
    def nearest(self, word: str) -> tuple[list[str], np.ndarray]:
        """What lies nearest to a word, best first: n labels, and their vectors [n, D]."""

    def neighborhood(self, word: str) -> Neighborhood:
        labels, vectors = self.nearest(word)
        return (labels, clusters.to_plane(vectors)) if len(labels) > 1 else ([], np.zeros((0, 2)))

    def pictures(self, word: str) -> dict[str, Neighborhood]:
        labels, vectors = self.nearest(word)
        pictures = {"PCA": (labels, clusters.to_plane(vectors))} if len(labels) > 1 else {}
        if len(labels) >= clusters.MIN_SAMPLES:  # fewer make no graph
            pictures["spectral"] = labels, clusters.to_plane_by_graph(vectors)
        return pictures


def sentence_tokens(vocabulary: Vocabulary, sentences: Sequence[str]) -> list[Sequence[str]]:
    """NLTK's own in lower case, as the protocol asks, where the vocabulary's rules add nothing."""
    rules = vocabulary.rules
    is_plain = rules.lowercase and rules.language == "en" and not rules.finds_phrases
    others = [text for text in sentences if rules.version > 1 and not (is_plain and text.isascii())]
    by_rules = dict(zip(others, vocabulary.tokenize_each(others, "nltk").lists(), strict=True))
    return [by_rules[text] if text in by_rules else nltk_tokens(text) for text in sentences]


def sif_matrix(vocabulary: Vocabulary, sentences: Iterable[Sequence[str]]) -> csr_array:
    """From each sentence's tokens, the SIF weights of its known words: [sentences, words]"""
    all_rows = map(vocabulary.rows_or_zero, sentences)
    known = [rows[rows > 0] for rows in all_rows]
    weights = np.concatenate([vocabulary.sif_weights(rows) for rows in known], dtype=np.float32)
    starts = np.cumsum([0, *map(len, known)])
    matrix = csr_array((weights, np.concatenate(known), starts), (len(known), len(vocabulary)))
    matrix.sum_duplicates()
    return matrix


class SumScorer(Scorer):
    """A text is a weighted sum of words, and sim(A, B) = weights_A^T Sim weights_B."""

    @abstractmethod
    def paired_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """As `paired`, of rows of the vocabulary [n]."""

    @abstractmethod
    def cross_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """As `cross`, of rows of the vocabulary [n] and [m]."""

    def words(self, words: Sequence[str]) -> Encoded:
        rows = self.vocabulary.rows_or_zero(words)
        weights, starts = np.ones(len(rows), np.float32), np.arange(len(rows) + 1)
        return csr_array((weights, rows, starts), (len(rows), len(self.vocabulary)))

    def sentences(self, sentences: Sequence[str], focus: Sequence[int] | None = None) -> Encoded:
        return sif_matrix(self.vocabulary, sentence_tokens(self.vocabulary, sentences))

    def paired(self, a: Encoded, b: Encoded) -> np.ndarray:
        return arrays.paired_sums(a, b, self.paired_words)

    def cross(self, a: Encoded, b: Encoded) -> np.ndarray:
        used_a, used_b = np.unique(a.indices), np.unique(b.indices)
        weights_a = a[:, used_a]
        blocks = np.array_split(used_b, len(used_a) * len(used_b) // _CELLS_AT_ONCE + 1)
        terms = (weights_a @ self.cross_words(used_a, block) @ b[:, block].T for block in blocks)
        return reduce(iadd, terms)


class TableScorer(SumScorer):
    """For any family, by its similarity alone."""

    def __init__(self, model: Parts) -> None:
        self.model, self.vocabulary, self.rows = model, model.vocabulary, model.table.rows
        self.parameters = model.family.width

    def paired_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self.model.table.kernels.paired(self.rows[a], self.rows[b])

    def cross_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self.model.table.kernels.cross(self.rows[a], self.rows[b])

    def _row(self, word: str) -> np.ndarray:
        """[1, width]"""
        return self.rows[self.vocabulary.rows_or_zero([word])]


class RowScorer(TableScorer, ReducedScorer):
    """For a family with neither a field nor vectors: its rows stand for vectors."""

    def nearest(self, word: str) -> tuple[list[str], np.ndarray]:
        candidates = self.rows[:SENSE_AMONG]
        (similarities,) = self.model.table.kernels.cross(self._row(word), candidates)
        best = arrays.highest(similarities, SENSE_POINTS)
        return [self.vocabulary.words[row] for row in best], candidates[best]


class FieldScorer(TableScorer):
    """For a family with a field, whose neighbours have places of their own."""

    def neighborhood(self, word: str) -> Neighborhood:
        """The points j of highest |m_j| f_word(s_j), each labelled with its word."""
        family = require_field(self.model.family)
        locations, masses = family.measure(self.rows[:SENSE_AMONG])
        points = locations.reshape(-1, family.dim)
        (field,) = backends.for_fields(family).field(self._row(word), points)
        best = arrays.highest(masses.ravel() * field, SENSE_POINTS)
        return [self.vocabulary.words[row] for row in best // family.locations], points[best]

    def picture(self, word: str) -> Neighborhood:
        """Whole words by similarity: with K > 1 the strongest points belong to unrelated words."""
        if word not in self.vocabulary or self.model.family.locations == 1:
            return self.neighborhood(word)
        table, query = self.model.table, self.model.look_up(word)
        near = [neighbor for neighbor, _ in table.nearest(query, neighbor_senses.NEIGHBORS)]
        return near, neighbor_senses.places(table, query, near)


class PeakScorer(FieldScorer):
    """For a family with peaks. As with vectors, texts are compared by their cosine."""

    part = "field"
    tasks = Scorer.tasks - {"analogies", "search"}

    def _unit(self, texts: Encoded) -> Encoded:
        lengths = np.sqrt(np.maximum(self.paired(texts, texts), 1e-12))
        return csr_array(texts.multiply(1 / lengths[:, None]), dtype=np.float32)

    def words(self, words: Sequence[str]) -> Encoded:
        return self._unit(super().words(words))

    def sentences(self, sentences: Sequence[str], focus: Sequence[int] | None = None) -> Encoded:
        return self._unit(super().sentences(sentences))

    def sense_counts(self, word: str, radii: np.ndarray) -> np.ndarray:
        """Its own senses, which need no radius."""
        row = self.vocabulary.find(word)
        return np.full(len(radii), 1 if row is None else self.model.senses.count(row))


class CosineScorer(ReducedScorer):
    """For models whose rows are unit vectors."""

    def paired(self, a: Encoded, b: Encoded) -> np.ndarray:
        return (a * b).sum(1)

    def cross(self, a: Encoded, b: Encoded) -> np.ndarray:
        return a @ b.T


class VectorScorer(CosineScorer):
    """For a family of vectors. A sentence is the SIF-weighted sum of its words' vectors."""

    def __init__(self, model: Parts, part: str = "") -> None:
        self.model, self.vocabulary, self.part = model, model.vocabulary, part
        self.parameters = model.family.width

    def words(self, words: Sequence[str]) -> Encoded:
        return self.model.vectors.units[self.vocabulary.rows_or_zero(words)]

    def sentences(self, sentences: Sequence[str], focus: Sequence[int] | None = None) -> Encoded:
        weights = sif_matrix(self.vocabulary, sentence_tokens(self.vocabulary, sentences))
        return arrays.unit(weights @ self.model.vectors.values)

    def nearest(self, word: str) -> tuple[list[str], np.ndarray]:
        (unit,) = self.words([word])
        best = arrays.highest(self.model.vectors.units[:SENSE_AMONG] @ unit, SENSE_POINTS)
        return [self.vocabulary.words[row] for row in best], self.model.vectors.units[best]


class ProfileScorer(SumScorer, ReducedScorer):
    """Profiles exist only for the words that they were built for, so they score no sentences."""

    tasks = frozenset({"words", "senses", "pairs"})

    def __init__(self, profiles: Profiles) -> None:
        self.profiles = profiles
        words = [word for word in profiles if profiles[word].categories]
        counts = [profiles[word].count for word in words]
        self.vocabulary = Vocabulary([UNKNOWN, *words], [0, *counts])

    def _similarity(self, i: int, j: int) -> float:
        words = self.vocabulary.words
        return self.profiles.similarity(words[i], words[j]) if i and j else 0.0

    def paired_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.array([self._similarity(i, j) for i, j in zip(a, b, strict=True)])

    def cross_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self.paired_words(np.repeat(a, len(b)), np.tile(b, len(a))).reshape(len(a), len(b))

    def sample(self) -> list[str]:
        return []  # its words are usually the test's own, which `strict` must not look at

    def nearest(self, word: str) -> tuple[list[str], np.ndarray]:
        """Among the profiled words. Each one's vector is its similarities to the others."""
        is_known = word in self.vocabulary
        ranked = self.profiles.neighbors(word, _PROFILE_NEIGHBORS) if is_known else []
        near = [other for other, similarity in ranked if similarity > 0]
        rows = self.vocabulary.rows(near)
        return near, self.cross_words(rows, rows)

    def sense_counts(self, word: str, radii: np.ndarray) -> np.ndarray:
        count = len(self.profiles.senses(word)) if word in self.profiles else 0
        return np.full(len(radii), count)


def scorers_of(model: Model | Profiles, with_vectors: bool = True) -> list[Scorer]:
    """Return a model's scorer. A potential model has two: of its vectors and of its field."""
    if isinstance(model, Profiles):
        return [ProfileScorer(model)]
    parts = parts_of(model)
    if isinstance(parts.family, HasVectors):
        return [VectorScorer(parts)]
    if not isinstance(parts.family, HasPeaks):
        return [FieldScorer(parts) if isinstance(parts.family, HasField) else RowScorer(parts)]
    # Each is sent to every task, and so holds no more than it scores.
    field = replace(parts.contents.without_corpus(), vectors=None, dataset=parts.contents.dataset)
    if not with_vectors:
        return [PeakScorer(Parts(field))]
    shape = Shape(model="vectors", dim=parts.vectors.dim).to_dict()
    vectors = Contents(parts.vectors.values, parts.vocabulary, shape)
    return [VectorScorer(Parts(vectors), "vectors"), PeakScorer(Parts(field))]
