"""Ray: the cluster that RAY_ADDRESS names, or else an embedded one. It is started when first needed."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from logging.handlers import BufferingHandler
from typing import Any
from unittest import mock

import joblib

from fire_dist.errors import UserError
from fire_dist.settings import Execution
from fire_dist.spread import Item, Result
from jobs import display
from jobs.nodes import CLUSTER_FILE, MORE_NODES, NodeType, node_types
from jobs.placement import place

log = logging.getLogger(__name__)

# The embedded Ray reports nothing and stays on 127.0.0.1, and any other busy program does not starve its workers.
# Ray reads these when it is imported.
_EMBEDDED = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_worker_niceness": "0"}


def local_cores() -> int:
    return joblib.cpu_count()  # it heeds affinity and a container's quota


def _run_task(work: Callable[[Any], Any], item: Any, background: bool) -> tuple[Any, list[tuple[int, str]]]:
    """The result, and the task's log lines for the driver to show."""
    if background and hasattr(os, "sched_setscheduler"):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    lines = BufferingHandler(capacity=1000)
    display.start_log(lines)
    try:
        result = work(item)
    except UserError as error:  # returned, since Ray would bury the message in a traceback
        result = error
    except OSError as error:  # not every storage library's own can be pickled
        result = OSError(str(error))
    return result, [(record.levelno, record.getMessage()) for record in lines.buffer]


@dataclass
class Cluster:
    """A context manager. `workers` lets an embedded Ray hold that many workers, up to two for each core."""

    workers: int = 1
    _is_ours: bool = False

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *error: object) -> None:
        if self._is_ours:
            self.connect().shutdown()

    def connect(self) -> Any:
        """The `ray` module, connected."""
        address = os.environ.get("RAY_ADDRESS", "local")
        if address == "local":
            os.environ.update(_EMBEDDED)
            os.environ.pop(CLUSTER_FILE, None)
        elif address.startswith("http"):
            raise UserError(f"RAY_ADDRESS={address} is a dashboard: use ray job submit, or unset it to run here")
        import ray

        if ray.is_initialized():
            return ray
        on_terminate = signal.getsignal(signal.SIGTERM)
        quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
        if address == "local":
            log.info("starting Ray on this machine")
            cores = min(max(local_cores(), self.workers), 2 * local_cores())
            # Even with no dashboard Ray starts its server for the usage module, which probes cloud metadata addresses.
            with mock.patch("ray._private.node.Node.start_api_server"):
                ray.init("local", num_cpus=cores, include_dashboard=False, **quiet)
        else:
            try:
                ray.init(address, **quiet)
            except ray.exceptions.AuthenticationError as error:
                raise UserError(f"the Ray cluster at {address} refused our token: {error.message}") from error
            except ConnectionError as error:
                raise UserError(f"no Ray cluster answers at RAY_ADDRESS={address}: start it, or unset that") from error
        signal.signal(signal.SIGTERM, on_terminate)  # Ray has put in its own
        self._is_ours = True
        return ray

    def node_types(self) -> list[NodeType]:
        return node_types(self.connect())

    def place(self, execution: Execution) -> Execution:
        """Ray counts a machine's GPUs even if its torch cannot use them."""
        import torch

        nodes = self.node_types()
        if os.environ.get("RAY_ADDRESS", "local") == "local" and not torch.cuda.is_available():
            nodes = [replace(node, gpus=0) for node in nodes]
        return place(execution, nodes)

    @property
    def is_one_machine(self) -> bool:
        return sum(node.count for node in self.node_types() if node.cpus) == 1

    def _tasks(
        self,
        work: Callable[[Any], Any],
        items: Sequence[Any],
        limit: int,
        background: bool = False,
        stop: threading.Event | None = None,
    ) -> Iterator[Any]:
        ray = self.connect()
        if not any(node.cpus and node.count for node in self.node_types()):
            raise UserError(f"the cluster has no CPUs and can start none: {MORE_NODES}")
        # A task has one core. A priority cannot be raised again, so background tasks differ here, and share no process.
        variables = {"NUMBA_NUM_THREADS": "1", "FIRE_DIST_BACKGROUND": str(background)}
        options = {"num_cpus": 0 if background else 1, "max_retries": 10, "runtime_env": {"env_vars": variables}}
        task, shared = ray.remote(_run_task).options(**options), ray.put(work)
        waiting = list(enumerate(items))[::-1]
        running: dict[Any, int] = {}
        results: dict[int, Any] = {}
        try:
            for wanted in range(len(items)):
                while wanted not in results:
                    if stop and stop.is_set():
                        raise CancelledError
                    while waiting and len(running) < limit:
                        index, item = waiting.pop()
                        running[task.remote(shared, item, background)] = index
                    for done in ray.wait(list(running), timeout=0.5)[0]:
                        result, lines = ray.get(done)
                        results[running.pop(done)] = result
                        for level, line in lines:
                            log.log(level, line)
                        if isinstance(result, UserError | OSError):
                            raise result
                yield results.pop(wanted)
        finally:  # nothing may still be writing when the caller cleans up
            for reference in running:
                ray.cancel(reference, force=True)
            ray.wait(list(running), num_returns=len(running), timeout=10)

    def spread(
        self, work: Callable[[Item], Result], items: Sequence[Item], label: str, limit: int = 1000
    ) -> Iterator[Result]:
        """A `Spread` over Ray tasks of one core each, at most `limit` at a time."""
        if items:
            self.connect()
            with display.progress(label, len(items)) as update:
                for done, result in enumerate(self._tasks(work, items, limit), 1):
                    update(done, f"{done} of {len(items)}")
                    yield result

    def beside_training(
        self, work: Callable[[Item], Result], items: Sequence[Item], label: str, stop: threading.Event | None = None
    ) -> Iterator[Result]:
        """A silent `Spread` that takes nothing from training: on one machine it holds no core and runs in idle time.

        That time may never come, so `stop` cancels it.
        """
        alone = self.is_one_machine
        return self._tasks(work, items, 1 if alone else 4, alone, stop)
