"""What an engine is, and how any engine works through a stage's tasks."""

import logging
import pickle
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import AbstractContextManager, closing
from typing import TYPE_CHECKING, Any

from fire_dist.config.settings import Execution
from fire_dist.errors import UserError
from fire_dist.executor import Item, Output
from fire_dist.training.restarts import Show
from jobs import display
from jobs.engines.placement import NodeType, is_one_machine
from jobs.engines.tasks import Outcome

if TYPE_CHECKING:
    from fire_dist.training.job import Job

log = logging.getLogger(f"fire_dist.{__name__}")

_TASKS_BESIDE_A_CLUSTER = 4
_MOST_DEATHS = 3
_POLL_SECONDS = 0.5
_REMINDER_SECONDS = 60


class Pool(ABC):
    """Runs one function on items, each as a task of one core."""

    capacity: int  # tasks that may be submitted and unfinished

    @abstractmethod
    def submit(self, item: bytes) -> Future[Outcome]:
        """Start a task. Its future raises `BrokenExecutor` if its process dies."""

    @abstractmethod
    def close(self) -> None:
        """End the tasks that still run: nothing may be writing when the caller cleans up."""

    def awaited(self) -> str | None:
        """Say what its tasks may be waiting for, such as a node, if anything."""
        return None


def output_of(outcome: Outcome) -> Any:
    """Show a task's log, and return its output or raise its error."""
    for level, line in outcome.log_lines:
        log.log(level, line)
    if outcome.error:
        raise outcome.error
    return outcome.output


def outputs_in_order(
    pool: Pool, items: Sequence[Any], limit: int, stop: threading.Event | None
) -> Iterator[Any]:
    """Yield the tasks' outputs. An error is raised at once; a task that died is run again."""
    waiting = deque(range(len(items)))
    running: dict[Future[Outcome], int] = {}
    outputs: dict[int, Any] = {}
    deaths = Counter[int]()
    last_news = time.monotonic()
    for wanted in range(len(items)):
        while wanted not in outputs:
            if stop and stop.is_set():
                raise CancelledError
            while waiting and len(running) < limit:
                index = waiting.popleft()
                running[pool.submit(pickle.dumps(items[index]))] = index
            if time.monotonic() - last_news > _REMINDER_SECONDS:
                last_news = time.monotonic()
                if awaited := pool.awaited():
                    log.warning("%d tasks are waiting for %s", len(running), awaited)
            for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                last_news = time.monotonic()
                index = running.pop(future)
                if not isinstance(future.exception(), BrokenExecutor):
                    outputs[index] = output_of(future.result())
                    continue
                deaths[index] += 1
                if deaths[index] == _MOST_DEATHS:
                    raise UserError(
                        f"a task's process died {_MOST_DEATHS} times, perhaps for lack of memory: "
                        "free some, then run the same command again"
                    )
                waiting.appendleft(index)
        yield outputs.pop(wanted)


class Engine(AbstractContextManager["Engine"]):
    """A context manager, which ends whatever it started."""

    @abstractmethod
    def node_types(self) -> list[NodeType]:
        """Return the machines that it has or can start."""

    @abstractmethod
    def place(self, execution: Execution) -> Execution:
        """Settle what the execution leaves open, for those machines."""

    def try_gpu(self, execution: Execution) -> None:
        """Begin to test a GPU on another node. If it is unusable, the next task raises why."""
        return  # this machine's own are tested in `place`

    @abstractmethod
    def pool(self, work: bytes, background: bool) -> Pool:
        """Return a pool for a pickled function. `background` tasks run only in idle time."""

    @abstractmethod
    def train(self, job: "Job", show: Show, stop: threading.Event) -> None:
        """Train until the run is finished.

        Args:
            job: It is placed and begun.
            show: Called with each report.
            stop: Once it is set, training saves a checkpoint and ends.
        """

    @abstractmethod
    def close(self) -> None: ...

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def is_one_machine(self) -> bool:
        return is_one_machine(self.node_types())

    def _outputs(
        self,
        work: Callable[[Item], Output],
        items: Sequence[Item],
        limit: int | None,
        background: bool = False,
        stop: threading.Event | None = None,
    ) -> Iterator[Output]:
        with closing(self.pool(pickle.dumps(work), background)) as pool:
            at_once = min(limit or pool.capacity, pool.capacity)
            yield from outputs_in_order(pool, items, at_once, stop)

    def execute(
        self,
        work: Callable[[Item], Output],
        items: Sequence[Item],
        label: str,
        limit: int | None = None,
    ) -> Iterator[Output]:
        """Run tasks, at most `limit` at a time, with a progress bar. This is an `Executor`."""
        return display.with_bar(self._outputs(work, items, limit), len(items), label)

    def execute_beside_training(
        self,
        work: Callable[[Item], Output],
        items: Sequence[Item],
        label: str,
        stop: threading.Event | None = None,
    ) -> Iterator[Output]:
        """Run tasks silently, and take no core from training. This is an `Executor`.

        On one machine it runs in idle time. That time may never come, so `stop` cancels it.
        """
        if self.is_one_machine:
            return self._outputs(work, items, 1, background=True, stop=stop)
        return self._outputs(work, items, _TASKS_BESIDE_A_CLUSTER, stop=stop)
