"""The SGNS loss and its gradient for planar FIRE with D = 2, on `WIDTH` triples at once."""

import numba
import numpy as np
import torch
from torch import Tensor

from fire_dist.families.planar import Planar
from fire_dist.kernels.cpu import sgns, threads, tiles
from fire_dist.kernels.cpu.planar_integral import Layout, backward, forward, layout_of, new_tapes
from fire_dist.kernels.cpu.simd import WIDTH, jit, load, store, threaded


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
        sgns.read_column(triples, start, 0, centre_rows)
        tiles.gather(table, centre_rows, centre)
        for column in range(1, triples.shape[1]):
            is_positive = column == 1
            sgns.read_column(triples, start, column, other_rows)
            tiles.gather(table, other_rows, other)

            sgns.prefetch_rows(gradient, triples, start, column)
            there = forward(centre, other, tape_there, layout)
            sgns.prefetch_rows(table, triples, start + WIDTH, column)
            back = forward(other, centre, tape_back, layout)
            store(lanes, 0, there + back)
            loss += sgns.logistic(lanes, -1.0 if is_positive else 1.0, live, scale)

            if is_positive:
                sgns.prefetch_rows(gradient, triples, start, 0)
            else:
                sgns.prefetch_rows(table, triples, start + WIDTH, 0)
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
    losses, touched = threads.new_results(private, len(table))
    for thread in numba.prange(len(losses)):
        part, target = threads.begin(triples, gradient, private, touched, np.int64(thread))
        losses[thread] = _add_gradient(table, part, layout, scale, target)
    for thread in numba.prange(len(losses)):
        threads.collect(private, touched, gradient, np.int64(thread))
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
