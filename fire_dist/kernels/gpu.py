"""The fused GPU kernels in Triton: the gradient for D = 2, and AdamW.

One thread takes one direction of one pair: a word's field against the other word's measure. The loops over layers are
unrolled, and tuples keep the parameters, the tape and the gradients in registers. The two directions of a pair are
the two columns of a [pairs, 2] block, so their sum is the similarity.
"""

# Triton reads a kernel's annotations as part of its program, and its tuples grow as the loops unroll.
# mypy: disable-error-code="no-untyped-def, assignment"

from types import FunctionType
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from fire_dist.kernels import planar
from fire_dist.kernels.contract import AdamStep, Gradient
from fire_dist.shape import Shape

PAIRS, WARPS = 64, 4  # a block: 64 pairs x 2 directions on 128 threads
_ADAMW_BLOCK = 1024

# Triton's interpreter patches the `tl` that it finds among a function's globals, so the shared functions get ours.
_activation, _advance, _retreat = (
    triton.jit(FunctionType(function.__code__, globals()))
    for function in (planar.activation, planar.advance, planar.retreat)
)


@triton.jit
def _forward(layers, x, y, L: tl.constexpr):
    """The trace of the Jacobian at (x, y), and each layer's (state, tanh)."""
    zero = tl.zeros(x.shape, tl.float32)
    state, tape = (x, y, zero + 1, zero, zero, zero + 1), ()
    for depth in tl.static_range(L):
        t = 2 * tl.sigmoid(2 * _activation(layers[depth], state)) - 1
        tape += ((state, t),)
        state = _advance(layers[depth], state, t)
    return state[2] + state[5], tape


@triton.jit
def _point(measure, POINT: tl.constexpr):
    x = tl.load(measure)
    return x, tl.load(measure + 1), tl.load(measure + 2) if POINT == 3 else tl.full(x.shape, 1, tl.float32)


@triton.jit
def _add_four(at, a, b, c, d, COUNT: tl.constexpr, live):
    """Add the first COUNT values at consecutive addresses. Atomics cost by the 32-byte sector, so these go together."""
    four = tl.reshape(tl.join(tl.join(a, c), tl.join(b, d)), (a.shape[0], 2, 4))
    place = tl.arange(0, 4)[None, None, :]
    tl.atomic_add(at[:, :, None] + place, four, live[:, :, None] & (place < COUNT), sem="relaxed")


