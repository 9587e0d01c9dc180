"""AdamW in one pass over the rows, their gradient and both moments."""

# Triton reads a kernel's annotations as part of its program.
# mypy: disable-error-code="no-untyped-def"

import triton
import triton.language as tl
from torch import Tensor

from fire_dist.kernels.contract import AdamStep

BLOCK = 1024


@triton.jit
def kernel(
    rows, gradient, first, second, size,
    beta1, beta2, decay, rate, epsilon, rest1, rest2,
    BLOCK: tl.constexpr,
):  # fmt: skip
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    live = i < size
    g = tl.load(gradient + i, live)
    m = beta1 * tl.load(first + i, live) + rest1 * g
    v = beta2 * tl.load(second + i, live) + rest2 * g * g
    updated = decay * tl.load(rows + i, live) - rate * m / (tl.sqrt(v) + epsilon)
    tl.store(rows + i, updated, live)
    tl.store(first + i, m, live)
    tl.store(second + i, v, live)
    tl.store(gradient + i, 0.0, live)


def adamw(rows: Tensor, gradient: Tensor, first: Tensor, second: Tensor, step: AdamStep) -> None:
    blocks = triton.cdiv(rows.numel(), BLOCK)
    kernel[(blocks,)](rows, gradient, first, second, rows.numel(), *step.numbers, BLOCK=BLOCK)
