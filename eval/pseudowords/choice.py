"""Choosing the words to merge. Only corpus counts are used, so that no model is favoured."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fire_dist.errors import UserError
from fire_dist.storage.dataset import Dataset
from fire_dist.training.blocks import Blocks


class Kind(NamedTuple):
    ratio: int  # the common word's count over the rare word's
    has_one_topic: bool  # if not, its words may be ambiguous themselves


# Kinds with fewer candidates come first, since each word is used only once.
KINDS = {
    "nine to one": Kind(9, has_one_topic=True),
    "even": Kind(1, has_one_topic=True),
    "nine to one, broad": Kind(9, has_one_topic=False),
    "even, broad": Kind(1, has_one_topic=False),
}

_SAMPLE_TOKENS = 20_000_000
_STRETCH = 2000  # tokens in a stretch of text: about one section of an article
_MIN_USES = 150  # in the sample
_MIN_COMMON_USES = 400
_MAX_USES = 5000
_FEWEST_STRETCHES = 60  # a word from a single article could be recognised by that article
_MIN_LETTERS = 3
_TOPICAL_SHARE = 1 / 4
_RATIO_TOLERANCE = 1.15


class Pair(NamedTuple):
    kind: str
    common: int  # rows of the vocabulary
    rare: int


def _occurrences(dataset: Dataset) -> csr_array:
    """Count each word in each stretch of a sample of the text: [words, stretches]."""
    blocks = Blocks(dataset, holdout=0)
    tokens, _ = blocks.read(blocks.sample(_SAMPLE_TOKENS))
    stretches = np.arange(len(tokens), dtype=np.int32) // _STRETCH
    shape = len(dataset.vocabulary), stretches[-1] + 1
    return csr_array((np.ones(len(tokens), np.int32), (tokens, stretches)), shape)


def _topical_words(words: list[str], uses: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    """Return the rows of the burstiest words. A topic's words are bursty, and `however` is not."""
    is_eligible = (uses >= _MIN_USES) & (uses <= _MAX_USES) & (stretches >= _FEWEST_STRETCHES)
    is_eligible &= [word.isalpha() and len(word) >= _MIN_LETTERS for word in words]
    eligible = np.flatnonzero(is_eligible)
    by_burstiness = eligible[np.argsort(-uses[eligible] / stretches[eligible], kind="stable")]
    return by_burstiness[: math.ceil(_TOPICAL_SHARE * len(eligible))]


def _coherence(occurs_in: csr_array, rows: np.ndarray) -> np.ndarray:
    """Return, for each of the rows, the mean TF-IDF cosine of two stretches that have the word."""
    stretches = occurs_in.sum(1)
    tf_idf = csr_array(occurs_in.T.multiply(np.log(occurs_in.shape[1] / np.maximum(stretches, 1))))
    lengths = np.sqrt(tf_idf.power(2).sum(1))
    sums = occurs_in[rows] @ csr_array(tf_idf.multiply(1 / np.maximum(lengths, 1e-9)[:, None]))
    counts = stretches[rows]
    return (sums.power(2).sum(1) - counts) / (counts * (counts - 1))


def choose_pairs(dataset: Dataset, count: int, seed: int) -> list[Pair]:
    """Choose up to `count` pairs of each kind, whose words co-occur no more than by chance."""
    occurrences = _occurrences(dataset)
    occurs_in = (occurrences > 0).astype(np.int32)
    uses, stretches = occurrences.sum(1), occurs_in.sum(1)
    rows = _topical_words(dataset.vocabulary.words, uses, stretches)
    rows = np.random.default_rng(seed).permutation(rows)
    by_chance = np.outer(stretches[rows], stretches[rows]) / occurs_in.shape[1]
    are_unrelated = (occurs_in[rows] @ occurs_in[rows].T).toarray() <= by_chance
    ratios = uses[rows, None] / uses[rows]

    coherence = _coherence(occurs_in, rows)
    is_narrow = coherence >= np.median(coherence) if len(rows) else coherence > 0

    pairs: list[Pair] = []
    is_free = np.ones(len(rows), bool)
    for kind, (ratio, has_one_topic) in KINDS.items():
        is_eligible = is_narrow == has_one_topic
        fits = are_unrelated & (abs(np.log(ratios / ratio)) < np.log(_RATIO_TOLERANCE))
        fits &= np.outer(is_eligible, is_eligible)
        np.fill_diagonal(fits, False)
        wanted = len(pairs) + count
        for common in np.flatnonzero(uses[rows] >= _MIN_COMMON_USES):
            (partners,) = (fits[common] & is_free).nonzero()
            if is_free[common] and len(partners) and len(pairs) < wanted:
                is_free[[common, partners[0]]] = False
                pairs.append(Pair(kind, int(rows[common]), int(rows[partners[0]])))
    if not pairs:
        raise UserError(
            f"{dataset.folder} has no two unrelated words of {_MIN_COMMON_USES} uses each, in "
            f"{_FEWEST_STRETCHES} places: the benchmark needs a few million tokens"
        )
    return pairs
