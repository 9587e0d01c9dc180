"""What two queries share: the words that are near a sense of each."""

from itertools import product
from typing import NamedTuple

import numpy as np

from fire_dist.query.blend import Blend
from fire_dist.query.encoding import is_word
from fire_dist.query.model import Model, parts_of

_MOST_NEAR, _SHARE_NEAR = 200, 0.25  # how many of the common words count as near a sense
_FEWEST_SHARED = 0.05  # of those, for two senses to meet. Chance gives far fewer
_SHOWN_WORDS, _SHOWN_MEETINGS = 8, 3


class Meeting(NamedTuple):
    first: int  # the index of a sense of the first query
    second: int
    cosine: float
    words: list[str]  # that both are near, the nearest first


def _near(model: Model, senses: list[Blend], count: int) -> list[dict[str, float]]:
    nearest = (model.most_similar(sense, topn=count) for sense in senses)
    return [{word: cosine for word, cosine in each if is_word(word)} for each in nearest]


def meetings(
    model: Model, firsts: list[Blend], seconds: list[Blend], weights: np.ndarray
) -> list[Meeting]:
    """Return the pairs of senses that share neighbours.

    Those come first that share most, times their `weights` [firsts, seconds]: rare senses, such as
    words in titles, are much alike and say little.
    """
    count = min(_MOST_NEAR, int(_SHARE_NEAR * parts_of(model).vocabulary.common_words))
    found = []
    for (i, a), (j, b) in product(*(enumerate(_near(model, s, count)) for s in (firsts, seconds))):
        shared = {word: min(a[word], b[word]) for word in a if word in b}
        if len(shared) >= max(_FEWEST_SHARED * count, min(count / 3, _SHOWN_WORDS)):
            words = sorted(shared, key=shared.__getitem__, reverse=True)[:_SHOWN_WORDS]
            meeting = Meeting(i, j, model.cosine(firsts[i], seconds[j]), words)
            found.append((len(shared) * weights[i, j], meeting))
    return [meeting for _, meeting in sorted(found, reverse=True)[:_SHOWN_MEETINGS]]
