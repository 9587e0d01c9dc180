"""Senses for any family: a word's neighbours fall into groups, close within and far between."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from fire_dist import arrays
from fire_dist.errors import UserError
from fire_dist.families.base import HasField, require_field
from fire_dist.query.blend import Blend
from fire_dist.query.sense import Sense, sense_id
from fire_dist.query.space import WordSpace
from fire_dist.storage.dataset import Text

NEIGHBORS = 300
_PROBES = 2000  # frequent words against which two neighbours are compared
_MIN_CORRELATION = 0.38  # groups that agree less than this on average stay apart
_MIN_SHARE = 0.05
_ORDINARY_WORDS = 100
_WORDS_OF_A_SENSE = 20  # that a sentence is compared with
_WORDS_FOR_A_SENSE = 5  # that stand for it in a query
_REACH = 200  # tokens on each side of a word that are its context
_HEAD_START = 1e-3
_SHARPNESS = 2.0


def places(model: WordSpace, blend: Blend, words: list[str]) -> np.ndarray:
    """Where words lie in a blend's field: [words, D].

    Of a word's K points it is the one that gains most from the field, against an ordinary word's.
    """
    rows = model.table[model.vocabulary.rows(words)]
    locations, masses = require_field(model.family).measure(rows)
    ordinary = np.unique(np.linspace(0, model.common_words - 1, _ORDINARY_WORDS).astype(int))
    weights = np.full(len(ordinary), blend.weights.sum() / len(ordinary))
    baseline = Blend(model, ordinary, weights)
    gain = masses * (model.field(blend, locations) - model.field(baseline, locations))
    return locations[np.arange(len(words)), gain.argmax(1)]


def _signatures(model: WordSpace, words: list[str]) -> np.ndarray:
    """Unit vectors whose products are correlations, of two words' attraction to frequent words."""
    attraction = np.maximum(model.cross_similarity(words, model.words[:_PROBES]), -1)
    return arrays.unit(attraction - attraction.mean(1, keepdims=True))


def _groups(model: WordSpace, words: list[str]) -> list[np.ndarray]:
    """Places in `words`, the largest group first. Very small groups are left out."""
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import

    tree = linkage(_signatures(model, words), "average", "sqeuclidean")
    # For unit vectors the squared distance is 2 (1 - correlation).
    labels = fcluster(tree, 2 * (1 - _MIN_CORRELATION), "distance")
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    fewest = max(_MIN_SHARE * len(words), 2)
    large = [group for group in groups if len(group) >= fewest]
    return sorted(large, key=len, reverse=True) or [np.arange(len(words))]


def _densest(points: np.ndarray) -> tuple[float, ...]:
    """The one of points [n, D] that has most of the others near it."""
    squared_distances = np.square(points[:, None] - points).sum(-1)
    crowding = np.exp(-squared_distances).sum(1)
    return tuple(points[crowding.argmax()].tolist())


def neighbors_asked(model: WordSpace) -> int:
    """How many neighbours are grouped into senses."""
    return min(NEIGHBORS, max(model.common_words // 20, 20))


def find_senses(model: WordSpace, blend: Blend) -> list[Sense]:
    """The senses of a blend, heaviest first."""
    words = [word for word, _ in model.neighbors(blend, neighbors_asked(model))]
    if len(words) < 2:
        raise UserError("the vocabulary is too small to tell senses apart")
    groups = _groups(model, words)
    has_field = isinstance(model.family, HasField)
    where = places(model, blend, words) if has_field else np.zeros((len(words), 0))
    total = sum(map(len, groups))
    return [
        Sense(
            [words[i] for i in group],
            len(group) / total,
            _densest(where[group]),
            share=len(group) / len(words),
        )
        for group in groups
    ]


def _context(model: WordSpace, text: Text, place: int) -> Blend:
    """The other known words around a place, with their SIF weights."""
    tokens, is_end = text
    first, stop = max(place - _REACH, 0), place + _REACH + 1
    sentences = np.cumsum(is_end[first:stop]) - is_end[first:stop]
    rows = tokens[first:stop][sentences == sentences[place - first]]
    rows = rows[(rows > 0) & (rows != tokens[place])]
    return Blend(model, rows, model.vocabulary.sif_weights(rows))


def fit(model: WordSpace, senses: list[Sense], contexts: list[Blend]) -> np.ndarray:
    """Probabilities [contexts, senses], from each context's similarity to each sense's words.

    Similarities have no common unit, so they are taken in that of their own spread. A context with
    no word gets the senses' weights.
    """
    words = [sense.words[:_WORDS_OF_A_SENSE] for sense in senses]
    similarities = model.cross_similarity(contexts, [word for some in words for word in some])
    by_sense = np.split(similarities, np.cumsum([len(some) for some in words])[:-1], axis=1)
    means = np.stack([some.mean(1) for some in by_sense], 1)
    spread = similarities.std(1, keepdims=True)
    # Two peaks may have the same words. Then the heavier wins, and not the luckier in rounding.
    head_starts = -_HEAD_START * np.arange(len(senses))
    fitted = arrays.softmax(_SHARPNESS * means / np.maximum(spread, 1e-12) + head_starts)
    return np.where(spread > 0, fitted, [sense.weight for sense in senses])


class NeighborSenses:
    """Senses that need nothing but the table. It remembers each word's, heaviest first.

    A word is given as its row, and a sense as its index among the word's.
    """

    def __init__(self, model: WordSpace) -> None:
        self.model = model
        self._known: dict[int, list[Sense]] = {}

    def of_sum(self, blend: Blend) -> list[Sense]:
        return find_senses(self.model, blend)

    def of_word(self, row: int) -> list[Sense]:
        if row not in self._known:
            word, senses = self.model.words[row], self.of_sum(self.model.word_at(row))
            self._known[row] = [
                replace(sense, id=sense_id(word, index)) for index, sense in enumerate(senses)
            ]
        return deepcopy(self._known[row])

    def count(self, row: int) -> int:
        return len(self.of_word(row))

    def blend(self, row: int, index: int) -> Blend:
        return mean_of_words(self.model, self.of_word(row)[index])

    def tag(self, text: Text, places: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
        """From some words' places in a text [uses], their probabilities [uses, senses]."""
        tags = {}
        for row, its_places in places.items():
            contexts = [_context(self.model, text, place) for place in its_places]
            tags[row] = fit(self.model, self.of_word(row), contexts)
        return tags


def mean_of_words(model: WordSpace, sense: Sense) -> Blend:
    """What stands for a sense that is no part of a word's field."""
    rows = model.vocabulary.rows(sense.words[:_WORDS_FOR_A_SENSE])
    return Blend(model, rows, np.full(len(rows), 1 / len(rows)))
