"""FIRE word representations. `load` opens a model for queries, and needs no Ray and no GPU."""

import importlib
from typing import TYPE_CHECKING, Any

from fire_dist.errors import UnknownWordError, UserError

if TYPE_CHECKING:
    from fire_dist.blend import Blend
    from fire_dist.loading import load
    from fire_dist.model import Model
    from fire_dist.senses import Sense

__all__ = ["Blend", "Model", "Sense", "UnknownWordError", "UserError", "load"]

_HOMES = {"Blend": "blend", "Model": "model", "Sense": "senses", "load": "loading"}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `fire-dist --help` waits for no numerical library."""
    if name not in _HOMES:
        raise AttributeError(f"module 'fire_dist' has no attribute {name!r}")
    return getattr(importlib.import_module(f"fire_dist.{_HOMES[name]}"), name)
