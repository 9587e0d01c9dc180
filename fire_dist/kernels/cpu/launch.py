"""Runs a family's gradient kernel on all threads, and hands its result on."""

from collections.abc import Callable

import numba
import numpy as np
import torch
from torch import Tensor

from fire_dist.kernels.cpu import adagrad
from fire_dist.kernels.cpu.memory import AHEAD, prefetch_row
from fire_dist.kernels.cpu.private import Private, gather, new_private
from fire_dist.kernels.cpu.simd import (
    WIDTH,
    leaf,
    load,
    load_some,
    splat,
    store,
    store_some,
    threaded,
)


@leaf
def _move(source: np.ndarray, places: np.ndarray, gradient: np.ndarray, rows: np.ndarray) -> None:
    """Add source[places] to gradient[rows], and zero it."""
    width = gradient.shape[1]
    for index, row in enumerate(rows):
        prefetch_row(gradient, rows[min(index + AHEAD, len(rows) - 1)])
        at, source_at = np.int64(row) * width, np.int64(places[index]) * source.shape[1]
        for i in range(0, width, WIDTH):
            summed = load_some(gradient, at + i, width - i) + load(source, source_at + i)
            store_some(gradient, at + i, width - i, summed)
            store(source, source_at + i, splat(0.0))


@threaded
def _collect(private: Private, gradient: np.ndarray) -> None:
    for thread in numba.prange(len(private.counts)):
        rows, places = gather(private, np.int64(thread))
        _move(private.gradients[thread], places, gradient, rows)


class Launch:
    """The contract's `SparseGradient`, from kernel(table, triples, private, scale, *sizes)."""

    def __init__(self, kernel: Callable[..., float], *sizes: object) -> None:
        self._kernel, self._sizes = kernel, sizes
        self._private = new_private(0, 0, 0, 0)  # its memory is reused from step to step

    def _make_room(self, table: Tensor, triples: Tensor) -> None:
        (words, width), threads = table.shape, numba.get_num_threads()
        places = (len(triples) // threads + 1) * triples.shape[1]
        had_threads, had_places, _ = self._private.gradients.shape
        has_room = had_places >= min(places, words) and self._private.places.shape[1] >= words
        if had_threads != threads or not has_room:
            words += words // 4  # the rows that a sharded table fetches vary in number
            self._private = new_private(threads, min(places, words), words, width)

    def hold(self, table: Tensor, triples: Tensor, scale: float) -> Tensor:
        self._make_room(table, triples)
        arrays = table.numpy(), triples.contiguous().numpy()
        loss = self._kernel(*arrays, self._private, scale, *self._sizes)
        return torch.tensor(loss, dtype=torch.float64)

    def adagrad(self, rows: Tensor, squares: Tensor, rate: float, columns: Tensor) -> None:
        arrays = rows.numpy(), squares.numpy(), np.float32(rate), columns.numpy()
        adagrad.from_private(self._private, *arrays)

    def __call__(self, table: Tensor, triples: Tensor, gradient: Tensor, scale: float) -> Tensor:
        loss = self.hold(table, triples, scale)
        _collect(self._private, gradient.numpy())
        return loss
