"""What a picture of a field shows, apart from how it is drawn. The plots and the explorer's page share it."""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from fire_dist.blend import Blend
from fire_dist.errors import UserError
from fire_dist.model import Model, Query
from fire_dist.senses import Sense, places

COLORS = ("#0072b2", "#c8480c", "#00805e", "#a8457f", "#6b5b00", "#444444")  # of senses; apart for colour-blind eyes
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
        return np.stack(np.meshgrid(self.xs, self.ys), -1)


def color_limits(field: np.ndarray) -> tuple[float, float]:
    """Fields have thin ridges of extreme values, which would leave all else one shade."""
    low, high = np.percentile(field, [2, 99]).tolist()
    return low, max(high, low + 1e-6)


def color(sense: int) -> str:
    return COLORS[min(sense, len(COLORS) - 1)]


def require_plane(model: Model) -> None:
    if model.shape.model != "fire" or model.shape.dim != 2:
        raise UserError("only a FIRE model with D = 2 has a field in the plane to draw")


def scene_of(model: Model, query: Query, neighbors: int) -> Scene:
    """The senses take turns in supplying neighbours, so that a small sense is seen too."""
    require_plane(model)
    blend = model.blend(query)
    senses = model.senses(blend)
    turns = zip_longest(*([(word, index) for word in sense.words] for index, sense in enumerate(senses)))
    chosen = [entry for turn in turns for entry in turn if entry][: max(neighbors, 1)]
    words = [word for word, _ in chosen]
    where, similarities = places(model, blend, words), model.cross_similarity([blend], words)[0]
    points, masses = model.measure(blend)
    # A square around the neighbours and the query's own heavier points.
    shown = np.concatenate([where, points[abs(masses) >= np.median(abs(masses))]])
    centre, half = (shown.max(0) + shown.min(0)) / 2, max(np.ptp(shown, axis=0).max() * 0.62, 1.0)
    xs, ys = (np.linspace(middle - half, middle + half, _GRID) for middle in centre)
    field = model.field(blend, np.stack(np.meshgrid(xs, ys), -1))
    found = [
        Neighbor(word, float(similarity), sense, float(x), float(y))
        for (word, sense), similarity, (x, y) in zip(chosen, similarities, where, strict=True)
    ]
    return Scene(blend, xs, ys, field, points, masses, senses, found[:neighbors])
