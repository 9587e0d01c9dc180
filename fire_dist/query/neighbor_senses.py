"""Senses for any family: a word's neighbours fall into groups, close within and far between."""

import numpy as np

from fire_dist import arrays
from fire_dist.errors import UserError
from fire_dist.families.base import HasField, require_field
from fire_dist.query.blend import Sum
from fire_dist.query.sense import Sense
from fire_dist.query.senses import Senses
from fire_dist.query.table import WordTable

NEIGHBORS = 300
_PROBES = 2000  # frequent words against which two neighbours are compared
_MIN_CORRELATION = 0.38  # groups that agree less than this on average stay apart
_MIN_SHARE = 0.05
_ORDINARY_WORDS = 100


def places(table: WordTable, query: Sum, words: list[str]) -> np.ndarray:
    """Return where words lie in a query's field: [words, D].

    Of a word's K points it is the one that gains most from the field, against an ordinary word's.
    """
    rows = table.rows[table.vocabulary.rows(words)]
    locations, masses = require_field(table.family).measure(rows)
    last = table.vocabulary.common_words - 1
    ordinary = np.unique(np.linspace(0, last, _ORDINARY_WORDS).astype(int))
    baseline = table.sum_of(ordinary, query.weights.sum() / len(ordinary))
    gain = masses * (table.field(query, locations) - table.field(baseline, locations))
    return locations[np.arange(len(words)), gain.argmax(1)]


def _groups(table: WordTable, words: list[str]) -> list[np.ndarray]:
    """Cluster words by their similarities to frequent words. Return indices, largest first."""
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import

    rows = table.rows[table.vocabulary.rows(words)]
    attraction = np.maximum(table.kernels.cross(rows, table.rows[:_PROBES]), -1)
    signatures = arrays.unit(attraction - attraction.mean(1, keepdims=True))
    # For these unit vectors the squared distance is 2 (1 - correlation).
    tree = linkage(signatures, "average", "sqeuclidean")
    labels = fcluster(tree, 2 * (1 - _MIN_CORRELATION), "distance")
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    large = [group for group in groups if len(group) >= max(_MIN_SHARE * len(words), 2)]
    return sorted(large, key=len, reverse=True) or [np.arange(len(words))]


def _densest(points: np.ndarray) -> tuple[float, ...]:
    """Return the one of points [n, D] that has most of the others near it."""
    squared_distances = np.square(points[:, None] - points).sum(-1)
    crowding = np.exp(-squared_distances).sum(1)
    return tuple(points[crowding.argmax()].tolist())


class NeighborSenses(Senses):
    @property
    def neighbors(self) -> int:
        """How many neighbours are grouped into senses."""
        return min(NEIGHBORS, max(self.vocabulary.common_words // 20, 20))

    def _place(self, query: Sum, words: list[str]) -> tuple[float, ...]:
        """Return where some words gather in a query's field, if the model has fields."""
        has_field = isinstance(self.table.family, HasField)
        return _densest(places(self.table, query, words)) if has_field else ()

    def of_sum(self, query: Sum) -> list[Sense]:
        words = [word for word, _ in self.table.nearest(query, self.neighbors)]
        if len(words) < 2:
            raise UserError("the vocabulary is too small to tell senses apart")
        groups = [[words[i] for i in group] for group in _groups(self.table, words)]
        return [
            Sense(
                words=group,
                weight=len(group) / sum(map(len, groups)),
                place=self._place(query, group),
                share=len(group) / len(words),
            )
            for group in groups
        ]
