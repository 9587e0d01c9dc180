"""FIRE word representations. `train` makes a model, and `load` opens one for queries."""

import importlib
from typing import TYPE_CHECKING, Any

from fire_dist.errors import UnknownWordError as UnknownWordError
from fire_dist.errors import UserError as UserError
from fire_dist.packages import prefer_own_packages as prefer_own_packages

if TYPE_CHECKING:
    from fire_dist.change.ranking import Change as Change
    from fire_dist.change.shift import Shift as Shift
    from fire_dist.entry_points import find_senses as find_senses
    from fire_dist.entry_points import shift as shift
    from fire_dist.entry_points import train as train
    from fire_dist.loading import load as load
    from fire_dist.profiles.model import Profiles as Profiles
    from fire_dist.query.blend import Blend as Blend
    from fire_dist.query.model import Model as Model
    from fire_dist.query.sense import Sense as Sense
    from fire_dist.scikit_learn import TextEncoder as TextEncoder

_HOMES = {
    "Blend": "query.blend",
    "Change": "change.ranking",
    "Model": "query.model",
    "Profiles": "profiles.model",
    "Sense": "query.sense",
    "Shift": "change.shift",
    "TextEncoder": "scikit_learn",
    "find_senses": "entry_points",
    "load": "loading",
    "shift": "entry_points",
    "train": "entry_points",
}
__all__ = ["UnknownWordError", "UserError", "prefer_own_packages"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    """Import on first use, so that `fire-dist --help` waits for no numerical library."""
    if name not in _HOMES:
        raise AttributeError(f"module 'fire_dist' has no attribute {name!r}")
    return getattr(importlib.import_module(f"fire_dist.{_HOMES[name]}"), name)
