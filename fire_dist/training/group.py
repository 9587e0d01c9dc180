"""The workers of a run. Without a torch.distributed group there is just one."""

from collections.abc import Callable
from typing import TypeVar, cast

import torch
import torch.distributed as dist
from torch import Tensor

Value = TypeVar("Value")


class Group:
    """Collective operations. A group of one still runs them, so that one GPU can test NCCL."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        if device.type == "cuda" and device.index is not None:
            torch.cuda.set_device(device)  # Triton launches there, and NCCL gathers objects there
        self._is_distributed = dist.is_initialized()
        self.rank = dist.get_rank() if self._is_distributed else 0
        self.size = dist.get_world_size() if self._is_distributed else 1

    @property
    def is_leader(self) -> bool:
        return self.rank == 0

    def sum(self, tensor: Tensor) -> Tensor:
        """Add up every worker's tensor, in place."""
        if self._is_distributed:
            dist.all_reduce(tensor)
        return tensor

    def begin_sum(self, tensor: Tensor) -> Callable[[], object]:
        """Begin `sum` in the background. Returns what to call before the tensor is used again."""
        return dist.all_reduce(tensor, async_op=True).wait

    def gather(self, value: Value) -> list[Value]:
        """Return every worker's value, by rank."""
        values = [value] * self.size
        if self._is_distributed:
            dist.all_gather_object(values, value)
        return values

    def from_leader(self, make: Callable[[], Value]) -> Value:
        """Call `make` on the leader and broadcast the result: others might round differently."""
        values = [make() if self.is_leader else None]
        if self._is_distributed:
            dist.broadcast_object_list(values)
        return cast(Value, values[0])

    def barrier(self) -> None:
        self.gather(None)

    def exchange(self, rows: Tensor, sending: list[int], receiving: list[int]) -> Tensor:
        """Send `sending[r]` consecutive rows to rank r, and return the rows that come, by rank."""
        received = rows.new_empty((sum(receiving), *rows.shape[1:]))
        dist.all_to_all_single(received, rows, receiving, sending)
        return received
