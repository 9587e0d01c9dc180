"""The SGNS loss and its gradient for planar FIRE with D = 2, on `WIDTH` triples at once."""

import numba
import numpy as np

from fire_dist.families.planar import Planar
from fire_dist.kernels.cpu import sgns, tiles
from fire_dist.kernels.cpu.launch import Launch
from fire_dist.kernels.cpu.planar_integral import Layout, backward, forward, layout_of, tape_size
from fire_dist.kernels.cpu.private import Private, Share, share_of
from fire_dist.kernels.cpu.simd import WIDTH, jit, threaded, total


@jit
def _add_gradient(table: np.ndarray, share: Share, layout: Layout, scale: float) -> float:
    """Add one thread's gradient at the rows `places`, and return its triples' loss."""
    triples, places, gradient, _ = share
    centre, other, d_centre, d_other = tiles.new_tiles(4, table.shape[1])
    tape_there, tape_back = tiles.new_tiles(2, tape_size(layout))
    columns, ids, gradient_ids = triples.shape[1], triples.ravel(), places.ravel()
    loss = 0.0
    for start in range(0, len(triples), WIDTH):
        live = min(WIDTH, len(triples) - start)
        tiles.gather(table, triples[start:, 0], centre)
        for column in range(1, columns):
            tiles.gather(table, triples[start:, column], other)
            there = forward(centre, other, tape_there, layout)
            back = forward(other, centre, tape_back, layout)
            losses, slopes = sgns.logistic(there + back, sgns.column_signs(column, live))
            loss += total(losses)

            slope = scale * slopes
            ahead = sgns.next_rows(ids, columns, start, column)
            backward(centre, other, tape_there, layout, slope, d_centre, d_other, table, ahead)
            ahead = sgns.next_rows(gradient_ids, columns, start, column)
            backward(other, centre, tape_back, layout, slope, d_other, d_centre, gradient, ahead)
            tiles.scatter(d_other, places[start:, column], gradient)
        tiles.scatter(d_centre, places[start:, 0], gradient)
    return loss


@threaded
def _gradient(
    table: np.ndarray, triples: np.ndarray, private: Private, scale: float, layout: Layout
) -> float:
    losses = np.empty(len(private.counts))
    for thread in numba.prange(len(losses)):
        share = share_of(triples, private, np.int64(thread))
        losses[thread] = _add_gradient(table, share, layout, scale)
    return losses.sum()


class Gradient(Launch):
    def __init__(self, family: Planar) -> None:
        super().__init__(_gradient, layout_of(family))
