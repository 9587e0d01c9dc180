"""The table while it trains. Row r, with its optimiser state, is owned by worker r % workers."""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from torch import Tensor

from fire_dist.kernels.contract import TrainingKernels
from fire_dist.training.clock import Clock
from fire_dist.training.group import Group
from fire_dist.training.optimizers import OPTIMIZERS, State
from fire_dist.training.plan import Stage


class Table(ABC):
    """What the two ways of working together share.

    Args:
        whole: The state of all rows. A worker keeps what it needs of it.
        frozen: Whether each row stays as it is [words], if any does.
    """

    is_replicated: ClassVar[bool]

    def __init__(
        self,
        whole: State,
        frozen: Tensor | None,
        stage: Stage,
        kernels: TrainingKernels,
        group: Group,
    ) -> None:
        self.stage, self.kernels, self.group = stage, kernels, group
        self.clock = Clock(group.device)
        self.words = len(whole.rows)
        moments = {name: self._held(moment) for name, moment in whole.moments.items()}
        self.state = State(self._held(whole.rows), moments)
        self.gradient = torch.zeros_like(self.state.rows)
        self.frozen = None if frozen is None else self._held(frozen[:, None])
        copies = group.size if self.is_replicated else 1
        optimizer_class = OPTIMIZERS[stage.settings.optimizer]
        self.optimizer = optimizer_class(stage, kernels, group.device, copies, frozen is None)

    def _owned(self, whole: Tensor) -> Tensor:
        return whole[self.group.rank :: self.group.size]

    def _held(self, whole: Tensor) -> Tensor:
        held = whole if self.is_replicated else self._owned(whole)
        return held.to(self.group.device).contiguous()

    def owned_rows(self) -> Tensor:
        """The rows that this worker writes to a checkpoint."""
        return self._owned(self.state.rows) if self.is_replicated else self.state.rows

    def step(self, triples: Tensor, step: int) -> Tensor:
        """Train on this worker's triples after `step` finished steps. Returns their summed loss."""
        loss, ids = self._add_gradient(triples)
        with self.clock("optimizer"):
            if self.frozen is not None:
                self.gradient.masked_fill_(self.frozen, 0)
            self.optimizer.update(self.state, self.gradient, ids, step)
        return loss

    @abstractmethod
    def _add_gradient(self, triples: Tensor) -> tuple[Tensor, Tensor]:
        """Add to `self.gradient`. Returns the summed loss, and the rows that were added to."""

    @abstractmethod
    def merge(self) -> None:
        """Bring the workers to one table."""


class ShardedTable(Table):
    """Exact data parallelism. A worker fetches the rows that it needs, and returns gradients."""

    is_replicated = False

    def _touched(self, triples: Tensor) -> tuple[Tensor, Tensor]:
        """Which rows the triples have, as [owner, place in its shard]; and the triples as places
        among those rows, when they are listed in that order."""
        workers = self.group.size
        padded_words = self.words + -self.words % workers
        touched = torch.zeros(padded_words, dtype=torch.bool, device=self.group.device)
        touched[triples] = True
        by_owner = touched.view(-1, workers).T.contiguous()
        places_by_owner = by_owner.flatten().cumsum(0, dtype=torch.int32) - 1
        places = places_by_owner.view(workers, -1).T.flatten()  # [row]
        return by_owner, places[triples]

    def _add_gradient(self, triples: Tensor) -> tuple[Tensor, Tensor]:
        group = self.group
        with self.clock("exchange"):
            by_owner, renumbered = self._touched(triples)
            counts = by_owner.sum(1)
            one_each = [1] * group.size
            wanted = counts.tolist()  # rows from each worker
            asked = group.exchange(counts, one_each, one_each).tolist()  # rows for each worker
            requests = group.exchange(by_owner.nonzero()[:, 1].contiguous(), wanted, asked)
            rows = group.exchange(self.state.rows.index_select(0, requests), asked, wanted)
            gradient = torch.zeros_like(rows)
        with self.clock("kernel"):
            loss = self.kernels.gradient(rows, renumbered, gradient, self.optimizer.scale)
        with self.clock("exchange"):
            self.gradient.index_add_(0, requests, group.exchange(gradient, wanted, asked))
        return loss, requests.int()

    def merge(self) -> None:
        """There is only one copy of each row."""


class ReplicatedTable(Table):
    """Each worker trains its own copy, and `merge` averages them. One worker is the simple case."""

    is_replicated = True

    def _add_gradient(self, triples: Tensor) -> tuple[Tensor, Tensor]:
        with self.clock("kernel"):
            scale = self.optimizer.scale
            return self.kernels.gradient(self.state.rows, triples, self.gradient, scale), triples

    def merge(self) -> None:
        if self.group.size > 1:
            with self.clock("exchange"):
                self.group.sum(self.state.rows).div_(self.group.size)
