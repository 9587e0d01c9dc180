"""What a picture of a field shows, apart from how it is drawn. Plots and the explorer share it."""

from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np

from fire_dist.errors import UserError
from fire_dist.families.base import HasField
from fire_dist.query.blend import Blend, Query
from fire_dist.query.model import Model, parts_of
from fire_dist.query.neighbor_senses import places
from fire_dist.query.sense import Sense

# The senses' colours, dark enough for text.
COLORS = ("#005fa8", "#b0124f", "#00735a", "#6a3fb5", "#8a4b00", "#12293f", "#5c6b00", "#00707f")
# The field's shades, from low to high: one hue that no sense has, light enough for dark labels.
SHADES = ("#ffffff", "#fff4cf", "#fddf8e", "#f7b94a")
# For a difference: the same above zero, and a cold hue below it.
DIVERGING = ("#7fb2e0", "#b3d3ee", "#e0eef9", *SHADES)
_GRID = 160


@dataclass(frozen=True)
class Neighbor:
    word: str
    similarity: float
    sense: int
    x: float
    y: float


@dataclass(frozen=True)
class Scene:
    blend: Blend
    xs: np.ndarray  # [grid]
    ys: np.ndarray  # [grid]
    field: np.ndarray  # [y, x]
    points: np.ndarray  # [n, 2] the query's own locations
    masses: np.ndarray  # [n]
    senses: list[Sense]
    neighbors: list[Neighbor]

    @property
    def grid(self) -> np.ndarray:
        """The grid's points: [y, x, 2]."""
        return grid_of(self.xs, self.ys)

    @property
    def neighbor_places(self) -> np.ndarray:
        """The neighbours' positions: [neighbors, 2]."""
        return np.array([(neighbor.x, neighbor.y) for neighbor in self.neighbors]).reshape(-1, 2)


def grid_of(xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """Return the points of a grid: [y, x, 2]."""
    return np.stack(np.meshgrid(xs, ys), -1)


def color_limits(field: np.ndarray) -> tuple[float, float]:
    """Return colour limits that ignore thin ridges, which would leave all else one shade."""
    low, high = np.percentile(field, [2, 99]).tolist()
    return low, max(high, low + 1e-6)


def color_scale(
    field: np.ndarray, query: Blend, clip: bool = True
) -> tuple[float, float, tuple[str, ...]]:
    """Return the lowest and the highest value of a query's field to colour, and the shades between.

    A difference has zero in the middle. Without `clip`, no peak lies beyond the limits.
    """
    if (query.weights < 0).any():
        bound = max(float(np.percentile(abs(field), 99 if clip else 100)), 1e-6)
        return -bound, bound, DIVERGING
    low, high = color_limits(field)
    return low, high if clip else max(high, float(field.max())), SHADES


def color(sense: int) -> str:
    return COLORS[sense % len(COLORS)]


def is_drawable(model: Model) -> bool:
    family = parts_of(model).family
    return isinstance(family, HasField) and family.dim == 2


def require_drawable(model: Model) -> None:
    if not is_drawable(model):
        raise UserError("only a FIRE model with D = 2 has a field in the plane to draw")


def interleaved(words_by_sense: list[list[str]]) -> list[tuple[str, int]]:
    """Interleave the senses' words, each with its sense's index, so that small senses show too."""
    numbered = [[(word, index) for word in words] for index, words in enumerate(words_by_sense)]
    return list(filter(None, chain.from_iterable(zip_longest(*numbered))))


def _neighbors(model: Model, blend: Blend, senses: list[Sense], count: int) -> list[Neighbor]:
    chosen = interleaved([sense.words for sense in senses])[:count]
    words = [word for word, _ in chosen]
    where = places(parts_of(model).table, blend, words)
    (similarities,) = model.cross_similarity([blend], words)
    return [
        Neighbor(word, float(similarity), sense, float(x), float(y))
        for (word, sense), similarity, (x, y) in zip(chosen, similarities, where, strict=True)
    ]


def square_around(shown: np.ndarray, margin: float = 0.12) -> list[np.ndarray]:
    """Return the xs and ys of a square grid around points [n, 2]. `margin` is relative."""
    centre = (shown.max(0) + shown.min(0)) / 2
    half_side = max(np.ptp(shown, axis=0).max() * (0.5 + margin), 1.0)
    return [np.linspace(middle - half_side, middle + half_side, _GRID) for middle in centre]


def scene_of(model: Model, query: Query, neighbors: int) -> Scene:
    """Compute a query's field on a square around its `neighbors` nearest words and heavy points."""
    require_drawable(model)
    blend = model[query]
    senses = model.senses(blend)
    found = _neighbors(model, blend, senses, max(neighbors, 1))
    points, masses = model.measure(blend)
    heavier = points[abs(masses) >= np.median(abs(masses))]
    where = np.array([(neighbor.x, neighbor.y) for neighbor in found], points.dtype)
    xs, ys = square_around(np.concatenate([where, heavier]))
    field = model.field(blend, grid_of(xs, ys))
    return Scene(blend, xs, ys, field, points, masses, senses, found[:neighbors])
