"""The interfaces that every back end implements."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor

EPSILON = 1e-8


class AdamStep(NamedTuple):
    """One AdamW step with its bias corrections folded in.

    m <- beta1 m + (1 - beta1) g
    v <- beta2 v + (1 - beta2) g^2
    p <- decay p - rate m / (sqrt(v) + epsilon)
    """

    beta1: float
    beta2: float
    decay: float
    rate: float
    epsilon: float

    @classmethod
    def at(
        cls, step: int, rate: float, beta1: float, beta2: float, weight_decay: float
    ) -> "AdamStep":
        """Build the step from torch's hyperparameters. `step` counts from 1."""
        root = (1 - beta2**step) ** 0.5
        corrected_rate = rate * root / (1 - beta1**step)
        return cls(beta1, beta2, 1 - rate * weight_decay, corrected_rate, EPSILON * root)

    @property
    def numbers(self) -> tuple[float, ...]:
        """The fields, then each 1 - beta, which would lose most digits in a float32 kernel."""
        return *map(float, self), 1.0 - self.beta1, 1.0 - self.beta2


class Gradient(Protocol):
    def __call__(
        self, table: "Tensor", triples: "Tensor", gradient: "Tensor", scale: float
    ) -> "Tensor":
        """Return the summed loss, and add `scale` times its gradient to `gradient`.

        Args:
            table, gradient: [words, width] float32.
            triples: [n, 2 + negatives] int32, as centre, positive, negatives.
            scale: Applies to the gradient alone.
        """


@runtime_checkable
class SparseGradient(Gradient, Protocol):
    """A `Gradient` that can also keep its result, and take it straight to AdaGrad."""

    def hold(self, table: "Tensor", triples: "Tensor", scale: float) -> "Tensor":
        """Return the summed loss, and keep `scale` times its gradient for `adagrad`."""

    def adagrad(self, rows: "Tensor", squares: "Tensor", rate: float, columns: "Tensor") -> None:
        """Do what `AdaGrad` does, with the gradient that is held."""


class AdamW(Protocol):
    def __call__(
        self, rows: "Tensor", gradient: "Tensor", first: "Tensor", second: "Tensor", step: AdamStep
    ) -> None:
        """Update the rows and both moments in place, and zero the gradient: all [n, width]."""


class AdaGrad(Protocol):
    def __call__(
        self,
        rows: "Tensor",
        gradient: "Tensor",
        squares: "Tensor",
        ids: "Tensor",
        rate: float,
        columns: "Tensor",
    ) -> None:
        """Update some rows and their squares in place, and zero their gradient.

        g <- g + decay p;  G <- G + g^2;  p <- clip(p - rate g / sqrt(1 + G), lowest, highest)

        Args:
            rows, gradient: [n, width]
            squares: [n, sums]. The first G is shared by all parameters that the others leave over,
                at the start of the row, and grows by the mean of their g^2.
            ids: The rows to update, in any shape. One that repeats is updated once.
            rate: The learning rate.
            columns: [3, width]: each parameter's decay, lowest value and highest value.
        """


@dataclass(frozen=True)
class TrainingKernels:
    name: str
    gradient: Gradient
    adamw: AdamW
    adagrad: AdaGrad


class QueryKernels(Protocol):
    """Functions of one family's rows, in numpy float32."""

    def paired(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return sim(a[i], b[i]) for rows [n, width]: [n]"""

    def cross(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return sim(a[i], b[j]) for rows [n, width] and [m, width]: [n, m]"""

    def field(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Return f_i(points[j]) for rows [n, width] and points [m, D]: [n, m]. Only for fields."""
