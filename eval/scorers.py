"""The interface through which every model is scored, and its implementations for our models."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from eval import clusters
from eval.task_names import OTHER_TASKS, USUAL_TASKS
from fire_dist import arrays
from fire_dist.families.base import HasField, HasPeaks, HasVectors, Trainable, require_field
from fire_dist.families.settings import Shape
from fire_dist.induction.contexts import LearnedContexts
from fire_dist.kernels import backends
from fire_dist.profiles.model import Profiles
from fire_dist.query import neighbor_senses
from fire_dist.query.model import Model, parts_of
from fire_dist.query.parts import Parts
from fire_dist.query.stored_senses import StoredSenses
from fire_dist.storage.model_folder import Contents
from fire_dist.text.nltk_rules import nltk_tokens
from fire_dist.text.vocabulary import UNKNOWN, Vocabulary
from fire_dist.text.windows import bounds_of, windows_in

Encoded = Any  # a matrix, dense or sparse, with one row for each text
Neighborhood = tuple[list[str], np.ndarray]  # n labels, best first, and their positions [n, 2]

SAMPLE_SIZE, SAMPLE_AMONG = 1000, 20_000
SENSE_POINTS, SENSE_AMONG = 1000, 50_000
_PROFILE_NEIGHBORS = 50
_CELLS_AT_ONCE = 2**24


class Scorer(ABC):
    """A model as the protocols see it: it encodes texts as rows of any kind, and compares rows.

    Attributes:
        vocabulary: Decides which words count as known.
        tasks: The names of the tasks that the model can be scored on.
        part: Which part of a potential model is scored: "vectors", "field" or "contexts".
        parameters: How many numbers per word the scores use, if that is known.
    """

    vocabulary: Vocabulary
    part = ""
    parameters: int | None = None
    tasks = frozenset({"pairs", *USUAL_TASKS, *OTHER_TASKS})

    @abstractmethod
    def words(self, words: Sequence[str]) -> Encoded:
        """Return a row for each word, known or not."""

    @abstractmethod
    def sentences(self, sentences: Sequence[str], focus: Sequence[int] | None = None) -> Encoded:
        """Return a row for each raw sentence.

        `focus` has the index of the target word in each, for models that read words in context.
        """

    @abstractmethod
    def paired(self, a: Encoded, b: Encoded) -> np.ndarray:
        """Return the similarity of a[i] and b[i] for each i: [n]."""

    @abstractmethod
    def cross(self, a: Encoded, b: Encoded) -> np.ndarray:
        """Return the similarity of every a[i] and b[j], in a new array: [n, m]."""

    @abstractmethod
    def neighborhood(self, word: str) -> Neighborhood:
        """Return a word's nearest neighbours, best first, and their positions in a plane."""

    def picture(self, word: str) -> Neighborhood:
        """Return the neighbourhood to draw, which may differ from the one that is clustered."""
        return self.neighborhood(word)

    def pictures(self, word: str) -> dict[str, Neighborhood]:
        """Return every neighbourhood to draw, by the name of its projection onto the plane."""
        return {"": self.picture(word)}

    def sense_counts(self, word: str, radii: np.ndarray) -> np.ndarray:
        """Count the clusters in a word's neighbourhood at each of DBSCAN's radii [m]: [m]."""
        _, places = self.neighborhood(word)
        return clusters.dbscan_counts(places, radii)

    def afresh(self) -> "Scorer":
        """Return the same scorer with empty caches, for timing."""
        return self

    def guessing(self) -> "Scorer":
        """Return a scorer that also knows the words which the model can guess."""
        return self

    def without_subwords(self) -> "Scorer":
        """Return a scorer that is lighter to send to a task, and guesses nothing."""
        return self

    def sample(self) -> list[str]:
        """Return the fixed sample of words that the `strict` protocol standardises against."""
        frequent = self.vocabulary.words[1 : SAMPLE_AMONG + 1]
        stride = max(len(frequent) // SAMPLE_SIZE, 1)
        return frequent[::stride][:SAMPLE_SIZE]

    def knows(self, texts: Sequence[str], are_sentences: bool) -> np.ndarray:
        """Return whether each text is known: [n]. A sentence is known if any of its words is."""
        words = sentence_tokens(self.vocabulary, texts) if are_sentences else [[t] for t in texts]
        return np.array([any(map(self.vocabulary.find, some)) for some in words], bool)


class ReducedScorer(Scorer):
    """A scorer for a model with no plane of its own. Senses are counted in a PCA projection."""

    @abstractmethod
    def nearest(self, word: str) -> tuple[list[str], np.ndarray]:
        """Return a word's n nearest neighbours, best first: their labels and vectors [n, D]."""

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
    """Tokenise sentences by NLTK in lower case, as the protocol asks.

    The vocabulary's own rules are used instead wherever they could give other tokens.
    """
    rules = vocabulary.rules
    changes_words = rules.finds_phrases or rules.lemmas
    is_plain = rules.lowercase and rules.language == "en" and not changes_words
    others = [text for text in sentences if rules.version > 1 and not (is_plain and text.isascii())]
    by_rules = dict(zip(others, vocabulary.tokenize_each(others, "nltk").lists(), strict=True))
    return [by_rules[text] if text in by_rules else nltk_tokens(text) for text in sentences]


def sif_matrix(vocabulary: Vocabulary, sentences: Iterable[Sequence[str]]) -> csr_array:
    """Return the SIF weights of the known words in tokenised sentences: [sentences, words]."""
    all_rows = map(vocabulary.rows_or_zero, sentences)
    known = [rows[rows > 0] for rows in all_rows]
    weights = np.concatenate([vocabulary.sif_weights(rows) for rows in known], dtype=np.float32)
    starts = np.cumsum([0, *map(len, known)])
    matrix = csr_array((weights, np.concatenate(known), starts), (len(known), len(vocabulary)))
    matrix.sum_duplicates()
    return matrix


class SumScorer(Scorer):
    """A scorer for weighted sums of words: sim(A, B) = weights_A^T Sim weights_B."""

    @abstractmethod
    def paired_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the similarity of the words in vocabulary rows a[i] and b[i]: [n]."""

    @abstractmethod
    def cross_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the similarity of the words in vocabulary rows a[i] and b[j]: [n, m]."""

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
    """A scorer for any family, which uses only its similarity kernel."""

    def __init__(self, model: Parts) -> None:
        self.model, self.vocabulary, self.rows = model, model.vocabulary, model.table.rows
        self.parameters = model.family.width

    def paired_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self.model.table.kernels.paired(self.rows[a], self.rows[b])

    def cross_words(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self.model.table.kernels.cross(self.rows[a], self.rows[b])

    def _row(self, word: str) -> np.ndarray:
        """Return a word's parameters: [1, width]."""
        return self.rows[self.vocabulary.rows_or_zero([word])]


class RowScorer(TableScorer, ReducedScorer):
    """A scorer for a family with neither a field nor vectors. Its rows serve as vectors."""

    def nearest(self, word: str) -> tuple[list[str], np.ndarray]:
        candidates = self.rows[:SENSE_AMONG]
        (similarities,) = self.model.table.kernels.cross(self._row(word), candidates)
        best = arrays.highest(similarities, SENSE_POINTS)
        return [self.vocabulary.words[row] for row in best], candidates[best]


class FieldScorer(TableScorer):
    """A scorer for a family with a field, whose words already have locations in a plane."""

    def neighborhood(self, word: str) -> Neighborhood:
        """Return the points j with the highest |m_j| f_word(s_j), each labelled with its word."""
        family = require_field(self.model.family)
        locations, masses = family.measure(self.rows[:SENSE_AMONG])
        points = locations.reshape(-1, family.dim)
        (field,) = backends.for_queries(family).field(self._row(word), points)
        best = arrays.highest(masses.ravel() * field, SENSE_POINTS)
        return [self.vocabulary.words[row] for row in best // family.locations], points[best]

    def picture(self, word: str) -> Neighborhood:
        """Return the most similar words: with K > 1 the top points belong to unrelated words."""
        if word not in self.vocabulary or self.model.family.locations == 1:
            return self.neighborhood(word)
        table, query = self.model.table, self.model.look_up(word)
        near = [neighbor for neighbor, _ in table.nearest(query, neighbor_senses.NEIGHBORS)]
        return near, neighbor_senses.places(table, query, near)


class PeakScorer(FieldScorer):
    """A scorer for a family with peaks. Texts are compared by their cosine, as vectors are."""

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
        """Return the model's own number of senses, the same at every radius."""
        row = self.vocabulary.find(word)
        if row is not None and (stored := self.model.contents.senses):
            return stored.counts(np.full(len(radii), row))
        return np.full(len(radii), 1 if row is None else self.model.senses.count(row))


class CosineScorer(ReducedScorer):
    """A scorer that encodes texts as unit vectors."""

    def paired(self, a: Encoded, b: Encoded) -> np.ndarray:
        return (a * b).sum(1)

    def cross(self, a: Encoded, b: Encoded) -> np.ndarray:
        return a @ b.T


class VectorScorer(CosineScorer):
    """A scorer for word vectors. A sentence is the SIF-weighted sum of its words' vectors."""

    def __init__(self, model: Parts, part: str = "") -> None:
        self.model, self.vocabulary, self.part = model, model.vocabulary, part
        self.parameters = model.family.width

    def guessing(self) -> Scorer:
        return _GuessingScorer(self.model, self.part)

    def without_subwords(self) -> Scorer:
        return VectorScorer(Parts(replace(self.model.contents, subwords=None)), self.part)

    def words(self, words: Sequence[str]) -> Encoded:
        return self.model.vectors.units[self.vocabulary.rows_or_zero(words)]

    def sentences(self, sentences: Sequence[str], focus: Sequence[int] | None = None) -> Encoded:
        weights = sif_matrix(self.vocabulary, sentence_tokens(self.vocabulary, sentences))
        return arrays.unit(weights @ self.model.vectors.values)

    def nearest(self, word: str) -> tuple[list[str], np.ndarray]:
        (unit,) = self.words([word])
        best = arrays.highest(self.model.vectors.units[:SENSE_AMONG] @ unit, SENSE_POINTS)
        return [self.vocabulary.words[row] for row in best], self.model.vectors.units[best]


class _GuessingScorer(VectorScorer):
    def words(self, words: Sequence[str]) -> Encoded:
        spelled = [w if w in self.vocabulary else self.vocabulary.spelled(w) for w in words]
        return self.model.vectors.of_tokens(spelled)[0]

    def knows(self, texts: Sequence[str], are_sentences: bool) -> np.ndarray:
        return self.words(texts).any(1)


class ContextScorer(CosineScorer):
    """A scorer of a word in its sentence, by the vector of the word that its context predicts."""

    part = "contexts"
    tasks = frozenset({"wic"})

    def __init__(self, contexts: LearnedContexts, vocabulary: Vocabulary) -> None:
        self.contexts, self.vocabulary = contexts, vocabulary
        self.parameters = contexts.vectors.shape[1]

    def words(self, words: Sequence[str]) -> Encoded:
        return self.contexts.features.units[self.vocabulary.rows_or_zero(words)]

    def sentences(self, sentences: Sequence[str], focus: Sequence[int] | None = None) -> Encoded:
        split = list(zip(map(str.split, sentences), focus or (), strict=True))
        uses = [(" ".join(words[:at]), " ".join(words[at + 1 :])) for words, at in split]
        (tokens, is_end), places, _ = self.vocabulary.uses_in(0, uses)
        tokens[places] = self.vocabulary.rows_or_zero(words[at] for words, at in split)
        contexts = self.contexts.of(windows_in(tokens, bounds_of(is_end), places))
        return arrays.unit(contexts @ self.contexts.basis.to_vector)

    def nearest(self, word: str) -> tuple[list[str], np.ndarray]:
        return [], np.zeros((0, 0))  # it takes no task that asks for them


class ProfileScorer(SumScorer, ReducedScorer):
    """A scorer for profiles. They exist only for chosen words, so it scores no sentences."""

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
        """Return the nearest profiled words. Each one's vector is its similarities to the rest."""
        is_known = word in self.vocabulary
        ranked = self.profiles.neighbors(word, _PROFILE_NEIGHBORS) if is_known else []
        near = [other for other, similarity in ranked if similarity > 0]
        rows = self.vocabulary.rows(near)
        return near, self.cross_words(rows, rows)

    def sense_counts(self, word: str, radii: np.ndarray) -> np.ndarray:
        count = len(self.profiles.senses(word)) if word in self.profiles else 0
        return np.full(len(radii), count)


def _as_if_finished(parts: Parts) -> Parts:
    """Give a checkpoint the <unk> of a finished model, lest `paper` scores jump at the end."""
    if not (parts.contents.is_checkpoint and isinstance(parts.family, Trainable)):
        return parts
    table = parts.contents.table.copy()
    table[0] = parts.family.unknown_row(table)
    return Parts(replace(parts.contents, table=table))


def scorers_of(
    model: Model | Profiles, with_vectors: bool = True, with_contexts: bool = False
) -> list[Scorer]:
    """Return a model's scorer. A potential model has one for each of its parts."""
    if isinstance(model, Profiles):
        return [ProfileScorer(model)]
    parts = _as_if_finished(parts_of(model))
    if isinstance(parts.family, HasVectors):
        return [VectorScorer(parts)]
    if not isinstance(parts.family, HasPeaks):
        return [FieldScorer(parts) if isinstance(parts.family, HasField) else RowScorer(parts)]
    # Each scorer is sent to every task, so it holds only the data that it scores.
    field = replace(
        parts.with_edits().without_corpus(),
        vectors=None,
        subwords=None,
        dataset=parts.contents.dataset,
    )
    scorers: list[Scorer] = [PeakScorer(Parts(field))]
    if with_vectors:
        shape = Shape(model="vectors", dim=parts.vectors.dim).to_dict()
        vectors = Contents(
            parts.vectors.values, parts.vocabulary, shape, subwords=parts.contents.subwords
        )
        scorers.insert(0, VectorScorer(Parts(vectors), "vectors"))
    senses = parts.senses
    if (
        with_contexts
        and isinstance(senses, StoredSenses)
        and isinstance(senses.contexts, LearnedContexts)
    ):
        scorers.append(ContextScorer(senses.contexts, parts.vocabulary))
    return scorers
