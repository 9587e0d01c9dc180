"""Sums of m_ai m_bj k(s_ai, s_bj) over the points of two potential rows."""

from typing import Any

import numba
import numpy as np

from fire_dist.kernels.cpu import tiles
from fire_dist.kernels.cpu.queries import BLOCK, compare
from fire_dist.kernels.cpu.simd import WIDTH, inline, jit, splat, store, threaded


@inline
def _field(tile: np.ndarray, width: int, x: Any, y: Any) -> Any:
    """Evaluate the fields of a tile's rows at one point, or each at a point of its own."""
    field = splat(0.0)
    for j in range(0, width - 1, 3):
        other_x, other_y, mass = tiles.get3(tile, j)
        gap_x, gap_y = x - other_x, y - other_y
        t = 1.0 / (gap_x * gap_x + (gap_y * gap_y + 1.0))
        field = field + mass * t * t
    return field


@jit
def _one_block(a: np.ndarray, b: np.ndarray, start: int, paired: bool, out: np.ndarray) -> None:
    """Compare a block of `b` from row `start` with the same rows of `a`, or with all of `a`."""
    left = tiles.new_tiles(1, a.shape[1])[0]
    right = tiles.new_tiles(1, b.shape[1])[0]
    numbers = np.arange(start, min(start + BLOCK, len(b)))
    for first in range(start, min(start + BLOCK, len(b)), WIDTH):
        rows = numbers[first - start :]
        tiles.gather(b, rows, right)
        if paired:
            tiles.gather(a, rows, left)
        for i in range(len(out)):
            overlap = splat(0.0)
            for k in range(0, a.shape[1] - 1, 3):
                if paired:
                    x, y, mass = tiles.get3(left, k)
                    overlap = overlap + mass * _field(right, b.shape[1], x, y)
                elif a[i, k + 2] != 0:
                    overlap = overlap + a[i, k + 2] * _field(
                        right, b.shape[1], a[i, k], a[i, k + 1]
                    )
            store(out, i * out.shape[1] + first, overlap)


@threaded
def _all_blocks(a: np.ndarray, b: np.ndarray, paired: bool, out: np.ndarray) -> None:
    for block in numba.prange((len(b) + BLOCK - 1) // BLOCK):
        _one_block(a, b, np.int64(block) * BLOCK, paired, out)


def overlaps(a: np.ndarray, b: np.ndarray, paired: bool) -> np.ndarray:
    """Return the sums: [1, n] if `paired`, else [len(a), len(b)]. `a` and `b` may differ in K."""
    return compare(_all_blocks, a, b, paired)
