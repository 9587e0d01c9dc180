"""The settings that name a family: a model's `Shape`, and a run's `Settings`."""

from dataclasses import dataclass
from functools import cached_property

from fire_dist.config.declaration import Declared, setting
from fire_dist.config.settings import Hyperparameters, Sizes
from fire_dist.errors import UserError
from fire_dist.families.base import Family, Trainable
from fire_dist.families.table import FIELDS, MODELS, family_class


@dataclass(frozen=True)
class _FamilyName(Declared):
    model: str = setting(
        "fire", "What a word is. vectors come only from import and compare.", choices=MODELS
    )
    field: str = setting(
        "planar", "The field's network: planar layers or a plain MLP.", choices=FIELDS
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
        """Parameters a word."""
        return self.family.width


@dataclass(frozen=True)
class Settings(Hyperparameters, Shape):
    """All that decides the trained table. A run resumes only with the same values."""

    @cached_property
    def family(self) -> Trainable:
        family = self.shape.family
        if not isinstance(family, Trainable):
            raise UserError(f"{self.model} models are trained by fire-dist compare, not by train")
        return family

    @property
    def shape(self) -> Shape:
        return Shape.pick(self.to_dict())
