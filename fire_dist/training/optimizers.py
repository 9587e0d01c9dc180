"""The optimisers: their state, their schedule, and how they make up for local steps."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor

from fire_dist.kernels.contract import AdamStep, TrainingKernels
from fire_dist.training.plan import Stage

_RISE = 0.3  # the share of AdamW's steps before the top of its cycle


@dataclass
class State:
    """Rows, and the optimiser's moments for them by name: all are [rows, width]."""

    rows: Tensor
    moments: dict[str, Tensor]


class Copies(NamedTuple):
    """How workers train a copy of the table each, to be averaged. One worker has one copy."""

    number: int = 1
    local_steps: int = 1  # between two averages


class Optimizer(ABC):
    """One stage's optimiser.

    Args:
        copies: Of the table. A sharded table is one.
        decays: Whether there is weight decay. It would move frozen rows.
    """

    moments: ClassVar[tuple[str, ...]]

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
        self.peak_rate = stage.settings.learning_rate or 0.0
        # Both optimisers give a worker's noisy steps one size; the mean of N is sqrt(N) shorter.
        self.gain = copies.number**0.5
        columns = torch.tensor(stage.settings.family.columns, dtype=torch.float32).T.contiguous()
        columns[0] *= self.weight_decay
        self.is_bounded = bool(columns[1:].isfinite().any())
        self.columns = columns.to(device)  # [3, width]: decay, lowest and highest value

    @classmethod
    def first_state(cls, rows: Tensor) -> State:
        return State(rows, {name: torch.zeros_like(rows) for name in cls.moments})

    @abstractmethod
    def take_over(self, state: State, before: Copies, step: int) -> None:
        """Bring moments that other copies gathered up to `step` to this one's scale."""

    @property
    @abstractmethod
    def scale(self) -> float:
        """The factor on the gradient of the summed loss."""

    @abstractmethod
    def rate(self, step: int) -> float:
        """The learning rate of a copy, with its gain, after `step` finished steps of the run."""

    @abstractmethod
    def update(self, state: State, gradient: Tensor, ids: Tensor, step: int) -> None:
        """Take the step, and zero the gradient. `ids` are its rows that may not be zero."""


def _cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


def one_cycle(step: int, steps: int, peak: float, final_divisor: float) -> tuple[float, float]:
    """Rate and beta1 of torch's OneCycleLR with div_factor=1."""
    top = _RISE * steps - 1
    if step <= top:
        return peak, _cosine(0.95, 0.85, step / top if top else 1)
    fallen = (step - top) / (steps - 1 - top)
    return _cosine(peak, peak / final_divisor, fallen), _cosine(0.85, 0.95, fallen)


class AdamW(Optimizer):
    """Dense, as in the paper: every row moves at every step. The rate holds, and then falls."""

    moments = ("first", "second")

    @staticmethod
    def _steps_an_update(copies: Copies) -> int:
        """Each copy pays for all rows, so it adds up two gradients. None is left at an average."""
        return math.gcd(copies.local_steps, 2)

    def _second_s_scale(self, copies: Copies, step: int) -> float:
        """One of N copies has 1/(N k) of the variance over k steps, and 1/k of the updates."""
        every, beta2 = self._steps_an_update(copies), self.stage.settings.beta2
        updates = max((step - self.stage.steps.start) // every, 1)
        return (1 - beta2**updates) / (copies.number * every)

    def take_over(self, state: State, before: Copies, step: int) -> None:
        old, new = (self._second_s_scale(copies, step) for copies in (before, self.copies))
        state.moments["first"] *= before.number / self.copies.number
        state.moments["second"] *= new / old

    @property
    def scale(self) -> float:
        return 1 / (self.stage.pairs_a_step * self._steps_an_update(self.copies))

    def _schedule(self, step: int) -> tuple[float, float]:
        steps, final_divisor = self.stage.steps, self.stage.settings.final_divisor
        return one_cycle(step - steps.start, len(steps), self.peak_rate, final_divisor)

    def rate(self, step: int) -> float:
        # Adding up gradients is a larger batch, which bears a higher rate too.
        return self._schedule(step)[0] * (self.gain * self._steps_an_update(self.copies) ** 0.5)

    def update(self, state: State, gradient: Tensor, ids: Tensor, step: int) -> None:
        steps, every = self.stage.steps, self._steps_an_update(self.copies)
        if (step + 1) % every and step + 1 < steps.stop:
            return
        rate, (_, beta1) = self.rate(step), self._schedule(step)
        count = (step - steps.start) // every + 1
        adam = AdamStep.at(count, rate, beta1, self.stage.settings.beta2, self.weight_decay)
        first, second = (state.moments[name] for name in self.moments)
        self.kernels.adamw(state.rows, gradient, first, second, adam)
        if self.is_bounded:
            state.rows.clamp_(self.columns[1], self.columns[2])


class AdaGrad(Optimizer):
    """Only the rows that a step touched move. The rate falls in a straight line."""

    moments = ("squares",)

    @property
    def scale(self) -> float:
        """A copy sees 1/N of the triples. So its squares grow as they would on one worker."""
        return self.copies.number**0.5

    def take_over(self, state: State, before: Copies, step: int) -> None:
        """By `scale`, the squares are alike for any number of copies."""

    def rate(self, step: int) -> float:
        steps = self.stage.steps
        done = (step - steps.start) / len(steps)
        return self.gain * (self.peak_rate * (1 - done + done / self.stage.settings.final_divisor))

    def update(self, state: State, gradient: Tensor, ids: Tensor, step: int) -> None:
        rate, squares = self.rate(step), state.moments["squares"]
        self.kernels.adagrad(state.rows, gradient, squares, ids, rate, self.columns)


OPTIMIZERS: dict[str | None, type[Optimizer]] = {"adamw": AdamW, "adagrad": AdaGrad}
