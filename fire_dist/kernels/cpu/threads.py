"""Many threads, one gradient.

Each thread but the first adds to a private copy of the gradient, and the rows that it touched are
collected afterwards in a fixed order. So there are no atomics, and a run repeats bit for bit.
"""

import numba
import numpy as np
import torch

from fire_dist.kernels.cpu.simd import jit, leaf

_ROWS_AT_ONCE = 256


def use_threads(threads: int) -> None:
    """For the kernels that the calling thread starts, and for torch."""
    torch.set_num_threads(threads)
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))


class PrivateGradients:
    """Keeps the copies from step to step. They are all zero between steps."""

    def __init__(self) -> None:
        self._copies = np.zeros((0, 0, 0), np.float32)

    def for_table(self, words: int, width: int) -> np.ndarray:
        """[threads - 1, at least words, width]"""
        others = numba.get_num_threads() - 1
        if len(self._copies) != others or self._copies.shape[1] < words:
            self._copies = np.zeros((others, words, width), np.float32)
        return self._copies


@jit
def new_results(private: np.ndarray, words: int) -> tuple[np.ndarray, np.ndarray]:
    """Room for each thread's loss [threads], and for the rows touched [threads - 1, words]."""
    return np.empty(len(private) + 1), np.empty((len(private), words), np.bool_)


@jit
def begin(
    triples: np.ndarray, gradient: np.ndarray, private: np.ndarray, touched: np.ndarray, thread: int
) -> tuple[np.ndarray, np.ndarray]:
    """A thread's part of the triples, and the gradient that it adds to. Marks the rows touched."""
    threads = len(private) + 1
    part = triples[thread * len(triples) // threads : (thread + 1) * len(triples) // threads]
    if thread == 0:
        return part, gradient
    touched[thread - 1] = False
    for row in part.ravel():
        touched[thread - 1, row] = True
    return part, private[thread - 1]


@leaf
def collect(private: np.ndarray, touched: np.ndarray, gradient: np.ndarray, share: int) -> None:
    """Move the private gradients of one thread's share of the rows into `gradient`.

    Args:
        private: [threads - 1, words, width]
        touched: [threads - 1, words], from `begin`.
        gradient: [words, width]
        share: The number of the calling thread.
    """
    threads = len(private) + 1
    for first in range(share * _ROWS_AT_ONCE, len(gradient), threads * _ROWS_AT_ONCE):
        for thread in range(len(private)):
            for row in range(first, min(first + _ROWS_AT_ONCE, len(gradient))):
                if touched[thread, row]:
                    for column in range(gradient.shape[1]):
                        gradient[row, column] += private[thread, row, column]
                        private[thread, row, column] = 0
