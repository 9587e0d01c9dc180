"""The kernels of `contract` in plain torch, for every family, straight from its definition."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fire_dist import forks  # noqa: F401  (it keeps torch from hanging after a fork)
from fire_dist.families.base import Family, require_field
from fire_dist.families.settings import Settings
from fire_dist.kernels.contract import AdamStep

# Intermediate tensors of this many numbers stay near a CPU's cache, or well inside a GPU's memory.
_NUMBERS_AT_ONCE = {"cpu": 2**20, "cuda": 2**26}


def _pairs_at_once(family: Family, device: str) -> int:
    return max(_NUMBERS_AT_ONCE[device] // family.numbers_a_pair, 1)


def loss(settings: Settings, rows: Tensor) -> Tensor:
    """Return the summed loss of the triples' rows [n, 2 + negatives, width]."""
    centres, others = rows[:, :1], rows[:, 1:]
    return settings.family.loss(settings.family.logit(centres, others), settings)


@dataclass(frozen=True)
class Gradient:
    settings: Settings

    def __call__(self, table: Tensor, triples: Tensor, gradient: Tensor, scale: float) -> Tensor:
        total = table.new_zeros((), dtype=torch.float64)
        pairs = _pairs_at_once(self.settings.family, table.device.type)
        for part in triples.split(pairs // triples.shape[1] + 1):
            rows = table[part].requires_grad_()
            part_loss = loss(self.settings, rows)
            (row_gradients,) = torch.autograd.grad(scale * part_loss, rows)
            gradient.index_add_(0, part.flatten().long(), row_gradients.flatten(0, 1))
            total += part_loss.detach()
        return total


def adamw(rows: Tensor, gradient: Tensor, first: Tensor, second: Tensor, step: AdamStep) -> None:
    first.lerp_(gradient, 1 - step.beta1)
    second.lerp_(gradient * gradient, 1 - step.beta2)
    rows.mul_(step.decay).addcdiv_(first, second.sqrt() + step.epsilon, value=-step.rate)
    gradient.zero_()


def adagrad(
    rows: Tensor, gradient: Tensor, squares: Tensor, ids: Tensor, rate: float, columns: Tensor
) -> None:
    touched = ids.unique()
    decay, lowest, highest = columns
    g = gradient[touched] + decay * rows[touched]
    alike = rows.shape[1] - squares.shape[1] + 1
    squares[touched] += torch.cat([g[:, :alike].square().mean(1, True), g[:, alike:].square()], 1)
    sum_of = (torch.arange(rows.shape[1], device=rows.device) - alike + 1).clamp(min=0)
    moved = rows[touched] - rate * g / (1 + squares[touched][:, sum_of]).sqrt()
    rows[touched] = moved.clamp(lowest, highest)
    gradient[touched] = 0


@dataclass(frozen=True)
class Queries:
    family: Family

    def paired(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        size = _pairs_at_once(self.family, "cpu")
        parts = map(
            self.family.similarity, torch.tensor(a).split(size), torch.tensor(b).split(size)
        )
        return torch.cat(list(parts)).numpy()

    def cross(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        lines = [self.paired(np.broadcast_to(row, b.shape), b) for row in a]
        return np.array(lines).reshape(len(a), len(b))

    def field(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        family = require_field(self.family)
        places = torch.tensor(points, dtype=torch.float32)
        return np.array([family.field(row, places).numpy() for row in torch.tensor(rows)])
