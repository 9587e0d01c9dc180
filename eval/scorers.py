"""The one interface through which every model is scored, and its forms for word tables and profiles."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from eval import clusters
from fire_dist import rows, senses
from fire_dist.model import Model
from fire_dist.profiles.model import Profiles
from fire_dist.tokenizer import nltk_tokens
from fire_dist.vocabulary import UNKNOWN, Vocabulary

Encoded = Any  # a matrix, dense or sparse, with one row for each text

SAMPLE_SIZE, SAMPLE_AMONG = 1000, 20_000
SENSE_POINTS, SENSE_AMONG = 1000, 50_000
_PROFILE_NEIGHBORS = 50
_CELLS_AT_ONCE = 2**24


class Scorer(ABC):
    """A model turns texts into rows of its own kind, and compares such rows. The protocols do the rest."""

    vocabulary: Vocabulary  # decides which words count as known
    tasks = frozenset({"words", "sts", "wic", "senses", "pairs", "heldout"})

    @abstractmethod
    def words(self, words: Sequence[str]) -> Encoded: ...

    @abstractmethod
    def sentences(self, sentences: Sequence[str], focus: Sequence[int] | None = None) -> Encoded:
        """`focus` is the place of the word in question, for models that read a word in its context."""

    @abstractmethod
    def paired(self, a: Encoded, b: Encoded) -> np.ndarray: ...

    @abstractmethod
    def cross(self, a: Encoded, b: Encoded) -> np.ndarray: ...

    @abstractmethod
    def neighborhood(self, word: str) -> tuple[list[str], np.ndarray]:
        """What lies nearest to a word, best first, and the places of these in a plane."""

    def picture(self, word: str) -> tuple[list[str], np.ndarray]:
        """The neighbourhood as it is drawn for people."""
        return self.neighborhood(word)

    def sense_counts(self, word: str, radii: np.ndarray) -> np.ndarray:
        return clusters.dbscan_counts(self.neighborhood(word)[1], radii)

    def sample(self) -> list[str]:
        """The fixed words that `strict` standardises against."""
        frequent = self.vocabulary.words[1 : SAMPLE_AMONG + 1]
        return frequent[:: max(len(frequent) // SAMPLE_SIZE, 1)][:SAMPLE_SIZE]

    def knows(self, texts: Sequence[str], are_sentences: bool) -> np.ndarray:
        """A sentence is known if any of its words is."""
        find = self.vocabulary.find
        return np.array([any(map(find, nltk_tokens(text) if are_sentences else [text])) for text in texts], bool)


class SumScorer(Scorer):
    """A text is a weighted sum of words, and sim(A, B) = weights_A^T Sim weights_B."""

    @abstractmethod
    def paired_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def cross_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray: ...

    def words(self, words: Sequence[str]) -> Encoded:
        ids = self.vocabulary.rows_or_zero(words)
        return csr_array(
            (np.ones(len(ids), np.float32), ids, np.arange(len(ids) + 1)), (len(ids), len(self.vocabulary))
        )

    def sentences(self, sentences: Sequence[str], focus: Sequence[int] | None = None) -> Encoded:
        return sif_matrix(self.vocabulary, sentences)

    def paired(self, a: Encoded, b: Encoded) -> np.ndarray:
        return rows.paired_sums(a, b, self.paired_words)

    def cross(self, a: Encoded, b: Encoded) -> np.ndarray:
        used_a, used_b = np.unique(a.indices), np.unique(b.indices)
        a, blocks = a[:, used_a], np.array_split(used_b, len(used_a) * len(used_b) // _CELLS_AT_ONCE + 1)
        return reduce(iadd, ((a @ self.cross_words(used_a, block)) @ b[:, block].T for block in blocks))


def sif_matrix(vocabulary: Vocabulary, sentences: Sequence[str]) -> csr_array:
    """[sentences, words]: the SIF weights of each sentence's known words."""
    known = [ids[ids > 0] for ids in (vocabulary.rows_or_zero(nltk_tokens(sentence)) for sentence in sentences)]
    weights = np.concatenate([vocabulary.sif_weights(ids) for ids in known], dtype=np.float32)
    starts = np.cumsum([0, *map(len, known)])
    matrix = csr_array((weights, np.concatenate(known), starts), (len(known), len(vocabulary)))
    matrix.sum_duplicates()
    return matrix


