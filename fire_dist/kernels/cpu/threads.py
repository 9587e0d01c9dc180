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
def mark(triples: np.ndarray, touched: np.ndarray) -> None:
    """Set touched [words] to whether the triples have each row."""
    touched[:] = False
    for row in triples.ravel():
        touched[row] = True


@leaf
def collect(private: np.ndarray, touched: np.ndarray, gradient: np.ndarray, share: int) -> None:
    """Move the private gradients of one thread's share of the rows into `gradient`.

    Args:
        private: [threads - 1, words, width]
        touched: [threads - 1, words], from `mark`.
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
