"""Texts as unit vectors, for search and for classifiers.

A text's vector has two parts: the weighted sum of its words' vectors, and a 416-dimensional hash of
the words themselves, so that names and numbers match exactly. The hash is scaled by how evenly the
text's weight is spread over its words. So a text of one word is that word's vector, and words and
texts are on one scale.
"""

import unicodedata
from collections.abc import Callable
from hashlib import blake2b

import numpy as np

from fire_dist import arrays
from fire_dist.text.tokenizer import Many
from fire_dist.text.vocabulary import sif

SPELLING_DIMENSIONS = 416  # half are of the whole word, and half of its stem
_STEM_LETTERS = 5
_SPELLING_WEIGHT = 2.0  # the squared length of a word's hash in a long text. Its vector's is 1
_SIF_CONSTANT = 3e-3

# From n words to their unit vectors [n, D], which may be zero, and their frequencies [n].
LookUp = Callable[[list[str]], tuple[np.ndarray, np.ndarray]]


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


def encode(tokens: Many, look_up: LookUp) -> np.ndarray:
    """Encode tokenised texts: [texts, D + SPELLING_DIMENSIONS]"""
    distinct, ids, starts = tokens
    words, texts = distinct.to_pylist(), len(starts) - 1
    units, frequencies = look_up(words)
    are_words = np.array(list(map(is_word, words)), bool)
    has_vector = are_words & units.any(1)

    # A word counts once in a text.
    text_of = np.repeat(np.arange(texts), np.diff(starts))
    text_of, ids = np.divmod(np.unique(text_of * len(words) + ids), max(len(words), 1))
    weights = (are_words * sif(frequencies, _SIF_CONSTANT))[ids]
    matrix = arrays.SparseRows(weights, ids, text_of.searchsorted(np.arange(texts + 1)))
    sums = matrix @ np.hstack([units, _hashes(words)])

    def by_text(values: np.ndarray) -> np.ndarray:
        return np.bincount(text_of, values, texts)[:, None]

    # Simpson's diversity: 0 for one word, and 1 - 1/n for n words of equal weight.
    diversity = 1 - by_text(weights**2) / np.maximum(by_text(weights) ** 2, 1e-30)
    scale = np.sqrt(_SPELLING_WEIGHT * diversity.clip(0) / SPELLING_DIMENSIONS)
    sums[:, -SPELLING_DIMENSIONS:] *= scale.astype(np.float32)
    sums[by_text(has_vector[ids])[:, 0] == 0] = 0
    return arrays.unit(sums)


def spelling_alone(encoded: np.ndarray) -> np.ndarray:
    """Return encoded texts without their words' vectors."""
    return arrays.unit(encoded[:, -SPELLING_DIMENSIONS:])
