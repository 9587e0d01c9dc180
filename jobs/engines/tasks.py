"""What happens inside a task's process, on either engine. It imports little, to start soon."""

import os
import pickle
import signal
import threading
import time
from logging.handlers import BufferingHandler
from typing import Any, NamedTuple

from fire_dist.errors import UserError
from jobs import display

ONE_CORE = {"NUMBA_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


class Outcome(NamedTuple):
    output: Any
    error: Exception | None  # returned, since Ray would bury a user's mistake in a traceback
    log_lines: list[tuple[int, str]]  # with their levels, for the driver to show


def end_with(parent: int) -> None:
    """Leave Ctrl-C to the command, and write nothing more once that has been killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # what a task prints is no result
    threading.Thread(target=watch, daemon=True).start()


def run(work: bytes, item: bytes, background: bool) -> Outcome:
    """Call work(item), both pickled. A `background` task lowers its process to idle priority."""
    if background and hasattr(os, "sched_setscheduler"):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    lines = BufferingHandler(capacity=1000)
    display.start_log(lines)
    output = None
    mistake: UserError | OSError | None = None
    try:
        output = pickle.loads(work)(pickle.loads(item))
    except UserError as error:
        mistake = error
    except OSError as error:
        mistake = OSError(str(error))  # not every storage library's own can be pickled
    return Outcome(output, mistake, [(line.levelno, line.getMessage()) for line in lines.buffer])
