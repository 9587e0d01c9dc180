"""A word's senses, for any K: its neighbours fall into groups that are close within and far from each other."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fire_dist import rows
from fire_dist.blend import Blend
from fire_dist.errors import UserError

if TYPE_CHECKING:
    from fire_dist.model import Model

NEIGHBORS = 300
_PROBES = 2000  # frequent words against which two neighbours are compared
_MIN_CORRELATION = 0.38  # groups that agree less than this on average stay apart
_MIN_SHARE = 0.05


@dataclass(frozen=True)
class Sense:
    words: list[str]  # the most similar first
    weight: float  # its share of the word's neighbours; the weights of a word's senses sum to 1
    place: tuple[float, ...]  # where its words gather in the word's field; empty for a model without fields


def places(model: "Model", blend: Blend, words: list[str]) -> np.ndarray:
    """[words, D]: of each word's K points, the one that gains most from the field, against an ordinary word's field."""
    locations, masses = rows.measure(model.shape, model.table[model.vocabulary.rows(words)])
    ordinary = np.unique(np.linspace(0, model.common_words - 1, 100).astype(int))
    baseline = Blend(model, ordinary, np.full(len(ordinary), blend.weights.sum() / len(ordinary)))
    gain = masses * (model.field(blend, locations) - model.field(baseline, locations))
    return locations[np.arange(len(words)), gain.argmax(1)]


def _signatures(model: "Model", words: list[str]) -> np.ndarray:
    """Unit vectors whose products are correlations: of two words' attraction to the frequent words."""
    attraction = np.maximum(model.cross_similarity(words, model.words[:_PROBES]), -1)
    return rows.unit(attraction - attraction.mean(1, keepdims=True))


def find_senses(model: "Model", blend: Blend) -> list[Sense]:
    from scipy.cluster.hierarchy import fcluster, linkage

    words = [word for word, _ in model.neighbors(blend, min(NEIGHBORS, max(model.common_words // 20, 20)))]
    if len(words) < 2:
        raise UserError("the vocabulary is too small to tell senses apart")
    # For unit vectors the squared distance is 2 (1 - correlation).
    tree = linkage(_signatures(model, words), "average", "sqeuclidean")
    labels = fcluster(tree, 2 * (1 - _MIN_CORRELATION), "distance")
    groups = sorted((np.flatnonzero(labels == label) for label in np.unique(labels)), key=len, reverse=True)
    groups = [group for group in groups if len(group) >= max(_MIN_SHARE * len(words), 2)] or [np.arange(len(words))]
    where = places(model, blend, words) if model.shape.model == "fire" else np.zeros((len(words), 0))

    def densest(points: np.ndarray) -> tuple[float, ...]:
        crowding = np.exp(-np.square(points[:, None] - points).sum(-1)).sum(1)
        return tuple(points[crowding.argmax()].tolist())

    total = sum(map(len, groups))
    return [Sense([words[i] for i in group], len(group) / total, densest(where[group])) for group in groups]


def choose_sense(model: "Model", word: str, sentence: str) -> Sense:
    """The sense whose words are most similar to the rest of the sentence."""
    senses, whole = model.senses(word), model.sentence(sentence)
    rest = whole.rows != model.vocabulary.row(word)
    if not rest.any():
        raise UserError(f"the sentence has no known word but {word!r}, so it shows no sense")
    context = Blend(model, whole.rows[rest], whole.weights[rest])
    return max(senses, key=lambda sense: model.cross_similarity([context], sense.words[:20]).mean())
