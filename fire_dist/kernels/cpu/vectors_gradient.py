"""The SGNS loss and its gradient for vectors, in two passes.

logit(a, b) = u_a . u_b + bias_a + bias_b

The first pass finds each pair's slope, the derivative of its loss by its logit. In the second, each
thread adds up the gradients of the rows that it owns. So no row is written by two threads, and the
gradient is the same for any number of them.
"""

import numba
import numpy as np
import torch
from torch import Tensor

from fire_dist.families.vectors import Vectors
from fire_dist.kernels.cpu import sgns
from fire_dist.kernels.cpu.memory import AHEAD, prefetch_row
from fire_dist.kernels.cpu.simd import WIDTH, inline, jit, load, splat, store, threaded, total

_TRIPLES_AT_ONCE = 512
_NEIGHBORING_ROWS = 8  # have one owner, since two rows may share a cache line
_OWNERS_REPEAT = 1024  # after so many such groups, so that a table can stand for a division


@inline
def _logit(table: np.ndarray, a: int, b: int, dim: int) -> np.float32:
    width = table.shape[1]
    in_lanes = dim - dim % WIDTH
    products = splat(0.0)
    for i in range(0, in_lanes, WIDTH):
        products = products + load(table, a * width + i) * load(table, b * width + i)
    logit = total(products)
    for i in range(in_lanes, dim):
        logit += table[a, i] * table[b, i]
    for i in range(dim, width):  # the bias, if there is one
        logit += table[a, i] + table[b, i]
    return logit


@inline
def _add_partner(
    table: np.ndarray, partner: int, slope: np.float32, dim: int, gradient: np.ndarray, row: int
) -> None:
    """gradient[row] += slope * (the partner's vector, 1)"""
    width = table.shape[1]
    in_lanes = dim - dim % WIDTH
    for i in range(0, in_lanes, WIDTH):
        at = row * width + i
        store(gradient, at, load(gradient, at) + slope * load(table, partner * width + i))
    for i in range(in_lanes, dim):
        gradient[row, i] += slope * table[partner, i]
    for i in range(dim, width):
        gradient[row, i] += slope


@jit
def _find_slopes(
    table: np.ndarray, triples: np.ndarray, dim: int, scale: float, slopes: np.ndarray
) -> float:
    """Fill slopes [triples, 1 + negatives], and return the loss."""
    lanes = np.empty(WIDTH, np.float32)
    loss = 0.0
    for start in range(0, len(triples), WIDTH):
        live = min(WIDTH, len(triples) - start)
        sgns.prefetch_rows(table, triples, start + WIDTH, 0)
        for column in range(1, triples.shape[1]):
            sgns.prefetch_rows(table, triples, start + WIDTH, column)
            for lane in range(live):
                centre, other = triples[start + lane, 0], triples[start + lane, column]
                lanes[lane] = _logit(table, np.int64(centre), np.int64(other), dim)
            loss += sgns.logistic(lanes, -1.0 if column == 1 else 1.0, live, scale)
            for lane in range(live):
                slopes[start + lane, column - 1] = lanes[lane]
    return loss


@jit
def _add_owned(
    table: np.ndarray,
    triples: np.ndarray,
    slopes: np.ndarray,
    dim: int,
    thread: int,
    threads: int,
    gradient: np.ndarray,
) -> None:
    """Add the gradient of the rows that this thread owns."""
    is_owned = np.arange(_OWNERS_REPEAT) % threads == thread
    size = 2 * slopes.size + 1
    rows, partners = np.empty(size, np.int32), np.empty(size, np.int32)
    factors = np.empty(size, np.float32)
    count = 0
    for i in range(len(triples)):
        for column in range(1, triples.shape[1]):
            centre, other = triples[i, 0], triples[i, column]
            for row, partner in (centre, other), (other, centre):
                rows[count], partners[count], factors[count] = row, partner, slopes[i, column - 1]
                count += is_owned[(row // _NEIGHBORING_ROWS) & (_OWNERS_REPEAT - 1)]
    for i in range(count):
        coming = min(i + AHEAD, count - 1)
        prefetch_row(gradient, rows[coming])
        prefetch_row(table, partners[coming])
        _add_partner(table, np.int64(partners[i]), factors[i], dim, gradient, np.int64(rows[i]))


@threaded
def _gradient(
    table: np.ndarray,
    triples: np.ndarray,
    gradient: np.ndarray,
    dim: int,
    scale: float,
    threads: int,
) -> float:
    slopes = np.empty((len(triples), triples.shape[1] - 1), np.float32)
    losses = np.empty((len(triples) + _TRIPLES_AT_ONCE - 1) // _TRIPLES_AT_ONCE)
    for block in numba.prange(len(losses)):
        start = np.int64(block) * _TRIPLES_AT_ONCE
        some = slice(start, start + _TRIPLES_AT_ONCE)
        losses[block] = _find_slopes(table, triples[some], dim, scale, slopes[some])
    for thread in numba.prange(threads):
        _add_owned(table, triples, slopes, dim, np.int64(thread), threads, gradient)
    return losses.sum()


class Gradient:
    def __init__(self, family: Vectors) -> None:
        self._dim = family.dim

    def __call__(self, table: Tensor, triples: Tensor, gradient: Tensor, scale: float) -> Tensor:
        arrays = table.numpy(), triples.contiguous().numpy(), gradient.numpy()
        loss = _gradient(*arrays, self._dim, scale, numba.get_num_threads())
        return torch.tensor(loss, dtype=torch.float64)
