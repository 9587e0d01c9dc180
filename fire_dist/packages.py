"""Our packages `eval`, `jobs` and `preprocessing` have names that users give their files too."""

import importlib.util
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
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
    """Make `eval`, `jobs` and `preprocessing` mean fire-dist's packages from here on.

    Without this, a file such as `eval.py` beside the running script hides it. Importing `fire_dist`
    does not call this, so a program that only queries models keeps those names for its own files.
    """
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def _is_hidden(name: str) -> bool:
    """Return whether importing this name would give a module of the user's."""
    found, ours = importlib.util.find_spec(name), _Finder.find_spec(name)
    return not (found and ours) or found.origin != ours.origin


def _take_out(packages: list[str]) -> dict[str, ModuleType]:
    names = [name for name in sys.modules if name.partition(".")[0] in packages]
    return {name: sys.modules.pop(name) for name in names}


_ours_set_aside: dict[str, ModuleType] = {}


@contextmanager
def own_packages() -> Iterator[None]:
    """Make the three names ours within the block. After it they mean what they did before."""
    hidden = list(filter(_is_hidden, BESIDE_FIRE_DIST))
    theirs = _take_out(hidden)
    sys.modules.update(_ours_set_aside)
    sys.meta_path.insert(0, _Finder)
    try:
        yield
    finally:
        sys.meta_path.remove(_Finder)
        _ours_set_aside.update(_take_out(hidden))
        sys.modules.update(theirs)


@contextmanager
def safe_path() -> Iterator[None]:
    """Keep the Pythons that the block starts from importing the working directory's files."""
    is_ours = "PYTHONSAFEPATH" not in os.environ
    os.environ.setdefault("PYTHONSAFEPATH", "1")
    try:
        yield
    finally:
        if is_ours:
            os.environ.pop("PYTHONSAFEPATH", None)


def call_pickled(function: bytes, *arguments: Any) -> Any:
    """Call a function in a worker process, where unpickling it is what imports its package."""
    prefer_own_packages()
    return pickle.loads(function)(*arguments)
