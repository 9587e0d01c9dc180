"""Restarts training from the last checkpoint after a failure. Both engines use this."""

import logging
import threading
from collections.abc import Callable

from fire_dist.errors import UserError
from fire_dist.training.progress import Progress

log = logging.getLogger(__name__)

_MOST_STALLED_ATTEMPTS = 3  # failures in a row without a step: a fault that no restart will heal

Show = Callable[[Progress], None]


def _wrapped(error: BaseException) -> BaseException | None:
    """Return the error inside one of Ray's wrappers: a worker's, a controller's or a call's."""
    of_workers = getattr(error, "worker_failures", {}).values()
    inner = *of_workers, getattr(error, "controller_failure", None), getattr(error, "cause", None)
    return next((each for each in inner if isinstance(each, BaseException)), None)


def _innermost(error: BaseException) -> BaseException:
    while inner := _wrapped(error):
        error = inner
    return error


def _described(error: BaseException) -> str:
    """Return an error's first line: its last may be only CUDA's general advice."""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def train_with_restarts(
    attempt: Callable[[Show], BaseException | None],
    show: Show,
    stop: threading.Event,
    max_failures: int,
) -> None:
    """Call `attempt` until it succeeds, or raise `UserError` after too many failures.

    Args:
        attempt: Trains from the last checkpoint, and returns its failure, if it had one. It raises
            a `UserError`, which no restart would fix.
        show: Called with each report.
        stop: Once it is set, there is no restart.
        max_failures: The most restarts in a row that may fail to get past the furthest step.
    """
    furthest_step = failures = stalled = 0

    def note_and_show(progress: Progress) -> None:
        nonlocal furthest_step, failures, stalled
        stalled = 0
        if progress.step > furthest_step:  # a fault that always comes at one step is no progress
            furthest_step, failures = progress.step, 0
        show(progress)

    while True:
        stalled += 1
        failure = attempt(note_and_show)
        if failure is None or stop.is_set():
            return
        failures += 1
        if isinstance(error := _innermost(failure), UserError):
            raise error
        cause = _described(error)
        if stalled == _MOST_STALLED_ATTEMPTS or failures > max_failures:
            raise UserError(
                f"the workers failed {failures} times, at last with: {cause}"
            ) from failure
        log.warning("a worker failed, so all go on from the last checkpoint: %.300s", cause)
        del failure, error  # its traceback holds the failed attempt's table
