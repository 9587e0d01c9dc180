"""Counting which tokens stand near which."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import coo_array, csr_array


def count_ahead(ids: np.ndarray, ends: np.ndarray, size: int, weights: Sequence[float]) -> csr_array:
    """[size, size]: at (i, j), weights[d - 1] for each time that j comes d tokens after i within a passage.

    Tokens with a negative id are taken out first.
    """
    passages = (ends.cumsum() - ends)[ids >= 0]
    ids = ids[ids >= 0].astype(np.int32)
    earlier, later, values = [], [], []
    for distance, weight in enumerate(weights, 1):
        together = passages[distance:] == passages[:-distance]
        earlier.append(ids[:-distance][together])
        later.append(ids[distance:][together])
        values.append(np.full(together.sum(), weight, np.float32))
    return coo_array((np.concatenate(values), (np.concatenate(earlier), np.concatenate(later))), (size, size)).tocsr()


def both_ways(parts: Iterable[csr_array]) -> csr_array:
    """The symmetric sum of `count_ahead`s. Sums of like size are added first, which keeps the work near linear."""
    sums: list[csr_array] = []
    for part in parts:
        sums.append(part.astype(np.float64))
        while len(sums) > 1 and sums[-2].nnz <= 2 * sums[-1].nnz:
            sums.append(sums.pop() + sums.pop())
    total = sum(sums[1:], sums[0])
    return (total + total.T).tocsr()
