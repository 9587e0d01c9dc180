"""Texts as unit vectors, for search and for classifiers.

A text's vector has two parts: the weighted sum of its words' vectors, and a 416-dimensional hash of
the words themselves, so that names and numbers match exactly. The hash is scaled by how evenly the
text's weight is spread over its words. So a text of one word is that word's vector, and words and
texts are on one scale.
"""

import unicodedata
from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from fire_dist import arrays
from fire_dist.text.vocabulary import Vocabulary, sif

SPELLING_DIMENSIONS = 416  # half are of the whole word, and half of its stem
_STEM_LETTERS = 5
_SPELLING_WEIGHT = 2.0  # the squared length of a word's hash in a long text. Its vector's is 1
_SIF_CONSTANT = 3e-3


def is_word(token: str) -> bool:
    """Return whether a token counts in a text, as all but punctuation does."""
    return token.isalnum() or any(unicodedata.category(each)[0] != "P" for each in token.strip("`"))


def _hashes(words: list[str]) -> np.ndarray:
    """Return signs [words, SPELLING_DIMENSIONS] that are the same in every model and process."""
    size = SPELLING_DIMENSIONS // 16  # bytes for each half

    def digests(texts: list[str], person: bytes) -> np.ndarray:
        each = (blake2b(text.encode(), digest_size=size, person=person).digest() for text in texts)
        return np.frombuffer(b"".join(each), np.uint8).reshape(len(texts), size)

    words = [word.lower() for word in words]
    stems = [word[:_STEM_LETTERS] for word in words]
    bits = np.unpackbits(np.hstack([digests(words, b"word"), digests(stems, b"stem")]), axis=1)
    return (2 * bits.view(np.int8) - 1).astype(np.float32)


def encode(vocabulary: Vocabulary, vectors: np.ndarray, texts: Sequence[str]) -> np.ndarray:
    """Encode texts with the words' vectors [words, D]: [texts, D + SPELLING_DIMENSIONS]"""
    distinct, ids, starts = vocabulary.tokenize_each(texts)
    words = distinct.to_pylist()
    rows = vocabulary.rows_or_zero(words)
    are_words = np.array(list(map(is_word, words)), bool)
    is_known = are_words & (rows > 0)

    # A word counts once in a text.
    text_of = np.repeat(np.arange(len(texts)), np.diff(starts))
    text_of, ids = np.divmod(np.unique(text_of * len(words) + ids), max(len(words), 1))
    weights = (are_words * sif(vocabulary.frequencies[rows] * is_known, _SIF_CONSTANT))[ids]
    matrix = arrays.SparseRows(weights, ids, text_of.searchsorted(np.arange(len(texts) + 1)))
    sums = matrix @ np.hstack([arrays.unit(vectors[rows]) * is_known[:, None], _hashes(words)])

    def by_text(values: np.ndarray) -> np.ndarray:
        return np.bincount(text_of, values, len(texts))[:, None]

    # Simpson's diversity: 0 for one word, and 1 - 1/n for n words of equal weight.
    diversity = 1 - by_text(weights**2) / np.maximum(by_text(weights) ** 2, 1e-30)
    scale = np.sqrt(_SPELLING_WEIGHT * diversity.clip(0) / SPELLING_DIMENSIONS)
    sums[:, -SPELLING_DIMENSIONS:] *= scale.astype(np.float32)
    sums[by_text(is_known[ids])[:, 0] == 0] = 0
    return arrays.unit(sums)


def spelling_alone(encoded: np.ndarray) -> np.ndarray:
    """Return encoded texts without their words' vectors."""
    return arrays.unit(encoded[:, -SPELLING_DIMENSIONS:])
