"""The context mover's distance (Singh, Hug, Dieuleveut and Jaggi, 2020).

The GloVe vectors of the context words are grouped into K clusters. A word is a histogram over the
clusters: its positive pointwise mutual information (PPMI) with each one's words. The distance of
two words is the optimal transport cost between their histograms, placed at the clusters' centres.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from eval.baselines import glove
from eval.baselines.training import Training
from eval.scorers import (
    SENSE_AMONG,
    SENSE_POINTS,
    Encoded,
    ReducedScorer,
    sentence_tokens,
    sif_matrix,
)
from fire_dist import arrays
from fire_dist.storage import arrow_files, owned, stored, tensor_files
from fire_dist.storage.location import Location
from fire_dist.text.vocabulary import Vocabulary

SMOOTHING = 0.75  # a context's count is raised to this power, since PMI overrates rare contexts
SHIFT = 1.0  # PPMI is positive only for pairs this many times as frequent as by chance
COLUMN_POWER = 1.0  # a cluster's weights are divided by their sum to this power
BLUR = 0.1  # Sinkhorn's regulariser, as a share of the median cost
ITERATIONS = 20

_KIND, _FILE = "context mover", "histograms.safetensors"
_CLUSTERED_WORDS = 20_000
_PAIRS_AT_ONCE = 2048


class Histograms(NamedTuple):
    weights: np.ndarray  # [words, K]. Each row sums to 1
    centres: np.ndarray  # [K, D]


def ppmi(counts: coo_array) -> coo_array:
    """Return max(log(P(w, c) / (SHIFT P(w) P(c))), 0) from the counts [words w, contexts c]."""
    word_counts, context_weights = counts.sum(1), counts.sum(0) ** SMOOTHING
    by_chance = word_counts[counts.row] * context_weights[counts.col] / context_weights.sum()
    values = np.maximum(np.log(counts.data / (SHIFT * by_chance)), 0)
    return coo_array((values, counts.coords), counts.shape)


def histograms(counts: coo_array, vectors: np.ndarray, clusters: int, seed: int) -> Histograms:
    """Build histograms from counts [words, words] and vectors [words, D]. Add row 0, for <unk>."""
    units = arrays.unit(vectors)
    k_means = KMeans(min(clusters, len(units)), random_state=seed).fit(units[:_CLUSTERED_WORDS])
    members = np.eye(k_means.n_clusters)[k_means.predict(units)]  # [words, K]
    weights = ppmi(counts) @ members
    weights /= np.maximum(weights.sum(0), 1e-12) ** COLUMN_POWER
    weights += 1e-6 * weights.mean(0)  # a word with no PPMI at all becomes the mean word
    weights = np.vstack([weights.mean(0), weights])
    return Histograms(weights / weights.sum(1, keepdims=True), k_means.cluster_centers_)


def train(training: Training, folder: Location, window: int = glove.WINDOW) -> None:
    """Fit GloVe, cluster its vectors, and store the words' histograms in `folder`."""
    counts = glove.count_pairs(training, window)
    vectors = glove.fit(counts, training)
    found = histograms(counts, vectors, training.dimensions, training.settings.seed)
    contents = {
        _FILE: tensor_files.to_bytes(found._asdict()),
        arrow_files.VOCABULARY: training.dataset.stored.read(arrow_files.VOCABULARY),
    }
    owned.store(folder, _KIND, contents)


def read(folder: Location) -> Histograms:
    return Histograms(**tensor_files.read(stored.Stored.open(folder, _KIND), _FILE))


class MoverScorer(ReducedScorer):
    """A scorer by negative Sinkhorn distance. A sentence is a mixture of its words' histograms."""

    tasks = frozenset({"words", "senses", "pairs"})  # the others compare too many texts

    def __init__(self, found: Histograms, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.weights = vocabulary, found.weights.astype(np.float32)
        costs = cdist(found.centres, found.centres)
        self.costs = (costs / np.median(costs)).astype(np.float32)
        self.kernel = np.exp(-self.costs / BLUR)

    def words(self, words: Sequence[str]) -> Encoded:
        return self.weights[self.vocabulary.rows_or_zero(words)]

    def sentences(self, sentences: Sequence[str], focus: Sequence[int] | None = None) -> Encoded:
        tokens = sentence_tokens(self.vocabulary, sentences)
        mixed = sif_matrix(self.vocabulary, tokens) @ self.weights
        return np.where(mixed.any(1, keepdims=True), mixed, self.weights[0])

    def _distances(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the cost of the transport plan u_i kernel_ij v_j, whose marginals are a and b."""
        v = np.ones_like(b)
        for _ in range(ITERATIONS):
            u = a / (v @ self.kernel)
            v = b / (u @ self.kernel)
        return (u @ (self.kernel * self.costs) * v).sum(1)

    def paired(self, a: Encoded, b: Encoded) -> np.ndarray:
        parts = (arrays.blocks(rows, _PAIRS_AT_ONCE) for rows in (a, b))
        return -np.concatenate(list(map(self._distances, *parts)))

    def cross(self, a: Encoded, b: Encoded) -> np.ndarray:
        return np.array([self.paired(np.broadcast_to(row, b.shape), b) for row in a])

    def nearest(self, word: str) -> tuple[list[str], np.ndarray]:
        (similarities,) = self.cross(self.words([word]), self.weights[1:SENSE_AMONG])
        best = 1 + arrays.highest(similarities, SENSE_POINTS)  # row 0 is <unk>
        return [self.vocabulary.words[row] for row in best], self.weights[best]
