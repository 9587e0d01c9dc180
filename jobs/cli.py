"""The fire-dist command."""

import gc
import io
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from fire_dist import signals
from fire_dist.errors import UserError
from jobs import display
from jobs.commands import concordance, converting, querying, scoring, senses, training


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="fire-dist")
def commands() -> None:
    """Train, score and query FIRE word representations.

    MODEL is a model, checkpoint or run folder.
    """


for module in training, scoring, querying, senses, concordance, converting:
    for command in vars(module).values():
        if isinstance(command, click.Command):
            commands.add_command(command)


def _fail(message: str, status: int) -> NoReturn:
    print(f"fire-dist: {' '.join(message.splitlines())}", file=sys.stderr)
    sys.exit(status)


def run(command: click.Command, arguments: Sequence[str] | None = None) -> None:
    """Run a command on these arguments, or else on the process's.

    A user's mistake is one line and status 2. An interruption is one line and 128 plus the signal's
    number.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal has every letter
        sys.stdout.reconfigure(errors="backslashreplace")
    display.start_log()
    try:
        name = "fire-dist" if command is commands else None
        with signals.unwinding():
            command.main(arguments, name, standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        print(error.format_message())
    except click.ClickException as error:
        _fail(f"{error.format_message()} (see --help)", 2)
    except (UserError, OSError) as error:
        _fail(str(error), 2)
    except ModuleNotFoundError as error:
        _fail(f"this needs {error.name}, which is not installed: run pip install fire-dist", 2)
    except click.Abort as error:
        number = (
            cause.args[0]
            if isinstance(cause := error.__cause__, signals.Terminated)
            else signal.SIGINT
        )
        _fail("stopped; run the same command again to go on", 128 + number)


def main(command: click.Command = commands) -> None:
    # Importing torch and numba makes many objects, which Python would search again and again.
    gc.set_threshold(100_000)
    run(command)
