"""Settings are dataclass fields, declared once. Flags, recipe files and the docs' tables come from them."""

import dataclasses
import json
import math
import tomllib
import typing
from collections.abc import Mapping
from decimal import Decimal
from functools import partial
from typing import Any, Self

from fire_dist.errors import UserError, suggestion

_SUFFIXES = {"k": 10**3, "m": 10**6, "b": 10**9}
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


def setting(default: Any, help: str, low: float = 0, high: float = 2**62, choices: tuple[str, ...] = ()) -> Any:
    return dataclasses.field(default=default, metadata={"help": help, "low": low, "high": high, "choices": choices})


def value_type(field: dataclasses.Field[Any]) -> Any:
    """`int` for both `int` and `int | None`."""
    return (typing.get_args(field.type) or [field.type])[0]


def _number(text: str) -> Decimal:
    """410M, 4.1e8 and 410_000_000 are the same number."""
    return Decimal(text[:-1]) * _SUFFIXES[text[-1]] if text[-1:] in _SUFFIXES else Decimal(text)


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    kind, rules, text = value_type(field), field.metadata, str(value).strip().lower()
    if kind is str and not rules["choices"]:
        return str(value)
    if kind is str or kind is bool:
        allowed = _TRUTHS if kind is bool else {choice: choice for choice in rules["choices"]}
        if text not in allowed:
            raise UserError(f"{field.name} must be one of {', '.join(allowed)}, not {value!r}")
        return allowed[text]
    try:
        number = float(_number(text))
    except (ArithmeticError, ValueError):
        number = math.nan
    if not rules["low"] <= number <= rules["high"] or (kind is int and not number.is_integer()):
        noun = "a whole number" if kind is int else "a number"
        span = (
            f"of at least {rules['low']:g}" if rules["high"] == 2**62 else f"from {rules['low']:g} to {rules['high']:g}"
        )
        raise UserError(f"{field.name} must be {noun} {span}, not {value!r}")
    return kind(_number(text))


@dataclasses.dataclass(frozen=True)
class Declared:
    """Converts and checks every field on construction."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is not None or field.default is not None:
                object.__setattr__(self, field.name, _checked(field, value))

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def pick(cls, values: Mapping[str, Any]) -> Self:
        """From those of the values that are ours and are set."""
        return cls(**only_set({name: values.get(name) for name in cls.names()}))

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def changes_from(self, before: Mapping[str, Any]) -> list[str]:
        """In words, for a refusal."""
        changed = {name: value for name, value in self.to_dict().items() if before.get(name) != value}
        return [f"{name} was {before.get(name)} and is now {value}" for name, value in changed.items()]


def only_set(values: Mapping[str, Any]) -> dict[str, Any]:
    """Without the flags that were not given, so that what lies beneath them shows through."""
    return {name: value for name, value in values.items() if value is not None}


def read_settings_file(path: str, known: list[str]) -> dict[str, Any]:
    """A flat TOML, JSON or YAML file of settings. Unknown keys are refused."""
    import yaml

    from fire_dist.location import Location
    from fire_dist.text_files import read_text

    class Loader(yaml.SafeLoader):
        """Leaves whole numbers as they are typed: to YAML, 1:4 is 64 and 010 is 8."""

    Loader.add_constructor("tag:yaml.org,2002:int", Loader.construct_scalar)
    parsers = {"json": json.loads} | dict.fromkeys(["yaml", "yml"], partial(yaml.load, Loader=Loader))
    text = read_text(Location(path), max_bytes=100_000)
    try:
        content = parsers.get(path.rpartition(".")[2].lower(), tomllib.loads)(text)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise UserError(f"{path} cannot be parsed (TOML, unless it ends in .json or .yaml): {error}") from error
    if not isinstance(content, dict):
        raise UserError(f"{path} must map the names of settings to values")
    values = {str(key).strip().lower().replace("-", "_"): value for key, value in content.items()}
    for key, value in values.items():
        parts = value if isinstance(value, list) and key in ("corpus", "pairs") else [value]
        if any(isinstance(part, list | dict) for part in parts):
            raise UserError(f"{path}: {key} must be a single value; the file has no sections or nested lists")
        if key not in known:
            raise UserError(f"{path}: there is no setting {key!r}{suggestion(key, known)}")
    return values
