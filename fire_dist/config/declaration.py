"""A setting is a dataclass field, declared once. Its flag, its check and its docs come from it."""

import dataclasses
import math
import typing
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, Self

from fire_dist.errors import UserError

_UNBOUNDED = 2**62
_SUFFIXES = {"k": 10**3, "m": 10**6, "b": 10**9}
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


def setting(
    default: Any, help: str, low: float = 0, high: float = _UNBOUNDED, choices: Iterable[str] = ()
) -> Any:
    """A field of a `Declared` class.

    Args:
        default: The value if none is given. None lets the setting stay unset.
        help: A sentence for `--help` and the manual.
        low, high: The bounds of a number, both allowed.
        choices: The values that a text may have. Without them it may have any.
    """
    rules = {"help": help, "low": low, "high": high, "choices": tuple(choices)}
    return dataclasses.field(default=default, metadata=rules)


def value_type(field: dataclasses.Field[Any]) -> Any:
    """`int` for both `int` and `int | None`."""
    return (typing.get_args(field.type) or [field.type])[0]


def only_set(values: Mapping[str, Any]) -> dict[str, Any]:
    """Without the flags that were not given, so that what lies beneath them shows through."""
    return {name: value for name, value in values.items() if value is not None}


def _choice(name: str, value: Any, meanings: Mapping[str, Any]) -> Any:
    text = str(value).strip().lower()
    if text not in meanings:
        raise UserError(f"{name} must be one of {', '.join(meanings)}, not {value!r}")
    return meanings[text]


def _decimal(value: Any) -> Decimal:
    """410M, 4.1e8 and 410_000_000 are the same number."""
    text = str(value).strip().lower()
    if text[-1:] in _SUFFIXES:
        return Decimal(text[:-1]) * _SUFFIXES[text[-1]]
    return Decimal(text)


def _number(field: dataclasses.Field[Any], value: Any) -> int | float:
    kind = value_type(field)
    low, high = field.metadata["low"], field.metadata["high"]
    try:
        number = float(_decimal(value))
    except (ArithmeticError, ValueError):
        number = math.nan
    if low <= number <= high and (kind is float or number.is_integer()):
        return kind(_decimal(value))
    noun = "a whole number" if kind is int else "a number"
    span = f"of at least {low:g}" if high == _UNBOUNDED else f"from {low:g} to {high:g}"
    raise UserError(f"{field.name} must be {noun} {span}, not {value!r}")


def _converted(field: dataclasses.Field[Any], value: Any) -> Any:
    if choices := field.metadata["choices"]:
        return _choice(field.name, value, {choice: choice for choice in choices})
    if value_type(field) is bool:
        return _choice(field.name, value, _TRUTHS)
    if value_type(field) is str:
        return str(value)
    return _number(field, value)


@dataclasses.dataclass(frozen=True)
class Declared:
    """A group of settings. It converts and checks every field on construction."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            is_unset = value is None and field.default is None
            if not is_unset:
                object.__setattr__(self, field.name, _converted(field, value))

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """From those of the values that belong to this group and are set."""
        own = {name: values.get(name) for name in cls.names()}
        return cls(**only_set(own))

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)
