"""Which words to merge. The choice goes by counts alone, so that it favours no model."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fire_dist.errors import UserError
from fire_dist.storage.dataset import Dataset
from fire_dist.training.blocks import Blocks


class Kind(NamedTuple):
    ratio: int  # of the two words' uses
    has_one_topic: bool  # else its words may have several meanings themselves


# The scarcer kinds choose first.
KINDS = {
    "nine to one": Kind(9, has_one_topic=True),
    "even": Kind(1, has_one_topic=True),
    "nine to one, broad": Kind(9, has_one_topic=False),
    "even, broad": Kind(1, has_one_topic=False),
}

_SAMPLE_TOKENS = 20_000_000
_STRETCH = 2000  # tokens: about an article's section
_FEWEST_USES = 150  # in the sample
_FEWEST_EVEN_USES = 400
_MOST_USES = 5000
_FEWEST_STRETCHES = 60  # a word of a single article would be told by the article
_FEWEST_LETTERS = 3
_TOPICAL_SHARE = 1 / 4
_RATIO_TOLERANCE = 1.15


class Pair(NamedTuple):
    kind: str
    common: int  # rows of the vocabulary
    rare: int


def _occurrences(dataset: Dataset) -> csr_array:
    """How often each word stands in each stretch of a sample: [words, stretches]"""
    blocks = Blocks(dataset, holdout=0)
    tokens, _ = blocks.read(blocks.sample(_SAMPLE_TOKENS))
    stretches = np.arange(len(tokens), dtype=np.int32) // _STRETCH
    shape = len(dataset.vocabulary), stretches[-1] + 1
    return csr_array((np.ones(len(tokens), np.int32), (tokens, stretches)), shape)


def _topical_words(words: list[str], uses: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    """Rows of the words that come most in bursts, as a topic's words do and `however` does not."""
    is_fit = (uses >= _FEWEST_USES) & (uses <= _MOST_USES) & (stretches >= _FEWEST_STRETCHES)
    is_fit &= [word.isalpha() and len(word) >= _FEWEST_LETTERS for word in words]
    fit = np.flatnonzero(is_fit)
    by_burstiness = fit[np.argsort(-uses[fit] / stretches[fit], kind="stable")]
    return by_burstiness[: math.ceil(_TOPICAL_SHARE * len(fit))]


def _coherence(is_in: csr_array, rows: np.ndarray) -> np.ndarray:
    """The mean TF-IDF cosine of two stretches that have the word, for each of the rows."""
    stretches = is_in.sum(1)
    tf_idf = csr_array(is_in.T.multiply(np.log(is_in.shape[1] / np.maximum(stretches, 1))))
    lengths = np.sqrt(tf_idf.power(2).sum(1))
    sums = is_in[rows] @ csr_array(tf_idf.multiply(1 / np.maximum(lengths, 1e-9)[:, None]))
    counts = stretches[rows]
    return (sums.power(2).sum(1) - counts) / (counts * (counts - 1))


def choose_pairs(dataset: Dataset, count: int, seed: int) -> list[Pair]:
    """Up to `count` pairs of each kind, whose words meet no more often than by chance."""
    occurrences = _occurrences(dataset)
    is_in = (occurrences > 0).astype(np.int32)
    uses, stretches = occurrences.sum(1), is_in.sum(1)
    rows = _topical_words(dataset.vocabulary.words, uses, stretches)
    rows = np.random.default_rng(seed).permutation(rows)
    by_chance = np.outer(stretches[rows], stretches[rows]) / is_in.shape[1]
    are_unrelated = (is_in[rows] @ is_in[rows].T).toarray() <= by_chance
    ratios = uses[rows, None] / uses[rows]

    coherence = _coherence(is_in, rows)
    is_narrow = coherence >= np.median(coherence) if len(rows) else coherence > 0

    pairs: list[Pair] = []
    is_free = np.ones(len(rows), bool)
    for kind, (ratio, has_one_topic) in KINDS.items():
        is_fit = is_narrow == has_one_topic
        fits = are_unrelated & (abs(np.log(ratios / ratio)) < np.log(_RATIO_TOLERANCE))
        fits &= np.outer(is_fit, is_fit)
        np.fill_diagonal(fits, False)
        wanted = len(pairs) + count
        for common in np.flatnonzero(uses[rows] >= _FEWEST_EVEN_USES):
            (partners,) = (fits[common] & is_free).nonzero()
            if is_free[common] and len(partners) and len(pairs) < wanted:
                is_free[[common, partners[0]]] = False
                pairs.append(Pair(kind, int(rows[common]), int(rows[partners[0]])))
    if not pairs:
        raise UserError(
            f"{dataset.folder} has no two unrelated words of {_FEWEST_EVEN_USES} uses each, in "
            f"{_FEWEST_STRETCHES} places: the benchmark needs a few million tokens"
        )
    return pairs
