"""AdaGrad on the rows that a step touched. Each other row costs one byte of reading."""

# Triton reads a kernel's annotations as part of its program.
# mypy: disable-error-code="no-untyped-def"

import torch
import triton
import triton.language as tl
from torch import Tensor

_NUMBERS = 2048  # in a block


@triton.jit
def kernel(
    rows, gradient, squares, is_touched, columns, words, rate,
    WIDTH: tl.constexpr, ALIKE: tl.constexpr, PADDED: tl.constexpr, ROWS: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None]
    column = tl.arange(0, PADDED)[None, :]
    in_row = column < WIDTH
    live = (tl.load(is_touched + row, row < words, 0) != 0) & in_row
    decay = tl.load(columns + column, in_row, 0)
    low = tl.load(columns + WIDTH + column, in_row, 0)
    high = tl.load(columns + 2 * WIDTH + column, in_row, 0)

    at = row * WIDTH + column
    value = tl.load(rows + at, live, 0)
    g = tl.load(gradient + at, live, 0) + decay * value
    # The last of the parameters that are alike loads their one sum, and hands it to the others.
    sum_at, has_sum = row * (WIDTH - ALIKE + 1) + column - (ALIKE - 1), live & (column >= ALIKE - 1)
    summed = tl.load(squares + sum_at, has_sum, 0) + g * g * tl.where(
        column < ALIKE, 1 / ALIKE, 1.0
    )
    if ALIKE > 1:
        shared = tl.sum(tl.where(column < ALIKE, summed, 0), 1, keep_dims=True)
        summed = tl.where(column < ALIKE, shared, summed)
    value -= rate * g / tl.sqrt(summed + 1)
    value = tl.where(value < low, low, value)  # unlike `maximum`, this keeps a NaN
    tl.store(rows + at, tl.where(value > high, high, value), live)
    tl.store(squares + sum_at, summed, has_sum)
    tl.store(gradient + at, 0.0, live)


def constants(width: int, alike: int) -> dict[str, int]:
    """Return the kernel's compile-time sizes for rows of this width."""
    padded = triton.next_power_of_2(width)
    return {"WIDTH": width, "ALIKE": alike, "PADDED": padded, "ROWS": max(_NUMBERS // padded, 1)}


def adagrad(
    rows: Tensor, gradient: Tensor, squares: Tensor, ids: Tensor, rate: float, columns: Tensor
) -> None:
    is_touched = torch.zeros(len(rows), dtype=torch.int8, device=rows.device)
    is_touched.index_fill_(0, ids.flatten().long(), 1)
    sizes = constants(rows.shape[1], rows.shape[1] - squares.shape[1] + 1)
    blocks = triton.cdiv(len(rows), sizes["ROWS"])
    kernel[(blocks,)](rows, gradient, squares, is_touched, columns, len(rows), float(rate), **sizes)
