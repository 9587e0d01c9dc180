"""A model's rows inside someone else's network."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from fire_dist.errors import refuse_one_text
from fire_dist.kernels import fire, reference
from fire_dist.rows import require_fire
from fire_dist.shape import Shape
from fire_dist.vocabulary import Vocabulary


class WordRows(torch.nn.Module):
    """Like `nn.Embedding`, with the model's own functions of rows. Everything is differentiable."""

    def __init__(self, table: np.ndarray, vocabulary: Vocabulary, shape: Shape, trainable: bool = True) -> None:
        super().__init__()
        self.table = torch.nn.Parameter(torch.tensor(table), requires_grad=trainable)
        self.vocabulary, self.shape = vocabulary, shape

    def ids(self, words: Iterable[str]) -> Tensor:
        """Unknown words get 0, the row of <unk>."""
        refuse_one_text(words)
        return torch.from_numpy(self.vocabulary.rows_or_zero(words)).to(self.table.device)

    def forward(self, ids: Tensor) -> Tensor:
        """ids [...] -> rows [..., parameters]"""
        return self.table[ids]

    def similarity(self, a: Tensor, b: Tensor) -> Tensor:
        """Of ids that broadcast against each other."""
        return reference.similarity(self.shape, self(a), self(b))

    def field(self, ids: Tensor, points: Tensor) -> Tensor:
        """ids [...] at points [..., n, D] -> [..., n]"""
        require_fire(self.shape)
        return fire.field(self.shape, self(ids), points)
