"""The contract in plain torch, for every model. A model is a module with `similarity` and `initial_rows`."""

from functools import partial
from types import ModuleType

import torch
from torch import Tensor
from torch.nn.functional import relu, softplus

from fire_dist.kernels import cloud, fire, gaussians
from fire_dist.kernels.contract import AdamStep, Gradient
from fire_dist.settings import Settings
from fire_dist.shape import Shape


def _module(shape: Shape) -> ModuleType:
    return {"fire": fire, "word2cloud": cloud}.get(shape.model, gaussians)


def initial_rows(settings: Settings, words: int) -> Tensor:
    return _module(settings).initial_rows(settings, words, torch.Generator().manual_seed(settings.seed))


def similarity(shape: Shape, a: Tensor, b: Tensor) -> Tensor:
    """Rows [..., width] -> [...]. Leading dimensions broadcast."""
    if shape.model == "vectors":
        return torch.cosine_similarity(a, b, dim=-1)
    return _module(shape).similarity(shape, a, b)


def pairs_at_once(shape: Shape, device: torch.device) -> int:
    """As many pairs as keep the intermediate tensors near a CPU's cache, or well inside a GPU's memory."""
    numbers = shape.locations * shape.dim * (shape.dim if shape.model == "fire" else shape.locations)
    return max((2**26 if device.type == "cuda" else 2**20) // numbers, 1)


def loss(settings: Settings, similarities: Tensor) -> Tensor:
    """The summed loss of similarities [n, 1 + negatives], the positive first."""
    positive, negatives = similarities[:, :1], similarities[:, 1:]
    if settings.model == "fire":
        return softplus(-positive).sum() + softplus(negatives).sum()
    return relu(settings.margin - positive + negatives).sum()


def _gradient(settings: Settings, table: Tensor, triples: Tensor, gradient: Tensor, scale: float) -> Tensor:
    total = table.new_zeros((), dtype=torch.float64)
    for part in triples.split(pairs_at_once(settings, table.device) // triples.shape[1] + 1):
        rows = table[part].requires_grad_()  # [n, 2 + negatives, width]
        part_loss = loss(settings, similarity(settings, rows[:, :1], rows[:, 1:]))
        (row_gradients,) = torch.autograd.grad(scale * part_loss, rows)
        gradient.index_add_(0, part.flatten().long(), row_gradients.flatten(0, 1))
        total += part_loss.detach()
    return total


def gradient_of(settings: Settings) -> Gradient:
    return partial(_gradient, settings)


def adamw(rows: Tensor, gradient: Tensor, first: Tensor, second: Tensor, step: AdamStep) -> None:
    first.lerp_(gradient, 1 - step.beta1)
    second.lerp_(gradient * gradient, 1 - step.beta2)
    rows.mul_(step.decay).addcdiv_(first, second.sqrt() + step.epsilon, value=-step.rate)
    gradient.zero_()
