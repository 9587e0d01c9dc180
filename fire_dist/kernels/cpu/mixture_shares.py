"""The shares of a mixture's parts that make some observations likeliest, by EM."""

import numpy as np

from fire_dist.kernels.cpu.simd import jit

_MOST_ROUNDS, _TOLERANCE = 200, 1e-3


@jit
def mixture_shares(likelihoods: np.ndarray, weights: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return the shares [draws, groups, parts], which are 0 for a group with no observation.

    Args:
        likelihoods: Of each observation under each part [n, parts], all above 0.
        weights: Of each observation in each draw [draws, n].
        bounds: Where each group's observations start, and the last stop [groups + 1].
    """
    parts = likelihoods.shape[1]
    found = np.zeros((len(weights), len(bounds) - 1, parts))
    gains = np.empty(parts)
    for draw, group in np.ndindex(found.shape[:2]):
        shares, first, stop = found[draw, group], bounds[group], bounds[group + 1]
        total = weights[draw, first:stop].sum()
        for round_ in range(_MOST_ROUNDS if total else 0):
            if not round_:
                shares.fill(1 / parts)
            gains.fill(0)
            for i in range(first, stop):
                mixed = 0.0
                for part in range(parts):
                    mixed += shares[part] * likelihoods[i, part]
                factor = weights[draw, i] / (total * mixed)
                for part in range(parts):
                    gains[part] += factor * likelihoods[i, part]
            step = 0.0
            for part in range(parts):
                step = max(step, shares[part] * abs(gains[part] - 1))
                shares[part] *= gains[part]
            if step < _TOLERANCE:
                break
    return found
