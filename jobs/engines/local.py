"""The local engine: training in this process, and tasks in a process for each core."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING

from fire_dist.config.settings import Execution
from fire_dist.errors import UserError
from fire_dist.training.progress import Progress
from fire_dist.training.restarts import Show, train_with_restarts
from jobs.engines.base import Engine, Pool
from jobs.engines.machine import explain_unusable_gpu, local_cores, usable_gpus
from jobs.engines.placement import NodeType, place
from jobs.engines.task_process import TaskProcess
from jobs.engines.tasks import Outcome

if TYPE_CHECKING:
    from fire_dist.training.job import Job


class _LocalPool(Pool):
    """Takes processes from `idle`, and leaves them there, since each took seconds to import."""

    def __init__(self, work: bytes, background: bool, idle: list[TaskProcess]) -> None:
        self.capacity = local_cores()
        self._work, self._background, self._idle = work, background, idle
        self._threads = ThreadPoolExecutor(self.capacity)  # each waits for one process
        self._busy: dict[Future[Outcome], TaskProcess] = {}

    def _release_finished(self) -> None:
        for future in [future for future in self._busy if future.done()]:
            self._idle.append(self._busy.pop(future))

    def _free_process(self) -> TaskProcess:
        self._release_finished()
        while self._idle:
            process = self._idle.pop()
            if process.is_alive:
                return process
            process.close()
        return TaskProcess()

    def submit(self, item: bytes) -> Future[Outcome]:
        process = self._free_process()
        future = self._threads.submit(process.run, self._work, item, self._background)
        self._busy[future] = process
        return future

    def close(self) -> None:
        self._release_finished()
        for process in self._busy.values():
            process.kill()
        self._threads.shutdown()
        self._release_finished()


class LocalEngine(Engine):
    def __init__(self) -> None:
        # A priority cannot be raised again, so tasks in the background have their own processes.
        self._idle: dict[bool, list[TaskProcess]] = {False: [], True: []}

    def node_types(self) -> list[NodeType]:
        return [NodeType(local_cores(), usable_gpus(), count=1)]

    def place(self, execution: Execution) -> Execution:
        if not usable_gpus():
            explain_unusable_gpu(execution.device)
        return place(replace(execution, workers="1"), self.node_types(), can_grow=False)

    def pool(self, work: bytes, background: bool) -> Pool:
        return _LocalPool(work, background, self._idle[background])

    def _end_idle(self, background: bool) -> None:
        while self._idle[background]:
            self._idle[background].pop().close()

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
