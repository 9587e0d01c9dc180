"""Sums of m_ai m_bj k(s_ai, s_bj) over the points of two potential rows."""

from typing import Any, NamedTuple

import numpy as np

from fire_dist.kernels.cpu.queries import compare, pair_kernel
from fire_dist.kernels.cpu.simd import splat
from fire_dist.kernels.cpu.tiles import get3


class Widths(NamedTuple):
    a: int
    b: int
    scratch: int = 1


@pair_kernel(Widths)
def _overlap(widths: Any, pair: Any, scratch: Any, derivatives: Any) -> Any:
    (a, b), overlap = pair, splat(0.0)
    for j in range(0, widths.b - 1, 3):
        x, y, mass = get3(b, j)
        field = splat(0.0)
        for i in range(0, widths.a - 1, 3):
            other_x, other_y, other_mass = get3(a, i)
            gap_x, gap_y = x - other_x, y - other_y
            t = 1.0 / (gap_x * gap_x + (gap_y * gap_y + 1.0))
            field = field + other_mass * t * t
        overlap = overlap + mass * field
    return overlap


def overlaps(a: np.ndarray, b: np.ndarray, paired: bool) -> np.ndarray:
    """Return the sums: [1, n] if `paired`, else [len(a), len(b)]. `a` and `b` may differ in K."""
    return compare(a, b, paired, Widths(a.shape[1], b.shape[1]))
