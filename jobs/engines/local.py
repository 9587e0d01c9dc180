"""The local engine: training in this process, and tasks in a process for each core."""

import multiprocessing
import os
import pickle
import threading
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from loky import ProcessPoolExecutor

from fire_dist.config.settings import Execution
from fire_dist.errors import UserError
from fire_dist.packages import call_pickled, safe_path
from fire_dist.training.progress import Progress
from fire_dist.training.restarts import Show, train_with_restarts
from jobs.engines import tasks
from jobs.engines.base import Engine, Pool
from jobs.engines.machine import explain_unusable_gpu, local_cores, usable_gpus
from jobs.engines.placement import NodeType, place
from jobs.engines.tasks import Outcome

if TYPE_CHECKING:
    from fire_dist.training.job import Job


def _new_process() -> ProcessPoolExecutor:
    """Start a pool of one. In a larger one, a process that dies would fail the others' tasks."""
    variables = tasks.ONE_CORE | {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # a large task is no leak
    start = pickle.dumps(tasks.end_with), os.getpid()
    return ProcessPoolExecutor(1, initializer=call_pickled, initargs=start, env=variables)


class _LocalPool(Pool):
    """Takes processes from `idle`, and leaves them there, since each took seconds to import."""

    def __init__(self, work: bytes, background: bool, idle: list[ProcessPoolExecutor]) -> None:
        self.capacity = local_cores()
        self._work, self._background, self._idle = work, background, idle
        self._busy: dict[Future[Outcome], ProcessPoolExecutor] = {}

    def _release_finished(self) -> None:
        for future in [future for future in self._busy if future.done()]:
            self._idle.append(self._busy.pop(future))

    def submit(self, item: bytes) -> Future[Outcome]:
        task = pickle.dumps(tasks.run), self._work, item, self._background
        self._release_finished()
        while True:
            with safe_path(), suppress(BrokenExecutor):  # if it has died, the next one is taken
                process = self._idle.pop() if self._idle else _new_process()
                future = process.submit(call_pickled, *task)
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
        if not usable_gpus():
            explain_unusable_gpu(execution.device)
        return place(replace(execution, workers="1"), self.node_types(), can_grow=False)

    def pool(self, work: bytes, background: bool) -> Pool:
        # A worker of a multiprocessing Pool is denied children that could outlive it. Ours cannot.
        multiprocessing.current_process()._config["daemon"] = False  # type: ignore[attr-defined]
        return _LocalPool(work, background, self._idle[background])

    def _end_idle(self, background: bool) -> None:
        while self._idle[background]:
            self._idle[background].pop().shutdown(kill_workers=True)

    def train(self, job: "Job", show: Show, stop: threading.Event) -> None:
        from fire_dist.kernels.cpu.threads import using_threads  # other stages need no torch here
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
        with using_threads(job.execution.threads or 1):
            train_with_restarts(attempt, show, stop, job.execution.max_failures)

    def close(self) -> None:
        self._end_idle(background=False)
        self._end_idle(background=True)
