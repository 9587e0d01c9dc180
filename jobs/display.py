"""Results on standard output; the log and progress on standard error, as bars on a terminal and as lines elsewhere."""

import json
import logging
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

log = logging.getLogger(__name__)

_LINE_SECONDS = 10.0
_errors = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warning = "warning: " if record.levelno >= logging.WARNING else ""
        _errors.print(f"{time.strftime('%H:%M:%S')} {warning}{record.getMessage()}")


def start_log(handler: logging.Handler | None = None) -> None:
    for package in "fire_dist", "preprocessing", "eval", "jobs":
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [handler or _Handler()], False
        logger.setLevel(logging.INFO)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int, str], None]]:
    """Yields `update(done, remark)`."""
    columns = (
        TextColumn(label),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.description}"),
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=_errors, transient=True, disable=not _errors.is_terminal) as bar:
        task, written_at = bar.add_task("", total=total), time.monotonic()

        def update(done: int, remark: str) -> None:
            nonlocal written_at
            bar.update(task, completed=done, description=remark)
            if bar.disable and done < total and time.monotonic() - written_at > _LINE_SECONDS:
                written_at, left = time.monotonic(), bar.tasks[0].time_remaining
                rest = "" if left is None else f", {timedelta(seconds=left)} left"
                log.info("%s %d%%: %s%s", label, 100 * done // total, remark, rest)

        yield update


def show(renderable: Any) -> None:
    width = None if sys.stdout.isatty() else 200  # a pipe has no width to fit
    Console(markup=False, highlight=False, emoji=False, width=width).print(renderable)


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=1))


def show_facts(facts: Mapping[str, Any], as_json: bool = False) -> None:
    if as_json:
        show_json(facts)
        return
    for name, value in facts.items():
        if isinstance(value, dict):
            value = ", ".join(f"{key} {part}" for key, part in value.items() if part is not None) or "none"
        elif "bytes" in name:
            name, value = name.replace("_bytes", ""), f"{value / 1e6:,.0f} MB"
        print(f"{name}: {value:,}" if type(value) is int else f"{name}: {value}")
