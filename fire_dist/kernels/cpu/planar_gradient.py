"""The SGNS loss and its gradient for planar FIRE with D = 2, on `WIDTH` triples at once."""

import numba
import numpy as np
import torch
from torch import Tensor

from fire_dist.families.planar import Planar
from fire_dist.kernels.cpu import threads, tiles
from fire_dist.kernels.cpu.planar_integral import Layout, backward, forward, layout_of, new_tapes
from fire_dist.kernels.cpu.simd import WIDTH, jit, leaf, load, prefetch, store, threaded


@leaf
def _prefetch_rows(table: np.ndarray, triples: np.ndarray, start: int, column: int) -> None:
    """Start loading the rows of a tile, so that they arrive while other arithmetic is done."""
    width = table.shape[1]
    for i in range(start, min(start + WIDTH, len(triples))):
        for element in range(0, width + 7, tiles.CACHE_LINE):
            prefetch(table, np.int64(triples[i, column]) * width + element)


@leaf
def _read_column(triples: np.ndarray, start: int, column: int, rows: np.ndarray) -> None:
    """Fill rows [WIDTH] from `start` on. Past the end, the last triple stands in."""
    for lane in range(WIDTH):
        rows[lane] = triples[min(start + lane, len(triples) - 1), column]


@leaf
def _logistic(similarities: np.ndarray, sign: float, live: int, scale: float) -> float:
    """Return the sum of softplus(sign * sim) over the live lanes, and replace each similarity by
    `scale` times its derivative.

    softplus(z) = max(z, 0) + log(1 + e^-|z|), so one logarithm serves all lanes.
    """
    linear, product = 0.0, 1.0
    for lane in range(live):
        z = np.float32(sign) * similarities[lane]
        e = np.exp(-abs(z))
        linear += 0.5 * (z + abs(z))
        product *= 1 + e
        similarities[lane] = sign * scale * max(e, np.float32(z > 0)) / (1 + e)
    return linear + np.log(product)


@jit
def _add_gradient(
    table: np.ndarray, triples: np.ndarray, layout: Layout, scale: float, gradient: np.ndarray
) -> float:
    """One thread's triples. Returns their loss."""
    centre, other, d_centre, d_other = tiles.new_tiles(4, table.shape[1])
    tape_there, tape_back = new_tapes(2, layout)
    centre_rows, other_rows = np.empty(WIDTH, np.int64), np.empty(WIDTH, np.int64)
    lanes = np.empty(WIDTH, np.float32)  # the similarities, and then their gradients
    loss = 0.0
    for start in range(0, len(triples), WIDTH):
        live = min(WIDTH, len(triples) - start)
        _read_column(triples, start, 0, centre_rows)
        tiles.gather(table, centre_rows, centre)
        for column in range(1, triples.shape[1]):
            is_positive = column == 1
            _read_column(triples, start, column, other_rows)
            tiles.gather(table, other_rows, other)

            _prefetch_rows(gradient, triples, start, column)
            there = forward(centre, other, tape_there, layout)
            _prefetch_rows(table, triples, start + WIDTH, column)
            back = forward(other, centre, tape_back, layout)
            store(lanes, 0, there + back)
            loss += _logistic(lanes, -1.0 if is_positive else 1.0, live, scale)

            if is_positive:
                _prefetch_rows(gradient, triples, start, 0)
            else:
                _prefetch_rows(table, triples, start + WIDTH, 0)
            backward(centre, other, tape_there, layout, load(lanes, 0), d_centre, d_other)
            backward(other, centre, tape_back, layout, load(lanes, 0), d_other, d_centre)
            tiles.scatter(d_other, other_rows, live, gradient)
        tiles.scatter(d_centre, centre_rows, live, gradient)
    return loss


@threaded
def _gradient(
    table: np.ndarray,
    triples: np.ndarray,
    gradient: np.ndarray,
    layout: Layout,
    scale: float,
    private: np.ndarray,
) -> float:
    count = len(private) + 1
    losses = np.empty(count)
    touched = np.empty((count - 1, len(table)), np.bool_)
    for index in numba.prange(count):
        thread = np.int64(index)
        part = triples[thread * len(triples) // count : (thread + 1) * len(triples) // count]
        if thread == 0:
            losses[thread] = _add_gradient(table, part, layout, scale, gradient)
        else:
            losses[thread] = _add_gradient(table, part, layout, scale, private[thread - 1])
            threads.mark(part, touched[thread - 1])
    for index in numba.prange(count):
        threads.collect(private, touched, gradient, np.int64(index))
    return losses.sum()


class Gradient:
    def __init__(self, family: Planar) -> None:
        self._layout = layout_of(family)
        self._private = threads.PrivateGradients()

    def __call__(self, table: Tensor, triples: Tensor, gradient: Tensor, scale: float) -> Tensor:
        private = self._private.for_table(*table.shape)
        ids = triples.contiguous().numpy()
        loss = _gradient(table.numpy(), ids, gradient.numpy(), self._layout, scale, private)
        return torch.tensor(loss, dtype=torch.float64)
