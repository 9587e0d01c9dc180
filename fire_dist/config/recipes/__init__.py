"""Recipes: named sets of settings, one TOML file in this folder for each."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fire_dist.config.declaration import only_set
from fire_dist.config.settings_files import read_settings_file
from fire_dist.errors import UserError

RECIPES = Path(__file__).parent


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
    """A recipe's values, overridden by those that are given.

    Args:
        recipe: The name of one of ours, or a file.
        given: Values by name. None counts as not given.
        known: The names that the recipe may hold.
    """
    values = read_settings_file(_file_of(recipe), known)
    overrides = only_set(given)
    if "triples" in overrides or "epochs" in overrides:  # either replaces the recipe's length
        values |= {"triples": None, "epochs": None}
    return values | overrides
