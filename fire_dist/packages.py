"""Our packages `eval`, `jobs` and `preprocessing` have names that users give their files too."""

import pickle
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

BESIDE_FIRE_DIST = ("eval", "jobs", "preprocessing")


class _Finder:
    """Looks in the folder that holds `fire_dist`, before Python looks along `sys.path`."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in BESIDE_FIRE_DIST:
            return None
        return PathFinder.find_spec(name, [str(Path(__file__).parent.parent)])


def prefer_own_packages() -> None:
    """From now on, importing `eval`, `jobs` or `preprocessing` gives fire-dist's package.

    Without this, a file such as `eval.py` beside the running script hides it. Importing `fire_dist`
    does not call this, so a program that only queries models keeps those names for its own files.
    """
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def call_pickled(function: bytes, *arguments: Any) -> Any:
    """Call a function in a worker process, where unpickling it is what imports its package."""
    prefer_own_packages()
    return pickle.loads(function)(*arguments)
