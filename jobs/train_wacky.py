#!/usr/bin/env python3
"""The whole pipeline as one Ray job: `fire-dist train` with the wacky recipe.

    ray job submit --working-dir . -- python jobs/train_wacky.py s3://bucket/wacky --out s3://bucket/run

What the arguments leave open comes from FIRE_DIST_CORPUS, FIRE_DIST_OUT and the like (one variable for each flag),
then from the settings file that FIRE_DIST_SETTINGS names, or else from fire-dist.toml in the working directory.
"""

import copy
import os
from typing import Any

import click

from fire_dist.declare import read_settings_file
from fire_dist.errors import UserError
from jobs import cli
from jobs.commands.training import train

SETTINGS_FILE = "fire-dist.toml"
NO_CORPUS = (
    "no corpus is named: pass it as an argument, or set FIRE_DIST_CORPUS, or `corpus` in fire-dist.toml. "
    "WaCky (ukWaC and WaCkypedia_EN) is given out on request by the WaCky project, https://wacky.sslmit.unibo.it. "
    "To try text8, run `fire-dist download text8` and pass the path that it prints, with --recipe text8."
)


def _defaults() -> dict[str, Any]:
    """By the names of `train`'s parameters."""
    keys = {"corpus" if p.name == "inputs" else str(p.name): str(p.name) for p in train.params}
    file = os.environ.get("FIRE_DIST_SETTINGS") or (SETTINGS_FILE if os.path.exists(SETTINGS_FILE) else None)
    values = {"recipe": "wacky"} | (read_settings_file(file, list(keys)) if file else {})
    values |= {key: os.environ[name] for key in keys if (name := f"FIRE_DIST_{key.upper()}") in os.environ}
    lists = {key: [values[key]] for key in ("corpus", "pairs") if isinstance(values.get(key), str)}
    return {keys[key]: value for key, value in (values | lists).items()}


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def job(arguments: tuple[str, ...]) -> None:
    defaults, command = _defaults(), copy.copy(train)
    command.help = __doc__
    if not arguments and not defaults.get("inputs"):
        raise UserError(NO_CORPUS)
    try:
        command.main(arguments, "train_wacky.py", standalone_mode=False, default_map=defaults)
    except click.MissingParameter as error:
        raise UserError(NO_CORPUS) if error.param and error.param.name == "inputs" else error from None


if __name__ == "__main__":
    cli.run(job)
