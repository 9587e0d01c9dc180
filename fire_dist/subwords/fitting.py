"""Vectors of n-grams, fitted to the trained vectors of the words that have them.

A word's unit vector is taken as the sum of its n-grams' vectors over the root of their number, plus
a part of its own, plus noise that falls with its count. Ridge regression finds the n-grams'.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array, csr_array

from fire_dist.arrays import unit
from fire_dist.storage.subword_files import Subwords
from fire_dist.text.ngrams import Ngrams, has_spelling
from fire_dist.text.vocabulary import Vocabulary

_BUCKETS_A_WORD, _MOST_BUCKETS = 16, 2**21
_FEWEST_WORDS = 3  # that share an n-gram
_HALF_TRUST = 10  # the count at which a vector is half noise
_RIDGE = 0.2  # for an n-gram of the fewest words
_IDF_POWER = 4  # the ridge rises steeply for n-grams that many words have, since they say little
_OWN_SHARE = 0.5  # of what its spelling does not explain, a frequent word keeps so much
_SWEEPS = 4
_CHECKED_EVERY = 10  # every such word is left out at first, to see whether it can be predicted
_STANDARD_ERRORS = 5  # by which the predictions must beat chance


class Fit(NamedTuple):
    subwords: Subwords
    vectors: np.ndarray  # [words, D] each moved towards what its spelling says, at its old length


def trust_in(counts: np.ndarray) -> np.ndarray:
    """Return the share of a trained vector that is not noise, for words with these counts."""
    return (counts / (counts + _HALF_TRUST)).astype(np.float32)


def _ngrams_for(words: list[str]) -> Ngrams:
    """Return fastText's lengths, or shorter ones where a word is a few signs, as in Chinese."""
    shortest, longest = (1, 3) if np.median(list(map(len, words))) <= 3 else (3, 6)
    buckets = 1 << (_BUCKETS_A_WORD * len(words)).bit_length()
    return Ngrams(shortest, longest, min(buckets, _MOST_BUCKETS))


def _inputs(ngrams: Ngrams, words: list[str]) -> tuple[csc_array, np.ndarray]:
    """Return the regression's matrix [words, n], and the bucket of each column [n]."""
    buckets, starts = ngrams.of(words)
    counts = np.diff(starts)
    shares = np.repeat(counts.clip(1) ** -0.5, counts).astype(np.float32)
    matrix = csr_array((shares, buckets, starts), (len(words), ngrams.buckets)).tocsc()
    matrix.sum_duplicates()
    shared = np.flatnonzero(np.diff(matrix.indptr) >= _FEWEST_WORDS)
    return matrix[:, shared], shared.astype(np.int32)


class _Regression:
    """Predicts `targets` [words, D] from `inputs` [words, n], by a `solution` [n, D]."""

    def __init__(self, inputs: csc_array, targets: np.ndarray) -> None:
        self.inputs, self.targets, self.residuals = inputs, targets, targets.copy()
        self.solution = np.zeros((inputs.shape[1], targets.shape[1]), np.float32)
        idf = np.log((len(targets) + 1) / np.diff(inputs.indptr))
        self.penalties = (_RIDGE * (idf.max(initial=0) / idf) ** _IDF_POWER).astype(np.float32)

    @property
    def predictions(self) -> np.ndarray:
        return self.targets - self.residuals

    def sweep(self, weights: np.ndarray) -> None:
        from fire_dist.kernels.cpu.backfit import backfit

        columns = self.inputs.indptr.astype(np.int64), self.inputs.indices.astype(np.int32)
        backfit(*columns, self.inputs.data, weights, self.penalties, self.solution, self.residuals)


def _beats_chance(predictions: np.ndarray, targets: np.ndarray) -> bool:
    """Test whether predictions [n, D] point nearer to their own targets than to the others."""
    if len(targets) < 2:
        return False
    cosines = np.einsum("ij,ij->i", unit(predictions), targets - targets.mean(0))
    return bool(cosines.mean() > _STANDARD_ERRORS * cosines.std() / len(cosines) ** 0.5)


def fit(vectors: np.ndarray, vocabulary: Vocabulary, ngrams: Ngrams | None = None) -> Fit | None:
    """Fit subwords to centred vectors [words, D]. Tokens with no spelling are left as they are.

    Returns None if spelling says nothing of a word's vector, as in a corpus of ids.
    """
    rows = 1 + np.flatnonzero([has_spelling(word) for word in vocabulary.words[1:]])
    if not len(rows):
        return None
    words, counts = [vocabulary.words[row] for row in rows], vocabulary.counts[rows]
    ngrams = ngrams or _ngrams_for(words)
    inputs, buckets = _inputs(ngrams, words)
    regression = _Regression(inputs, unit(vectors[rows]))
    trust = trust_in(counts)

    is_checked = np.arange(len(rows)) % _CHECKED_EVERY == 0
    regression.sweep(trust * ~is_checked)
    if not _beats_chance(regression.predictions[is_checked], regression.targets[is_checked]):
        return None
    for _ in range(_SWEEPS):
        regression.sweep(trust)

    directions = unit(regression.predictions + _OWN_SHARE * trust[:, None] * regression.residuals)
    moved = vectors.copy()
    moved[rows] = directions * np.linalg.norm(vectors[rows], axis=1, keepdims=True)
    return Fit(Subwords(ngrams, buckets, regression.solution, is_fitted=True), moved)


def refit(earlier: Subwords, vectors: np.ndarray, vocabulary: Vocabulary) -> Subwords:
    """Fit subwords anew. An earlier n-gram that these words do not settle keeps its vector."""
    if not (found := fit(vectors, vocabulary, earlier.ngrams)):
        return earlier
    both = found.subwords, earlier
    buckets, firsts = np.unique(np.concatenate([each.buckets for each in both]), return_index=True)
    return earlier._replace(
        buckets=buckets, values=np.vstack([each.values for each in both])[firsts]
    )
