"""Options that commands share, and the flags that come from declared settings."""

import dataclasses
from collections.abc import Callable
from typing import Any

import click

from eval.task_names import OTHER_TASKS, USUAL_TASKS
from fire_dist.config.declaration import Declared, value_type
from fire_dist.config.recipes import recipe_names
from fire_dist.config.settings import Execution

Decorator = Callable[[Any], Any]

DEFAULT_TASKS = ",".join(USUAL_TASKS)
_METAVARS = {int: "N", float: "X", str: "TEXT"}


def _flag(field: dataclasses.Field[Any]) -> Decorator:
    """Make a setting's flag. It has no default, so that a recipe's value can apply."""
    name, help, kind = field.name.replace("_", "-"), field.metadata["help"], value_type(field)
    if kind is bool:
        return click.option(f"--{name}/--no-{name}", default=None, help=help)
    if field.default:
        help += f" Default: {field.default}."
    metavar = "|".join(field.metadata["choices"]) or _METAVARS[kind]
    return click.option(f"--{name}", metavar=metavar, help=help)


def flags_of(*groups: type[Declared], but: tuple[str, ...] = ()) -> Decorator:
    """Add a flag for each setting of the groups, except those named in `but`."""
    fields = [field for group in groups for field in dataclasses.fields(group)]

    def decorate(command: Any) -> Any:
        for field in reversed(fields):
            if field.name not in but:
                command = _flag(field)(command)
        return command

    return decorate


def flag(names: str, default: Any, help: str = "", **options: Any) -> Decorator:
    """Declare a flag whose help ends in its default."""
    help = f"{help} Default: {default}.".lstrip()
    return click.option(*names.split(), default=default, help=help, **options)


def number(
    names: str, default: int, help: str = "", low: int = 1, high: int | None = None
) -> Decorator:
    return flag(names, default, help, type=click.IntRange(low, high))


def out(metavar: str) -> Decorator:
    help = "A path, or an s3:// or gs:// URL."
    return click.option("--out", required=True, metavar=metavar, help=help)


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
benchmarks = click.option("--benchmarks", metavar="DIR", help="A copy. Default: download them.")
engine = _flag(next(field for field in dataclasses.fields(Execution) if field.name == "engine"))
pairs = click.option("--pairs", multiple=True, metavar="FILE", help="Your own pairs, with scores.")
_RECIPES = f"{', '.join(recipe_names())} or a file. Default: potential, or the run's own."
recipe = click.option("--recipe", metavar="NAME|FILE", help=_RECIPES)
_TASKS = f"Some of {DEFAULT_TASKS} (the default) and {','.join(OTHER_TASKS)}."
table_encoding = click.option("--encoding", help="Of a table of uses. Default: UTF-8.")
tasks = click.option("--tasks", metavar="LIST", help=_TASKS)
task_workers = click.option(
    "--workers", type=click.IntRange(1), help="Tasks at a time. Default: one for each core."
)
