"""Texts as unit vectors, for search and for classifiers.

A word has two parts. Its vector makes related words alike, but it blurs names and numbers, by which
texts are mostly told apart. So random signs that follow from its spelling stand beside it.
"""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
import pyarrow.compute as pc

from fire_dist import arrays
from fire_dist.query.space import WordSpace
from fire_dist.text.vocabulary import sif

SPELLING_DIMENSIONS = 416  # half are of the whole word, and half of its stem

_STEM_LETTERS = 5
_VECTOR_SHARE = 0.35  # of a word's squared length
_SIF_CONSTANT = 3e-3
_PUNCTUATION = r"^[\pP`]+$"


def _spellings(words: list[str]) -> np.ndarray:
    """[words, SPELLING_DIMENSIONS] float32 of -1 and 1, the same in every model and process."""
    size = SPELLING_DIMENSIONS // 16  # bytes for each half

    def digests(texts: list[str], person: bytes) -> np.ndarray:
        each = (blake2b(text.encode(), digest_size=size, person=person).digest() for text in texts)
        return np.frombuffer(b"".join(each), np.uint8).reshape(len(texts), size)

    words = [word.lower() for word in words]
    stems = [word[:_STEM_LETTERS] for word in words]
    bits = np.unpackbits(np.hstack([digests(words, b"word"), digests(stems, b"stem")]), axis=1)
    return (2 * bits.view(np.int8) - 1).astype(np.float32)


def encode(model: WordSpace, unit_vectors: np.ndarray, texts: Sequence[str]) -> np.ndarray:
    """The SIF-weighted sum of each text's distinct words: [texts, D + SPELLING_DIMENSIONS]"""
    from scipy.sparse import csr_array  # slow to import

    distinct, ids, starts = model.vocabulary.tokenize_each(texts)
    words = distinct.to_pylist()
    rows = model.vocabulary.rows_or_zero(words)
    is_word = ~np.asarray(pc.match_substring_regex(distinct, _PUNCTUATION), bool)
    is_known = is_word & (rows > 0)
    frequencies = model.vocabulary.frequencies[rows] * is_known
    weights = (is_word * sif(frequencies, _SIF_CONSTANT)).astype(np.float32)

    has_word = csr_array((np.ones(len(ids), bool), ids, starts), (len(texts), len(words)))
    has_word.sum_duplicates()
    weighted = has_word.astype(np.float32)
    weighted.data = weights[weighted.indices]

    vectors = _VECTOR_SHARE**0.5 * unit_vectors[rows] * is_known[:, None]
    spellings = ((1 - _VECTOR_SHARE) / SPELLING_DIMENSIONS) ** 0.5 * _spellings(words)
    sums = weighted @ np.hstack([vectors, spellings])
    sums[~(has_word @ is_known)] = 0
    return arrays.unit(sums)


def spelling_alone(encoded: np.ndarray) -> np.ndarray:
    """Encoded texts without their words' vectors."""
    return arrays.unit(encoded[:, -SPELLING_DIMENSIONS:])
