"""Earlier names of modules. Programs import them, and so does a pickle of a model or a network."""

import importlib
import sys
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

# Within fire_dist: the earlier name, and the modules that now hold its contents.
MOVED = {
    "blend": ["query.blend"],
    "dataset": ["storage.dataset"],
    "explore": [],
    "explore.server": ["viz.explore.server"],
    "export": ["interop.export"],
    "firelang": ["interop.firelang"],
    "location": ["storage.location"],
    "model": ["query.model"],
    "run": ["storage.run"],
    "senses": ["query.sense", "query.senses"],
    "settings": ["config.settings", "config.recipes", "families.settings"],
    "shape": ["families.settings"],
    "stored": ["storage.stored"],
    "tokenizer": ["text.tokenizer"],
    "torch_module": ["query.torch_module"],
    "vocabulary": ["text.vocabulary"],
}


class _Importer(Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, earlier = name.partition(".")
        if package != "fire_dist" or earlier not in MOVED:
            return None
        return ModuleSpec(name, self, is_package=not MOVED[earlier])

    def exec_module(self, module: ModuleType) -> None:
        for home in MOVED[module.__name__.removeprefix("fire_dist.")]:
            contents = vars(importlib.import_module(f"fire_dist.{home}"))
            public = {name: value for name, value in contents.items() if not name.startswith("_")}
            vars(module).update(public)


def keep_importable() -> None:
    """Let `import fire_dist.model` and the like give the contents of their new homes."""
    sys.meta_path.append(_Importer())
