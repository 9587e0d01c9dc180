"""The table while it trains. Row r, with its optimiser state, is owned by worker r % workers."""

from dataclasses import dataclass

import torch
from torch import Tensor

from fire_dist.kernels.contract import Kernels
from fire_dist.training.clock import Clock
from fire_dist.training.group import Group
from fire_dist.training.plan import Plan


@dataclass
class State:
    """Rows and AdamW's moments for them, each [rows, width]."""

    rows: Tensor
    first: Tensor
    second: Tensor


class Table:
    """What the two ways of working together share. A worker holds the rows that `held` selects."""

    held: slice
    gain = 1.0  # on the learning rate

    def __init__(self, whole: State, frozen: Tensor | None, plan: Plan, kernels: Kernels, group: Group) -> None:
        self.plan, self.kernels, self.group, self.clock = plan, kernels, group, Clock(group.device)
        self.words = len(whole.rows)
        self.state = State(*(part[self.held].to(group.device).contiguous() for part in vars(whole).values()))
        self.gradient = torch.zeros_like(self.state.rows)
        self.frozen = None if frozen is None else frozen[self.held, None].to(group.device)
        self.scale = 1 / (plan.batch * (1 + plan.settings.negatives))  # the loss is a mean over all workers' pairs

    def step(self, triples: Tensor, step: int) -> Tensor:
        """Train on this worker's triples, and return their summed loss."""
        loss = self._add_gradient(triples)
        with self.clock("optimizer"):
            adam = self.plan.adam_step(step, self.gain)
            if self.frozen is not None:
                self.gradient.masked_fill_(self.frozen, 0)
                adam = adam._replace(decay=1.0)
            self.kernels.adamw(self.state.rows, self.gradient, self.state.first, self.state.second, adam)
        return loss

    def _add_gradient(self, triples: Tensor) -> Tensor:
        raise NotImplementedError

    def merge(self) -> None:
        """Bring the workers to one table, if they are not at one already."""

    def owned_rows(self) -> Tensor:
        raise NotImplementedError


class ShardedTable(Table):
    """Exact data parallelism. A worker fetches just the rows that its triples touch, and returns their gradients."""

    def __init__(self, whole: State, frozen: Tensor | None, plan: Plan, kernels: Kernels, group: Group) -> None:
        self.held = slice(group.rank, None, group.size)
        super().__init__(whole, frozen, plan, kernels, group)

    def _add_gradient(self, triples: Tensor) -> Tensor:
        group, workers = self.group, self.group.size
        with self.clock("exchange"):
            touched = torch.zeros(-(-self.words // workers) * workers, dtype=torch.bool, device=group.device)
            touched[triples] = True
            by_owner = touched.view(-1, workers).T.contiguous()  # [owner, place in its shard]
            places = by_owner.flatten().cumsum(0, dtype=torch.int32).view(workers, -1).T.flatten() - 1  # [row]
            counts = by_owner.sum(1)
            wanted, asked = counts.tolist(), group.exchange(counts, [1] * workers, [1] * workers).tolist()
            requests = group.exchange(by_owner.nonzero()[:, 1].contiguous(), wanted, asked)
            rows = group.exchange(self.state.rows.index_select(0, requests), asked, wanted)
            gradient = torch.zeros_like(rows)
        with self.clock("kernel"):
            loss = self.kernels.gradient(rows, places[triples], gradient, self.scale)
        with self.clock("exchange"):
            self.gradient.index_add_(0, requests, group.exchange(gradient, wanted, asked))
        return loss

    def owned_rows(self) -> Tensor:
        return self.state.rows


class ReplicatedTable(Table):
    """Each worker trains its own copy, and `merge` averages the copies. A single worker is the simplest case."""

    held = slice(None)

    def __init__(self, whole: State, frozen: Tensor | None, plan: Plan, kernels: Kernels, group: Group) -> None:
        super().__init__(whole, frozen, plan, kernels, group)
        # Adam makes each worker's noisy steps one size, and the mean of N such steps is sqrt(N) times shorter.
        self.gain = group.size**0.5

    def _add_gradient(self, triples: Tensor) -> Tensor:
        with self.clock("kernel"):
            return self.kernels.gradient(self.state.rows, triples, self.gradient, self.scale)

    def merge(self) -> None:
        if self.group.size > 1:
            with self.clock("exchange"):
                self.group.sum(self.state.rows).div_(self.group.size)

    def owned_rows(self) -> Tensor:
        return self.state.rows[self.group.rank :: self.group.size]
