"""Files of settings: flat TOML, JSON or YAML."""

import json
import tomllib
from collections.abc import Callable, Sequence
from typing import Any

from fire_dist.errors import UserError, suggestion
from fire_dist.storage.location import Location
from fire_dist.storage.text_files import read_text

MAX_BYTES = 100_000
LIST_KEYS = ("corpus", "pairs")  # these may have several values


def _parse_yaml(text: str) -> Any:
    import yaml  # slow to import

    class Loader(yaml.SafeLoader):
        """Leaves whole numbers as they are typed: to YAML, 1:4 is 64 and 010 is 8."""

    Loader.add_constructor("tag:yaml.org,2002:int", Loader.construct_scalar)
    try:
        return yaml.load(text, Loader)
    except yaml.YAMLError as error:
        raise ValueError(error) from error


_PARSERS: dict[str, Callable[[str], Any]] = {
    "json": json.loads,
    "yaml": _parse_yaml,
    "yml": _parse_yaml,
}


def _parse(path: str) -> dict[Any, Any]:
    text = read_text(Location(path), MAX_BYTES)
    ending = path.rpartition(".")[2].lower()
    try:
        content = _PARSERS.get(ending, tomllib.loads)(text)
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{path} cannot be parsed (TOML, unless it ends in .json or .yaml): {error}"
        ) from error
    if not isinstance(content, dict):
        raise UserError(f"{path} must map the names of settings to values")
    return content


def read_settings_file(path: str, known: Sequence[str]) -> dict[str, Any]:
    """Read a file of settings, in which a name may have any letter case, and - for _.

    A name that is not `known` is refused. The values are not yet converted or checked.
    """
    values = {}
    for typed, value in _parse(path).items():
        key = str(typed).strip().lower().replace("-", "_")
        parts = value if isinstance(value, list) and key in LIST_KEYS else [value]
        if any(isinstance(part, list | dict) for part in parts):
            raise UserError(
                f"{path}: {key} must be a single value; the file has no sections or nested lists"
            )
        if key not in known:
            raise UserError(f"{path}: there is no setting {key!r}{suggestion(key, known)}")
        values[key] = value
    return values
