"""Similarities and fields of planar FIRE with D = 2."""

from typing import Any, NamedTuple

import numpy as np

from fire_dist.families.planar import Planar
from fire_dist.kernels.cpu.planar_integral import LAYER_WIDTH, forward, layout_of, tape_size
from fire_dist.kernels.cpu.queries import compare, pair_kernel


class Layout(NamedTuple):
    layers: int
    points: int
    point_width: int
    trace_factor: float
    both_ways: bool  # else only the left rows' fields are integrated, over the right ones' measures
    scratch: int


@pair_kernel(Layout)
def _similarity(layout: Any, pair: Any, tape: Any, derivatives: Any) -> Any:
    (a, b), sizes = pair, (layout.layers, layout.points, layout.point_width, layout.trace_factor)
    integral = forward(a, b, tape, sizes)
    return integral + forward(b, a, tape, sizes) if layout.both_ways else integral


class Queries:
    def __init__(self, family: Planar) -> None:
        self._layout = Layout(*layout_of(family), True, tape_size(layout_of(family)))

    def paired(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return compare(a, b, True, self._layout)[0]

    def cross(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return compare(a, b, False, self._layout)

    def field(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Treat each point as a word with one location and a fixed mass."""
        measures = np.pad(points, ((0, 0), (LAYER_WIDTH * self._layout.layers, 0)))
        one_point = self._layout._replace(points=1, point_width=2, both_ways=False)
        return compare(rows, measures, False, one_point)
