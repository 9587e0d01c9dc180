"""What a family is, and what it may be able to do. Other code asks this, and never for a name.

FIRE's queries need no torch, so neither this module nor theirs imports it at the top.
"""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypeVar

from fire_dist.config.settings import MAX_PARAMETERS, Hyperparameters, Sizes
from fire_dist.errors import UserError

if TYPE_CHECKING:
    from numpy import ndarray
    from torch import Generator, Tensor

Array = TypeVar("Array", "ndarray", "Tensor")

FIRST_BIAS = -0.25  # of a family that has one: two words begin as less likely to meet than not


class Column(NamedTuple):
    """How the optimiser treats one parameter of a row."""

    decays: bool = False  # whether AdaGrad's weight decay applies. AdamW's always does
    low: float = -math.inf
    high: float = math.inf


class Family(Sizes, ABC):
    """A kind of model at given sizes. A word is a row of `width` numbers."""

    usual_dim: ClassVar[int]
    usual_locations: ClassVar[int] = 1
    may_have_bias: ClassVar[bool] = False  # whether it reads the size `bias`

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "bias", self.bias and self.may_have_bias)
        object.__setattr__(self, "dim", self.dim or self.usual_dim)
        object.__setattr__(self, "locations", self.locations or self.usual_locations)
        if self.width > MAX_PARAMETERS:
            raise UserError(
                f"this shape has {self.width} parameters a word; the limit is {MAX_PARAMETERS}"
            )

    @property
    @abstractmethod
    def parts(self) -> dict[str, int]:
        """The names and widths of a row's parts, in their order."""

    @abstractmethod
    def similarity(self, a: "Tensor", b: "Tensor") -> "Tensor":
        """The definition, which every fast path is tested against.

        Args:
            a, b: Rows [..., width], whose leading dimensions broadcast.

        Returns:
            Similarities [...].
        """

    @property
    def width(self) -> int:
        """Parameters a word."""
        return sum(self.parts.values())

    @property
    def column_names(self) -> list[str]:
        """A name for each parameter, for export."""
        return [f"p{index}" for index in range(self.width)]

    @property
    def kernels(self) -> str | None:
        """The name of the fused kernels that cover these sizes; see `kernels.backends`."""
        return None

    @property
    def pair_kernel(self) -> str | None:
        """Without `kernels`: the name of a CPU kernel for `similarity`; see `cpu.pairwise`."""
        return None

    @property
    def numbers_a_pair(self) -> int:
        """About the size of the largest tensor that `similarity` makes for one pair."""
        return self.locations**2 * self.dim

    def part(self, rows: Array, name: str) -> Array:
        """rows [..., width] -> a view of one part [..., its width]."""
        widths = list(self.parts.values())
        start = sum(widths[: list(self.parts).index(name)])
        return rows[..., start : start + self.parts[name]]


class Trainable(Family):
    """A family that our loop trains."""

    usual_optimizer: ClassVar[str] = "adamw"
    # Whether a `logit` is the log-odds of sharing a window, as the default `loss` makes it.
    # Only then is there a held-out loss.
    gives_log_odds: ClassVar[bool] = True

    @classmethod
    @abstractmethod
    def sizes_for(cls, parameters: int) -> dict[str, int]:
        """The sizes that come nearest to a budget of parameters a word, without passing it."""

    @abstractmethod
    def initial_rows(self, words: int, settings: Hyperparameters, random: "Generator") -> "Tensor":
        """The table [words, width] before the first step. All chance comes from `random`."""

    @property
    def columns(self) -> list[Column]:
        """One for each parameter. Its bounds hold after every step."""
        return [Column(decays=True)] * self.width

    def unknown_row(self, table: "ndarray") -> "ndarray":
        """The row [width] of <unk> in a finished model. No triple has it, so nothing trains it."""
        return table[0]

    def logit(self, a: "Tensor", b: "Tensor") -> "Tensor":
        """What the loss is taken of. The arguments are those of `similarity`."""
        return self.similarity(a, b)

    def loss(self, logits: "Tensor", settings: Hyperparameters) -> "Tensor":
        """The summed loss of logits [n, 1 + negatives], the positive first. This is SGNS."""
        from torch.nn.functional import softplus

        positive, negatives = logits[:, :1], logits[:, 1:]
        return softplus(-positive).sum() + softplus(negatives).sum()


class Taught(Trainable):
    """A family whose first rows are made from vectors, which its run trains first."""

    @abstractmethod
    def rows_from(self, teacher: "ndarray", settings: Hyperparameters) -> "Tensor":
        """The table [words, width] before the first step.

        Args:
            teacher: Vectors [words, D], by falling frequency.
            settings: With nothing left to choose. All chance comes from their seed.
        """


class MarginTrained(Trainable):
    """A family that learns to put the positive a margin above each negative."""

    gives_log_odds = False

    def loss(self, logits: "Tensor", settings: Hyperparameters) -> "Tensor":
        positive, negatives = logits[:, :1], logits[:, 1:]
        return (settings.margin - positive + negatives).relu().sum()


class HasField(Family):
    """A family whose words are weighted points and a field. It can be drawn if D = 2."""

    @abstractmethod
    def field(self, rows: "Tensor", points: "Tensor") -> "Tensor":
        """The fields of rows [..., width] at points [..., n, D]: [..., n]."""

    @abstractmethod
    def measure(self, rows: Array) -> tuple[Array, Array]:
        """rows [..., width] -> locations [..., K, D] and masses [..., K], in numpy or torch."""


class HasPeaks(HasField):
    """A family whose field is the potential of the word's own points, on one map for all words.

    Its similarity is an inner product, and its senses are the peaks of its field.
    """

    @abstractmethod
    def kernel(self, s: Array, t: Array) -> Array:
        """The field at s [..., n, D] of a unit mass at t [..., m, D]: [..., n, m]"""

    @abstractmethod
    def mixed(self, rows: "ndarray", weights: "ndarray") -> "ndarray":
        """One row [width] for rows [n, width] with weights [n]: their K heaviest points."""

    @abstractmethod
    def only_points(self, rows: "ndarray", is_kept: "ndarray") -> "ndarray":
        """A copy of rows [..., width] with mass only at the points that are kept [..., K]."""


class HasVectors(Family):
    """A family whose similarity is the cosine of two vectors."""

    @abstractmethod
    def vectors(self, rows: Array) -> Array:
        """rows [..., width] -> vectors [..., D], in numpy or torch."""


def require_field(family: Family) -> HasField:
    """The same family, or a `UserError` if it has no field."""
    if not isinstance(family, HasField):
        name = type(family).__name__
        raise UserError(f"only FIRE models have fields and locations, and this is a {name} model")
    return family
