"""Word2Gauss and Word2GM: a word is a Gaussian or a mixture of them, spherical or diagonal.

A component is its mean [D], its log variance [1 or D] and, in a mixture, the logit of its weight.
"""

import math

import torch
from torch import Tensor

from fire_dist.settings import Settings
from fire_dist.shape import Shape


def _components(shape: Shape, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """rows [..., width] -> means [..., K, D], variances [..., K, 1 or D], and log weights [..., K]."""
    if shape.model.startswith("word2gm"):
        parts = rows.unflatten(-1, (shape.locations, -1))
        parts, log_weights = parts[..., :-1], parts[..., -1].log_softmax(-1)
    else:
        parts, log_weights = rows[..., None, :], torch.zeros_like(rows[..., :1])
    means, log_variances = parts[..., : shape.dim], parts[..., shape.dim :]
    return means, log_variances.clamp(-3, 3).exp(), log_weights


def similarity(shape: Shape, a: Tensor, b: Tensor) -> Tensor:
    """The log expected likelihood, log sum_ij p_i q_j N(mean_i - mean_j; 0, variance_i + variance_j)."""
    (mean_a, variance_a, weight_a), (mean_b, variance_b, weight_b) = _components(shape, a), _components(shape, b)
    gap = mean_a[..., :, None, :] - mean_b[..., None, :, :]  # [..., K, K, D]
    variance = variance_a[..., :, None, :] + variance_b[..., None, :, :]
    log_density = -0.5 * ((gap.square() / variance).sum(-1) + shape.dim * (2 * math.pi * variance).log().mean(-1))
    return (log_density + weight_a[..., :, None] + weight_b[..., None, :]).logsumexp((-2, -1))


def initial_rows(settings: Settings, words: int, generator: torch.Generator) -> Tensor:
    """Small random means, unit variances and equal weights."""
    components = settings.locations if settings.model.startswith("word2gm") else 1
    parts = torch.zeros(words, components, settings.width // components)
    parts[..., : settings.dim] = torch.randn(words, components, settings.dim, generator=generator) * 0.1
    return parts.flatten(1)
