"""One planar layer in the plane, as bare arithmetic that numba and Triton both compile.

layer = (v0, v1, b, u0, u1)
state = (x, y, J00, J01, J10, J11): a point, and the Jacobian that led to it

The caller supplies t = tanh(activation), since each device has its own tanh. Triton takes
annotations only as strings.
"""

from typing import Any


def activation(layer: "Any", state: "Any") -> "Any":
    """Return v . x + b."""
    return layer[0] * state[0] + (layer[1] * state[1] + layer[2])


def forward(layer: "Any", state: "Any", t: "Any") -> "Any":
    """Return the next state: x <- x + t u;  J <- J + u w^T, with w = (1 - t^2) J^T v."""
    v0, v1, _b, u0, u1 = layer
    x, y, j00, j01, j10, j11 = state
    slope = 1.0 - t * t
    w0 = slope * (v0 * j00 + v1 * j10)
    w1 = slope * (v0 * j01 + v1 * j11)
    return x + t * u0, y + t * u1, j00 + u0 * w0, j01 + u0 * w1, j10 + u1 * w0, j11 + u1 * w1


def backward(layer: "Any", state: "Any", t: "Any", d_next: "Any", d_layer: "Any") -> "Any":
    """Backpropagate `d_next`: return the gradient of `state`, and `d_layer` plus the layer's."""
    v0, v1, _b, u0, u1 = layer
    x, y, j00, j01, j10, j11 = state
    dx, dy, d00, d01, d10, d11 = d_next
    slope = 1.0 - t * t
    w0 = slope * (v0 * j00 + v1 * j10)
    w1 = slope * (v0 * j01 + v1 * j11)
    dw0 = u0 * d00 + u1 * d10
    dw1 = u0 * d01 + u1 * d11
    d_activation = slope * (dx * u0 + dy * u1) - (t + t) * (dw0 * w0 + dw1 * w1)
    q0, q1 = slope * dw0, slope * dw1  # the gradient of J^T v
    d_state = (
        dx + d_activation * v0,
        dy + d_activation * v1,
        d00 + v0 * q0,
        d01 + v0 * q1,
        d10 + v1 * q0,
        d11 + v1 * q1,
    )
    summed = (
        d_layer[0] + q0 * j00 + q1 * j01 + d_activation * x,
        d_layer[1] + q0 * j10 + q1 * j11 + d_activation * y,
        d_layer[2] + d_activation,
        d_layer[3] + d00 * w0 + d01 * w1 + t * dx,
        d_layer[4] + d10 * w0 + d11 * w1 + t * dy,
    )
    return d_state, summed
