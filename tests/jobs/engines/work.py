"""Tasks for the engines' tests, in a module that a new process imports at once."""

import logging
import os
import signal
import sys
import time
from pathlib import Path


def sleep_and_log(seconds):
    time.sleep(seconds)
    logging.getLogger("fire_dist.work").info("slept %s", seconds)
    return seconds


def pid(_):
    return os.getpid()


def die_at_first(task):
    """Returns the number of attempts."""
    file, deaths = task
    with file.open("a") as attempts:
        attempts.write("x")
    if file.stat().st_size <= deaths:
        os.kill(os.getpid(), signal.SIGKILL)
    return file.stat().st_size


def hang(file):
    file.with_suffix(".new").write_text(str(os.getpid()))
    file.with_suffix(".new").rename(file)
    time.sleep(600)


if __name__ == "__main__":
    from jobs.engines.local import LocalEngine
    from tests.jobs.engines import work

    list(LocalEngine().execute(work.hang, [Path(sys.argv[1])], ""))
