"""Plain vectors, compared by their cosine.

Imported vectors and the baselines have no bias. Those that our loop trains use one table for both
centres and contexts, and have a bias that only training uses.
"""

from typing import TYPE_CHECKING

from fire_dist.config.settings import Hyperparameters
from fire_dist.families.base import FIRST_BIAS, Array, Column, HasVectors, Trainable

if TYPE_CHECKING:
    from numpy import ndarray
    from torch import Generator, Tensor


class Vectors(HasVectors, Trainable):
    usual_optimizer = "adagrad"
    may_have_bias = True

    @property
    def usual_dim(self) -> int:  # type: ignore[override]
        return 49 if self.bias else 50

    @property
    def parts(self) -> dict[str, int]:
        return {"vector": self.dim, "bias": int(self.bias)}

    @property
    def column_names(self) -> list[str]:
        return super().column_names[: self.dim] + ["bias"] * self.bias

    @property
    def columns(self) -> list[Column]:
        return [Column(decays=True)] * self.dim + [Column()] * self.bias

    @property
    def alike(self) -> int:
        return self.dim  # no axis is special, and a step then moves half as much memory

    @property
    def kernels(self) -> str:
        return "vectors"

    @classmethod
    def sizes_for(cls, parameters: int) -> dict[str, int]:
        return {"dim": parameters - 1}

    def vectors(self, rows: Array) -> Array:
        return self.part(rows, "vector")

    def similarity(self, a: "Tensor", b: "Tensor") -> "Tensor":
        import torch

        return torch.cosine_similarity(self.vectors(a), self.vectors(b), dim=-1)

    def logit(self, a: "Tensor", b: "Tensor") -> "Tensor":
        biases = self.part(a, "bias") + self.part(b, "bias")
        return (self.vectors(a) * self.vectors(b)).sum(-1) + biases.sum(-1)

    def unknown_row(self, table: "ndarray") -> "ndarray":
        """Return the mean word, as for imported vectors and the baselines."""
        return table[1:].mean(0)

    def initial_rows(self, words: int, settings: Hyperparameters, random: "Generator") -> "Tensor":
        import torch

        rows = 0.03 * torch.randn(words, self.width, generator=random)
        self.part(rows, "bias")[:] = FIRST_BIAS
        return rows
