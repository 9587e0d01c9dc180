"""The SGNS loss and its gradient for potential fields, on `WIDTH` triples at once.

logit(a, b) = sum_ij m_ai m_bj t_ij^2 + bias_a + bias_b,  with t_ij = 1 / (1 + |s_ai - s_bj|^2)
"""

from typing import Any

import numba
import numpy as np

from fire_dist.families.potential import Potential
from fire_dist.kernels.cpu import sgns, tiles
from fire_dist.kernels.cpu.launch import Launch
from fire_dist.kernels.cpu.memory import prefetch_part
from fire_dist.kernels.cpu.private import Private, Share, share_of
from fire_dist.kernels.cpu.simd import WIDTH, inline, jit, splat, threaded, total
from fire_dist.kernels.cpu.tiles import add, get, get3, put

Prefetch = tuple[tuple[np.ndarray, np.ndarray], ...]  # arrays, each with the rows to prefetch


@inline
def _logit(
    a: np.ndarray, b: np.ndarray, d_a: np.ndarray, d_b: np.ndarray, width: int, ahead: Prefetch
) -> Any:
    """Return the logits of two tiles. Store a's gradient in `d_a`, and add b's to `d_b`."""
    bias = width - 1
    logit = get(a, bias) + get(b, bias)
    put(d_a, bias, (splat(1.0),))
    put(d_b, bias, (splat(1.0),))
    for i in range(0, bias, 3):
        for table, rows in ahead:
            prefetch_part(table, rows, i // 3, width // 3)
        x, y, mass = get3(a, i)
        four_masses = 4.0 * mass
        d_x = d_y = field = splat(0.0)  # b's field at this point
        for j in range(0, bias, 3):
            other_x, other_y, other_mass = get3(b, j)
            gap_x, gap_y = x - other_x, y - other_y
            t = 1.0 / (gap_x * gap_x + (gap_y * gap_y + 1.0))
            kernel = t * t
            potential = other_mass * kernel
            pull = potential * (four_masses * t)
            field = field + potential
            d_x, d_y = d_x - pull * gap_x, d_y - pull * gap_y
            add(d_b, j, pull * gap_x)
            add(d_b, j + 1, pull * gap_y)
            add(d_b, j + 2, mass * kernel)
        put(d_a, i, (d_x, d_y, field))
        logit = logit + mass * field
    return logit


@jit
def _add_gradient(table: np.ndarray, share: Share, scale: float) -> float:
    """Add one thread's gradient at the rows `places`, and return its triples' loss."""
    triples, places, gradient, _ = share
    width = table.shape[1]
    centre, other, d_centre, d_other, by_centre = tiles.new_tiles(5, width)
    columns, ids, gradient_ids = triples.shape[1], triples.ravel(), places.ravel()
    loss = 0.0
    for start in range(0, len(triples), WIDTH):
        live = min(WIDTH, len(triples) - start)
        tiles.gather(table, triples[start:, 0], centre)
        for column in range(1, columns):
            tiles.gather(table, triples[start:, column], other)
            rows = sgns.next_rows(ids, columns, start, column)
            gradient_rows = sgns.next_rows(gradient_ids, columns, start, column)
            ahead = (table, rows), (gradient, gradient_rows)
            logits = _logit(centre, other, by_centre, d_other, width, ahead)
            losses, slopes = sgns.logistic(logits, sgns.column_signs(column, live))
            loss += total(losses)
            slope = scale * slopes
            for i in range(width):
                add(d_centre, i, slope * get(by_centre, i))
                put(d_other, i, (slope * get(d_other, i),))
            tiles.scatter(d_other, places[start:, column], gradient)
        tiles.scatter(d_centre, places[start:, 0], gradient)
    return loss


@threaded
def _gradient(table: np.ndarray, triples: np.ndarray, private: Private, scale: float) -> float:
    losses = np.empty(len(private.counts))
    for thread in numba.prange(len(losses)):
        share = share_of(triples, private, np.int64(thread))
        losses[thread] = _add_gradient(table, share, scale)
    return losses.sum()


class Gradient(Launch):
    def __init__(self, family: Potential) -> None:
        super().__init__(_gradient)
