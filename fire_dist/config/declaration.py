"""A setting is a dataclass field, declared once. Its flag, its check and its docs come from it."""

import dataclasses
import typing
from collections.abc import Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

import msgspec

from fire_dist.errors import UserError

_UNBOUNDED = 2**62
_SUFFIXES = {"k": 10**3, "m": 10**6, "b": 10**9}
_TRUTHS = {"yes": "true", "no": "false"}


def setting(
    default: Any, help: str, low: float = 0, high: float = _UNBOUNDED, choices: Iterable[str] = ()
) -> Any:
    """Declare a field of a `Declared` class.

    Args:
        default: The value if none is given. None lets the setting stay unset.
        help: A sentence for `--help` and the manual.
        low, high: The bounds of a number, both allowed.
        choices: The values that a text may have. Without them it may have any.
    """
    rules = {"help": help, "low": low, "high": high, "choices": tuple(choices)}
    return dataclasses.field(default=default, metadata=rules)


def value_type(field: dataclasses.Field[Any]) -> Any:
    """Return a field's type without its None: `int` for `int | None`."""
    return (typing.get_args(field.type) or [field.type])[0]


def only_set(values: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the values that are None, which is how a flag that was not given arrives."""
    return {name: value for name, value in values.items() if value is not None}


def _plain(text: str) -> str:
    """Spell 410M, 4.1e8 and 410_000_000 alike, and yes as true. Any other text stays."""
    factor = _SUFFIXES.get(text[-1:])
    with suppress(ArithmeticError):
        return str(Decimal(text[:-1]) * factor if factor else Decimal(text))
    return _TRUTHS.get(text, text)


def _converted(field: dataclasses.Field[Any], value: Any) -> Any:
    kind, text = value_type(field), str(value).strip().lower()
    low, high, choices = (field.metadata[key] for key in ("low", "high", "choices"))
    if choices:
        kind, expected = Literal[choices], f"one of {', '.join(choices)}"
    elif kind is str:
        return str(value)
    elif kind is bool:
        text, expected = _plain(text), "one of true, yes, false, no"
    else:
        span = f"of at least {low:g}" if high == _UNBOUNDED else f"from {low:g} to {high:g}"
        text, expected = _plain(text), f"a {'whole ' * (kind is int)}number {span}"
        kind = Annotated[kind, msgspec.Meta(ge=low, le=high)]
    try:
        return msgspec.convert(text, kind, strict=False)
    except msgspec.ValidationError:
        raise UserError(f"{field.name} must be {expected}, not {value!r}") from None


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
        """Build the group from those of the values that belong to it and are set."""
        own = {name: values.get(name) for name in cls.names()}
        return cls(**only_set(own))

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)
