"""What every path computes, and the choice of the path."""

from dataclasses import dataclass
from subprocess import CalledProcessError
from typing import TYPE_CHECKING, NamedTuple, Protocol

from fire_dist.errors import UserError
from fire_dist.settings import Settings

if TYPE_CHECKING:
    from torch import Tensor

EPSILON = 1e-8


class AdamStep(NamedTuple):
    """One AdamW step with its bias corrections folded in:

    m <- beta1 m + (1 - beta1) g;   v <- beta2 v + (1 - beta2) g^2;   p <- decay p - rate m / (sqrt(v) + epsilon)
    """

    beta1: float
    beta2: float
    decay: float
    rate: float
    epsilon: float

    @classmethod
    def at(cls, step: int, rate: float, beta1: float, beta2: float, weight_decay: float) -> "AdamStep":
        """`step` counts from 1."""
        root = (1 - beta2**step) ** 0.5
        return cls(beta1, beta2, 1 - rate * weight_decay, rate * root / (1 - beta1**step), EPSILON * root)


class Gradient(Protocol):
    def __call__(self, table: "Tensor", triples: "Tensor", gradient: "Tensor", scale: float) -> "Tensor":
        """Return the summed loss, and add `scale` times its gradient to `gradient`.

        table, gradient: [words, width] float32.  triples: [n, 2 + negatives] int32, as centre, positive, negatives.
        """


class Optimizer(Protocol):
    def __call__(self, rows: "Tensor", gradient: "Tensor", first: "Tensor", second: "Tensor", step: AdamStep) -> None:
        """Update the rows and both moments in place, and zero the gradient."""


@dataclass(frozen=True)
class Kernels:
    name: str
    gradient: Gradient
    adamw: Optimizer


def choose(settings: Settings, device: str, reference: bool = False) -> Kernels:
    """The fused kernels where they cover the shape, else the reference's gradient. Compilers load only if needed."""
    from fire_dist.kernels import reference as plain

    if reference:
        return Kernels("torch reference", plain.gradient_of(settings), plain.adamw)
    if device == "cpu":
        from fire_dist.kernels import cpu

        name, gradient, adamw = "fused CPU kernel (numba)", cpu.gradient_of(settings), cpu.adamw
    else:
        try:
            from fire_dist.kernels import gpu

            gpu.build_launcher()
        except (ImportError, RuntimeError, CalledProcessError) as error:
            needs = "the GPU kernels need Triton, and Triton needs a C compiler and Python's headers"
            raise UserError(f"{needs} ({error!s:.100}): install them, or pass --reference") from error
        name, gradient, adamw = "fused GPU kernel (Triton)", gpu.gradient_of(settings), gpu.adamw
    if not settings.fused:
        name, gradient = "torch reference, with fused AdamW", plain.gradient_of(settings)
    return Kernels(name, gradient, adamw)
