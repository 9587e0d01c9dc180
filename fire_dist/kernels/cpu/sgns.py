"""What the gradient kernels share: which rows to prefetch, and the SGNS loss."""

from typing import Any

import numpy as np

from fire_dist.kernels.cpu.simd import (
    WIDTH,
    absolute,
    first_lanes,
    inline,
    jit,
    maximum,
    times_sign,
)
from fire_dist.kernels.cpu.simd_math import exp_of_minus, log_of_one_plus


@jit
def next_rows(ids: np.ndarray, columns: int, start: int, column: int) -> np.ndarray:
    """Return the share of the next tile's rows to prefetch during one column of this tile.

    `ids` are the flattened triples.
    """
    first, size = (start + WIDTH) * columns, WIDTH * columns
    return ids[
        first + size * (column - 1) // (columns - 1) : first + size * column // (columns - 1)
    ]


@inline
def logistic(logits: Any, signs: Any) -> tuple[Any, Any]:
    """Return the losses softplus(sign * logit), and their derivatives by the logits.

    The sign is -1 for a positive pair and 1 for a negative one. A lane with the sign 0 is idle.
    softplus(z) = max(z, 0) + log(1 + e^-|z|)
    """
    z = signs * logits
    e = exp_of_minus(absolute(z))
    losses = maximum(z, 0.0) + log_of_one_plus(e)
    sigmoid = 0.5 + times_sign(1.0 / (1.0 + e) - 0.5, z)
    return signs * signs * losses, signs * sigmoid


@inline
def column_signs(column: int, live: int) -> Any:
    """Return the signs for `logistic`, where the first `live` lanes hold this column's pairs."""
    return (-1.0 if column == 1 else 1.0) * first_lanes(live)
