"""`--sweep`: a model is trained with each combination of the swept settings that it takes."""

import re
from collections.abc import Collection, Sequence
from itertools import product
from typing import Any

from fire_dist.errors import UserError, suggestion
from fire_dist.families.settings import Budget, Settings
from fire_dist.profiles.settings import ProfileSettings

Sweep = dict[str, list[Any]]  # the values of each setting

_CLASSES = {name: group for group in (ProfileSettings, Budget, Settings) for name in group.names()}
_OWN_FLAGS = {
    "seed": "--seeds",
    "model": "--models",
    "field": "--models",
    "variant": "--models",
    "min_count": "prepare --min-count",
}


def _values(name: str, listed: str) -> list[Any]:
    if name in _OWN_FLAGS:
        raise UserError(f"--sweep does not take {name}: use {_OWN_FLAGS[name]}")
    texts = re.findall(r"[^\s,;]+", listed)
    if not texts:
        raise UserError("--sweep takes a setting and its values, such as window=3,5,7")
    if name not in _CLASSES:
        raise UserError(f"--sweep: there is no setting {name!r}{suggestion(name, list(_CLASSES))}")
    return [getattr(_CLASSES[name].pick({name: text}), name) for text in texts]


def parse_sweep(flags: Sequence[str]) -> Sweep:
    """Parse flags such as `window=3,5,7`. Each value is checked like its setting's own flag."""
    sweep: Sweep = {}
    for flag in flags:
        name, _, listed = flag.partition("=")
        name = name.strip(" -").lower().replace("-", "_")
        sweep[name] = list(dict.fromkeys(sweep.get(name, []) + _values(name, listed)))
    return sweep


def combinations(sweep: Sweep, taken: Collection[str]) -> list[dict[str, Any]]:
    """Return every combination of the swept settings in `taken`, or [{}] if there are none."""
    names = [name for name in sweep if name in taken]
    return [dict(zip(names, values, strict=True)) for values in product(*(sweep[n] for n in names))]
