"""The settings that name a family: a model's `Shape`, and a run's `Settings`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fire_dist.config.declaration import Declared, setting
from fire_dist.config.settings import (
    BIAS_HELP,
    DEFAULTS_WITH_A_TEACHER,
    MAX_PARAMETERS,
    OPTIMIZER_DEFAULTS,
    Hyperparameters,
    Sizes,
)
from fire_dist.errors import UserError
from fire_dist.families.base import Distilled, Family, HasVectors, Trainable
from fire_dist.families.table import FIELDS, MODELS, family_class


@dataclass(frozen=True)
class _FamilyName(Declared):
    model: str = setting("fire", "What a word is.", choices=MODELS)
    field: str = setting(
        "planar",
        "FIRE's field: planar layers as in the paper, a plain MLP, or our potential.",
        choices=FIELDS,
    )


@dataclass(frozen=True)
class Shape(Sizes, _FamilyName):
    """What a row of the table means: a family and its sizes, as a manifest stores them."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in Sizes.names():  # the family has filled in its usual sizes
            object.__setattr__(self, name, getattr(self.family, name))

    @cached_property
    def family(self) -> Family:
        return family_class(self.model, self.field).pick(self.to_dict())

    @property
    def width(self) -> int:
        """The number of parameters of a word."""
        return self.family.width


@dataclass(frozen=True)
class Settings(Hyperparameters, Shape):
    """The settings that determine the trained table. A run resumes only with the same values."""

    bias: bool = setting(True, BIAS_HELP)  # a bare `Shape` has none, like imported vectors

    def __post_init__(self) -> None:
        super().__post_init__()
        optimizer = self.optimizer or self.family.usual_optimizer
        has_teacher = isinstance(self.family, Distilled)
        defaults = DEFAULTS_WITH_A_TEACHER if has_teacher else OPTIMIZER_DEFAULTS
        for name, usual in {"optimizer": optimizer, **defaults[optimizer]}.items():
            if getattr(self, name) is None:
                object.__setattr__(self, name, usual)

    @cached_property
    def family(self) -> Trainable:
        family = self.shape.family
        if not isinstance(family, Trainable):
            raise UserError(f"{self.model} models cannot be trained")
        return family

    @property
    def shape(self) -> Shape:
        return Shape.pick(self.to_dict())


@dataclass(frozen=True)
class Budget(Declared):
    """A number of parameters or of dimensions, in place of a family's sizes."""

    parameters: int | None = setting(
        None,
        "Parameters a word at most. It chooses D, L or K, whichever the model has.",
        low=4,
        high=MAX_PARAMETERS,
    )
    dimensions: int | None = setting(
        None,
        "Of the vectors of a potential or a vector model, such as 300.",
        low=2,
        high=1024,
    )

    def _for_parameters(self, family: type[Family]) -> dict[str, int]:
        if not self.parameters or not issubclass(family, Trainable):
            return {}
        sizes = family.sizes_for(self.parameters)
        if min(sizes.values()) < 1:
            raise UserError(f"{self.parameters} parameters are too few for this model")
        return sizes

    def _for_dimensions(self, family: type[Family]) -> dict[str, int]:
        if not self.dimensions:
            return {}
        if not issubclass(family, Distilled | HasVectors):
            raise UserError("--dimensions is for vectors, which this model lacks: use --parameters")
        return {"teacher_dim" if issubclass(family, Distilled) else "dim": self.dimensions}

    @classmethod
    def applied(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the values, plus the sizes that their `parameters` and `dimensions` imply."""
        budget, name, sized = cls.pick(values), _FamilyName.pick(values), dict(values)
        family = family_class(name.model, name.field)
        implied = budget._for_parameters(family), budget._for_dimensions(family)
        for flag, sizes in zip(cls.names(), implied, strict=True):
            if given := [size.replace("_", "-") for size in sizes if sized.get(size) is not None]:
                raise UserError(f"--{flag} chooses --{given[0]}: give only one of them")
            sized |= sizes
        return sized
