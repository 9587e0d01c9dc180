"""AdaGrad on the rows that a step touched. No other row is read."""

from typing import Any

import numba
import numpy as np
from torch import Tensor

from fire_dist.kernels.cpu import touched
from fire_dist.kernels.cpu.memory import AHEAD, prefetch_row
from fire_dist.kernels.cpu.private import Private, gather
from fire_dist.kernels.cpu.simd import (
    WIDTH,
    inline,
    leaf,
    load_some,
    maximum,
    minimum,
    splat,
    square_root,
    store_some,
    threaded,
    total,
)

_ROWS_AT_ONCE = 256


Row = tuple[np.ndarray, Any]  # an array, and the flat index at which one of its rows begins


@inline
def _decayed(row: Row, gradient: Row, columns: np.ndarray, i: int, live: int) -> Any:
    """Return g + decay p, for `live` parameters from the i-th on."""
    value = load_some(row[0], row[1] + i, live)
    return load_some(gradient[0], gradient[1] + i, live) + load_some(columns, i, live) * value


@inline
def _move(row: Row, step: Any, columns: np.ndarray, i: int, live: int) -> None:
    """Subtract `step` from those parameters, within their bounds. These let a NaN through."""
    width, value = columns.shape[1], load_some(row[0], row[1] + i, live) - step
    value = maximum(value, load_some(columns, width + i, live))
    store_some(row[0], row[1] + i, live, minimum(value, load_some(columns, 2 * width + i, live)))


@inline
def _update_row(
    row: Row, squares: Row, gradient: Row, rate: np.float32, columns: np.ndarray
) -> None:
    width, (sums, first_sum) = columns.shape[1], squares
    without_own = width - sums.shape[1]  # parameters. They share the sum of the next
    alike = without_own + 1 if without_own else 0
    if alike:
        grown = splat(0.0)
        for i in range(0, alike, WIDTH):
            g = _decayed(row, gradient, columns, i, alike - i)
            grown = grown + g * g
        sums.flat[first_sum] += total(grown) / np.float32(alike)
        pace = rate / np.sqrt(sums.flat[first_sum] + np.float32(1))
        for i in range(0, alike, WIDTH):
            _move(row, pace * _decayed(row, gradient, columns, i, alike - i), columns, i, alike - i)
    for i in range(alike, width, WIDTH):
        at, live = first_sum + i - without_own, width - i
        g = _decayed(row, gradient, columns, i, live)
        summed = load_some(sums, at, live) + g * g
        store_some(sums, at, live, summed)
        _move(row, rate * g / square_root(summed + 1.0), columns, i, live)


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
    """Apply the formula of `contract.AdaGrad` to the rows `ids`, with gradient[places]."""
    stride = gradient.shape[1]
    for index in range(len(ids)):
        ahead = min(index + AHEAD, len(ids) - 1)
        prefetch_row(rows, ids[ahead])
        prefetch_row(squares, ids[ahead])
        prefetch_row(gradient, places[ahead])
        row, source = np.int64(ids[index]), np.int64(places[index]) * stride
        own, its_squares = (rows, row * rows.shape[1]), (squares, row * squares.shape[1])
        _update_row(own, its_squares, (gradient, source), rate, columns)
        for i in range(0, stride, WIDTH):
            store_some(gradient, source + i, stride - i, splat(0.0))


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