@triton.jit(do_not_specialize=["pairs", "others"])
def gradient_kernel(
    table, gradient, triples, losses, pairs, others, scale,
    L: tl.constexpr, K: tl.constexpr, POINT: tl.constexpr, TRACE: tl.constexpr, PAIRS: tl.constexpr,
):  # fmt: skip
    pair = tl.program_id(0) * PAIRS + tl.arange(0, PAIRS)[:, None]  # [PAIRS, 1]
    back = tl.arange(0, 2)[None, :] == 1  # [1, 2]
    live, column = pair < pairs, 1 + pair % others
    triple = triples + (pair // others).to(tl.int64) * (others + 1)
    centre, other = tl.load(triple, live, 0).to(tl.int64), tl.load(triple + column, live, 0).to(tl.int64)
    field = tl.where(back, other, centre) * (5 * L + POINT * K)  # [PAIRS, 2] offsets into the table
    measure = tl.where(back, centre, other) * (5 * L + POINT * K) + 5 * L

    layers = ()
    for depth in tl.static_range(L):
        at = table + field + 5 * depth
        layers += ((tl.load(at), tl.load(at + 1), tl.load(at + 2), tl.load(at + 3), tl.load(at + 4)),)
    zero = tl.zeros((PAIRS, 2), tl.float32)
    integral = zero
    for k in range(K):
        x, y, mass = _point(table + measure + POINT * k, POINT)
        integral += tl.abs(mass) * _forward(layers, x, y, L)[0]

    sign = tl.where(column == 1, -1.0, 1.0)
    z = sign * TRACE * tl.sum(integral, 1, keep_dims=True)  # the pair's loss is softplus(z)
    loss = tl.maximum(z, 0, propagate_nan=tl.PropagateNan.ALL) + tl.log(1 + tl.exp(-tl.abs(z)))
    tl.store(losses + tl.program_id(0), tl.sum(tl.where(live, loss, 0)))
    d_trace = scale * TRACE * sign * tl.sigmoid(z) + zero

    # The tape of all K points would not fit in registers, so each point's forward pass is done again.
    d_layers = ((zero, zero, zero, zero, zero),) * L
    for k in range(K):
        x, y, mass = _point(table + measure + POINT * k, POINT)
        trace, tape = _forward(layers, x, y, L)
        d_diagonal = d_trace * tl.abs(mass)
        d_state, summed = (zero, zero, d_diagonal, zero, zero, d_diagonal), ()
        for depth in tl.static_range(L - 1, -1, -1):
            d_state, d_layer = _retreat(layers[depth], tape[depth][0], tape[depth][1], d_state, d_layers[depth])
            summed = (d_layer,) + summed  # noqa: RUF005 (Triton has no star)
        d_layers = summed
        d_mass = tl.where(mass < 0, -d_trace, d_trace) * trace
        _add_four(gradient + measure + POINT * k, d_state[0], d_state[1], d_mass, zero, POINT, live)
    flat = ()
    for depth in tl.static_range(L):
        flat += d_layers[depth]
    flat += (zero, zero, zero)
    for i in tl.static_range(0, 5 * L, 4):
        _add_four(gradient + field + i, flat[i], flat[i + 1], flat[i + 2], flat[i + 3], 5 * L - i, live)


def build_launcher() -> None:
    """Triton compiles a small C module on first use. Doing that now shows a missing compiler before training."""
    if torch.cuda.is_available():
        triton.runtime.driver.active.get_current_target()


def constants(shape: Shape) -> dict[str, Any]:
    trace = -0.5 if shape.negate else 0.5
    return {"L": shape.layers, "K": shape.locations, "POINT": shape.point_width, "TRACE": trace, "PAIRS": PAIRS}


def gradient_of(shape: Shape) -> Gradient:
    sizes = constants(shape)

    def fused(table: Tensor, triples: Tensor, gradient: Tensor, scale: float) -> Tensor:
        others = triples.shape[1] - 1
        pairs = len(triples) * others
        losses = table.new_empty(triton.cdiv(pairs, PAIRS))
        arguments = table, gradient, triples.contiguous(), losses, pairs, others, float(scale)
        gradient_kernel[(len(losses),)](*arguments, **sizes, num_warps=WARPS, enable_fp_fusion=True)
        return losses.sum(dtype=torch.float64)

    return fused


@triton.jit
def adamw_kernel(
    rows, gradient, first, second, size, beta1, beta2, decay, rate, epsilon, rest1, rest2, BLOCK: tl.constexpr
):  # fmt: skip
    i = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    live = i < size
    g = tl.load(gradient + i, live)
    m = beta1 * tl.load(first + i, live) + rest1 * g
    v = beta2 * tl.load(second + i, live) + rest2 * g * g
    tl.store(rows + i, decay * tl.load(rows + i, live) - rate * m / (tl.sqrt(v) + epsilon), live)
    tl.store(first + i, m, live)
    tl.store(second + i, v, live)
    tl.store(gradient + i, 0.0, live)


def adamw(rows: Tensor, gradient: Tensor, first: Tensor, second: Tensor, step: AdamStep) -> None:
    size, numbers = rows.numel(), map(float, (*step, 1 - step.beta1, 1 - step.beta2))
    adamw_kernel[(triton.cdiv(size, _ADAMW_BLOCK),)](rows, gradient, first, second, size, *numbers, BLOCK=_ADAMW_BLOCK)
