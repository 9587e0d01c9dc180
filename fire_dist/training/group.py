"""The workers of a run. Without a torch.distributed group there is one, and it talks to nobody."""

from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor


class Group:
    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.rank, self.size = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    def sum(self, tensor: Tensor) -> Tensor:
        """In place."""
        if self.size > 1:
            dist.all_reduce(tensor)
        return tensor

    def gather(self, value: Any) -> list[Any]:
        """Every worker's value, by rank."""
        values = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value)
        return values

    def exchange(self, rows: Tensor, sending: list[int], receiving: list[int]) -> Tensor:
        """Send `sending[r]` consecutive rows to rank r, and return the rows that come, by rank."""
        received = rows.new_empty((sum(receiving), *rows.shape[1:]))
        dist.all_to_all_single(received, rows, receiving, sending)
        return received
