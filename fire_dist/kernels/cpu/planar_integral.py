"""One half of planar FIRE's similarity, sum_k |m_k| f(s_k), forward and backward on tiles.

The tape has an entry for each layer and point, [L + 1, K, 7, WIDTH]: the state that entered the
layer, and then its tanh.
"""

from typing import Any

import numpy as np

from fire_dist.families.planar import Planar
from fire_dist.kernels import planar_layer
from fire_dist.kernels.cpu.memory import prefetch_part
from fire_dist.kernels.cpu.simd import absolute, inline, leaf, splat, times_sign
from fire_dist.kernels.cpu.simd_math import tanh
from fire_dist.kernels.cpu.tiles import add, get, get5, get6, put

LAYER_WIDTH = 5
_ENTRY = 7
_J00, _J11, _TANH = 2, 5, 6  # within an entry

# L, K, the numbers of a point (3, or 2 with fixed masses), and the trace's factor
Layout = tuple[int, int, int, float]

_activation = inline(planar_layer.activation)
_layer_forward = inline(planar_layer.forward)
_layer_backward = inline(planar_layer.backward)


def layout_of(family: Planar) -> Layout:
    return family.layers, family.locations, family.point_width, family.trace_factor


@inline
def tape_size(layout: Layout) -> int:
    layers, points, _, _ = layout
    return (layers + 1) * points * _ENTRY


@inline
def _mass(measures: Any, point: int, point_width: int) -> Any:
    return get(measures, point + 2) if point_width == 3 else splat(1.0)


@inline
def _trace(tape: Any, entry: int) -> Any:
    return get(tape, entry + _J00) + get(tape, entry + _J11)


@leaf
def forward(fields: np.ndarray, measures: np.ndarray, tape: np.ndarray, layout: Layout) -> Any:
    """Return the integral, with f from the tile `fields` and (s, m) from the tile `measures`.

    Points are the inner loop: they do not depend on each other, so the processor overlaps them.
    """
    layers, points, point_width, trace_factor = layout
    first_point = LAYER_WIDTH * layers
    stride = _ENTRY * points  # from an entry to the same point's in the next layer
    zero, one = splat(0.0), splat(1.0)
    for k in range(points):
        point = first_point + k * point_width
        x, y = get(measures, point), get(measures, point + 1)
        put(tape, _ENTRY * k, (x, y, one, zero, zero, one))
    for depth in range(layers):
        layer = get5(fields, LAYER_WIDTH * depth)
        for entry in range(depth * stride, (depth + 1) * stride, _ENTRY):
            t = tanh(_activation(layer, get6(tape, entry)))
            put(tape, entry + _TANH, (t,))
        for entry in range(depth * stride, (depth + 1) * stride, _ENTRY):
            state = _layer_forward(layer, get6(tape, entry), get(tape, entry + _TANH))
            put(tape, entry + stride, state)
    total = zero
    for k in range(points):
        mass = _mass(measures, first_point + k * point_width, point_width)
        total = total + absolute(mass) * _trace(tape, layers * stride + _ENTRY * k)
    return trace_factor * total


@leaf
def backward(
    fields: np.ndarray,
    measures: np.ndarray,
    tape: np.ndarray,
    layout: Layout,
    factor: Any,
    d_fields: np.ndarray,
    d_measures: np.ndarray,
    table: np.ndarray,
    next_rows: np.ndarray,
) -> None:
    """Add `factor` times the gradient of the taped `forward` to `d_fields` and `d_measures`.

    The tape's last states are overwritten by their gradients. Meanwhile the `next_rows` of the
    `table` are prefetched.
    """
    layers, points, point_width, trace_factor = layout
    first_point = LAYER_WIDTH * layers
    last_entries = _ENTRY * layers * points
    zero = splat(0.0)
    d_trace = trace_factor * factor
    for k in range(points):
        point = first_point + k * point_width
        last = last_entries + _ENTRY * k
        mass = _mass(measures, point, point_width)
        if point_width == 3:
            add(d_measures, point + 2, times_sign(d_trace * _trace(tape, last), mass))
        d_diagonal = d_trace * absolute(mass)
        put(tape, last, (zero, zero, d_diagonal, zero, zero, d_diagonal))
    for depth in range(layers - 1, -1, -1):
        layer = get5(fields, LAYER_WIDTH * depth)
        d_layer = get5(d_fields, LAYER_WIDTH * depth)
        for k in range(points):
            prefetch_part(table, next_rows, depth * points + k, layers * points)
            entry = _ENTRY * (depth * points + k)
            last = last_entries + _ENTRY * k
            state, t = get6(tape, entry), get(tape, entry + _TANH)
            d_state, d_layer = _layer_backward(layer, state, t, get6(tape, last), d_layer)
            put(tape, last, d_state)
        put(d_fields, LAYER_WIDTH * depth, d_layer)
    for k in range(points):
        point = first_point + k * point_width
        last = last_entries + _ENTRY * k
        add(d_measures, point, get(tape, last))
        add(d_measures, point + 1, get(tape, last + 1))
