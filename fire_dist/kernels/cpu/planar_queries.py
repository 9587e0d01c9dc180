"""Similarities and fields of planar FIRE with D = 2."""

import numba
import numpy as np

from fire_dist.families.planar import Planar
from fire_dist.kernels.cpu import tiles
from fire_dist.kernels.cpu.planar_integral import LAYER_WIDTH, Layout, forward, layout_of, new_tapes
from fire_dist.kernels.cpu.queries import BLOCK, compare
from fire_dist.kernels.cpu.simd import WIDTH, jit, splat, store, threaded


@jit
def _one_block(
    a: np.ndarray,
    b: np.ndarray,
    start: int,
    layout: Layout,
    paired: bool,
    both_ways: bool,
    out: np.ndarray,
) -> None:
    """Compare a block of `b` from row `start` with the same rows of `a`, or with all of `a`."""
    left = tiles.new_tiles(1, a.shape[1])[0]
    right = tiles.new_tiles(1, b.shape[1])[0]
    tape = new_tapes(1, layout)[0]
    numbers = np.arange(start, min(start + BLOCK, len(b)))
    for first in range(start, min(start + BLOCK, len(b)), WIDTH):
        rows = numbers[first - start :]
        tiles.gather(b, rows, right)
        for i in range(len(out)):
            if paired:
                tiles.gather(a, rows, left)
            else:
                for column in range(a.shape[1]):
                    store(left, column * WIDTH, splat(a[i, column]))
            value = forward(left, right, tape, layout)
            if both_ways:
                value = value + forward(right, left, tape, layout)
            store(out, i * out.shape[1] + first, value)


@threaded
def _all_blocks(
    a: np.ndarray, b: np.ndarray, paired: bool, layout: Layout, both_ways: bool, out: np.ndarray
) -> None:
    for block in numba.prange((len(b) + BLOCK - 1) // BLOCK):
        _one_block(a, b, np.int64(block) * BLOCK, layout, paired, both_ways, out)


def _integrals(
    a: np.ndarray, b: np.ndarray, layout: Layout, paired: bool, both_ways: bool
) -> np.ndarray:
    """Integrate a's fields over b's measures, plus the reverse if `both_ways`; see `compare`."""
    return compare(_all_blocks, a, b, paired, layout, both_ways)


class Queries:
    def __init__(self, family: Planar) -> None:
        self._layout = layout_of(family)

    def paired(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return _integrals(a, b, self._layout, paired=True, both_ways=True)[0]

    def cross(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return _integrals(a, b, self._layout, paired=False, both_ways=True)

    def field(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Treat each point as a word with one location and a fixed mass."""
        layers, _, _, trace_factor = self._layout
        measures = np.pad(points, ((0, 0), (LAYER_WIDTH * layers, 0)))
        one_point = (layers, 1, 2, trace_factor)
        return _integrals(rows, measures, one_point, paired=False, both_ways=False)
