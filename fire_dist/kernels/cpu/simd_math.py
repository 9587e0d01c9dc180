"""exp, log and tanh of SIMD values, by arithmetic alone: libm would take one lane at a time."""

import math
from typing import Any

from fire_dist.kernels.cpu.simd import absolute, add_to_exponent, inline, maximum, minimum

_LOG2_E = 1 / math.log(2)
_ROUNDER = 1.5 * 2**23  # float32 x + _ROUNDER has round(x) in its lowest bits


@inline
def exp_of_minus(x: Any) -> Any:
    """Return e^-x for x > -80, as 2^n e^r with integer n and |r| <= 0.35: relative error 4e-6.

    It never falls below e^-40, so that its products are never subnormal numbers, which are slow.
    """
    powers = minimum(x, 40.0) * -_LOG2_E
    rounded = powers + _ROUNDER
    r = (powers - (rounded - _ROUNDER)) * (1 / _LOG2_E)
    series = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120)))))
    return add_to_exponent(series, rounded)


@inline
def log_of_one_plus(x: Any) -> Any:
    """Return log(1 + x) for x from 0 to 1, by the series of 2 atanh(x / (2 + x)): within 2e-6."""
    s = x / (2.0 + x)
    square = s * s
    return s * (2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7 + square * (2 / 9)))))


@inline
def log_add(x: Any, y: Any) -> Any:
    """Return log(e^x + e^y)."""
    return maximum(x, y) + log_of_one_plus(exp_of_minus(absolute(x - y)))


@inline
def tanh(x: Any) -> Any:
    """Return tanh by nine terms of Lambert's continued fraction: within 7e-6, never beyond 1."""
    x = minimum(maximum(x, -6.297), 6.297)
    s = x * x
    numerator = (((s + 990.0) * s + 135135.0) * s + 4729725.0) * s + 34459425.0
    denominator = (((45.0 * s + 13860.0) * s + 945945.0) * s + 16216200.0) * s + 34459425.0
    return x * numerator / denominator
