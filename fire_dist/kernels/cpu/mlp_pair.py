"""The pair kernel of FIRE with an MLP as its field, in the plane.

sim(a, b) = sum_k |m_bk| f_a(s_bk) + sum_k |m_ak| f_b(s_ak)
"""

from typing import Any, NamedTuple

from fire_dist.families.mlp import Mlp
from fire_dist.kernels.cpu.queries import pair_kernel
from fire_dist.kernels.cpu.simd import absolute, inline, splat, times_sign
from fire_dist.kernels.cpu.simd_math import tanh
from fire_dist.kernels.cpu.tiles import add, get, get3, put

_UNIT = 3  # two weights and a bias


class Layout(NamedTuple):
    hidden: int  # layers, of two units each
    points: int
    point_width: int  # 2 if the masses are fixed
    scratch: int


def layout_of(family: Mlp) -> Layout:
    return Layout(family.layers - 1, family.locations, family.point_width, 2 * family.layers)


@inline
def _unit(network: Any, unit: int, x: Any, y: Any) -> Any:
    weight_x, weight_y, bias = get3(network, _UNIT * unit)
    return weight_x * x + weight_y * y + bias


@inline
def _unit_backward(network: Any, d_network: Any, unit: int, x: Any, y: Any, slope: Any) -> Any:
    """Accumulate the gradient of the unit's parameters, and return that of x and y."""
    at = _UNIT * unit
    add(d_network, at, slope * x)
    add(d_network, at + 1, slope * y)
    add(d_network, at + 2, slope)
    return slope * get(network, at), slope * get(network, at + 1)


@inline
def _forward(layout: Layout, network: Any, x: Any, y: Any, tape: Any) -> Any:
    """Return the field at (x, y), and record each layer's input on the tape."""
    for first in range(0, 2 * layout.hidden, 2):
        put(tape, first, (x, y))
        x, y = tanh(_unit(network, first, x, y)), tanh(_unit(network, first + 1, x, y))
    put(tape, 2 * layout.hidden, (x, y))
    return _unit(network, 2 * layout.hidden, x, y)


@inline
def _backward(layout: Layout, network: Any, d_network: Any, tape: Any, mass: Any) -> Any:
    """Backpropagate mass times the field into `d_network`, and return the point's gradient."""
    last = 2 * layout.hidden
    x, y = get(tape, last), get(tape, last + 1)
    d_x, d_y = _unit_backward(network, d_network, last, x, y, mass)
    for first in range(last - 2, -1, -2):
        slope_x, slope_y = d_x * (1.0 - x * x), d_y * (1.0 - y * y)
        x, y = get(tape, first), get(tape, first + 1)
        d_x, d_y = _unit_backward(network, d_network, first, x, y, slope_x)
        more_x, more_y = _unit_backward(network, d_network, first + 1, x, y, slope_y)
        d_x, d_y = d_x + more_x, d_y + more_y
    return d_x, d_y


@pair_kernel(Layout)
def similarity(layout: Layout, pair: Any, scratch: Any, derivatives: Any) -> Any:
    first_point, has_masses = _UNIT * (2 * layout.hidden + 1), layout.point_width > 2
    result = splat(0.0)
    for side in range(2):
        network, measure = pair[side], pair[1 - side]
        for k in range(layout.points):
            at = first_point + k * layout.point_width
            mass = get(measure, at + 2) if has_masses else splat(1.0)
            field = _forward(layout, network, get(measure, at), get(measure, at + 1), scratch)
            result = result + absolute(mass) * field
            if derivatives is not None:
                d_network, d_measure = derivatives[side], derivatives[1 - side]
                d_x, d_y = _backward(layout, network, d_network, scratch, absolute(mass))
                add(d_measure, at, d_x)
                add(d_measure, at + 1, d_y)
                if has_masses:
                    add(d_measure, at + 2, times_sign(field, mass))
    return result
