"""A word's senses, for any K: its neighbours fall into groups, close within and far between."""

from dataclasses import dataclass

import numpy as np

from fire_dist import arrays
from fire_dist.errors import UserError
from fire_dist.families.base import HasField, require_field
from fire_dist.query.blend import Blend
from fire_dist.query.space import WordSpace

NEIGHBORS = 300
_PROBES = 2000  # frequent words against which two neighbours are compared
_MIN_CORRELATION = 0.38  # groups that agree less than this on average stay apart
_MIN_SHARE = 0.05
_ORDINARY_WORDS = 100
_WORDS_OF_A_SENSE = 20  # that a sentence is compared with


@dataclass(frozen=True)
class Sense:
    """One meaning of a word.

    Attributes:
        words: The neighbours that belong to it, the most similar first.
        weight: Its share of the word's neighbours. The weights of a word's senses sum to 1.
        place: Where its words gather in the word's field [D]. Empty for a model without fields.
    """

    words: list[str]
    weight: float
    place: tuple[float, ...]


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


def find_senses(model: WordSpace, blend: Blend) -> list[Sense]:
    """The senses of a blend, heaviest first."""
    count = min(NEIGHBORS, max(model.common_words // 20, 20))
    words = [word for word, _ in model.neighbors(blend, count)]
    if len(words) < 2:
        raise UserError("the vocabulary is too small to tell senses apart")
    groups = _groups(model, words)
    has_field = isinstance(model.family, HasField)
    where = places(model, blend, words) if has_field else np.zeros((len(words), 0))
    total = sum(map(len, groups))
    return [
        Sense([words[i] for i in group], len(group) / total, _densest(where[group]))
        for group in groups
    ]


def choose_sense(model: WordSpace, word: str, sentence: str) -> Sense:
    """The sense whose words are most similar to the rest of the sentence."""
    senses = find_senses(model, model.blend(word))
    whole = model.sentence(sentence)
    is_other = whole.rows != model.vocabulary.row(word)
    if not is_other.any():
        raise UserError(f"the sentence has no known word but {word!r}, so it shows no sense")
    context = Blend(model, whole.rows[is_other], whole.weights[is_other])

    def fit(sense: Sense) -> float:
        return model.cross_similarity([context], sense.words[:_WORDS_OF_A_SENSE]).mean()

    return max(senses, key=fit)
