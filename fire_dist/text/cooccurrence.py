"""Counting which tokens stand near which."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import coo_array, csr_array


def count_ahead(
    ids: np.ndarray, ends: np.ndarray, size: int, weights: Sequence[float]
) -> csr_array:
    """Count the tokens that follow each token within its passage.

    Args:
        ids: Tokens [n], each below `size`. Negative ones are taken out first.
        ends: Whether a passage ends after each [n].
        size: The number of distinct ids.
        weights: What a pair counts at the distances 1, 2 and so on.

    Returns:
        [size, size]: at (i, j), weights[d - 1] for each time that j comes d tokens after i.
    """
    is_kept = ids >= 0
    passages = (ends.cumsum() - ends)[is_kept]
    ids = ids[is_kept].astype(np.int32)
    earlier, later, values = [], [], []
    for distance, weight in enumerate(weights, 1):
        together = passages[distance:] == passages[:-distance]
        earlier.append(ids[:-distance][together])
        later.append(ids[distance:][together])
        values.append(np.full(together.sum(), weight, np.float32))
    cells = np.concatenate(earlier), np.concatenate(later)
    return coo_array((np.concatenate(values), cells), (size, size)).tocsr()


def both_ways(parts: Iterable[csr_array]) -> csr_array:
    """Sum matrices from `count_ahead`, and add the transpose to count both directions."""
    sums: list[csr_array] = []
    for part in parts:
        sums.append(part.astype(np.float64))
        # Sums of similar size are added first, which keeps the work near linear.
        while len(sums) > 1 and sums[-2].nnz <= 2 * sums[-1].nnz:
            sums.append(sums.pop() + sums.pop())
    total = sum(sums[1:], sums[0])
    return (total + total.T).tocsr()