class TableScorer(SumScorer):
    """FIRE, Word2Gauss, Word2GM and Word2Cloud."""

    def __init__(self, model: Model) -> None:
        self.model, self.vocabulary = model, model.vocabulary

    def paired_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return rows.paired(self.model.shape, self.model.table[a], self.model.table[b])

    def cross_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return rows.cross(self.model.shape, self.model.table[a], self.model.table[b])

    def neighborhood(self, word: str) -> tuple[list[str], np.ndarray]:
        shape, table, row = self.model.shape, self.model.table[:SENSE_AMONG], self.vocabulary.find(word) or 0
        if shape.model != "fire":
            best = rows.highest(rows.cross(shape, self.model.table[[row]], table)[0], SENSE_POINTS)
            return [self.model.words[i] for i in best], clusters.to_plane(table[best])
        locations, masses = rows.measure(shape, table)  # the points j of highest |m_j| f_word(s_j)
        locations = locations.reshape(-1, shape.dim)
        best = rows.highest(masses.ravel() * rows.field(shape, self.model.table[[row]], locations)[0], SENSE_POINTS)
        return [self.model.words[i] for i in best // shape.locations], locations[best]

    def picture(self, word: str) -> tuple[list[str], np.ndarray]:
        """For FIRE, whole words by similarity: with K > 1 the strongest single points belong to unrelated words."""
        if self.model.shape.model != "fire" or word not in self.model:
            return self.neighborhood(word)
        near = [neighbor for neighbor, _ in self.model.neighbors(word, senses.NEIGHBORS)]
        return near, senses.places(self.model, self.model[word], near)


class CosineScorer(Scorer):
    """For models whose rows are unit vectors."""

    def paired(self, a: Encoded, b: Encoded) -> np.ndarray:
        return (a * b).sum(1)

    def cross(self, a: Encoded, b: Encoded) -> np.ndarray:
        return a @ b.T


class VectorScorer(CosineScorer):
    """A sentence is the SIF-weighted sum of its words' vectors."""

    def __init__(self, model: Model) -> None:
        self.vocabulary, self.vectors, self.units = model.vocabulary, model.table, rows.unit(model.table)

    def words(self, words: Sequence[str]) -> Encoded:
        return self.units[self.vocabulary.rows_or_zero(words)]

    def sentences(self, sentences: Sequence[str], focus: Sequence[int] | None = None) -> Encoded:
        return rows.unit(sif_matrix(self.vocabulary, sentences) @ self.vectors)

    def neighborhood(self, word: str) -> tuple[list[str], np.ndarray]:
        best = rows.highest(self.units[:SENSE_AMONG] @ self.words([word])[0], SENSE_POINTS)
        return [self.vocabulary.words[i] for i in best], clusters.to_plane(self.units[best])


class ProfileScorer(SumScorer):
    """Profiles exist only for the words that they were built for, so they score no sentences."""

    tasks = frozenset({"words", "senses", "pairs"})

    def __init__(self, profiles: Profiles) -> None:
        self.profiles = profiles
        counts = {word: profile.count for word, profile in profiles.profiles.items() if profile.categories}
        self.vocabulary = Vocabulary([UNKNOWN, *counts], [0, *counts.values()])

    def paired_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        words, similarity = self.vocabulary.words, self.profiles.similarity
        return np.array([similarity(words[i], words[j]) if i and j else 0.0 for i, j in zip(a, b, strict=True)])

    def cross_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self.paired_words(np.repeat(a, len(b)), np.tile(b, len(a))).reshape(len(a), len(b))

    def sample(self) -> list[str]:
        return []  # its words are usually the test's own, which `strict` must not look at

    def neighborhood(self, word: str) -> tuple[list[str], np.ndarray]:
        """Among the profiled words, each placed by its similarities to the others."""
        ranked = self.profiles.neighbors(word, _PROFILE_NEIGHBORS) if word in self.vocabulary else []
        near = [other for other, similarity in ranked if similarity > 0]
        if len(near) < 2:
            return [], np.zeros((0, 2))
        ids = self.vocabulary.rows(near)
        return near, clusters.to_plane(self.cross_words(ids, ids))

    def sense_counts(self, word: str, radii: np.ndarray) -> np.ndarray:
        return np.full(len(radii), len(self.profiles.senses(word)) if word in self.profiles else 0)


def scorer_of(model: Model | Profiles) -> Scorer:
    if isinstance(model, Profiles):
        return ProfileScorer(model)
    return VectorScorer(model) if model.shape.model == "vectors" else TableScorer(model)
