"""AdaGrad on the rows that a step touched. No other row is read."""

import numba
import numpy as np
from torch import Tensor

from fire_dist.kernels.cpu.memory import AHEAD, prefetch_row
from fire_dist.kernels.cpu.simd import leaf, threaded

_ROWS_AT_ONCE = 256


@leaf
def _distinct(ids: np.ndarray, is_touched: np.ndarray, touched: np.ndarray) -> int:
    """List the distinct ids in `touched`, in order, and return their number."""
    for row in ids:
        is_touched[np.uint64(row)] = True
    count = 0
    for row in range(len(is_touched)):
        touched[count] = row
        count += is_touched[row]  # a branch here would be mispredicted half of the time
    return count


@leaf
def _update(
    rows: np.ndarray,
    gradient: np.ndarray,
    squares: np.ndarray,
    touched: np.ndarray,
    rate: np.float32,
    columns: np.ndarray,
) -> None:
    decays, lows, highs = columns[0], columns[1], columns[2]
    for index, row in enumerate(touched):
        coming = touched[min(index + AHEAD, len(touched) - 1)]
        prefetch_row(squares, coming)
        values, gradients, sums = rows[row], gradient[row], squares[row]
        for i in range(len(values)):
            g = gradients[i] + decays[i] * values[i]
            sums[i] += g * g
            value = values[i] - rate * g / np.sqrt(sums[i] + np.float32(1))
            value = lows[i] if value < lows[i] else value  # unlike `max`, this keeps a NaN
            values[i] = highs[i] if value > highs[i] else value
            gradients[i] = 0


@threaded
def _adagrad(
    rows: np.ndarray,
    gradient: np.ndarray,
    squares: np.ndarray,
    ids: np.ndarray,
    rate: np.float32,
    columns: np.ndarray,
) -> None:
    touched = np.empty(len(ids) + 1, np.int64)
    count = _distinct(ids, np.zeros(len(rows), np.bool_), touched)
    for block in numba.prange((count + _ROWS_AT_ONCE - 1) // _ROWS_AT_ONCE):
        start = np.int64(block) * _ROWS_AT_ONCE
        some = touched[start : min(start + _ROWS_AT_ONCE, count)]
        _update(rows, gradient, squares, some, rate, columns)


def adagrad(
    rows: Tensor, gradient: Tensor, squares: Tensor, ids: Tensor, rate: float, columns: Tensor
) -> None:
    arrays = rows.numpy(), gradient.numpy(), squares.numpy(), ids.reshape(-1).numpy()
    _adagrad(*arrays, np.float32(rate), columns.numpy())
