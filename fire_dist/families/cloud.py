"""Word2Cloud: a word is K points of equal mass, and words are compared by Sinkhorn's distance."""

from typing import TYPE_CHECKING

from fire_dist.config.settings import Hyperparameters
from fire_dist.families.base import MarginTrained

if TYPE_CHECKING:
    from torch import Generator, Tensor

# The entropic regulariser, as a share of a pair's largest cost: the kernel stays above exp(-20).
BLUR = 0.05
ITERATIONS = 10
SMALLEST_SCALE = 1e-6  # a floor for the largest cost, which is 0 if all points coincide


def _transport_plan(cost: "Tensor") -> "Tensor":
    """Return the regularised transport plan [..., K, K] for a cost [..., K, K]. It sums to 1."""
    largest = cost.amax((-2, -1), keepdim=True).clamp(min=SMALLEST_SCALE)
    kernel = (cost / (-BLUR * largest)).exp()
    u = cost.new_ones(cost[..., :1].shape)  # a column
    v = cost.new_ones(cost[..., :1, :].shape)  # a row
    for _ in range(ITERATIONS):
        # Both scalings move at once, by half a step, which keeps the result symmetric.
        row_sums = (v @ kernel.mT).mT
        column_sums = u.mT @ kernel
        u = (u / row_sums).sqrt()
        v = (v / column_sums).sqrt()
    plan = u * kernel * v
    return plan / plan.sum((-2, -1), keepdim=True)


class Word2Cloud(MarginTrained):
    usual_dim = 2
    usual_locations = 64  # as in its paper

    @property
    def parts(self) -> dict[str, int]:
        return {"points": self.locations * self.dim}

    @property
    def pair_kernel(self) -> str | None:
        return "cloud" if self.dim == 2 else None

    @classmethod
    def sizes_for(cls, parameters: int) -> dict[str, int]:
        return {"locations": parameters // cls.usual_dim}

    def similarity(self, a: "Tensor", b: "Tensor") -> "Tensor":
        """Return minus the transport cost. The gradient treats the plan as a constant."""
        import torch

        a, b = torch.broadcast_tensors(a, b)
        points_a = a.unflatten(-1, (self.locations, self.dim))
        points_b = b.unflatten(-1, (self.locations, self.dim))
        cost = torch.cdist(points_a, points_b, compute_mode="use_mm_for_euclid_dist")
        return -(_transport_plan(cost.detach()) * cost).sum((-2, -1))

    def initial_rows(self, words: int, settings: Hyperparameters, random: "Generator") -> "Tensor":
        import torch

        return torch.randn(words, self.width, generator=random) * 0.1
