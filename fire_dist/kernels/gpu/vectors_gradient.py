"""The SGNS loss and its gradient for vectors. A block is a few pairs, with their whole rows.

logit(a, b) = u_a . u_b + bias_a + bias_b
"""

# Triton reads a kernel's annotations as part of its program.
# mypy: disable-error-code="no-untyped-def"

import triton
import triton.language as tl

from fire_dist.families.vectors import Vectors
from fire_dist.kernels.gpu.sgns import Launch, load_pairs, logistic

_NUMBERS = 2048  # of each side's rows in a block


@triton.jit(do_not_specialize=["pairs", "others"])
def kernel(
    table, gradient, triples, losses, pairs, others, scale,
    DIM: tl.constexpr, WIDTH: tl.constexpr, PADDED: tl.constexpr, PAIRS: tl.constexpr,
):  # fmt: skip
    centre, other, sign, live = load_pairs(triples, pairs, others, PAIRS)
    column = tl.arange(0, PADDED)[None, :]
    in_vector, in_row = column < DIM, live & (column < WIDTH)
    at_centre, at_other = centre * WIDTH + column, other * WIDTH + column  # [PAIRS, PADDED]
    a = tl.load(table + at_centre, in_row, 0)
    b = tl.load(table + at_other, in_row, 0)

    logit = tl.sum(tl.where(in_vector, a * b, a + b), 1, keep_dims=True)
    slope = scale * logistic(logit, sign, live, losses)
    tl.atomic_add(gradient + at_centre, slope * tl.where(in_vector, b, 1), in_row, sem="relaxed")
    tl.atomic_add(gradient + at_other, slope * tl.where(in_vector, a, 1), in_row, sem="relaxed")


class Gradient(Launch):
    def __init__(self, family: Vectors) -> None:
        padded = triton.next_power_of_2(family.width)
        pairs = max(_NUMBERS // padded, 1)
        super().__init__(kernel, DIM=family.dim, WIDTH=family.width, PADDED=padded, PAIRS=pairs)
