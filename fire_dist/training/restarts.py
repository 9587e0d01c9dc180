"""Going on from the last checkpoint after a failure. Both engines follow this rule."""

import logging
import threading
from collections.abc import Callable

from fire_dist.errors import UserError
from fire_dist.training.progress import Progress

log = logging.getLogger(__name__)

_FRUITLESS_ATTEMPTS = 3  # failures in a row without a step: a fault that no restart will heal

Show = Callable[[Progress], None]


def _wrapped(error: BaseException) -> BaseException | None:
    """Ray wraps the errors of its workers, of its controller, and of any remote call."""
    of_workers = getattr(error, "worker_failures", {}).values()
    inner = *of_workers, getattr(error, "controller_failure", None), getattr(error, "cause", None)
    return next((each for each in inner if isinstance(each, BaseException)), None)


def _cause(failure: BaseException) -> str:
    """The first line of a worker's own error: a traceback's last may be CUDA's general advice."""
    error = failure
    while inner := _wrapped(error):
        error = inner
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def train_with_restarts(
    attempt: Callable[[Show], BaseException | None],
    show: Show,
    stop: threading.Event,
    max_failures: int,
) -> None:
    """Make attempts until one does not fail.

    Args:
        attempt: Trains from the last checkpoint, and returns its failure, if it had one. It raises
            a user's mistake, which no restart would mend.
        show: Called with each report.
        stop: Once it is set, there is no restart.
        max_failures: Restarts at most, while no attempt gets further than all before it.
    """
    furthest_step = failures = fruitless = 0

    def note_and_show(progress: Progress) -> None:
        nonlocal furthest_step, failures, fruitless
        fruitless = 0
        if progress.step > furthest_step:  # a fault that always comes at one step is no progress
            furthest_step, failures = progress.step, 0
        show(progress)

    while True:
        fruitless += 1
        failure = attempt(note_and_show)
        if failure is None or stop.is_set():
            return
        failures += 1
        cause = _cause(failure)
        if fruitless == _FRUITLESS_ATTEMPTS or failures > max_failures:
            raise UserError(
                f"the workers failed {failures} times, at last with: {cause}"
            ) from failure
        log.warning("a worker failed, so all go on from the last checkpoint: %.300s", cause)
        del failure  # its traceback holds the failed attempt's table
