"""The SGNS loss and its gradient for potential fields. A block has a few pairs' K x K terms.

logit(a, b) = sum_ij m_ai m_bj t_ij^2 + bias_a + bias_b,  with t_ij = 1 / (1 + |s_ai - s_bj|^2)
"""

# Triton reads a kernel's annotations as part of its program.
# mypy: disable-error-code="no-untyped-def"

import triton
import triton.language as tl

from fire_dist.families.potential import Potential
from fire_dist.kernels.gpu.sgns import Launch, load_pairs, logistic

_TERMS = 2048  # in a block


@triton.jit
def _load_points(points, is_point):
    """Load x, y and mass. Padding past K gets no mass, and so adds nothing to the sum."""
    x = tl.load(points, is_point, 0)
    y = tl.load(points + 1, is_point, 0)
    return x, y, tl.load(points + 2, is_point, 0)


@triton.jit
def _add_points(points, d_x, d_y, d_mass, is_point):
    tl.atomic_add(points, d_x, is_point, sem="relaxed")
    tl.atomic_add(points + 1, d_y, is_point, sem="relaxed")
    tl.atomic_add(points + 2, d_mass, is_point, sem="relaxed")


@triton.jit(do_not_specialize=["pairs", "others"])
def kernel(
    table, gradient, triples, losses, pairs, others, scale,
    K: tl.constexpr, PADDED: tl.constexpr, PAIRS: tl.constexpr,
):  # fmt: skip
    centre, other, sign, live = load_pairs(triples, pairs, others, PAIRS)
    a, b = centre * (3 * K + 1), other * (3 * K + 1)  # [PAIRS, 1] into the table
    k = tl.arange(0, PADDED)[None, :]
    is_point = live & (k < K)
    x_a, y_a, mass_a = _load_points(table + a + 3 * k, is_point)  # [PAIRS, PADDED]
    x_b, y_b, mass_b = _load_points(table + b + 3 * k, is_point)

    gap_x = x_a[:, :, None] - x_b[:, None, :]  # [PAIRS, i, j]
    gap_y = y_a[:, :, None] - y_b[:, None, :]
    t = 1 / (1 + gap_x * gap_x + gap_y * gap_y)
    field_at_a = tl.sum(t * t * mass_b[:, None, :], 2)
    field_at_b = tl.sum(t * t * mass_a[:, :, None], 1)
    biases = tl.load(table + a + 3 * K, live, 0) + tl.load(table + b + 3 * K, live, 0)
    logit = tl.sum(mass_a * field_at_a, 1, keep_dims=True) + biases
    slope = scale * logistic(logit, sign, live, losses)

    pull = 4 * (slope * mass_a)[:, :, None] * mass_b[:, None, :] * t * t * t
    pull_x, pull_y = pull * gap_x, pull * gap_y
    of_a, of_b = gradient + a + 3 * k, gradient + b + 3 * k
    _add_points(of_a, -tl.sum(pull_x, 2), -tl.sum(pull_y, 2), slope * field_at_a, is_point)
    _add_points(of_b, tl.sum(pull_x, 1), tl.sum(pull_y, 1), slope * field_at_b, is_point)
    tl.atomic_add(gradient + a + 3 * K, slope, live, sem="relaxed")
    tl.atomic_add(gradient + b + 3 * K, slope, live, sem="relaxed")


class Gradient(Launch):
    def __init__(self, family: Potential) -> None:
        padded = triton.next_power_of_2(family.locations)
        pairs = max(_TERMS // padded**2, 1)
        super().__init__(kernel, K=family.locations, PADDED=padded, PAIRS=pairs)
