"""The one training loop: for one worker or many, on CPUs or GPUs."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import nullcontext

import torch

from fire_dist.kernels import backends
from fire_dist.kernels.contract import TrainingKernels
from fire_dist.storage import model_folder
from fire_dist.storage.tensorboard import TensorBoard
from fire_dist.training import checkpoints
from fire_dist.training.group import Group
from fire_dist.training.job import Job
from fire_dist.training.meter import Meter, chart
from fire_dist.training.progress import Progress
from fire_dist.training.sampler import Sampler
from fire_dist.training.table import ReplicatedTable, ShardedTable, State, Table

log = logging.getLogger(__name__)

_REPORTS = 200  # in a run, at least
_MOST_STEPS_A_REPORT = 100

Report = Callable[[Progress], bool]


class _Intervals:
    """Reports and checkpoints fall on merges, so that neither changes the result."""

    def __init__(self, job: Job, group: Group) -> None:
        steps, self._execution = job.plan.steps, job.execution
        self.merge = (job.execution.sync_every or 1) if group.size > 1 else 1
        self.report = self._in_whole_merges(min(steps / _REPORTS, _MOST_STEPS_A_REPORT))
        self.checkpoint = self._in_whole_merges(job.execution.checkpoint_steps or steps)
        self.saved_at = time.monotonic()

    def _in_whole_merges(self, steps: float) -> int:
        return self.merge * math.ceil(steps / self.merge)

    @property
    def is_checkpoint_overdue(self) -> bool:
        if self._execution.checkpoint_steps:
            return False
        return time.monotonic() - self.saved_at > self._execution.checkpoint_seconds


def _open_table(job: Job, group: Group, kernels: TrainingKernels) -> tuple[int, Table]:
    """The step to go on from, and the table as it was then."""
    rows, frozen = job.initial_table()
    replicated = group.size == 1 or (job.execution.sync_every or 1) > 1
    step, state = checkpoints.restore(job.run, group, replicated) or (0, State.of(rows))
    if group.is_leader:
        job.run.prune(step, job.execution.keep_checkpoints)
    group.barrier()  # nobody writes a checkpoint before the leftovers of a failed one are gone
    table_class = ReplicatedTable if replicated else ShardedTable
    return step, table_class(state, frozen, job.plan, kernels, group)


def _run_steps(
    job: Job, table: Table, first_step: int, report: Report, tensorboard: TensorBoard | None
) -> int:
    plan, group = job.plan, table.group
    began = time.monotonic()
    batches = Sampler(job.dataset, plan, group.device, group.rank, group.size).batches(first_step)
    every = _Intervals(job, group)
    meter = Meter(table, first_step)
    step, stop = first_step, False
    while step < plan.steps and not stop:
        with table.clock("sampling"):
            triples = next(batches)
        meter.add(table.step(triples, step))
        step += 1
        if step == first_step + 1 and group.is_leader:
            log.info("the first step is done: it took %.1f s", time.monotonic() - began)

        save = step % every.checkpoint == 0 or step == plan.steps
        if save or step % every.merge == 0:
            table.merge()
        if save or step % every.report == 0:
            progress = meter.take(step)
            if tensorboard:
                chart(tensorboard, plan, progress)
            wishes = group.is_leader and report(progress), every.is_checkpoint_overdue
            stop, overdue = group.gather(wishes)[0]  # the leader decides for all
            save = save or stop or overdue
        if save:
            checkpoints.save(job, table, step)
            every.saved_at = time.monotonic()
            if tensorboard:
                tensorboard.flush()
    return step


def train(
    job: Job,
    device: torch.device | str = "cpu",
    report: Report = lambda progress: False,
    kernels: TrainingKernels | None = None,
) -> int:
    """Train from the last checkpoint to the end, and leave the model in the run's folder.

    Every worker of the process group calls this, after one process has called `job.begin()`.

    Args:
        job: The same for all workers.
        device: This worker's.
        report: Called on the leader every few steps. True asks for a checkpoint and a stop.
        kernels: In place of those that the device and the job call for.

    Returns:
        The step that was reached.
    """
    plan, run = job.plan, job.run
    if run.is_finished:
        return plan.steps
    group = Group(torch.device(device))
    where = group.device.type
    kernels = kernels or backends.for_training(plan.settings, where, job.execution.reference)
    step, table = _open_table(job, group, kernels)
    events = TensorBoard(run.tensorboard, purge_after=step) if group.is_leader else nullcontext()
    with events as tensorboard:
        if tensorboard:
            tensorboard.settings(plan.settings.to_dict() | job.execution.to_dict())
            log.info("training from step %d on %d x %s: %s", step, group.size, where, kernels.name)
        step = _run_steps(job, table, step, report, tensorboard)
    if group.is_leader and step == plan.steps:
        # The model is the last checkpoint without the optimiser's state.
        model_folder.write(model_folder.read_path(run.checkpoint(step)), run.model)
    return step
