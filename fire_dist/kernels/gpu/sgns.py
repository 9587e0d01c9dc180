"""What the gradient kernels share: a block of pairs, their loss, and the launch."""

# Triton reads a kernel's annotations as part of its program.
# mypy: disable-error-code="no-untyped-def"

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

OPTIONS = {"num_warps": 4, "enable_fp_fusion": True}


@triton.jit
def load_pairs(triples, pairs, others, PAIRS: tl.constexpr):
    """Return each pair's two rows, the sign of its loss, and whether it exists: all [PAIRS, 1]"""
    pair = tl.program_id(0) * PAIRS + tl.arange(0, PAIRS)[:, None]
    live = pair < pairs
    column = 1 + pair % others
    triple = triples + (pair // others).to(tl.int64) * (others + 1)
    centre = tl.load(triple, live, 0).to(tl.int64)
    other = tl.load(triple + column, live, 0).to(tl.int64)
    return centre, other, tl.where(column == 1, -1.0, 1.0), live


@triton.jit
def logistic(logit, sign, live, losses):
    """Store the block's sum of softplus(sign * logit), and return the derivatives [PAIRS, 1]."""
    z = sign * logit
    loss = tl.maximum(z, 0, propagate_nan=tl.PropagateNan.ALL) + tl.log(1 + tl.exp(-tl.abs(z)))
    tl.store(losses + tl.program_id(0), tl.sum(tl.where(live, loss, 0)))
    return sign * tl.sigmoid(z)


class Launch:
    """The contract's `Gradient`, from a kernel and its constants, among which is `PAIRS`."""

    def __init__(self, kernel: Any, **constants: Any) -> None:
        self.kernel, self.constants = kernel, constants

    def __call__(self, table: Tensor, triples: Tensor, gradient: Tensor, scale: float) -> Tensor:
        others = triples.shape[1] - 1
        pairs = len(triples) * others
        blocks = triton.cdiv(pairs, self.constants["PAIRS"])
        losses = table.new_empty(blocks)
        arguments = table, gradient, triples.contiguous(), losses, pairs, others, float(scale)
        self.kernel[(blocks,)](*arguments, **self.constants, **OPTIONS)
        return losses.sum(dtype=torch.float64)
