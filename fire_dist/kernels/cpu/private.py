"""Lets many threads work out one gradient, with no atomics, so that a run repeats bit for bit.

Each thread adds to a private gradient. That has only the rows that the thread touches, in the order
in which it meets them, so it stays in the caches. Then each row goes to one of the threads that
touched it, which takes in the others' parts in a fixed order. Most rows never leave their core.
"""

from typing import NamedTuple

import numpy as np

from fire_dist.kernels.cpu import touched
from fire_dist.kernels.cpu.memory import AHEAD, aligned_zeros, prefetch_row
from fire_dist.kernels.cpu.simd import WIDTH, inline, jit, leaf, load, splat, store


class Private(NamedTuple):
    """The private gradients of all threads. A *place* is a row of one of them."""

    gradients: np.ndarray  # [threads, places, width in whole SIMD values]. Zero between steps
    counts: np.ndarray  # of the places in use [threads]
    rows: np.ndarray  # the table's row at each place [threads, places + 1]
    marks: np.ndarray  # which rows a thread has, as a bitset [threads, groups]
    places: np.ndarray  # the place of each marked row [threads, words]


def new_private(threads: int, capacity: int, words: int, width: int) -> Private:
    return Private(
        aligned_zeros((threads, capacity, width + -width % WIDTH)),
        np.zeros(threads, np.int64),
        np.zeros((threads, capacity + 1), np.int32),
        np.zeros((threads, (words + 63) // 64), np.uint64),
        np.zeros((threads, words), np.int32),
    )


# A thread's triples, the same as places, its gradient, and the row at each place in use.
Share = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@jit
def share_of(triples: np.ndarray, private: Private, thread: int) -> Share:
    """Give places to the rows in one thread's part of the triples."""
    threads = len(private.counts)
    part = triples[thread * len(triples) // threads : (thread + 1) * len(triples) // threads]
    marks, rows, place_of = private.marks[thread], private.rows[thread], private.places[thread]
    marks[:] = 0
    places, count = np.empty(part.size, np.int32), 0
    for i, row in enumerate(part.ravel()):
        is_new = not touched.has(marks, row)  # a branch on it would often be mispredicted
        touched.add(marks, row)
        place = place_of[np.uint32(row)]
        places[i] = place_of[np.uint32(row)] = place + is_new * (count - place)
        rows[np.uint64(count)] = row
        count += is_new
    private.counts[thread] = count
    return part, places.reshape(part.shape), private.gradients[thread], rows[:count]


@inline
def _owner(marks: np.ndarray, row: int) -> np.uint32:
    """Return the thread that a touched row goes to. The shared rows are dealt out evenly."""
    thread = np.uint32(row) % np.uint32(len(marks))
    while not touched.has(marks[thread], row):
        thread = np.uint32(thread + 1 if thread + 1 < len(marks) else 0)
    return thread


@leaf
def _take_in(gradient: np.ndarray, places: np.ndarray, other: np.ndarray, its: np.ndarray) -> None:
    """Add other[its] to gradient[places], and zero it."""
    width = gradient.shape[1]
    for index in range(len(places)):
        prefetch_row(other, its[min(index + AHEAD, len(its) - 1)])
        at, source = np.int64(places[index]) * width, np.int64(its[index]) * width
        for i in range(0, width, WIDTH):
            store(gradient, at + i, load(gradient, at + i) + load(other, source + i))
            store(other, source + i, splat(0.0))


@jit
def gather(private: Private, thread: int) -> tuple[np.ndarray, np.ndarray]:
    """Complete the gradient of the rows that go to a thread. Return them, and their places."""
    rows, places = np.empty((2, private.counts[thread] + 1), np.int32)
    count = 0
    for place, row in enumerate(private.rows[thread, : private.counts[thread]]):
        rows[count], places[count] = row, place
        count += _owner(private.marks, row) == thread
    ours, theirs = np.empty((2, count + 1), np.int32)
    for other in range(len(private.counts)):
        shared = 0
        for index in range(count if other != thread else 0):
            if touched.has(private.marks[other], rows[index]):
                ours[shared], theirs[shared] = places[index], private.places[other, rows[index]]
                shared += 1
        gradients = private.gradients
        _take_in(gradients[thread], ours[:shared], gradients[other], theirs[:shared])
    return rows[:count], places[:count]
