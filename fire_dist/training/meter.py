"""The loss and the rate between two reports, and their curves in TensorBoard."""

import time

import torch
from torch import Tensor

from fire_dist.errors import DivergedError
from fire_dist.storage.tensorboard import TensorBoard
from fire_dist.training.progress import Progress
from fire_dist.training.table import Table

MAX_LOSS = 1000.0  # a pair's loss starts near K at worst


class Meter:
    """Sums the loss on the device, and reads it only in `take`, so that no step waits for it."""

    def __init__(self, table: Table, step: int) -> None:
        self._table = table
        self._loss = torch.zeros((), dtype=torch.float64, device=table.group.device)
        self._step = step
        self._time = time.perf_counter()

    def add(self, loss: Tensor) -> None:
        self._loss += loss

    def take(self, step: int) -> Progress:
        """Return the progress of all workers since the last call. Every worker calls this."""
        stage, steps = self._table.stage, step - self._step
        loss = self._table.group.sum(self._loss).item() / (steps * stage.pairs_a_step)
        if not loss < MAX_LOSS:
            raise DivergedError(
                f"training diverged by step {step:,} (loss {loss:.3g}): lower --learning-rate"
            )
        now = time.perf_counter()
        rate = steps * (stage.settings.batch or 0) / (now - self._time)
        self._step, self._time = step, now
        self._loss.zero_()
        return Progress(step, loss, rate, self._table.clock.take())


def chart(
    tensorboard: TensorBoard, table: Table, progress: Progress, held_out: float | None
) -> None:
    """Write one report's loss, rates and timings to TensorBoard."""
    values = {
        "train/stage": 1 + (table.stage.steps.start > 0),
        "train/loss": progress.loss,
        "train/learning_rate": table.optimizer.rate(progress.step - 1),
        "train/triples_per_second": progress.triples_a_second,
    }
    if held_out is not None:
        values["heldout/corpus/strict_loss"] = held_out
    values |= {f"seconds/{phase}": seconds for phase, seconds in progress.seconds.items()}
    tensorboard.scalars(values, progress.step)
