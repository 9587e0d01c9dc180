"""The table while it trains. Row r, with its optimiser state, is owned by worker r % workers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor

from fire_dist.kernels.contract import SparseGradient, TrainingKernels
from fire_dist.training.averaging import Averaging
from fire_dist.training.clock import Clock
from fire_dist.training.group import Group
from fire_dist.training.job import Anchors
from fire_dist.training.memory import empty
from fire_dist.training.optimizers import OPTIMIZERS, AdaGrad, Copies, State
from fire_dist.training.plan import Stage
from fire_dist.training.routes import Route, plan_routes, steps_at_once


class Table(ABC):
    """One worker's view of the table: the base of the sharded and the replicated kind.

    Args:
        whole: The state of all rows. A worker keeps what it needs of it.
        frozen: Whether each row stays as it is [words], if any does.
        local_steps: The number of steps between two merges, which the optimiser makes up for.
        anchors: Targets that the rows are pulled back to after each step, if any.
    """

    is_replicated: ClassVar[bool]

    def __init__(
        self,
        whole: State,
        frozen: Tensor | None,
        stage: Stage,
        kernels: TrainingKernels,
        group: Group,
        local_steps: int = 1,
        anchors: Anchors | None = None,
    ) -> None:
        self.stage, self.kernels, self.group = stage, kernels, group
        self.clock = Clock(group.device)
        self.words = len(whole.rows)
        moments = {name: self._held(moment) for name, moment in whole.moments.items()}
        self.state = State(self._held(whole.rows), moments)
        self.frozen = None if frozen is None else self._held(frozen[:, None])
        self.anchors = anchors and Anchors(*map(self._held, anchors))
        copies = Copies(group.size, local_steps) if self.is_replicated else Copies()
        optimizer_class = OPTIMIZERS[stage.settings.optimizer]
        self.optimizer = optimizer_class(stage, kernels, group.device, copies, frozen is None)

    @cached_property
    def gradient(self) -> Tensor:
        """Of the rows that this worker holds. It is zero after each update."""
        return empty(self.state.rows.shape, torch.float32, self.group.device).zero_()

    def _owned(self, whole: Tensor) -> Tensor:
        return whole[self.group.rank :: self.group.size]

    def _held(self, whole: Tensor) -> Tensor:
        held = whole if self.is_replicated else self._owned(whole)
        return empty(held.shape, held.dtype, self.group.device).copy_(held)

    def batches(self, rounds: Iterator[Tensor]) -> Iterator[Any]:
        """Turn the sampler's rounds into batches for `step`, one for each step."""
        while True:
            with self.clock("sampling"):
                triples = next(rounds)
            yield from self._batches(triples)

    def step(self, batch: Any, step: int) -> Tensor:
        """Train on this worker's batch after `step` finished steps. Returns its summed loss."""
        loss = self._learn(batch, step)
        if self.anchors:
            with self.clock("optimizer"):
                self.state.rows.lerp_(*self.anchors)
        return loss

    def _learn(self, batch: Any, step: int) -> Tensor:
        loss, ids = self._add_gradient(batch)
        with self.clock("optimizer"):
            if self.frozen is not None:
                self.gradient.masked_fill_(self.frozen, 0)
            self.optimizer.update(self.state, self.gradient, ids, step)
        return loss

    @abstractmethod
    def _batches(self, triples: Tensor) -> Iterable[Any]:
        """Split one round [steps, this worker's share, 2 + negatives] into batches."""

    @abstractmethod
    def _add_gradient(self, batch: Any) -> tuple[Tensor, Tensor]:
        """Add to `self.gradient`. Returns the summed loss, and the rows that were added to."""

    @abstractmethod
    def merge(self, step: int) -> None:
        """Bring the workers' copies together after `step`: wholly, if it is the stage's last."""

    @abstractmethod
    def saved_state(self) -> State:
        """Return what this worker writes to a checkpoint, after a merge. The rows are its own."""

    @abstractmethod
    def all_rows(self) -> Tensor:
        """Return the whole table [words, width]. Every worker calls this, after a merge."""


class ShardedTable(Table):
    """Exact data parallelism. A worker fetches the rows that it needs, and returns gradients."""

    is_replicated = False

    def _batches(self, triples: Tensor) -> Iterator[Route]:
        for some_steps in triples.split(steps_at_once(self.words)):
            with self.clock("exchange"):
                routes = plan_routes(some_steps, self.words, self.group)
            yield from routes

    def _add_gradient(self, batch: Route) -> tuple[Tensor, Tensor]:
        triples, wanted, asked, requests = batch
        with self.clock("exchange"):
            rows = self.group.exchange(self.state.rows.index_select(0, requests), asked, wanted)
            gradient = torch.zeros_like(rows)
        with self.clock("kernel"):
            loss = self.kernels.gradient(rows, triples, gradient, self.optimizer.scale)
        with self.clock("exchange"):
            self.gradient.index_add_(0, requests, self.group.exchange(gradient, wanted, asked))
        return loss, requests

    def merge(self, step: int) -> None:
        """Do nothing: there is only one copy of each row."""

    def saved_state(self) -> State:
        return self.state

    def all_rows(self) -> Tensor:
        whole = self.state.rows.new_zeros(self.words, self.state.rows.shape[1])
        self._owned(whole).copy_(self.state.rows)
        return self.group.sum(whole)


class ReplicatedTable(Table):
    """Each worker trains its own copy, and `merge` averages them. One worker is the simple case."""

    is_replicated = True

    def __init__(self, whole: State, *others: Any, **options: Any) -> None:
        super().__init__(whole, *others, **options)
        self._averaging = None
        if self.group.size > 1:
            rows, clip = self.state.rows, self.optimizer.clip
            self._averaging = Averaging(rows, whole.change, self.group, clip)

    def _batches(self, triples: Tensor) -> Iterable[Tensor]:
        return triples.unbind()

    @cached_property
    def _sparse(self) -> SparseGradient | None:
        """The gradient kernel, if a step can do without a gradient of the whole table."""
        kernel, is_plain = self.kernels.gradient, self.frozen is None
        is_sparse = is_plain and isinstance(self.optimizer, AdaGrad)
        return kernel if is_sparse and isinstance(kernel, SparseGradient) else None

    def _learn(self, batch: Tensor, step: int) -> Tensor:
        if self._averaging:  # not at the merge, since a report's messages would queue behind it
            with self.clock("exchange"):
                self._averaging.send()
        if not self._sparse:
            return super()._learn(batch, step)
        optimizer, rows, squares = self.optimizer, self.state.rows, self.state.moments["squares"]
        with self.clock("kernel"):
            loss = self._sparse.hold(rows, batch, optimizer.scale)
        with self.clock("optimizer"):
            self._sparse.adagrad(rows, squares, optimizer.rate(step), optimizer.columns)
        return loss

    def _add_gradient(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        with self.clock("kernel"):
            scale = self.optimizer.scale
            return self.kernels.gradient(self.state.rows, batch, self.gradient, scale), batch

    def merge(self, step: int) -> None:
        if self._averaging:
            with self.clock("exchange"):
                self._averaging.merge()
                if step == self.stage.steps.stop:
                    self._averaging.finish()

    def saved_state(self) -> State:
        change = self._averaging.change if self._averaging else None
        return State(self._owned(self.all_rows()), self.state.moments, change)

    def all_rows(self) -> Tensor:
        return self._averaging.common if self._averaging else self.state.rows
