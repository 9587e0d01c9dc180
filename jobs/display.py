"""Results go to standard output. The log and progress go to standard error."""

import json
import logging
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from fire_dist.executor import Output

if TYPE_CHECKING:
    from eval.results import Result

log = logging.getLogger(f"fire_dist.{__name__}")

_ALL_OURS = logging.getLogger("fire_dist")  # the loggers of all four packages lie below it
_LINE_SECONDS = 10.0
# In a notebook, rich would make a block of HTML of each line.
_errors = Console(
    stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True, force_jupyter=False
)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warning = "warning: " if record.levelno >= logging.WARNING else ""
        _errors.print(f"{time.strftime('%H:%M:%S')} {warning}{record.getMessage()}")


def start_log(handler: logging.Handler | None = None) -> None:
    """Send the log to a handler, or else to standard error."""
    _ALL_OURS.handlers, _ALL_OURS.propagate = [handler or _Handler()], False
    _ALL_OURS.setLevel(logging.INFO)


@contextmanager
def log_for_python() -> Iterator[None]:
    """Show the log during the block. A handler or a level that the user gave `fire_dist` holds."""
    handlers, propagate, level = _ALL_OURS.handlers, _ALL_OURS.propagate, _ALL_OURS.level
    if not handlers:
        start_log()
    _ALL_OURS.setLevel(level or logging.INFO)
    try:
        yield
    finally:
        _ALL_OURS.handlers, _ALL_OURS.propagate = handlers, propagate
        _ALL_OURS.setLevel(level)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int, str], None]]:
    """Show a bar on a terminal, or else a line now and then. Yields `update(done, remark)`."""
    columns = (
        TextColumn(label),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.description}"),
        TimeRemainingColumn(),
    )
    has_bar = _errors.is_terminal
    with Progress(*columns, console=_errors, transient=True, disable=not has_bar) as bar:
        task = bar.add_task("", total=total)
        written_at = time.monotonic()

        def update(done: int, remark: str) -> None:
            nonlocal written_at
            bar.update(task, completed=done, description=remark)
            if not has_bar and done < total and time.monotonic() - written_at > _LINE_SECONDS:
                written_at = time.monotonic()
                seconds_left = bar.tasks[0].time_remaining
                rest = "" if seconds_left is None else f", {timedelta(seconds=seconds_left)} left"
                log.info("%s %d%%: %s%s", label, 100 * done // total, remark, rest)

        yield update


def with_bar(outputs: Iterator[Output], total: int, label: str) -> Iterator[Output]:
    """Yield the outputs of `total` tasks, and count them on a progress bar."""
    if not total:
        return
    with progress(label, total) as update:
        for done, output in enumerate(outputs, 1):
            update(done, f"{done} of {total}")
            yield output


def show(renderable: RenderableType) -> None:
    width = None if sys.stdout.isatty() else 200  # a pipe has no width to fit
    Console(markup=False, highlight=False, emoji=False, width=width).print(renderable)


def one_line(text: str) -> str:
    """Return a user's text with one space for each run of spaces, line ends and control codes."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)


def guessed(*queries: object) -> dict[str, list[str]]:
    """Return the key of JSON that tells of guessed words, if the queries have any."""
    from fire_dist.query.blend import Blend

    words = [word for query in queries if isinstance(query, Blend) for word in query.guessed]
    return {"guessed": words} if words else {}


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=1))


def show_results(results: list["Result"], as_json: bool) -> None:
    from eval import results as forms  # it needs numpy, which --help does without

    if as_json:
        show_json(forms.as_json(results))
    elif results:
        show(forms.as_table(results))


def _fact(name: str, value: Any) -> str:
    if isinstance(value, dict):
        parts = [f"{key} {part}" for key, part in value.items() if part is not None]
        return f"{name}: {', '.join(parts) or 'none'}"
    if "bytes" in name:
        return f"{name.replace('_bytes', '')}: {value / 1e6:,.0f} MB"
    return f"{name}: {value:,}" if type(value) is int else f"{name}: {value}"


def lines_of(facts: Mapping[str, Any]) -> list[str]:
    """Return a line for each fact, and for each item of a list."""
    listed = {name: value if isinstance(value, list) else [value] for name, value in facts.items()}
    return [_fact(name, value) for name, values in listed.items() for value in values]


def show_facts(facts: Mapping[str, Any], as_json: bool = False) -> None:
    if as_json:
        show_json(facts)
    else:
        print("\n".join(lines_of(facts)))
