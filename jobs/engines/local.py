"""The local engine: training in this process, and tasks in a process for each core."""

import os
import pickle
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from loky import ProcessPoolExecutor

from fire_dist.config.settings import Execution
from fire_dist.errors import UserError
from fire_dist.packages import call_pickled
from fire_dist.training.progress import Progress
from fire_dist.training.restarts import Show, train_with_restarts
from jobs.engines import tasks
from jobs.engines.base import Engine, Pool
from jobs.engines.machine import local_cores, usable_gpus
from jobs.engines.placement import NodeType, place
from jobs.engines.tasks import Outcome

if TYPE_CHECKING:
    from fire_dist.training.job import Job

# loky would take a task that imports torch for a leak, and start its process anew.
_VARIABLES = tasks.ONE_CORE | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}


@contextmanager
def _safe_path() -> Iterator[None]:
    """The processes that loky starts must not take a user's tokenize.py for Python's own."""
    before = os.environ.get("PYTHONSAFEPATH", "")
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        os.environ["PYTHONSAFEPATH"] = before  # empty means unset


def _new_process() -> ProcessPoolExecutor:
    """An executor of its own for each process, so that one's death costs no other's task."""
    setup = pickle.dumps(tasks.follow_parent), os.getpid()
    return ProcessPoolExecutor(1, initializer=call_pickled, initargs=setup, env=_VARIABLES)


class _LocalPool(Pool):
    """Takes processes from `idle`, and leaves them there, since each took seconds to import."""

    def __init__(self, work: bytes, background: bool, idle: list[ProcessPoolExecutor]) -> None:
        self.capacity = local_cores()
        self._work, self._background, self._idle = work, background, idle
        self._busy: dict[Future[Outcome], ProcessPoolExecutor] = {}

    def _release_finished(self) -> None:
        for future in [future for future in self._busy if future.done()]:
            process = self._busy.pop(future)
            if future.exception():
                process.shutdown(kill_workers=True)
            else:
                self._idle.append(process)

    @_safe_path()
    def submit(self, item: bytes) -> Future[Outcome]:
        self._release_finished()
        process = self._idle.pop() if self._idle else _new_process()
        arguments = pickle.dumps(tasks.run), self._work, item, self._background
        try:
            future = process.submit(call_pickled, *arguments)
        except BrokenExecutor:  # it died while it was idle
            return self.submit(item)
        self._busy[future] = process
        return future

    def close(self) -> None:
        self._release_finished()
        for process in self._busy.values():
            process.shutdown(kill_workers=True)


class LocalEngine(Engine):
    def __init__(self) -> None:
        # A priority cannot be raised again, so tasks in the background have their own processes.
        self._idle: dict[bool, list[ProcessPoolExecutor]] = {False: [], True: []}

    def node_types(self) -> list[NodeType]:
        return [NodeType(local_cores(), usable_gpus(), count=1)]

    def place(self, execution: Execution) -> Execution:
        return place(replace(execution, workers="1"), self.node_types(), can_grow=False)

    def pool(self, work: bytes, background: bool) -> Pool:
        return _LocalPool(work, background, self._idle[background])

    def _end_idle(self, background: bool) -> None:
        while self._idle[background]:
            self._idle[background].pop().shutdown(kill_workers=True)

    def train(self, job: "Job", show: Show, stop: threading.Event) -> None:
        from fire_dist.kernels.cpu.threads import use_threads  # other stages need no torch here
        from fire_dist.training import loop

        def attempt(show: Show) -> Exception | None:
            def report(progress: Progress) -> bool:
                show(progress)
                return stop.is_set()

            try:
                loop.train(job, job.execution.device, report)
            except UserError:
                raise
            except Exception as failure:  # such as a bucket that did not answer
                return failure
            return None

        self._end_idle(background=False)  # training may need their memory
        use_threads(job.execution.threads or 1)
        train_with_restarts(attempt, show, stop, job.execution.max_failures)

    def close(self) -> None:
        self._end_idle(background=False)
        self._end_idle(background=True)
