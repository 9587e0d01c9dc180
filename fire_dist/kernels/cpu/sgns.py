"""What the gradient kernels share: reading triples by the tile, and the SGNS loss."""

import numpy as np

from fire_dist.kernels.cpu.memory import prefetch_row
from fire_dist.kernels.cpu.simd import WIDTH, leaf


@leaf
def prefetch_rows(table: np.ndarray, triples: np.ndarray, start: int, column: int) -> None:
    """Start loading the rows of a tile, so that they arrive while other arithmetic is done."""
    for i in range(start, min(start + WIDTH, len(triples))):
        prefetch_row(table, triples[i, column])


@leaf
def read_column(triples: np.ndarray, start: int, column: int, rows: np.ndarray) -> None:
    """Fill rows [WIDTH] from `start` on. Past the end, the last triple stands in."""
    for lane in range(WIDTH):
        rows[lane] = triples[min(start + lane, len(triples) - 1), column]


@leaf
def logistic(logits: np.ndarray, sign: float, live: int, scale: float) -> float:
    """Return the sum of softplus(sign * logit) over the live lanes, and replace each logit by
    `scale` times its derivative.

    softplus(z) = max(z, 0) + log(1 + e^-|z|), so one logarithm serves all lanes.
    """
    linear, product = 0.0, 1.0
    for lane in range(live):
        z = np.float32(sign) * logits[lane]
        e = np.exp(-abs(z))
        linear += 0.5 * (z + abs(z))
        product *= 1 + e
        logits[lane] = sign * scale * max(e, np.float32(z > 0)) / (1 + e)
    return linear + np.log(product)
