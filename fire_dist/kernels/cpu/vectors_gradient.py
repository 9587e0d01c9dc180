"""The SGNS loss and its gradient for vectors, on `WIDTH` triples at once.

logit(a, b) = u_a . u_b + bias_a + bias_b

Here a SIMD value is a slice of one row, since there is too little arithmetic to pay for transposing
rows into tiles. Only the logits and the slopes have a lane for each triple.
"""

from typing import Any

import numba
import numpy as np

from fire_dist.families.vectors import Vectors
from fire_dist.kernels.cpu import sgns, tiles
from fire_dist.kernels.cpu.launch import Launch
from fire_dist.kernels.cpu.memory import prefetch_row
from fire_dist.kernels.cpu.private import Private, Share, share_of
from fire_dist.kernels.cpu.simd import (
    WIDTH,
    inline,
    jit,
    load,
    load_some,
    splat,
    store,
    threaded,
    total,
    totals,
)

Pair = tuple[Any, Any]  # of indices

_AHEAD = 48  # places


@inline
def _products(table: np.ndarray, a: int, b: int, dim: int) -> Any:
    """Return a SIMD value whose lanes sum to the dot product of the rows at elements a and b."""
    products, whole = splat(0.0), dim - dim % WIDTH
    for i in range(0, whole, WIDTH):
        products = products + load(table, a + i) * load(table, b + i)
    if whole < dim:
        rest = dim - whole
        products = products + load_some(table, a + whole, rest) * load_some(table, b + whole, rest)
    return products


@inline
def _add_pair(
    table: np.ndarray, rows: Pair, gradient: np.ndarray, places: Pair, slope: np.float32, dim: int
) -> None:
    """Add slope * the other's vector to the gradient of each of two rows."""
    (a, b), (to_a, to_b), whole = rows, places, dim - dim % WIDTH
    for i in range(0, whole, WIDTH):
        store(gradient, to_a + i, load(gradient, to_a + i) + slope * load(table, b + i))
        store(gradient, to_b + i, load(gradient, to_b + i) + slope * load(table, a + i))
    for i in range(whole, dim):
        gradient[np.uint64(to_a + i)] += slope * table[np.uint64(b + i)]
        gradient[np.uint64(to_b + i)] += slope * table[np.uint64(a + i)]


@inline
def _elements(ids: np.ndarray, triple: int, column: int, width: int) -> Pair:
    """Return where the rows of a triple's centre and of one of its other words begin."""
    both = ids[np.uint64(triple)]
    return np.int64(both[0]) * width, np.int64(both[np.uint64(column)]) * width


@jit
def _add_gradient(table: np.ndarray, share: Share, dim: int, scale: float) -> float:
    """Add one thread's gradient at the rows `places`, and return its triples' loss."""
    triples, places, gradient, rows = share
    products = tiles.new_tiles(1, WIDTH)[0]
    biases, slopes = np.zeros(WIDTH, np.float32), np.empty(WIDTH, np.float32)
    numbers, sums, width = table.ravel(), gradient.ravel(), table.shape[1]
    loss, fetched, reached = 0.0, 0, 0
    for start in range(0, len(triples), WIDTH):
        live = min(WIDTH, len(triples) - start)
        for column in range(1, triples.shape[1]):
            for lane in range(live):
                a, b = _elements(triples, start + lane, column, width)
                store(products, lane * WIDTH, _products(numbers, a, b, dim))
                if width > dim:
                    biases[lane] = numbers[np.uint64(a + dim)] + numbers[np.uint64(b + dim)]
            logits = totals(products, 0) + load(biases, 0)
            losses, derivatives = sgns.logistic(logits, sgns.column_signs(column, live))
            loss += total(losses)
            store(slopes, 0, scale * derivatives)

            for lane in range(live):
                if fetched < min(reached + _AHEAD, len(rows)):  # one at a time, or it would stall
                    prefetch_row(table, rows[np.uint64(fetched)])
                    prefetch_row(gradient, fetched)
                    fetched += 1
                to_a, to_b = _elements(places, start + lane, column, gradient.shape[1])
                reached = max(reached, places[np.uint64(start + lane), np.uint64(column)])
                pair = _elements(triples, start + lane, column, width)
                _add_pair(numbers, pair, sums, (to_a, to_b), slopes[lane], dim)
                if width > dim:
                    sums[np.uint64(to_a + dim)] += slopes[lane]
                    sums[np.uint64(to_b + dim)] += slopes[lane]
    return loss


@threaded
def _gradient(
    table: np.ndarray, triples: np.ndarray, private: Private, scale: float, dim: int
) -> float:
    losses = np.empty(len(private.counts))
    for thread in numba.prange(len(losses)):
        share = share_of(triples, private, np.int64(thread))
        losses[thread] = _add_gradient(table, share, dim, scale)
    return losses.sum()


class Gradient(Launch):
    def __init__(self, family: Vectors) -> None:
        super().__init__(_gradient, family.dim)
