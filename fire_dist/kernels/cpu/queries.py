"""Prepares the input and output arrays of the query kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fire_dist.kernels.cpu.processor import WIDTH

BLOCK = 128  # rows of `b` that one thread takes at a time


def compare(
    kernel: Callable[..., None], a: np.ndarray, b: np.ndarray, paired: bool, *more: Any
) -> np.ndarray:
    """Run kernel(a, b, paired, *more, out); return `out` [1 if paired else len(a), len(b)]."""
    padded = len(b) + -len(b) % WIDTH
    out = np.empty((1 if paired else len(a), padded), np.float32)
    # numba would compile once more for a read-only or strided array.
    a, b = (np.require(rows, np.float32, ["C", "W"]) for rows in (a, b))
    kernel(a, b, paired, *more, out)
    return out[:, : len(b)]
