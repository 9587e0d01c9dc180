"""FIRE word representations. `train` makes a model, and `load` opens one for queries."""

import importlib
from typing import TYPE_CHECKING, Any

from fire_dist.errors import UnknownWordError, UserError
from fire_dist.packages import prefer_own_packages

if TYPE_CHECKING:
    from fire_dist.change.shift import Change, Shift
    from fire_dist.entry_points import shift, train
    from fire_dist.loading import load
    from fire_dist.profiles.model import Profiles
    from fire_dist.query.blend import Blend
    from fire_dist.query.model import Model
    from fire_dist.query.sense import Sense

__all__ = [
    "Blend",
    "Change",
    "Model",
    "Profiles",
    "Sense",
    "Shift",
    "UnknownWordError",
    "UserError",
    "load",
    "prefer_own_packages",
    "shift",
    "train",
]

_HOMES = {
    "Blend": "query.blend",
    "Change": "change.shift",
    "Model": "query.model",
    "Profiles": "profiles.model",
    "Sense": "query.sense",
    "Shift": "change.shift",
    "load": "loading",
    "shift": "entry_points",
    "train": "entry_points",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `fire-dist --help` waits for no numerical library."""
    if name not in _HOMES:
        raise AttributeError(f"module 'fire_dist' has no attribute {name!r}")
    return getattr(importlib.import_module(f"fire_dist.{_HOMES[name]}"), name)
