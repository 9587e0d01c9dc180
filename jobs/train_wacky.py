#!/usr/bin/env python3
"""The whole pipeline as one Ray job: `fire-dist train` with the wacky recipe.

\b
    ray job submit --working-dir . -- python jobs/train_wacky.py s3://b/wacky --out s3://b/run

What the arguments leave open comes from FIRE_DIST_CORPUS, FIRE_DIST_OUT and the like (one variable
for each flag), then from the settings file that FIRE_DIST_SETTINGS names, or else from
fire-dist.toml in the working directory.
"""

import copy
import os
from typing import Any

import click

from fire_dist.config.settings_files import LIST_KEYS, read_settings_file
from fire_dist.errors import UserError
from jobs import cli
from jobs.commands.training import train

SETTINGS_FILE = "fire-dist.toml"
NO_CORPUS = (
    "no corpus is named: pass it as an argument, or set FIRE_DIST_CORPUS, or `corpus` in "
    "fire-dist.toml. WaCky (ukWaC and WaCkypedia_EN) is given out on request by the WaCky project, "
    "https://wacky.sslmit.unibo.it. To try text8, run `fire-dist download text8` and pass the path "
    "that it prints, with --recipe text8."
)


def _from_file(keys: list[str]) -> dict[str, Any]:
    if file := os.environ.get("FIRE_DIST_SETTINGS"):
        return read_settings_file(file, keys)
    return read_settings_file(SETTINGS_FILE, keys) if os.path.exists(SETTINGS_FILE) else {}


def _from_environment(keys: list[str]) -> dict[str, str]:
    variables = {key: f"FIRE_DIST_{key.upper()}" for key in keys}
    return {key: os.environ[name] for key, name in variables.items() if name in os.environ}


def _defaults() -> dict[str, Any]:
    """Read defaults for `train` from the file and the environment, where `inputs` is `corpus`."""
    keys = ["corpus" if option.name == "inputs" else str(option.name) for option in train.params]
    values = {"engine": "ray"} | _from_file(keys) | _from_environment(keys)
    for key in LIST_KEYS:
        if isinstance(values.get(key), str):
            values[key] = [values[key]]
    return {"inputs" if key == "corpus" else key: value for key, value in values.items()}


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def job(arguments: tuple[str, ...]) -> None:
    defaults = _defaults()
    if not arguments and not defaults.get("inputs"):
        raise UserError(NO_CORPUS)
    command = copy.copy(train)
    command.help = __doc__
    try:
        command.main(
            arguments, "train_wacky.py", standalone_mode=False, default_map=defaults, obj="wacky"
        )
    except click.MissingParameter as error:
        if error.param and error.param.name == "inputs":
            raise UserError(NO_CORPUS) from None
        raise


if __name__ == "__main__":
    cli.main(job)
