"""Many threads, one gradient.

Each thread but the first adds to a private gradient, which has only the rows that the thread
touches. These are collected afterwards in a fixed order. So there are no atomics, and a run repeats
bit for bit.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numba
import numpy as np
import torch

from fire_dist import forks
from fire_dist.kernels.cpu import touched
from fire_dist.kernels.cpu.memory import AHEAD, prefetch_row
from fire_dist.kernels.cpu.simd import WIDTH, jit, leaf, load_some, splat, store_some

_ROWS_AT_ONCE = 1024


def use_threads(threads: int) -> None:
    """For the kernels that the calling thread starts, and for torch."""
    torch.set_num_threads(1 if forks.is_child else threads)
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))


@contextmanager
def using_threads(threads: int) -> Iterator[None]:
    """As `use_threads`, for the length of the block."""
    of_torch, of_numba = torch.get_num_threads(), numba.get_num_threads()
    use_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(of_torch)
        numba.set_num_threads(of_numba)


class Private(NamedTuple):
    """Of each thread but the first."""

    gradients: np.ndarray  # [threads - 1, room, width]. They are zero between steps
    rows: np.ndarray  # of the table that those stand for, in order [threads - 1, room]
    counts: np.ndarray  # of the rows in use [threads - 1]


def _new_private(others: int, room: int, width: int) -> Private:
    gradients = np.zeros((others, room, width), np.float32)
    return Private(gradients, np.zeros((others, room), np.int32), np.zeros(others, np.int64))


class PrivateGradients:
    """Keeps the memory from step to step."""

    def __init__(self) -> None:
        self._private = _new_private(0, 0, 0)

    def for_step(self, table: np.ndarray, triples: np.ndarray) -> Private:
        others = numba.get_num_threads() - 1
        room = (len(triples) // (others + 1) + 1) * triples.shape[1]
        if len(self._private.rows) != others or self._private.rows.shape[1] < min(room, len(table)):
            self._private = _new_private(others, min(room, 2 * len(table)), table.shape[1])
        return self._private


@jit
def begin(
    triples: np.ndarray, gradient: np.ndarray, private: Private, thread: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A thread's part of the triples; that part as rows of its gradient; and that gradient."""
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
    """gradient[rows] += source, and the source is zeroed."""
    width = gradient.shape[1]
    for place, row in enumerate(rows):
        prefetch_row(gradient, rows[min(place + AHEAD, len(rows) - 1)])
        for i in range(0, width, WIDTH):
            at, source_at, live = np.int64(row) * width + i, place * width + i, width - i
            summed = load_some(gradient, at, live) + load_some(source, source_at, live)
            store_some(gradient, at, live, summed)
            store_some(source, source_at, live, splat(0.0))


@leaf
def _first_from(rows: np.ndarray, row: int) -> int:
    """The place of the first of the ordered `rows` that is not below `row`."""
    low, high = 0, len(rows)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if rows[middle] < row else (low, middle)
    return low


@leaf
def collect(private: Private, gradient: np.ndarray, share: int) -> None:
    """Move the private gradients of the share of the rows of thread `share` into `gradient`."""
    others = len(private.counts)
    for first in range(share * _ROWS_AT_ONCE, len(gradient), (others + 1) * _ROWS_AT_ONCE):
        for thread in range(others):
            rows = private.rows[thread, : private.counts[thread]]
            start, stop = _first_from(rows, first), _first_from(rows, first + _ROWS_AT_ONCE)
            _move(private.gradients[thread, start:stop], rows[start:stop], gradient)
