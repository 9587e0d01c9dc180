"""A process that runs tasks for the local engine, one at a time, over a pair of pipes.

Python's own pool would import the user's main script again, fail all tasks when one process dies,
and have no way to end a task that runs.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import BrokenExecutor
from contextlib import suppress

from jobs.engines import tasks
from jobs.engines.tasks import Outcome

_PROGRAM = f"import fire_dist; fire_dist.prefer_own_packages(); import {__name__} as m; m.serve()"


class TaskProcess:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # With -P, it imports from where we do, and not from the working directory.
            env=os.environ | tasks.ONE_CORE | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the command to handle
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, work: bytes, item: bytes, background: bool) -> Outcome:
        """`tasks.run` in that process. Raises `BrokenExecutor` if it dies."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests and answers
        try:
            pickle.dump((work, item, background), requests)
            requests.flush()
            return pickle.load(answers)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self.kill()
            raise BrokenExecutor from error

    def kill(self) -> None:
        """Safe while another thread is in `run`."""
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        with suppress(BrokenPipeError), self._process:  # which closes the pipes
            pass


def _end_with(parent: int) -> None:
    """A task must not go on writing after its command was killed."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def serve() -> None:
    """The other end of a `TaskProcess`."""
    threading.Thread(target=_end_with, args=[int(sys.argv[1])], daemon=True).start()
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a task prints is no answer
    with suppress(EOFError, BrokenPipeError):
        while True:
            request = pickle.load(sys.stdin.buffer)
            try:
                answer = pickle.dumps(tasks.run(*request))
            except Exception:
                failure = RuntimeError(f"a task failed:\n{traceback.format_exc()}")
                answer = pickle.dumps(Outcome(None, failure, []))
            answers.write(answer)
            answers.flush()
