"""The interface of a model family, and its optional capabilities as base classes.

Other code tests for a capability, never for a family's name. FIRE's queries need no torch, so
neither this module nor those of FIRE's families import it at the top.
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

FIRST_BIAS = -0.25  # the initial bias, where there is one: two words start as unlikely to co-occur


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
        """Return the similarities [...] of rows [..., width], whose leading dimensions broadcast.

        This is the family's definition, against which every fast path is tested.
        """

    @property
    def width(self) -> int:
        """The number of parameters of a word."""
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
        """For a family without `kernels`, its CPU kernel's name; see `cpu.pairwise`."""
        return None

    @property
    def numbers_a_pair(self) -> int:
        """The approximate size of the largest tensor that `similarity` makes for one pair."""
        return self.locations**2 * self.dim

    def part(self, rows: Array, name: str) -> Array:
        """Return a view [..., its width] of the named part of rows [..., width]."""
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
        """Return the sizes that come nearest to `parameters` a word without exceeding it."""

    @abstractmethod
    def initial_rows(self, words: int, settings: Hyperparameters, random: "Generator") -> "Tensor":
        """Return the table [words, width] before the first step, drawn from `random` alone."""

    @property
    def columns(self) -> list[Column]:
        """The decay and the bounds of each parameter. The bounds hold after every step."""
        return [Column(decays=True)] * self.width

    @property
    def alike(self) -> int:
        """How many of a row's first parameters share one of AdaGrad's sums of squares."""
        return 1

    def unknown_row(self, table: "ndarray") -> "ndarray":
        """Return the row [width] of <unk> for a finished model. Training never touches it."""
        return table[0]

    def logit(self, a: "Tensor", b: "Tensor") -> "Tensor":
        """Return the scores that the loss takes. The arguments are those of `similarity`."""
        return self.similarity(a, b)

    def loss(self, logits: "Tensor", settings: Hyperparameters) -> "Tensor":
        """Return the summed SGNS loss of logits [n, 1 + negatives], the positive first."""
        from torch.nn.functional import softplus

        positive, negatives = logits[:, :1], logits[:, 1:]
        return softplus(-positive).sum() + softplus(negatives).sum()


class Distilled(Trainable):
    """A family whose initial rows are distilled from teacher vectors, which a run trains first."""

    @abstractmethod
    def rows_from(self, teacher: "ndarray", settings: Hyperparameters) -> "Tensor":
        """Return the initial table [words, width] for teacher vectors [words, D].

        The vectors go by falling frequency. The settings are fully resolved, and their seed is the
        only source of randomness.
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
        """Evaluate the fields of rows [..., width] at points [..., n, D]: [..., n]"""

    @abstractmethod
    def measure(self, rows: Array) -> tuple[Array, Array]:
        """Return the locations [..., K, D] and masses [..., K] of rows, in numpy or torch."""

    def integral(self, a: "Tensor", b: "Tensor") -> "Tensor":
        """Integrate a's field over b's measure: sum_k m_bk f_a(s_bk)."""
        locations, masses = self.measure(b)
        return (masses * self.field(a, locations)).sum(-1)


class HasPeaks(HasField):
    """A family whose field is the potential of the word's own points, on one map for all words.

    Its similarity is an inner product, and its senses are the peaks of its field.
    """

    @abstractmethod
    def kernel(self, s: Array, t: Array) -> Array:
        """Return the field at s [..., n, D] of a unit mass at t [..., m, D]: [..., n, m]"""

    @abstractmethod
    def mix_rows(self, rows: "ndarray", weights: "ndarray") -> "ndarray":
        """Mix rows [n, width] with weights [n] into one row [width] of the K heaviest points."""

    @abstractmethod
    def keep_points(self, rows: "ndarray", is_kept: "ndarray") -> "ndarray":
        """Copy rows [..., width], with zero mass wherever `is_kept` [..., K] is false."""


class HasVectors(Family):
    """A family whose similarity is the cosine of two vectors."""

    @abstractmethod
    def vectors(self, rows: Array) -> Array:
        """Return the vectors [..., D] of rows [..., width], in numpy or torch."""


def require_field(family: Family) -> HasField:
    """Return the family as a `HasField`, or raise `UserError` if it has no field."""
    if not isinstance(family, HasField):
        name = type(family).__name__
        raise UserError(f"only FIRE models have fields and locations, and this is a {name} model")
    return family
