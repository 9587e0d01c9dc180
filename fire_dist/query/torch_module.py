"""A model's rows inside someone else's network."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor

from fire_dist.errors import refuse_one_text
from fire_dist.families.base import require_field
from fire_dist.families.settings import Shape
from fire_dist.text.vocabulary import Vocabulary


class WordRows(torch.nn.Module):
    """Like `nn.Embedding`, with the model's own functions of rows, all differentiable.

    Example:
        >>> rows = model.to_torch()
        >>> rows.similarity(rows.ids(["river"]), rows.ids(["lake"])).sum().backward()
    """

    def __init__(
        self, table: np.ndarray, vocabulary: Vocabulary, shape: Shape, trainable: bool = True
    ) -> None:
        super().__init__()
        self.table = torch.nn.Parameter(torch.tensor(table), requires_grad=trainable)
        self.vocabulary = vocabulary
        self.shape = shape

    def ids(self, words: Iterable[str]) -> Tensor:
        """Return the ids [n] of words, on the table's device. An unknown word gets 0, for <unk>."""
        refuse_one_text(words)
        return torch.from_numpy(self.vocabulary.rows_or_zero(words)).to(self.table.device)

    def forward(self, ids: Tensor) -> Tensor:
        """Return the rows [..., parameters] of ids [...]."""
        return self.table[ids]

    def similarity(self, a: Tensor, b: Tensor) -> Tensor:
        """Return the family's own similarity of ids that broadcast: for fields, the overlap."""
        return self.shape.family.similarity(self(a), self(b))

    def field(self, ids: Tensor, points: Tensor) -> Tensor:
        """Return each word's field [..., n], for ids [...] and points [..., n, D]."""
        return require_field(self.shape.family).field(self(ids), points)
