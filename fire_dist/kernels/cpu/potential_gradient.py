"""The SGNS loss and its gradient for potential fields, on `WIDTH` triples at once.

logit(a, b) = sum_ij m_ai m_bj t_ij^2 + bias_a + bias_b,  with t_ij = 1 / (1 + |s_ai - s_bj|^2)
"""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

from fire_dist.families.potential import Potential
from fire_dist.kernels.cpu import sgns, threads, tiles
from fire_dist.kernels.cpu.simd import WIDTH, inline, jit, load, splat, store, threaded
from fire_dist.kernels.cpu.tiles import add, get, get3, put


@inline
def _logit(a: np.ndarray, b: np.ndarray, d_a: np.ndarray, d_b: np.ndarray) -> Any:
    """Of two tiles. Its derivatives by their rows go into `d_a`, and are added to `d_b`."""
    bias = len(a) - 1
    logit = get(a, bias) + get(b, bias)
    put(d_a, bias, (splat(1.0),))
    put(d_b, bias, (splat(1.0),))
    for i in range(0, bias, 3):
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
def _add_gradient(
    table: np.ndarray, triples: np.ndarray, scale: float, gradient: np.ndarray
) -> float:
    """One thread's triples. Returns their loss."""
    width = table.shape[1]
    centre, other, d_centre, d_other, by_centre = tiles.new_tiles(5, width)
    centre_rows, other_rows = np.empty(WIDTH, np.int64), np.empty(WIDTH, np.int64)
    lanes = np.empty(WIDTH, np.float32)  # the logits, and then their gradients
    loss = 0.0
    for start in range(0, len(triples), WIDTH):
        live = min(WIDTH, len(triples) - start)
        sgns.read_column(triples, start, 0, centre_rows)
        tiles.gather(table, centre_rows, centre)
        sgns.prefetch_rows(gradient, triples, start, 0)
        for column in range(1, triples.shape[1]):
            sgns.read_column(triples, start, column, other_rows)
            tiles.gather(table, other_rows, other)
            sgns.prefetch_rows(gradient, triples, start, column)
            store(lanes, 0, _logit(centre, other, by_centre, d_other))

            sgns.prefetch_rows(table, triples, start + WIDTH, column)
            loss += sgns.logistic(lanes, -1.0 if column == 1 else 1.0, live, scale)
            slope = load(lanes, 0)
            for i in range(width):
                add(d_centre, i, slope * get(by_centre, i))
                put(d_other, i, (slope * get(d_other, i),))
            tiles.scatter(d_other, other_rows, live, gradient)
        sgns.prefetch_rows(table, triples, start + WIDTH, 0)
        tiles.scatter(d_centre, centre_rows, live, gradient)
    return loss


@threaded
def _gradient(
    table: np.ndarray, triples: np.ndarray, gradient: np.ndarray, scale: float, private: np.ndarray
) -> float:
    losses, touched = threads.new_results(private, len(table))
    for thread in numba.prange(len(losses)):
        part, target = threads.begin(triples, gradient, private, touched, np.int64(thread))
        losses[thread] = _add_gradient(table, part, scale, target)
    for thread in numba.prange(len(losses)):
        threads.collect(private, touched, gradient, np.int64(thread))
    return losses.sum()


class Gradient:
    def __init__(self, family: Potential) -> None:
        self._private = threads.PrivateGradients()

    def __call__(self, table: Tensor, triples: Tensor, gradient: Tensor, scale: float) -> Tensor:
        arrays = table.numpy(), triples.contiguous().numpy(), gradient.numpy()
        loss = _gradient(*arrays, scale, self._private.for_table(*table.shape))
        return torch.tensor(loss, dtype=torch.float64)
