"""Plain vectors, compared by their cosine. They come from `import` and from the baselines."""

from typing import TYPE_CHECKING

from fire_dist.families.base import Array, HasVectors

if TYPE_CHECKING:
    from torch import Tensor


class Vectors(HasVectors):
    usual_dim = 50

    @property
    def parts(self) -> dict[str, int]:
        return {"vector": self.dim}

    @property
    def kernels(self) -> str:
        return "vectors"

    def vectors(self, rows: Array) -> Array:
        return self.part(rows, "vector")

    def similarity(self, a: "Tensor", b: "Tensor") -> "Tensor":
        import torch

        return torch.cosine_similarity(self.vectors(a), self.vectors(b), dim=-1)
