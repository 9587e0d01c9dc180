"""AdamW in one pass over the rows, their gradient and both moments."""

import numba
import numpy as np
from torch import Tensor

from fire_dist.kernels.contract import AdamStep
from fire_dist.kernels.cpu.simd import threaded


@threaded
def _adamw(
    rows: np.ndarray, gradient: np.ndarray, first: np.ndarray, second: np.ndarray, step: np.ndarray
) -> None:
    beta1, beta2, decay, rate, epsilon, rest1, rest2 = step
    for i in numba.prange(len(rows)):
        g = gradient[i]
        m = beta1 * first[i] + rest1 * g
        v = beta2 * second[i] + rest2 * g * g
        # A rare word's moments decay into subnormal numbers, which are a hundred times slower.
        m = np.float32(0) if abs(m) < np.float32(1e-25) else m
        v = np.float32(0) if v < np.float32(1e-35) else v
        rows[i] = decay * rows[i] - rate * m / (np.sqrt(v) + epsilon)
        first[i] = m
        second[i] = v
        gradient[i] = 0


def adamw(rows: Tensor, gradient: Tensor, first: Tensor, second: Tensor, step: AdamStep) -> None:
    flat = [tensor.view(-1).numpy() for tensor in (rows, gradient, first, second)]
    _adamw(*flat, np.array(step.numbers, np.float32))
