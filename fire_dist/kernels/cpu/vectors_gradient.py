"""The SGNS loss and its gradient for vectors, on `WIDTH` triples at once.

logit(a, b) = u_a . u_b + bias_a + bias_b

Here a SIMD value is a slice of one row, since there is too little arithmetic to pay for transposing
rows into tiles. Only the logits and the slopes have a lane for each triple.
"""

from typing import Any

import numba
import numpy as np

from fire_dist.families.vectors import Vectors
from fire_dist.kernels.cpu import sgns, threads, tiles
from fire_dist.kernels.cpu.memory import prefetch_part
from fire_dist.kernels.cpu.simd import (
    WIDTH,
    first_lanes,
    inline,
    jit,
    load,
    load_some,
    splat,
    store,
    store_some,
    threaded,
    total,
    totals,
)


@inline
def _products(table: np.ndarray, a: int, b: int, dim: int) -> Any:
    """Return a SIMD value whose lanes sum to the logit of rows a and b."""
    width, whole = table.shape[1], dim - dim % WIDTH
    products = splat(0.0)
    for i in range(0, whole, WIDTH):
        products = products + load(table, a * width + i) * load(table, b * width + i)
    rest_a = load_some(table, a * width + whole, width - whole)
    rest_b = load_some(table, b * width + whole, width - whole)
    is_vector = first_lanes(dim - whole)  # and after those comes the bias
    return products + is_vector * rest_a * rest_b + (1.0 - is_vector) * (rest_a + rest_b)


@inline
def _add_partner(
    gradient: np.ndarray, row: int, slope: np.float32, table: np.ndarray, partner: int, dim: int
) -> None:
    """Add slope * (the partner's vector, 1) to gradient[row]."""
    width, whole = table.shape[1], dim - dim % WIDTH
    for i in range(0, whole, WIDTH):
        at = row * width + i
        store(gradient, at, load(gradient, at) + slope * load(table, partner * width + i))
    at, live, is_vector = row * width + whole, width - whole, first_lanes(dim - whole)
    rest = is_vector * load_some(table, partner * width + whole, live) + (1.0 - is_vector)
    store_some(gradient, at, live, load_some(gradient, at, live) + slope * rest)


@jit
def _add_gradient(table: np.ndarray, share: threads.Share, dim: int, scale: float) -> float:
    """Add one thread's gradient at the rows `places`, and return its triples' loss."""
    triples, places, gradient = share
    products, slopes = tiles.new_tiles(1, WIDTH)[0], np.empty(WIDTH, np.float32)
    columns, ids, gradient_ids = triples.shape[1], triples.ravel(), places.ravel()
    loss = 0.0
    for start in range(0, len(triples), WIDTH):
        tile, tile_places = triples[start : start + WIDTH], places[start : start + WIDTH]
        for column in range(1, columns):
            ahead = sgns.next_rows(ids, columns, start, column)
            for lane in range(len(tile)):
                prefetch_part(table, ahead, lane, WIDTH)
                centre, other = np.int64(tile[lane, 0]), np.int64(tile[lane, column])
                store(products, lane * WIDTH, _products(table, centre, other, dim))
            signs = sgns.column_signs(column, len(tile))
            losses, derivatives = sgns.logistic(totals(products, 0), signs)
            loss += total(losses)
            store(slopes, 0, scale * derivatives)

            ahead = sgns.next_rows(gradient_ids, columns, start, column)
            for lane in range(len(tile)):
                prefetch_part(gradient, ahead, lane, WIDTH)
                for own, partner in (0, column), (column, 0):
                    row, other = np.int64(tile_places[lane, own]), np.int64(tile[lane, partner])
                    _add_partner(gradient, row, slopes[lane], table, other, dim)
    return loss


@threaded
def _gradient(step: threads.Step, private: threads.Private, scale: float, dim: int) -> float:
    table, triples, gradient = step
    losses = np.empty(len(private.counts) + 1)
    for thread in numba.prange(len(losses)):
        share = threads.begin(triples, gradient, private, np.int64(thread))
        losses[thread] = _add_gradient(table, share, dim, scale)
    for thread in numba.prange(len(losses)):
        threads.collect(private, gradient, np.int64(thread))
    return losses.sum()


class Gradient(threads.Launch):
    def __init__(self, family: Vectors) -> None:
        super().__init__(_gradient, family.dim)
