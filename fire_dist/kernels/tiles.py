"""FIRE on tiles. A tile is `WIDTH` rows turned on their side, [width, WIDTH], so that one load gives one parameter
of `WIDTH` words. `layout` is (L, K, the numbers a point: 3, or 2 with fixed masses, the trace's factor).

The tape holds, for each layer and point, the state that entered the layer and its tanh: [L + 1, K, 7, WIDTH].
"""

from typing import Any

import numpy as np

from fire_dist.kernels import planar
from fire_dist.kernels.lanes import WIDTH, inline, jit, leaf, load, splat, store, tanh, times_sign, transpose
from fire_dist.shape import Shape

Layout = tuple[int, int, int, float]

_activation, _advance, _retreat = inline(planar.activation), inline(planar.advance), inline(planar.retreat)


def layout_of(shape: Shape) -> Layout:
    return shape.layers, shape.locations, shape.point_width, -0.5 if shape.negate else 0.5


@jit
def new_tiles(count: int, size: int) -> np.ndarray:
    """Zeros [count, size, WIDTH] that start on a cache line."""
    numbers = count * size * WIDTH
    memory = np.zeros(numbers + 16, np.float32)
    skip = (16 - np.int64(memory.ctypes.data) // 4 % 16) % 16
    return memory[skip : skip + numbers].reshape(count, size, WIDTH)


@jit
def new_tapes(count: int, layout: Layout) -> np.ndarray:
    return new_tiles(count, (layout[0] + 1) * layout[1] * 7)


@inline
def get(tile: Any, i: int) -> Any:
    return load(tile, i * WIDTH)


@inline
def put(tile: Any, i: int, values: Any) -> None:
    for n in range(len(values)):
        store(tile, (i + n) * WIDTH, values[n])


@inline
def _get5(tile: Any, i: int) -> Any:
    return get(tile, i), get(tile, i + 1), get(tile, i + 2), get(tile, i + 3), get(tile, i + 4)


@inline
def _get6(tile: Any, i: int) -> Any:
    return get(tile, i), get(tile, i + 1), get(tile, i + 2), get(tile, i + 3), get(tile, i + 4), get(tile, i + 5)


@leaf
def gather(table: np.ndarray, rows: np.ndarray, tile: np.ndarray) -> None:
    """tile[:, lane] = table[rows[lane]]"""
    width = table.shape[1]
    if width < WIDTH:
        for lane in range(WIDTH):
            for i in range(width):
                tile[i, lane] = table[rows[lane], i]
        return
    for column in range(0, width, WIDTH):
        i = min(column, width - WIDTH)  # the last square overlaps the one before
        square = (
            load(table, rows[0] * width + i), load(table, rows[1] * width + i),
            load(table, rows[2] * width + i), load(table, rows[3] * width + i),
            load(table, rows[4] * width + i), load(table, rows[5] * width + i),
            load(table, rows[6] * width + i), load(table, rows[7] * width + i),
        )  # fmt: skip
        put(tile, i, transpose(square))


@leaf
def scatter(tile: np.ndarray, rows: np.ndarray, live: int, table: np.ndarray) -> None:
    """table[rows[lane]] += tile[:, lane] for the live lanes, and the tile is zeroed."""
    width, zero = table.shape[1], splat(0.0)
    in_squares = width - width % WIDTH if live == WIDTH else 0
    for i in range(0, in_squares, WIDTH):
        square = transpose(_get6(tile, i) + (get(tile, i + 6), get(tile, i + 7)))  # noqa: RUF005 (numba has no star)
        for lane in range(WIDTH):
            at = rows[lane] * width + i
            store(table, at, load(table, at) + square[lane])
            store(tile, (i + lane) * WIDTH, zero)
    for i in range(in_squares, width):
        for lane in range(live):
            table[np.uint64(rows[lane]), i] += tile[i, lane]
        store(tile, i * WIDTH, zero)


@inline
def _mass(measures: Any, point: int, point_width: int) -> Any:
    return get(measures, point + 2) if point_width == 3 else splat(1.0)


@leaf
def integrate(fields: np.ndarray, measures: np.ndarray, tape: np.ndarray, layout: Layout) -> Any:
    """sum_k |m_k| f(s_k), with f from one tile and (s, m) from another.

    Points are the inner loop: they do not depend on each other, so the processor overlaps their tanh.
    """
    layers, points, point_width, trace_factor = layout
    zero, one = splat(0.0), splat(1.0)
    for k in range(points):
        point = 5 * layers + k * point_width
        put(tape, 7 * k, (get(measures, point), get(measures, point + 1), one, zero, zero, one))
    for depth in range(layers):
        layer = _get5(fields, 5 * depth)
        for at in range(7 * depth * points, 7 * (depth + 1) * points, 7):
            put(tape, at + 6, (tanh(_activation(layer, _get6(tape, at))),))
        for at in range(7 * depth * points, 7 * (depth + 1) * points, 7):
            put(tape, at + 7 * points, _advance(layer, _get6(tape, at), get(tape, at + 6)))
    total = zero
    for k in range(points):
        mass, last = _mass(measures, 5 * layers + k * point_width, point_width), 7 * (layers * points + k)
        total = total + times_sign(mass, mass) * (get(tape, last + 2) + get(tape, last + 5))
    return trace_factor * total


@leaf
def differentiate(
    fields: np.ndarray,
    measures: np.ndarray,
    tape: np.ndarray,
    layout: Layout,
    factor: Any,
    d_fields: np.ndarray,
    d_measures: np.ndarray,
) -> None:
    """Add `factor` times the derivative of the integral that filled the tape. The tape's last state is overwritten."""
    layers, points, point_width, trace_factor = layout
    zero, d_trace, last = splat(0.0), trace_factor * factor, 7 * layers * points
    for k in range(points):
        point, at = 5 * layers + k * point_width, last + 7 * k
        mass = _mass(measures, point, point_width)
        if point_width == 3:
            d_mass = times_sign(d_trace * (get(tape, at + 2) + get(tape, at + 5)), mass)
            put(d_measures, point + 2, (get(d_measures, point + 2) + d_mass,))
        d_diagonal = d_trace * times_sign(mass, mass)
        put(tape, at, (zero, zero, d_diagonal, zero, zero, d_diagonal))
    for depth in range(layers - 1, -1, -1):
        layer, d_layer = _get5(fields, 5 * depth), _get5(d_fields, 5 * depth)
        for k in range(points):
            at = 7 * (depth * points + k)
            d_state, d_layer = _retreat(layer, _get6(tape, at), get(tape, at + 6), _get6(tape, last + 7 * k), d_layer)
            put(tape, last + 7 * k, d_state)
        put(d_fields, 5 * depth, d_layer)
    for k in range(points):
        point, at = 5 * layers + k * point_width, last + 7 * k
        put(d_measures, point, (get(d_measures, point) + get(tape, at), get(d_measures, point + 1) + get(tape, at + 1)))
