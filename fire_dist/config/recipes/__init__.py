"""Recipes: named sets of settings, one TOML file in this folder for each."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fire_dist.config.declaration import only_set
from fire_dist.config.settings import SIZED_BY_PARAMETERS
from fire_dist.config.settings_files import read_settings_file
from fire_dist.errors import UserError

RECIPES = Path(__file__).parent
DEFAULT_RECIPE = "potential"
_FOLLOW_A_CHOICE = {"model": ["field"], "optimizer": ["learning_rate", "weight_decay"]}


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.toml"))


def _file_of(recipe: str) -> str:
    if recipe.lower() in recipe_names():
        return str(RECIPES / f"{recipe.lower()}.toml")
    if "." in recipe or "/" in recipe:
        return recipe
    names = ", ".join(recipe_names())
    raise UserError(f"there is no recipe {recipe!r}: choose {names} or name a file")


def with_recipe(recipe: str, given: Mapping[str, Any], known: Sequence[str]) -> dict[str, Any]:
    """Read one of our recipes or a file of `known` names, and lay the given values over it."""
    return overridden(read_settings_file(_file_of(recipe), known), given)


def overridden(values: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Lay given values over others, and drop those that conflict: `epochs` drops `triples`."""
    overrides = only_set(given)
    outdated = []
    if "triples" in overrides or "epochs" in overrides:
        outdated += ["triples", "epochs"]
    if "parameters" in overrides:
        outdated += SIZED_BY_PARAMETERS
    elif any(size in overrides for size in SIZED_BY_PARAMETERS):
        outdated += ["parameters"]
    if "dimensions" in overrides:
        outdated += ["teacher_dim", "dim"]
    elif "teacher_dim" in overrides or "dim" in overrides:
        outdated += ["dimensions"]
    for choice, its_settings in _FOLLOW_A_CHOICE.items():
        if len({str(each[choice]).lower() for each in (values, overrides) if choice in each}) > 1:
            outdated += its_settings
    return {name: value for name, value in values.items() if name not in outdated} | overrides
