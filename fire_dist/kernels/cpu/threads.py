"""How many threads the kernels use."""

from collections.abc import Iterator
from contextlib import contextmanager

import numba
import torch

from fire_dist import forks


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
