"""The table while it trains. Row r, with its optimiser state, is owned by worker r % workers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from fire_dist.kernels.contract import TrainingKernels
from fire_dist.training.clock import Clock
from fire_dist.training.group import Group
from fire_dist.training.plan import Plan


@dataclass
class State:
    """Rows and AdamW's moments for them, each [rows, width]."""

    rows: Tensor
    first: Tensor
    second: Tensor

    @classmethod
    def of(cls, rows: Tensor) -> "State":
        """Before the first step."""
        return cls(rows, torch.zeros_like(rows), torch.zeros_like(rows))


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
        plan: Plan,
        kernels: TrainingKernels,
        group: Group,
    ) -> None:
        self.plan, self.kernels, self.group = plan, kernels, group
        self.clock = Clock(group.device)
        self.words = len(whole.rows)
        self.state = State(
            self._held(whole.rows), self._held(whole.first), self._held(whole.second)
        )
        self.gradient = torch.zeros_like(self.state.rows)
        self.frozen = None if frozen is None else self._held(frozen[:, None])
        # The loss is a mean over all workers' pairs.
        self.scale = 1 / (plan.batch * (1 + plan.settings.negatives))

    def _owned(self, whole: Tensor) -> Tensor:
        return whole[self.group.rank :: self.group.size]

    def _held(self, whole: Tensor) -> Tensor:
        held = whole if self.is_replicated else self._owned(whole)
        return held.to(self.group.device).contiguous()

    @property
    def gain(self) -> float:
        """A factor on the learning rate."""
        return 1.0

    def owned_rows(self) -> Tensor:
        """The rows that this worker writes to a checkpoint."""
        return self._owned(self.state.rows) if self.is_replicated else self.state.rows

    def step(self, triples: Tensor, step: int) -> Tensor:
        """Train on this worker's triples after `step` finished steps. Returns their summed loss."""
        loss = self._add_gradient(triples)
        with self.clock("optimizer"):
            state = self.state
            adam = self.plan.adam_step(step, self.gain)
            if self.frozen is not None:
                self.gradient.masked_fill_(self.frozen, 0)
                adam = adam._replace(decay=1.0)
            self.kernels.adamw(state.rows, self.gradient, state.first, state.second, adam)
            self.plan.settings.family.enforce_bounds(state.rows)
        return loss

    @abstractmethod
    def _add_gradient(self, triples: Tensor) -> Tensor:
        """Add to `self.gradient`, and return the summed loss."""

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

    def _add_gradient(self, triples: Tensor) -> Tensor:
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
            loss = self.kernels.gradient(rows, renumbered, gradient, self.scale)
        with self.clock("exchange"):
            self.gradient.index_add_(0, requests, group.exchange(gradient, wanted, asked))
        return loss

    def merge(self) -> None:
        """There is only one copy of each row."""


class ReplicatedTable(Table):
    """Each worker trains its own copy, and `merge` averages them. One worker is the simple case."""

    is_replicated = True

    @property
    def gain(self) -> float:
        """Adam makes each worker's noisy steps one size; the mean of N is sqrt(N) times shorter."""
        return self.group.size**0.5

    def _add_gradient(self, triples: Tensor) -> Tensor:
        with self.clock("kernel"):
            return self.kernels.gradient(self.state.rows, triples, self.gradient, self.scale)

    def merge(self) -> None:
        if self.group.size > 1:
            with self.clock("exchange"):
                self.group.sum(self.state.rows).div_(self.group.size)
