"""The pair kernel of Word2Gauss and Word2GM.

sim(a, b) = log sum_ij p_i q_j N(mean_i - mean_j; 0, var_i + var_j),  with p, q = softmax(logits)
"""

import math
from typing import Any, NamedTuple

from fire_dist.families.gaussians import LOG_VARIANCE_LIMIT, Gaussians
from fire_dist.kernels.cpu.queries import pair_kernel
from fire_dist.kernels.cpu.simd import absolute, inline, is_positive, maximum, minimum, splat
from fire_dist.kernels.cpu.simd_math import exp_of_minus, log_add
from fire_dist.kernels.cpu.tiles import add, get, put

_LOG_2_PI = math.log(2 * math.pi)


class Layout(NamedTuple):
    components: int
    stride: int  # a component's numbers: its mean, its log variances, and in a mixture a logit
    dim: int
    variances: int  # 1 or dim. Each covers dim / variances dimensions
    is_mixture: bool
    scratch: int


def layout_of(family: Gaussians) -> Layout:
    count, variances = family.components, family.dim if family.is_diagonal else 1
    return Layout(count, family.width // count, family.dim, variances, family.is_mixture, count**2)


@inline
def _log_variance(tile: Any, at: int) -> Any:
    return minimum(maximum(get(tile, at), -LOG_VARIANCE_LIMIT), LOG_VARIANCE_LIMIT)


@inline
def _log_density(layout: Layout, pair: Any, i: int, j: int, share: Any, derivatives: Any) -> Any:
    """Return log N for the components at offsets i and j; add `share` times its derivatives."""
    a, b = pair
    size = layout.dim // layout.variances
    log_density = splat(0.0)
    for group in range(layout.variances):
        at_a, at_b = i + layout.dim + group, j + layout.dim + group
        log_variance = log_add(_log_variance(a, at_a), _log_variance(b, at_b))
        precision = exp_of_minus(log_variance)
        squares = splat(0.0)
        for d in range(group * size, (group + 1) * size):
            gap = get(a, i + d) - get(b, j + d)
            squares = squares + gap * gap
            if derivatives is not None:
                add(derivatives[0], i + d, -1.0 * share * precision * gap)
                add(derivatives[1], j + d, share * precision * gap)
        log_density = log_density - 0.5 * (squares * precision + size * (_LOG_2_PI + log_variance))
        if derivatives is not None:
            by_log_variance = 0.5 * share * (squares * precision - size)
            for tile, d_tile, at in (a, derivatives[0], at_a), (b, derivatives[1], at_b):
                is_clamped = is_positive(absolute(get(tile, at)) - LOG_VARIANCE_LIMIT)
                own_part = exp_of_minus(log_variance - _log_variance(tile, at))
                add(d_tile, at, by_log_variance * own_part * (1.0 - is_clamped))
    return log_density


@inline
def _log_normalizer(layout: Layout, tile: Any) -> Any:
    """Return the logsumexp of a mixture's logits."""
    normalizer = get(tile, layout.stride - 1)
    for k in range(2, layout.components + 1):
        normalizer = log_add(normalizer, get(tile, k * layout.stride - 1))
    return normalizer


@pair_kernel(Layout)
def similarity(layout: Layout, pair: Any, scratch: Any, derivatives: Any) -> Any:
    if not layout.is_mixture:
        return _log_density(layout, pair, 0, 0, splat(1.0), derivatives)

    a, b = pair
    count, stride, logit = layout.components, layout.stride, layout.stride - 1
    normalizer_a, normalizer_b = _log_normalizer(layout, a), _log_normalizer(layout, b)
    result = splat(0.0)
    for term in range(count**2):
        i, j = term // count * stride, term % count * stride
        log_weight = get(a, i + logit) - normalizer_a + get(b, j + logit) - normalizer_b
        log_term = log_weight + _log_density(layout, pair, i, j, splat(0.0), None)
        put(scratch, term, (log_term,))
        result = log_add(result, log_term) if term else log_term

    if derivatives is not None:
        d_a, d_b = derivatives
        for term in range(count**2):
            i, j = term // count * stride, term % count * stride
            share = exp_of_minus(result - get(scratch, term))
            _log_density(layout, pair, i, j, share, derivatives)
            add(d_a, i + logit, share)
            add(d_b, j + logit, share)
        for at in range(logit, count * stride, stride):
            add(d_a, at, -1.0 * exp_of_minus(normalizer_a - get(a, at)))
            add(d_b, at, -1.0 * exp_of_minus(normalizer_b - get(b, at)))
    return result
