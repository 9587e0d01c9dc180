"""The pair kernel of Word2Cloud in the plane.

sim(a, b) = -sum_ij plan_ij cost_ij,  with cost_ij = |a_i - b_j| and plan_ij ~ u_i kernel_ij v_j
"""

from typing import Any, NamedTuple

from fire_dist.families.cloud import BLUR, ITERATIONS, SMALLEST_SCALE, Word2Cloud
from fire_dist.kernels.cpu.queries import pair_kernel
from fire_dist.kernels.cpu.simd import inline, maximum, splat, square_root
from fire_dist.kernels.cpu.simd_math import exp_of_minus
from fire_dist.kernels.cpu.tiles import add, get, put


class Layout(NamedTuple):
    points: int
    scratch: int


def layout_of(family: Word2Cloud) -> Layout:
    return Layout(family.locations, 2 * family.locations**2 + 3 * family.locations)


@inline
def _gap(pair: Any, i: int, j: int) -> tuple[Any, Any]:
    a, b = pair
    return get(a, 2 * i) - get(b, 2 * j), get(a, 2 * i + 1) - get(b, 2 * j + 1)


@inline
def _sinkhorn(count: int, kernel: Any, u: Any, v: Any, column_sums: Any) -> None:
    """Run Sinkhorn's iterations as `families.cloud` does, each in one pass over the kernel."""
    for i in range(count):
        put(u, i, (splat(1.0),))
        put(v, i, (splat(1.0),))
        put(column_sums, i, (splat(0.0),))
    for _ in range(ITERATIONS):
        for i in range(count):
            scaling, row_sum = get(u, i), splat(0.0)
            for j in range(count):
                entry = get(kernel, i * count + j)
                row_sum = row_sum + entry * get(v, j)
                add(column_sums, j, entry * scaling)
            put(u, i, (square_root(scaling / row_sum),))
        for j in range(count):
            put(v, j, (square_root(get(v, j) / get(column_sums, j)),))
            put(column_sums, j, (splat(0.0),))


@pair_kernel(Layout)
def similarity(layout: Layout, pair: Any, scratch: Any, derivatives: Any) -> Any:
    count, cells = layout.points, layout.points**2
    cost, kernel, rest = scratch[:cells], scratch[cells : 2 * cells], scratch[2 * cells :]
    u, v, column_sums = rest[:count], rest[count : 2 * count], rest[2 * count :]

    largest = splat(SMALLEST_SCALE)
    for i in range(count):
        for j in range(count):
            gap_x, gap_y = _gap(pair, i, j)
            distance = square_root(gap_x * gap_x + gap_y * gap_y)
            put(cost, i * count + j, (distance,))
            largest = maximum(largest, distance)
    sharpness = 1.0 / (BLUR * largest)
    for cell in range(cells):
        put(kernel, cell, (exp_of_minus(sharpness * get(cost, cell)),))
    _sinkhorn(count, kernel, u, v, column_sums)

    mass = moved = splat(0.0)
    for i in range(count):
        for j in range(count):
            plan = get(u, i) * get(kernel, i * count + j) * get(v, j)
            mass, moved = mass + plan, moved + plan * get(cost, i * count + j)

    if derivatives is not None:
        d_a, d_b = derivatives
        for i in range(count):
            scaling, d_x, d_y = get(u, i) / mass, splat(0.0), splat(0.0)
            for j in range(count):
                gap_x, gap_y = _gap(pair, i, j)
                plan = scaling * get(kernel, i * count + j) * get(v, j)
                pull = plan / maximum(get(cost, i * count + j), 1e-20)
                d_x, d_y = d_x - pull * gap_x, d_y - pull * gap_y
                add(d_b, 2 * j, pull * gap_x)
                add(d_b, 2 * j + 1, pull * gap_y)
            add(d_a, 2 * i, d_x)
            add(d_a, 2 * i + 1, d_y)
    return -1.0 * moved / mass
