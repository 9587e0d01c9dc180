"""The optimisers: their state, their schedule, and how they make up for local steps."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from fire_dist.families.base import Trainable
from fire_dist.kernels.contract import AdamStep, TrainingKernels
from fire_dist.training.plan import Stage

_RISE = 0.3  # the share of AdamW's steps before the top of its cycle


@dataclass
class State:
    """Rows, and the optimiser's moments for them by name: [rows, width], or narrower."""

    rows: Tensor
    moments: dict[str, Tensor]
    change: Tensor | None = None  # of one worker's copy from these rows: see `Averaging`


class Copies(NamedTuple):
    """How many copies of the table are trained apart and then averaged, and how often."""

    number: int = 1
    local_steps: int = 1  # between two averages


class Optimizer(ABC):
    """One stage's optimiser, for the given `copies`. A sharded table counts as one copy.

    `decays` turns weight decay on. It must be off with frozen rows, which it would move.
    """

    def __init__(
        self,
        stage: Stage,
        kernels: TrainingKernels,
        device: torch.device,
        copies: Copies,
        decays: bool,
    ) -> None:
        self.stage, self.kernels, self.copies = stage, kernels, copies
        self.weight_decay = (stage.settings.weight_decay or 0.0) if decays else 0.0
        # Both optimisers normalise a worker's noisy steps, and the mean of N is sqrt(N) shorter.
        self.gain = copies.number**0.5
        columns = torch.tensor(stage.settings.family.columns, dtype=torch.float32).T.contiguous()
        columns[0] *= self.weight_decay
        self._is_bounded = bool(columns[1:].isfinite().any())
        self.columns = columns.to(device)  # [3, width]: decay, lowest and highest value

    @staticmethod
    @abstractmethod
    def moment_widths(family: Trainable) -> dict[str, int]:
        """Return the numbers that each moment has for a row, by name."""

    @classmethod
    def initial_state(cls, rows: Tensor, family: Trainable) -> State:
        widths = cls.moment_widths(family)
        return State(rows, {name: rows.new_zeros(len(rows), widths[name]) for name in widths})

    def clip(self, rows: Tensor) -> None:
        """Bring rows into the family's bounds, in place."""
        if self._is_bounded:
            rows.clamp_(self.columns[1], self.columns[2])

    @abstractmethod
    def rescale_moments(self, state: State, before: Copies, step: int) -> None:
        """Rescale moments that were accumulated up to `step` with other `Copies`, `before`."""

    @property
    @abstractmethod
    def scale(self) -> float:
        """The factor on the gradient of the summed loss."""

    @abstractmethod
    def rate(self, step: int) -> float:
        """Return a copy's learning rate, gain included, after `step` finished steps of the run."""

    @abstractmethod
    def update(self, state: State, gradient: Tensor, ids: Tensor, step: int) -> None:
        """Update the rows and zero the gradient, which is nonzero only at the rows `ids`."""


def _cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


def one_cycle(step: int, steps: int, peak: float, final_divisor: float) -> tuple[float, float]:
    """Return the rate and beta1 of torch's OneCycleLR with div_factor=1."""
    top = _RISE * steps - 1
    if step <= top:
        return peak, _cosine(0.95, 0.85, step / top if top else 1)
    fallen = (step - top) / (steps - 1 - top)
    return _cosine(peak, peak / final_divisor, fallen), _cosine(0.85, 0.95, fallen)


class AdamW(Optimizer):
    """Dense AdamW, as in the paper: every row moves at every step. The rate holds, then falls."""

    @staticmethod
    def moment_widths(family: Trainable) -> dict[str, int]:
        return {"first": family.width, "second": family.width}

    @staticmethod
    def _steps_an_update(copies: Copies) -> int:
        """Return the number of steps whose gradients are accumulated into one update.

        Each copy pays for updating all rows, so it accumulates two, unless that would leave a
        gradient unapplied when the copies are averaged.
        """
        return math.gcd(copies.local_steps, 2)

    def _second_moment_scale(self, copies: Copies, step: int) -> float:
        """Return the relative size of the second moment after `step`.

        One of N copies that accumulates k steps has 1/(N k) of the variance and 1/k of the updates.
        """
        every, beta2 = self._steps_an_update(copies), self.stage.settings.beta2
        updates = max((step - self.stage.steps.start) // every, 1)
        return (1 - beta2**updates) / (copies.number * every)

    def rescale_moments(self, state: State, before: Copies, step: int) -> None:
        old, new = (self._second_moment_scale(copies, step) for copies in (before, self.copies))
        state.moments["first"] *= before.number / self.copies.number
        state.moments["second"] *= new / old

    @property
    def scale(self) -> float:
        return 1 / (self.stage.pairs_a_step * self._steps_an_update(self.copies))

    def _schedule(self, step: int) -> tuple[float, float]:
        steps, final_divisor = self.stage.steps, self.stage.settings.final_divisor
        return one_cycle(step - steps.start, len(steps), self.stage.peak_rate, final_divisor)

    def rate(self, step: int) -> float:
        # Accumulating gradients makes a larger batch, which allows a higher rate too.
        return self._schedule(step)[0] * (self.gain * self._steps_an_update(self.copies) ** 0.5)

    def update(self, state: State, gradient: Tensor, ids: Tensor, step: int) -> None:
        steps, every = self.stage.steps, self._steps_an_update(self.copies)
        if (step + 1) % every and step + 1 < steps.stop:
            return
        rate, (_, beta1) = self.rate(step), self._schedule(step)
        count = (step - steps.start) // every + 1
        adam = AdamStep.at(count, rate, beta1, self.stage.settings.beta2, self.weight_decay)
        first, second = state.moments["first"], state.moments["second"]
        self.kernels.adamw(state.rows, gradient, first, second, adam)
        self.clip(state.rows)


class AdaGrad(Optimizer):
    """Sparse AdaGrad: only the rows that a step touched move. The rate falls linearly."""

    @staticmethod
    def moment_widths(family: Trainable) -> dict[str, int]:
        return {"squares": family.width - family.alike + 1}

    @property
    def scale(self) -> float:
        """sqrt(N): each of N copies sees 1/N of the triples, yet its squares grow as one's do."""
        return self.copies.number**0.5

    def rescale_moments(self, state: State, before: Copies, step: int) -> None:
        """Do nothing: `scale` keeps the squares the same size for any number of copies."""

    def rate(self, step: int) -> float:
        steps = self.stage.steps
        done = (step - steps.start) / len(steps)
        return self.gain * (
            self.stage.peak_rate * (1 - done + done / self.stage.settings.final_divisor)
        )

    def update(self, state: State, gradient: Tensor, ids: Tensor, step: int) -> None:
        rate, squares = self.rate(step), state.moments["squares"]
        self.kernels.adagrad(state.rows, gradient, squares, ids, rate, self.columns)


OPTIMIZERS: dict[str | None, type[Optimizer]] = {"adamw": AdamW, "adagrad": AdaGrad}
