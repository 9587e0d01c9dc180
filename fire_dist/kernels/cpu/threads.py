"""Lets many threads accumulate one gradient.

Each thread but the first adds to a private gradient, which has only the rows that the thread
touches. These are collected afterwards in a fixed order. So there are no atomics, and a run repeats
bit for bit.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numba
import numpy as np
import torch
from torch import Tensor

from fire_dist import forks
from fire_dist.kernels.cpu import touched
from fire_dist.kernels.cpu.memory import AHEAD, prefetch_row
from fire_dist.kernels.cpu.simd import WIDTH, jit, leaf, load_some, splat, store_some

_ROWS_AT_ONCE = 1024


def use_threads(threads: int) -> None:
    """Set the number of threads for torch, and for the kernels that the calling thread starts."""
    torch.set_num_threads(1 if forks.is_child else threads)
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))


@contextmanager
def using_threads(threads: int) -> Iterator[None]:
    """Apply `use_threads` within a `with` block, and restore the counts afterwards."""
    of_torch, of_numba = torch.get_num_threads(), numba.get_num_threads()
    use_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(of_torch)
        numba.set_num_threads(of_numba)


class Private(NamedTuple):
    """The private gradients of all threads but the first."""

    gradients: np.ndarray  # [threads - 1, capacity, width]. They are zero between steps
    rows: np.ndarray  # the table row behind each, ascending [threads - 1, capacity]
    counts: np.ndarray  # how many rows are in use [threads - 1]


def _new_private(others: int, capacity: int, width: int) -> Private:
    gradients = np.zeros((others, capacity, width), np.float32)
    return Private(gradients, np.zeros((others, capacity), np.int32), np.zeros(others, np.int64))


Step = tuple[np.ndarray, np.ndarray, np.ndarray]  # the table, the triples and the gradient
Share = tuple[np.ndarray, np.ndarray, np.ndarray]  # see `begin`


class Launch:
    """The contract's `Gradient`, from kernel((table, triples, gradient), private, scale, *sizes).

    The private gradients' memory is reused from step to step.
    """

    def __init__(self, kernel: Callable[..., float], *sizes: object) -> None:
        self._kernel, self._sizes = kernel, sizes
        self._private = _new_private(0, 0, 0)

    def __call__(self, table: Tensor, triples: Tensor, gradient: Tensor, scale: float) -> Tensor:
        (words, width), others = table.shape, numba.get_num_threads() - 1
        capacity = (len(triples) // (others + 1) + 1) * triples.shape[1]
        if len(self._private.rows) != others or self._private.rows.shape[1] < min(capacity, words):
            self._private = _new_private(others, min(capacity, 2 * words), width)
        arrays = table.numpy(), triples.contiguous().numpy(), gradient.numpy()
        loss = self._kernel(arrays, self._private, scale, *self._sizes)
        return torch.tensor(loss, dtype=torch.float64)


@jit
def begin(triples: np.ndarray, gradient: np.ndarray, private: Private, thread: int) -> Share:
    """Return a thread's triples, the same as rows of its own gradient, and that gradient."""
    threads = len(private.counts) + 1
    part = triples[thread * len(triples) // threads : (thread + 1) * len(triples) // threads]
    if thread == 0:
        return part, part, gradient
    marks = touched.mark(part.ravel(), len(gradient))
    rows, before = touched.listed(marks)
    for place, row in enumerate(rows):
        private.rows[thread - 1, place] = row
    private.counts[thread - 1] = len(rows)
    places = np.empty(part.shape, np.int32)
    touched.find_places(part.ravel(), marks, before, places.ravel())
    return part, places, private.gradients[thread - 1]


@leaf
def _move(source: np.ndarray, rows: np.ndarray, gradient: np.ndarray) -> None:
    """Add `source` to gradient[rows], and zero it."""
    width = gradient.shape[1]
    for place, row in enumerate(rows):
        prefetch_row(gradient, rows[min(place + AHEAD, len(rows) - 1)])
        for i in range(0, width, WIDTH):
            at, source_at, live = np.int64(row) * width + i, place * width + i, width - i
            summed = load_some(gradient, at, live) + load_some(source, source_at, live)
            store_some(gradient, at, live, summed)
            store_some(source, source_at, live, splat(0.0))


@leaf
def collect(private: Private, gradient: np.ndarray, share: int) -> None:
    """Move all private gradients into `gradient`, for the rows that thread `share` handles."""
    others = len(private.counts)
    for first in range(share * _ROWS_AT_ONCE, len(gradient), (others + 1) * _ROWS_AT_ONCE):
        for thread in range(others):
            rows = private.rows[thread, : private.counts[thread]]
            start, stop = np.searchsorted(rows, first), np.searchsorted(rows, first + _ROWS_AT_ONCE)
            _move(private.gradients[thread, start:stop], rows[start:stop], gradient)
