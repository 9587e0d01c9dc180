"""The SGNS loss and its gradient for planar FIRE with D = 2.

One thread takes one direction of one pair: a word's field against the other word's measure. The
loops over layers are unrolled, and tuples keep the parameters, the tape and the gradients in
registers. The two directions of a pair are the two columns of a [pairs, 2] block, so their sum is
the similarity.
"""

# Triton reads a kernel's annotations as part of its program, and its tuples grow as loops unroll.
# mypy: disable-error-code="no-untyped-def, assignment"

from types import FunctionType
from typing import Any

import triton
import triton.language as tl

from fire_dist.families.planar import Planar
from fire_dist.kernels import planar_layer
from fire_dist.kernels.gpu.sgns import Launch, load_pairs, logistic

PAIRS = 64  # a block is 64 pairs x 2 directions, on 128 threads


def _compiled(function: Any) -> Any:
    """Compile a function with this module's globals, whose `tl` Triton's interpreter patches."""
    return triton.jit(FunctionType(function.__code__, globals()))


_activation = _compiled(planar_layer.activation)
_layer_forward = _compiled(planar_layer.forward)
_layer_backward = _compiled(planar_layer.backward)


@triton.jit
def _load_layers(field, L: tl.constexpr):
    layers = ()
    for depth in tl.static_range(L):
        at = field + 5 * depth
        layer = (tl.load(at), tl.load(at + 1), tl.load(at + 2), tl.load(at + 3), tl.load(at + 4))
        layers += (layer,)
    return layers


@triton.jit
def _load_point(point, POINT: tl.constexpr):
    x = tl.load(point)
    y = tl.load(point + 1)
    mass = tl.load(point + 2) if POINT == 3 else tl.full(x.shape, 1, tl.float32)
    return x, y, mass


@triton.jit
def _forward(layers, x, y, L: tl.constexpr):
    """Return the trace of the Jacobian at (x, y), and the tape of each layer's (state, tanh)."""
    zero = tl.zeros(x.shape, tl.float32)
    state = (x, y, zero + 1, zero, zero, zero + 1)
    tape = ()
    for depth in tl.static_range(L):
        t = 2 * tl.sigmoid(2 * _activation(layers[depth], state)) - 1
        tape += ((state, t),)
        state = _layer_forward(layers[depth], state, t)
    return state[2] + state[5], tape


@triton.jit
def _backward(layers, tape, d_trace, d_layers, L: tl.constexpr):
    """Return the gradient of the first state, and `d_layers` plus the layers' gradients."""
    zero = tl.zeros(d_trace.shape, tl.float32)
    d_state = (zero, zero, d_trace, zero, zero, d_trace)
    summed = ()
    for depth in tl.static_range(L - 1, -1, -1):
        state, t = tape[depth]
        d_state, d_layer = _layer_backward(layers[depth], state, t, d_state, d_layers[depth])
        summed = (d_layer,) + summed  # noqa: RUF005 (Triton has no star)
    return d_state, summed


@triton.jit
def _add_four(at, a, b, c, d, COUNT: tl.constexpr, live):
    """Add the first COUNT values at consecutive addresses: atomics cost by the 32-byte sector."""
    four = tl.reshape(tl.join(tl.join(a, c), tl.join(b, d)), (a.shape[0], 2, 4))
    place = tl.arange(0, 4)[None, None, :]
    tl.atomic_add(at[:, :, None] + place, four, live[:, :, None] & (place < COUNT), sem="relaxed")


@triton.jit(do_not_specialize=["pairs", "others"])
def kernel(
    table, gradient, triples, losses, pairs, others, scale,
    L: tl.constexpr, K: tl.constexpr, POINT: tl.constexpr, TRACE: tl.constexpr, PAIRS: tl.constexpr,
):  # fmt: skip
    centre, other, sign, live = load_pairs(triples, pairs, others, PAIRS)
    is_back = tl.arange(0, 2)[None, :] == 1  # [1, 2]
    field = tl.where(is_back, other, centre) * (5 * L + POINT * K)  # [PAIRS, 2] into the table
    measure = tl.where(is_back, centre, other) * (5 * L + POINT * K) + 5 * L

    layers = _load_layers(table + field, L)
    zero = tl.zeros((PAIRS, 2), tl.float32)
    integral = zero
    for k in range(K):
        x, y, mass = _load_point(table + measure + POINT * k, POINT)
        integral += tl.abs(mass) * _forward(layers, x, y, L)[0]

    logit = TRACE * tl.sum(integral, 1, keep_dims=True)
    d_integral = scale * TRACE * logistic(logit, sign, live, losses) + zero

    # The tapes of all K points would not fit in registers, so each forward pass is done again.
    d_layers = ((zero, zero, zero, zero, zero),) * L
    for k in range(K):
        point = measure + POINT * k
        x, y, mass = _load_point(table + point, POINT)
        trace, tape = _forward(layers, x, y, L)
        d_state, d_layers = _backward(layers, tape, d_integral * tl.abs(mass), d_layers, L)
        d_mass = tl.where(mass < 0, -d_integral, d_integral) * trace
        _add_four(gradient + point, d_state[0], d_state[1], d_mass, zero, POINT, live)

    flat = ()
    for depth in tl.static_range(L):
        flat += d_layers[depth]
    flat += (zero, zero, zero)
    for i in tl.static_range(0, 5 * L, 4):
        at = gradient + field + i
        _add_four(at, flat[i], flat[i + 1], flat[i + 2], flat[i + 3], 5 * L - i, live)


class Gradient(Launch):
    def __init__(self, family: Planar) -> None:
        sizes = {"L": family.layers, "K": family.locations, "POINT": family.point_width}
        super().__init__(kernel, **sizes, TRACE=family.trace_factor, PAIRS=PAIRS)
