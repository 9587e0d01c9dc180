"""Word2Cloud: a word is K points of equal mass, and words are compared by the Sinkhorn distance."""

import torch
from torch import Tensor

from fire_dist.settings import Settings
from fire_dist.shape import Shape

BLUR = 0.05  # the entropic regulariser, as a share of a pair's largest cost: the kernel stays above exp(-20)
ITERATIONS = 10


def similarity(shape: Shape, a: Tensor, b: Tensor) -> Tensor:
    """Minus the cost of the regularised transport plan. The plan is held constant in the gradient."""
    points_a, points_b = (rows.unflatten(-1, (shape.locations, shape.dim)) for rows in torch.broadcast_tensors(a, b))
    cost = torch.cdist(points_a, points_b, compute_mode="use_mm_for_euclid_dist")  # [..., K, K]
    with torch.no_grad():
        kernel = torch.exp(cost / (-BLUR * cost.amax((-2, -1), keepdim=True).clamp(min=1e-6)))
        u, v = torch.ones_like(cost[..., :1]), torch.ones_like(cost[..., :1, :])  # a column and a row
        for _ in range(ITERATIONS):  # both scalings move at once, by half a step, which keeps the result symmetric
            u, v = (u / (v @ kernel.mT).mT).sqrt(), (v / (u.mT @ kernel)).sqrt()
        plan = u * kernel * v
        plan /= plan.sum((-2, -1), keepdim=True)
    return -(plan * cost).sum((-2, -1))


def initial_rows(settings: Settings, words: int, generator: torch.Generator) -> Tensor:
    return torch.randn(words, settings.width, generator=generator) * 0.1
