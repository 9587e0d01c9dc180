"""The one training loop: for one worker or many, on CPUs or GPUs."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import torch

from fire_dist import stored
from fire_dist.board import Board
from fire_dist.dataset import Dataset
from fire_dist.errors import DivergedError
from fire_dist.kernels import contract, reference
from fire_dist.loading import load
from fire_dist.run import Run
from fire_dist.settings import Execution
from fire_dist.training import checkpoints
from fire_dist.training.group import Group
from fire_dist.training.mailbox import Progress
from fire_dist.training.plan import Plan
from fire_dist.training.sampler import Sampler
from fire_dist.training.table import ReplicatedTable, ShardedTable, State, Table

log = logging.getLogger(__name__)

MAX_LOSS = 1000.0  # a pair's loss starts near K at worst


@dataclass(frozen=True)
class Job:
    """What every worker is told."""

    dataset: Dataset
    run: Run
    plan: Plan
    execution: Execution
    start_from: str | None = None  # a model whose rows the run begins with, where it has the word
    freeze: bool = False  # those rows stay as they are

    def begin(self) -> None:
        start = None
        if self.start_from:
            rows = stored.receipt(load(self.start_from).table.tobytes())["sha256"]
            start = {"model": self.start_from, "rows": rows, "freeze": self.freeze}
        self.run.begin(self.dataset, self.plan.settings, start)


Report = Callable[[Progress], bool]  # called on the leader; True asks for a checkpoint and a stop


def _open_table(job: Job, group: Group) -> tuple[int, Table]:
    settings, words = job.plan.settings, job.dataset.vocabulary.words
    rows, frozen = reference.initial_rows(settings, len(words)), None
    if job.start_from:
        earlier = load(job.start_from)
        earlier_rows = torch.from_numpy(earlier.vocabulary.rows_or_zero(words))
        rows = torch.where(earlier_rows[:, None] > 0, torch.tensor(earlier.table)[earlier_rows], rows)
        frozen = earlier_rows > 0 if job.freeze else None
    replicated = group.size == 1 or (job.execution.sync_every or 1) > 1
    restored = checkpoints.restore(job.run, group, replicated)
    step, state = restored or (0, State(rows, torch.zeros_like(rows), torch.zeros_like(rows)))
    if group.is_leader:
        job.run.prune(step, job.execution.keep_checkpoints)
    group.gather(None)  # nobody writes a checkpoint before the leftovers of a failed one are gone
    kernels = contract.choose(settings, group.device.type, job.execution.reference)
    return step, (ReplicatedTable if replicated else ShardedTable)(state, frozen, job.plan, kernels, group)


class _Meter:
    """The loss and the rate between two reports. The loss stays on the device until then."""

    def __init__(self, table: Table, step: int) -> None:
        self.table, self.step, self.time = table, step, time.perf_counter()
        self.loss = torch.zeros((), dtype=torch.float64, device=table.group.device)

    def take(self, step: int) -> Progress:
        steps, total = step - self.step, self.table.group.sum(self.loss).item()
        loss, now = total * self.table.scale / steps, time.perf_counter()
        if not loss < MAX_LOSS:
            raise DivergedError(f"training diverged by step {step:,} (loss {loss:.3g}): lower --learning-rate")
        rate = steps * self.table.plan.batch / (now - self.time)
        self.step, self.time = step, now
        self.loss.zero_()
        return Progress(step, loss, rate, self.table.clock.take())


def _chart(board: Board, plan: Plan, progress: Progress) -> None:
    values = {
        "train/loss": progress.loss,
        "train/learning_rate": plan.one_cycle(progress.step - 1)[0],
        "train/triples_per_second": progress.triples_a_second,
    }
    board.scalars(values | {f"seconds/{phase}": time for phase, time in progress.seconds.items()}, progress.step)


def _finish(job: Job) -> None:
    """The model is the last checkpoint without the optimiser's state."""
    load(job.run.checkpoint(job.plan.steps)).save(job.run.model)


def train(job: Job, device: torch.device | str = "cpu", report: Report = lambda progress: False) -> int:
    """Train from the last checkpoint to the end, or to a stop that `report` asks for. Returns the step reached.

    Every worker of the process group calls this, after one process has called `job.begin()`.
    """
    plan, execution, group = job.plan, job.execution, Group(torch.device(device))
    if stored.is_committed(job.run.model):
        return plan.steps
    step, table = _open_table(job, group)
    batches = Sampler(job.dataset, plan, group.device, group.rank, group.size).batches(step)
    # Reports and checkpoints fall on merges, so that neither changes the result.
    merge_every = (execution.sync_every or 1) if group.size > 1 else 1
    report_every = merge_every * math.ceil(min(plan.steps / 200, 100) / merge_every)
    save_every = merge_every * math.ceil((execution.checkpoint_steps or plan.steps) / merge_every)
    meter, saved_at, stop = _Meter(table, step), time.monotonic(), False

    with Board(job.run.tensorboard, purge_after=step) if group.is_leader else nullcontext() as board:
        if board:
            board.settings(plan.settings.to_dict() | execution.to_dict())
            log.info("training from step %d on %d x %s: %s", step, group.size, group.device.type, table.kernels.name)
        while step < plan.steps and not stop:
            with table.clock("sampling"):
                triples = next(batches)
            meter.loss += table.step(triples, step)
            step += 1
            save = step % save_every == 0 or step == plan.steps
            if save or step % merge_every == 0:
                table.merge()
            if save or step % report_every == 0:
                progress = meter.take(step)
                overdue = not execution.checkpoint_steps and time.monotonic() - saved_at > execution.checkpoint_seconds
                if board:
                    _chart(board, plan, progress)
                stop, overdue = group.gather((group.is_leader and report(progress), overdue))[0]
                if save or stop or overdue:
                    checkpoints.save(job.run, job.dataset, table, step, execution.keep_checkpoints)
                    saved_at = time.monotonic()
                    if board:
                        board.flush()
    if group.is_leader and step == plan.steps:
        _finish(job)
    return step
