"""Fused similarities of FIRE rows for D = 2. Queries use these, and need no torch."""

import numba
import numpy as np

from fire_dist.kernels import tiles
from fire_dist.kernels.lanes import WIDTH, jit, splat, store, threaded

_RUN = 64 * WIDTH  # rows of `b` that one thread takes at a time


@jit
def _run(
    a: np.ndarray, b: np.ndarray, start: int, layout: tiles.Layout, paired: bool, both: bool, out: np.ndarray
) -> None:
    """The rows of `b` from `start`, against their partners in `a` or against all of `a`."""
    left, right = tiles.new_tiles(1, a.shape[1])[0], tiles.new_tiles(1, b.shape[1])[0]
    tape, rows = tiles.new_tapes(1, layout)[0], np.empty(WIDTH, np.int64)
    for first in range(start, min(start + _RUN, len(b)), WIDTH):
        for lane in range(WIDTH):
            rows[lane] = min(first + lane, len(b) - 1)
        tiles.gather(b, rows, right)
        for i in range(len(out)):
            if paired:
                tiles.gather(a, rows, left)
            else:
                for column in range(a.shape[1]):
                    store(left, column * WIDTH, splat(a[i, column]))
            value = tiles.integrate(left, right, tape, layout)
            if both:
                value = value + tiles.integrate(right, left, tape, layout)
            store(out, i * out.shape[1] + first, value)


@threaded
def _all_runs(a: np.ndarray, b: np.ndarray, layout: tiles.Layout, paired: bool, both: bool, out: np.ndarray) -> None:
    for run in numba.prange(-(-len(b) // _RUN)):
        _run(a, b, np.int64(run) * _RUN, layout, paired, both, out)


def _compute(a: np.ndarray, b: np.ndarray, layout: tiles.Layout, paired: bool, both: bool) -> np.ndarray:
    out = np.empty((1 if paired else len(a), -(-len(b) // WIDTH) * WIDTH), np.float32)
    _all_runs(np.require(a, np.float32, ["C", "W"]), np.require(b, np.float32, ["C", "W"]), layout, paired, both, out)
    return out[:, : len(b)]


def paired(a: np.ndarray, b: np.ndarray, layout: tiles.Layout) -> np.ndarray:
    """sim(a[i], b[i]): [n]"""
    return _compute(a, b, layout, paired=True, both=True)[0]


def cross(a: np.ndarray, b: np.ndarray, layout: tiles.Layout) -> np.ndarray:
    """sim(a[i], b[j]): [n, m]"""
    return _compute(a, b, layout, paired=False, both=True)


def field(rows: np.ndarray, points: np.ndarray, layout: tiles.Layout) -> np.ndarray:
    """f_i(points[j]): [n, m]. A point is the measure of a word with one fixed mass."""
    layers, _, _, trace_factor = layout
    measures = np.pad(points, ((0, 0), (5 * layers, 0)))
    return _compute(rows, measures, (layers, 1, 2, trace_factor), paired=False, both=False)
