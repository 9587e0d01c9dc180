"""AdaGrad on the rows that a step touched. No other row is read."""

import numba
import numpy as np
from torch import Tensor

from fire_dist.kernels.cpu import touched
from fire_dist.kernels.cpu.memory import AHEAD, prefetch_row
from fire_dist.kernels.cpu.private import Private, gather
from fire_dist.kernels.cpu.simd import (
    WIDTH,
    leaf,
    load_some,
    maximum,
    minimum,
    splat,
    square_root,
    store_some,
    threaded,
)

_ROWS_AT_ONCE = 256


@leaf
def _update(
    rows: np.ndarray,
    squares: np.ndarray,
    ids: np.ndarray,
    gradient: np.ndarray,
    places: np.ndarray,
    rate: np.float32,
    columns: np.ndarray,
) -> None:
    """Apply the formula of `contract.AdaGrad` to the rows `ids`, with gradient[places].

    The bounds let a NaN through.
    """
    width = rows.shape[1]
    for index, row in enumerate(ids):
        ahead = min(index + AHEAD, len(ids) - 1)
        prefetch_row(rows, ids[ahead])
        prefetch_row(squares, ids[ahead])
        prefetch_row(gradient, places[ahead])
        first, source = np.int64(row) * width, np.int64(places[index]) * gradient.shape[1]
        for i in range(0, width, WIDTH):
            at, live = first + i, width - i
            value = load_some(rows, at, live)
            g = load_some(gradient, source + i, live) + load_some(columns, i, live) * value
            summed = load_some(squares, at, live) + g * g
            value = value - rate * g / square_root(summed + 1.0)
            value = maximum(value, load_some(columns, width + i, live))
            store_some(rows, at, live, minimum(value, load_some(columns, 2 * width + i, live)))
            store_some(squares, at, live, summed)
            store_some(gradient, source + i, gradient.shape[1] - i, splat(0.0))


@threaded
def from_private(
    private: Private, rows: np.ndarray, squares: np.ndarray, rate: np.float32, columns: np.ndarray
) -> None:
    for thread in numba.prange(len(private.counts)):
        ids, places = gather(private, np.int64(thread))
        _update(rows, squares, ids, private.gradients[thread], places, rate, columns)


@threaded
def _adagrad(
    rows: np.ndarray,
    gradient: np.ndarray,
    squares: np.ndarray,
    ids: np.ndarray,
    rate: np.float32,
    columns: np.ndarray,
) -> None:
    distinct = touched.distinct(ids, len(rows))
    for block in numba.prange((len(distinct) + _ROWS_AT_ONCE - 1) // _ROWS_AT_ONCE):
        some = distinct[np.int64(block) * _ROWS_AT_ONCE :][:_ROWS_AT_ONCE]
        _update(rows, squares, some, gradient, some, rate, columns)


def adagrad(
    rows: Tensor, gradient: Tensor, squares: Tensor, ids: Tensor, rate: float, columns: Tensor
) -> None:
    arrays = rows.numpy(), gradient.numpy(), squares.numpy(), ids.reshape(-1).numpy()
    _adagrad(*arrays, np.float32(rate), columns.numpy())
