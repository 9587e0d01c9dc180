"""The fused CPU kernels: the gradient for D = 2, and AdamW.

Each thread but the first adds to a private copy of the gradient, and the rows that it touched are collected afterwards
in a fixed order. So there are no atomics, and a run can be repeated bit for bit.
"""

import numba
import numpy as np
import torch
from torch import Tensor

from fire_dist.kernels import tiles
from fire_dist.kernels.contract import AdamStep, Gradient
from fire_dist.kernels.lanes import WIDTH, jit, leaf, load, prefetch, store, threaded
from fire_dist.shape import Shape

_RUN = 256  # rows that one thread collects at a time


@leaf
def _fetch(table: np.ndarray, triples: np.ndarray, start: int, column: int) -> None:
    """Start loading the rows of a tile, so that they arrive while other arithmetic is done."""
    for i in range(start, min(start + WIDTH, len(triples))):
        for element in range(0, table.shape[1] + 7, 16):
            prefetch(table, np.int64(triples[i, column]) * table.shape[1] + element)


@jit
def _mark(triples: np.ndarray, touched: np.ndarray) -> None:
    touched[:] = False
    for row in triples.ravel():
        touched[row] = True


@leaf
def _logistic(similarities: np.ndarray, sign: float, live: int, scale: float) -> float:
    """Return the sum of softplus(sign * sim) over the live lanes, and leave its scaled derivative in their place."""
    linear, product = 0.0, 1.0  # softplus(z) = max(z, 0) + log(1 + e^-|z|): one logarithm serves all lanes
    for lane in range(live):
        z = np.float32(sign) * similarities[lane]
        e = np.exp(-abs(z))
        linear, product = linear + 0.5 * (z + abs(z)), product * (1 + e)
        similarities[lane] = sign * scale * max(e, np.float32(z > 0)) / (1 + e)
    return linear + np.log(product)


@jit
def _add_gradient(
    table: np.ndarray, triples: np.ndarray, layout: tiles.Layout, scale: float, gradient: np.ndarray
) -> float:
    """One thread's triples, `WIDTH` at a time. Returns their loss."""
    columns, width, last = triples.shape[1], table.shape[1], len(triples) - 1
    centre, other, d_centre, d_other = tiles.new_tiles(4, width)
    tape_there, tape_back = tiles.new_tapes(2, layout)
    centres, others = np.empty(WIDTH, np.int64), np.empty(WIDTH, np.int64)
    factors, loss = np.empty(WIDTH, np.float32), 0.0
    for start in range(0, len(triples), WIDTH):
        live = min(WIDTH, len(triples) - start)
        for lane in range(WIDTH):
            centres[lane] = triples[min(start + lane, last), 0]
        tiles.gather(table, centres, centre)
        for column in range(1, columns):
            for lane in range(WIDTH):
                others[lane] = triples[min(start + lane, last), column]
            tiles.gather(table, others, other)
            _fetch(gradient, triples, start, column)
            there = tiles.integrate(centre, other, tape_there, layout)
            _fetch(table, triples, start + WIDTH, column)
            store(factors, 0, there + tiles.integrate(other, centre, tape_back, layout))
            loss += _logistic(factors, -1.0 if column == 1 else 1.0, live, scale)
            _fetch(gradient if column == 1 else table, triples, start if column == 1 else start + WIDTH, 0)
            tiles.differentiate(centre, other, tape_there, layout, load(factors, 0), d_centre, d_other)
            tiles.differentiate(other, centre, tape_back, layout, load(factors, 0), d_other, d_centre)
            tiles.scatter(d_other, others, live, gradient)
        tiles.scatter(d_centre, centres, live, gradient)
    return loss


@leaf
def _collect(private: np.ndarray, touched: np.ndarray, gradient: np.ndarray, first: int, stop: int) -> None:
    """Move the other threads' gradients of some rows into `gradient`."""
    for thread in range(len(private)):
        for row in range(first, stop):
            if touched[thread, row]:
                for column in range(gradient.shape[1]):
                    gradient[row, column] += private[thread, row, column]
                    private[thread, row, column] = 0


@threaded
def _gradient(
    table: np.ndarray,
    triples: np.ndarray,
    gradient: np.ndarray,
    layout: tiles.Layout,
    scale: float,
    private: np.ndarray,
) -> float:
    threads, count = len(private) + 1, len(triples)
    losses, touched = np.empty(threads), np.empty((threads - 1, len(table)), np.bool_)
    for index in numba.prange(threads):
        thread = np.int64(index)
        part = triples[thread * count // threads : (thread + 1) * count // threads]
        if thread == 0:
            losses[thread] = _add_gradient(table, part, layout, scale, gradient)
        else:
            losses[thread] = _add_gradient(table, part, layout, scale, private[thread - 1])
            _mark(part, touched[thread - 1])
    for index in numba.prange(threads):
        for first in range(np.int64(index) * _RUN, len(table), threads * _RUN):
            _collect(private, touched, gradient, first, min(first + _RUN, len(table)))
    return losses.sum()


def gradient_of(shape: Shape) -> Gradient:
    layout, private = tiles.layout_of(shape), np.zeros((0, 0, 0), np.float32)

    def fused(table: Tensor, triples: Tensor, gradient: Tensor, scale: float) -> Tensor:
        nonlocal private
        if len(private) != numba.get_num_threads() - 1 or private.shape[1] < len(table):
            private = np.zeros((numba.get_num_threads() - 1, *table.shape), np.float32)
        loss = _gradient(table.numpy(), triples.contiguous().numpy(), gradient.numpy(), layout, scale, private)
        return torch.tensor(loss, dtype=torch.float64)

    return fused


@threaded
def _adamw(rows: np.ndarray, gradient: np.ndarray, first: np.ndarray, second: np.ndarray, step: np.ndarray) -> None:
    beta1, beta2, decay, rate, epsilon, rest1, rest2 = step
    for i in numba.prange(len(rows)):
        g = gradient[i]
        m, v = beta1 * first[i] + rest1 * g, beta2 * second[i] + rest2 * g * g
        # The moments of a rare word decay into subnormal numbers, on which processors are a hundred times slower.
        m = np.float32(0) if abs(m) < np.float32(1e-25) else m
        v = np.float32(0) if v < np.float32(1e-35) else v
        rows[i] = decay * rows[i] - rate * m / (np.sqrt(v) + epsilon)
        first[i], second[i], gradient[i] = m, v, 0


def adamw(rows: Tensor, gradient: Tensor, first: Tensor, second: Tensor, step: AdamStep) -> None:
    numbers = np.array([*step, 1 - step.beta1, 1 - step.beta2], np.float32)
    _adamw(*(tensor.view(-1).numpy() for tensor in (rows, gradient, first, second)), numbers)


def use_threads(threads: int) -> None:
    """For the kernels that the calling thread starts, and for torch."""
    torch.set_num_threads(threads)
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
