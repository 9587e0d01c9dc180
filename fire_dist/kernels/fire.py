"""FIRE in plain torch, for any D, L and K. This is the definition that the fused kernels are tested against."""

import torch
from torch import Tensor

from fire_dist.settings import Settings
from fire_dist.shape import Shape

_GOLDEN_ANGLE = 2.39996


def measure(shape: Shape, rows: Tensor) -> tuple[Tensor, Tensor]:
    """rows [..., width] -> locations [..., K, D] and masses [..., K]."""
    points = rows[..., shape.field_width :].unflatten(-1, (-1, shape.point_width))
    masses = torch.ones_like(points[..., 0]) if shape.fixed_mass else points[..., -1].abs()
    return points[..., : shape.dim], masses


def _planar_field(shape: Shape, parameters: Tensor, x: Tensor) -> Tensor:
    """t = tanh(v.x + b);  J <- (I + (1 - t^2) u v^T) J;  x <- x + t u;  and at the end f = -trace(J) / D."""
    jacobian = torch.eye(shape.dim, dtype=x.dtype, device=x.device)
    for layer in parameters.chunk(shape.layers, -1):
        v, b, u = layer.split([shape.dim, 1, shape.dim], -1)
        t = torch.tanh((v * x).sum(-1, keepdim=True) + b)
        v_jacobian = (v[..., None] * jacobian).sum(-2, keepdim=True)  # [..., K, 1, D]
        jacobian = jacobian + ((1 - t * t) * u)[..., None] * v_jacobian
        x = x + t * u
    mean_diagonal = jacobian.diagonal(dim1=-2, dim2=-1).mean(-1)
    return -mean_diagonal if shape.negate else mean_diagonal


def _mlp_field(shape: Shape, parameters: Tensor, x: Tensor) -> Tensor:
    """L - 1 tanh layers of D units and one linear output. Each unit is D weights and a bias."""
    *hidden, output = parameters.unflatten(-1, (-1, shape.dim + 1)).split(shape.dim, -2)

    def affine(units: Tensor, inputs: Tensor) -> Tensor:
        return (units[..., :-1] * inputs[..., None, :]).sum(-1) + units[..., -1]

    for units in hidden:
        x = torch.tanh(affine(units, x))
    return affine(output, x)[..., 0]


def field(shape: Shape, rows: Tensor, points: Tensor) -> Tensor:
    """rows [..., width] at points [..., K, D] -> [..., K]. Leading dimensions broadcast."""
    network = _mlp_field if shape.field == "mlp" else _planar_field
    return network(shape, rows[..., None, : shape.field_width], points)


def integral(shape: Shape, field_rows: Tensor, measure_rows: Tensor) -> Tensor:
    locations, masses = measure(shape, measure_rows)
    return (masses * field(shape, field_rows, locations)).sum(-1)


def similarity(shape: Shape, a: Tensor, b: Tensor) -> Tensor:
    """sim(i, j) = sum_k |m_jk| f_i(s_jk) + sum_k |m_ik| f_j(s_ik)"""
    return integral(shape, a, b) + integral(shape, b, a)


def _shared_start(shape: Shape, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Locations [K, D] and (v, b) [L, D + 1]. In the plane: a sunflower's spiral, and ridges at even angles."""
    if shape.dim != 2:
        locations = torch.randn(shape.locations, shape.dim, generator=generator) * 1.5
        return locations, torch.randn(shape.layers, shape.dim + 1, generator=generator) * 0.7
    k, depth = torch.arange(shape.locations), torch.arange(shape.layers)
    locations = torch.view_as_real(torch.polar(3 * ((k + 0.5) / len(k)).sqrt(), k * _GOLDEN_ANGLE))
    angles = depth * torch.pi / len(depth) + 0.3
    return locations, torch.stack([angles.cos(), angles.sin(), 0.6 * (-1) ** depth], 1)


def initial_rows(settings: Settings, words: int, generator: torch.Generator) -> Tensor:
    dim, shared = settings.dim, settings.start == "shared"
    fields = torch.randn(words, settings.field_width, generator=generator) * 0.1 / dim**0.5
    points = torch.randn(words, settings.locations, settings.point_width, generator=generator)
    points[..., dim:] = 0.3 if shared else 1
    if shared:  # all words begin with one basis and differ only in u, so that like contexts move them alike
        points[..., :dim], ridges = _shared_start(settings, generator)
        if settings.field == "planar":
            fields.view(words, settings.layers, -1)[..., : dim + 1] = ridges
    return torch.cat([fields, points.flatten(1)], 1)
