"""The one training loop: for one worker or many, on CPUs or GPUs."""

import logging
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

import torch

from fire_dist.kernels import backends
from fire_dist.kernels.contract import TrainingKernels
from fire_dist.storage.tensorboard import TensorBoard
from fire_dist.training import checkpoints, stages
from fire_dist.training.checkpoints import Restored
from fire_dist.training.group import Group
from fire_dist.training.held_out import HeldOut
from fire_dist.training.job import Job
from fire_dist.training.meter import Meter, chart
from fire_dist.training.optimizers import OPTIMIZERS
from fire_dist.training.plan import Stage
from fire_dist.training.progress import Progress
from fire_dist.training.sampler import Sampler
from fire_dist.training.schedule import Schedule, copies_of
from fire_dist.training.table import ReplicatedTable, ShardedTable, Table

log = logging.getLogger(__name__)

Report = Callable[[Progress], bool]


def _restore(job: Job, group: Group) -> Restored | None:
    restored = checkpoints.restore(job.run, group.rank, copies_of(job.execution, group.size))
    if group.is_leader:
        job.run.prune(restored.step if restored else 0, job.execution.keep_checkpoints)
    group.barrier()  # nobody writes a checkpoint before the leftovers of a failed one are gone
    return restored


def _open_table(
    job: Job, stage: Stage, restored: Restored | None, group: Group, kernels: TrainingKernels | None
) -> Table:
    """Return a stage's table: the restored one, or else a new one with its initial rows."""
    where = group.device.type
    kernels = kernels or backends.for_training(stage.settings, where, job.execution.reference)
    if restored:
        state = restored.state
    else:
        rows = group.from_leader(lambda: stages.first_rows(job, stage))
        state = OPTIMIZERS[stage.settings.optimizer].initial_state(rows, stage.settings.family)
    copies, local_steps = copies_of(job.execution, group.size)
    table_class = ReplicatedTable if copies == group.size else ShardedTable
    table = table_class(
        state, job.frozen_rows(), stage, kernels, group, local_steps, job.anchors(stage)
    )
    if restored:
        table.optimizer.rescale_moments(table.state, restored.copies, restored.step)
    return table


def _run_steps(
    job: Job, table: Table, first_step: int, report: Report, tensorboard: TensorBoard | None
) -> tuple[int, bool]:
    """Train until the stage ends. Return the step reached, and whether a stop was requested."""
    group, last_step = table.group, table.stage.steps.stop
    if group.is_leader:
        what = "the teacher " if table.stage.is_teacher else ""
        how = f"{group.size} x {group.device.type}: {table.kernels.name}"
        log.info("training %sfrom step %d on %s", what, first_step, how)
        if first_step == table.stage.steps.start > 0:
            log.info("this stage tunes the field, whose loss is higher than the teacher's")
    if tensorboard and first_step == table.stage.steps.start:
        name = "The teacher's training" if table.stage.is_teacher else "The model's own training"
        tensorboard.text("stages", f"{name}: steps {first_step:,} to {last_step:,}", first_step)
    began = time.monotonic()
    plan = replace(job.plan, settings=table.stage.settings)  # a teacher draws as vectors do
    sampler = Sampler(job.dataset, plan, group.device, group.rank, group.size)
    batches = table.batches(sampler.rounds(first_step))
    schedule = Schedule(table.stage, job.plan.steps, job.execution, group)
    meter, held_out = Meter(table, first_step), HeldOut(job, table, first_step)
    step, stop = first_step, False
    with checkpoints.Writer(job, table) as writer:
        while step < last_step and not stop:
            meter.add(table.step(next(batches), step))
            step += 1
            if step == first_step + 1 and group.is_leader:
                log.info("the first step is done: it took %.1f s", time.monotonic() - began)

            if schedule.merges_at(step):
                table.merge(step)
            if not schedule.reports_at(step):
                continue
            progress, held_out_loss = meter.take(step), held_out.loss_if_due(step)
            if tensorboard:
                chart(tensorboard, table, progress, held_out_loss)
            writer.advance()
            is_overdue = schedule.is_checkpoint_overdue and not writer.is_busy
            votes = group.is_leader and report(progress), is_overdue
            stop, is_overdue = group.gather(votes)[0]  # the leader decides for all
            if schedule.saves_at(step) or stop or is_overdue:
                writer.begin(step)
                schedule.note_checkpoint()
                if tensorboard:
                    tensorboard.flush()
            schedule.fit(progress)
    return step, stop


def train(
    job: Job,
    device: torch.device | str = "cpu",
    report: Report = lambda progress: False,
    kernels: TrainingKernels | None = None,
) -> int:
    """Train from the last checkpoint to the end, store the model, and return the step reached.

    Every worker of the process group calls this, after one process has called `job.begin()`.

    Args:
        job: The same on all workers.
        device: This worker's device.
        report: Called on the leader every few steps. True asks for a checkpoint and a stop.
        kernels: Overrides the usual choice of kernels. Only for a job of one stage.
    """
    plan, run = job.plan, job.run
    if run.is_finished:
        return plan.steps
    group = Group(torch.device(device))
    restored = _restore(job, group)
    step = restored.step if restored else 0
    if any(step == stage.steps.stop for stage in plan.stages):
        restored = None  # the next stage has rows of its own
    events = (
        TensorBoard(run.training_events, purge_after=step) if group.is_leader else nullcontext()
    )
    with events as tensorboard:
        if tensorboard:
            tensorboard.settings(plan.settings.to_dict() | job.execution.to_dict())
        for stage in [job.assignment.stage] if job.assignment else plan.stages:
            stop = False
            if step in stage.steps:
                table = _open_table(job, stage, restored, group, kernels)
                restored = None  # the table has kept what this worker needs of it
                step, stop = _run_steps(job, table, step, report, tensorboard)
                del table
            if step == stage.steps.stop and group.is_leader and not job.assignment:
                stages.keep_model(job, stage)
            if stop:
                break
    return step
