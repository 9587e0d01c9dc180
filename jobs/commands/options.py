"""Options that commands share, and the flags that come from declared settings."""

import dataclasses
from collections.abc import Callable
from typing import Any

import click

from fire_dist.declare import Declared, value_type
from fire_dist.settings import Execution, Settings
from preprocessing.settings import Preparation

Decorator = Callable[[Any], Any]

RECIPE_KEYS = [*Preparation.names(), *Settings.names(), *Execution.names()]
ALL_TASKS = "words,sts,wic,senses,heldout"

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
benchmarks = click.option("--benchmarks", metavar="DIR", help="A copy of the benchmarks. Default: download them.")
pairs = click.option("--pairs", multiple=True, metavar="FILE", help="Your own word or sentence pairs with scores.")
recipe = click.option(
    "--recipe", default="default", metavar="NAME|FILE", help="default, senses, text8, wacky or a file."
)
tasks = click.option("--tasks", metavar="LIST", help=f"Some of {ALL_TASKS}. Default: all.")
task_workers = click.option("--workers", type=click.IntRange(1), help="Tasks at a time. Default: one for each core.")


def out(metavar: str) -> Decorator:
    return click.option("--out", required=True, metavar=metavar, help="A path, or an s3:// or gs:// URL.")


def _flag(field: dataclasses.Field[Any]) -> Decorator:
    """Unset by default, so that a recipe's value shows through. The dataclass converts and checks."""
    flag, kind = field.name.replace("_", "-"), value_type(field)
    help = field.metadata["help"] + (f" Default: {field.default}." if field.default and kind is not bool else "")
    if kind is bool:
        return click.option(f"--{flag}/--no-{flag}", default=None, help=help)
    metavar = "|".join(field.metadata["choices"]) or {int: "N", float: "X", str: "TEXT"}[kind]
    return click.option(f"--{flag}", metavar=metavar, help=help)


def flags_of(*groups: type[Declared], but: tuple[str, ...] = ()) -> Decorator:
    def decorate(command: Any) -> Any:
        for field in reversed([field for group in groups for field in dataclasses.fields(group)]):
            command = command if field.name in but else _flag(field)(command)
        return command

    return decorate
