"""fastText's .bin files, with their n-grams."""

import struct

import numpy as np
from scipy.sparse import csr_array

from fire_dist.errors import require
from fire_dist.storage.location import Location
from fire_dist.storage.subword_files import Subwords
from fire_dist.text.ngrams import Ngrams

MAGIC = (793712314).to_bytes(4, "little")
_VERSION, _NEGATIVE_SAMPLING, _SKIP_GRAM = 12, 2, 2
_END_OF_LINE = "</s>"  # the one word that fastText gives no n-grams


def read(file: Location) -> tuple[list[str], np.ndarray, Subwords | None]:
    """Return a model's words, their vectors [words, D], and its subwords if it has any."""
    keyed = require("gensim.models.fasttext", "baselines").load_facebook_vectors(file.url)
    ngrams = Ngrams(keyed.min_n, keyed.max_n, keyed.bucket)
    has_ngrams = ngrams.buckets and ngrams.longest and keyed.vectors_ngrams.any()
    subwords = Subwords.of_all_buckets(ngrams, keyed.vectors_ngrams) if has_ngrams else None
    return keyed.index_to_key, keyed.vectors, subwords


def _input_matrix(words: list[str], vectors: np.ndarray, subwords: Subwords) -> np.ndarray:
    """Return [words + buckets, D], such that a word is the mean of its own row and its n-grams'."""
    buckets, starts = subwords.ngrams.of(words)
    counts = np.diff(starts)
    has_ngrams = np.array(words) != _END_OF_LINE
    shape = len(words), subwords.ngrams.buckets
    uses = csr_array((has_ngrams.repeat(counts).astype(np.float32), buckets, starts), shape)

    matrix = np.zeros((sum(shape), vectors.shape[1]), np.float32)
    own, of_buckets = np.split(matrix, [len(words)])
    of_buckets[subwords.buckets] = subwords.values
    if subwords.is_fitted:  # they were fitted to unit vectors, over the root of their number
        of_buckets[subwords.buckets] *= np.median(np.linalg.norm(vectors, axis=1) * counts**0.5)
    own[:] = (1 + has_ngrams * counts)[:, None] * vectors - uses @ of_buckets
    return matrix


def to_bytes(
    words: list[str], counts: np.ndarray, vectors: np.ndarray, subwords: Subwords | None
) -> bytes:
    """Return a .bin file that gives these words these vectors [words, D]."""
    shortest, longest, buckets = subwords.ngrams if subwords else (0, 0, 0)
    matrix = _input_matrix(words, vectors, subwords) if subwords else np.ascontiguousarray(vectors)
    dim, window, epochs, min_count, negatives = vectors.shape[1], 5, 5, 1, 5  # its own defaults
    training = dim, window, epochs, min_count, negatives, 1, _NEGATIVE_SAMPLING, _SKIP_GRAM
    entries = zip(words, counts.tolist(), strict=True)
    return b"".join(
        [
            MAGIC,
            struct.pack("<13id", _VERSION, *training, buckets, shortest, longest, 100, 1e-4),
            struct.pack("<3i2q", len(words), len(words), 0, counts.sum(), -1),
            *(word.encode() + struct.pack("<xqx", count) for word, count in entries),
            struct.pack("<x2q", *matrix.shape),
            matrix.data,
            struct.pack("<x2q", *vectors.shape),
            bytes(vectors.size * 4),  # the vectors of contexts, which we do not have
        ]
    )
