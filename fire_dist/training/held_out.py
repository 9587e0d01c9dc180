"""The loss on text that training leaves out, as a curve in TensorBoard."""

import math
from functools import cached_property

import torch
from torch import Tensor

from fire_dist.errors import UserError
from fire_dist.kernels import backends
from fire_dist.kernels.contract import SparseGradient, TrainingKernels
from fire_dist.training.job import Job
from fire_dist.training.sampler import held_out_triples
from fire_dist.training.table import Table

TRIPLES = 200_000
POINTS = 20  # of the curve, in a run
_SHARE_OF_THE_WORK = 0.01  # at most: a short run takes fewer triples


def mean_loss(kernels: TrainingKernels, table: Tensor, triples: Tensor) -> float:
    """Return the mean loss of a pair, in nats."""
    if isinstance(kernels.gradient, SparseGradient):  # it holds zeros, so nothing is left over
        summed = kernels.gradient.hold(table, triples, 0.0)
    else:
        summed = kernels.gradient(table, triples, torch.zeros_like(table), 0.0)
    return summed.item() / triples[:, 1:].numel()


class HeldOut:
    """The held-out loss of one stage. It has its own kernels, so it cannot affect training."""

    def __init__(self, job: Job, table: Table, first_step: int) -> None:
        self._job, self._table, self._last_step = job, table, first_step

    def _point_of(self, step: int) -> int:
        return step * POINTS // self._job.plan.steps

    @cached_property
    def _triples(self) -> Tensor | None:
        count = min(TRIPLES, math.ceil(_SHARE_OF_THE_WORK * self._job.plan.triples / POINTS))
        try:
            triples = held_out_triples(self._job.dataset, self._table.stage.settings, count)
        except UserError:  # too little text was left out
            return None
        return triples.to(self._table.group.device)

    @cached_property
    def _kernels(self) -> TrainingKernels:
        settings, where = self._table.stage.settings, self._table.group.device.type
        return backends.for_training(settings, where, self._job.execution.reference)

    def loss_if_due(self, step: int) -> float | None:
        """Return the mean loss on the leader, if it is due. All call this, after a merge."""
        settings = self._table.stage.settings
        is_due = self._point_of(step) > self._point_of(self._last_step)
        self._last_step = step
        if not (is_due and settings.holdout and settings.family.gives_log_odds):
            return None
        rows = self._table.all_rows()
        if not self._table.group.is_leader or self._triples is None:
            return None
        return mean_loss(self._kernels, rows, self._triples)
