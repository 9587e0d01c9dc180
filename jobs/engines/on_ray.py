"""The Ray engine: tasks as Ray tasks, and training on Ray Train."""

import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import ray

from fire_dist.config.settings import Execution
from fire_dist.errors import UserError
from fire_dist.executor import Item, Output
from fire_dist.kernels import backends
from fire_dist.packages import call_pickled
from fire_dist.training.restarts import Show
from jobs.engines import nodes, ray_connection, tasks
from jobs.engines.base import Engine, Pool, output_of, outputs_in_order
from jobs.engines.machine import explain_unusable_gpu, local_cores, usable_gpus
from jobs.engines.placement import (
    MORE_NODES,
    NodeType,
    cores_of_a_large_task,
    cpus_beside_gpus,
    place,
)
from jobs.engines.tasks import Outcome

if TYPE_CHECKING:
    from fire_dist.training.job import Job

_MOST_TASKS = 1000
_ROLE, _TRAINING = "fire-dist/role", "training"  # a label of nodes that take no other task


class _RayPool(Pool):
    """Before each task it calls `check`, which may raise. A task has `cores` cores."""

    def __init__(
        self,
        work: bytes,
        background: bool,
        startable: list[NodeType],
        check: Callable[[], None],
        cores: int = 1,
    ) -> None:
        # Waiting tasks make the autoscaler start nodes. Past those without a GPU, it would start
        # the others. The label also holds where it cannot get the former.
        spared = cpus_beside_gpus(startable)
        self.capacity = min(spared or _MOST_TASKS, _MOST_TASKS)
        self._spares_gpus = bool(spared)
        labels = {_ROLE: f"!{_TRAINING}"} if spared else None
        # A priority cannot be raised again. Tasks whose variables differ share no process.
        variables = dict.fromkeys(tasks.ONE_CORE, str(cores)) | {
            "IS_BACKGROUND_TASK": str(background)
        }
        self._task = ray.remote(call_pickled).options(
            num_cpus=0 if background else cores,
            max_retries=10,
            runtime_env={"env_vars": variables},
            label_selector=labels,
        )
        self._work = ray.put(work)
        self._background, self._check, self._cores = background, check, cores
        self._running: dict[Future[Outcome], ray.ObjectRef] = {}

    def _forget_finished(self) -> None:
        self._running = {
            future: task for future, task in self._running.items() if not future.done()
        }

    def submit(self, item: bytes) -> Future[Outcome]:
        self._check()
        self._forget_finished()
        task = self._task.remote(pickle.dumps(tasks.run), self._work, item, self._background)
        future = task.future()
        self._running[future] = task
        return future

    def _takes_tasks(self, node: dict[str, Any]) -> bool:
        is_spared = self._spares_gpus and node["Labels"].get(_ROLE) == _TRAINING
        return node["Alive"] and "CPU" in node["Resources"] and not is_spared

    def awaited(self) -> str | None:
        if self._background:
            return None
        if not any(map(self._takes_tasks, ray.nodes())):
            return "a node with CPUs, and none is up: `ray status` shows why, such as a quota"
        if ray.available_resources().get("CPU", 0) < self._cores:
            return "a free CPU, or are still at work: `ray status` shows what holds the CPUs"
        return None

    def close(self) -> None:
        self._forget_finished()
        unfinished = list(self._running.values())
        for task in unfinished:
            ray.cancel(task, force=True)
        ray.wait(unfinished, num_returns=len(unfinished), timeout=10)


class RayEngine(Engine):
    """Connects when it is first needed.

    Args:
        address: Of a cluster, or "local" for an embedded Ray.
        workers: An embedded Ray makes room for so many training workers, up to two for each core.
    """

    def __init__(self, address: str, workers: int = 1) -> None:
        self._address, self._workers = address, workers
        self._is_embedded = address == "local"
        self._has_connected = False
        self._gpu_trial: Future[Outcome] | None = None

    def connect(self) -> None:
        if ray.is_initialized():
            return
        if self._is_embedded:
            cores = local_cores()
            ray_connection.start_embedded(min(max(cores, self._workers), 2 * cores))
        else:
            ray_connection.connect(self._address)
        self._has_connected = True

    def close(self) -> None:
        if self._has_connected:
            ray.shutdown()

    def _of_the_autoscaler(self) -> list[NodeType]:
        self.connect()
        if self._is_embedded:
            return []
        return nodes.autoscaler_node_types(ray.get_runtime_context().gcs_address)

    def node_types(self) -> list[NodeType]:
        return self._of_the_autoscaler() or [
            NodeType.of(node["Resources"], 1) for node in ray.nodes() if node["Alive"]
        ]

    def place(self, execution: Execution) -> Execution:
        node_types = self.node_types()
        if self._is_embedded and not usable_gpus():  # Ray counts them even if torch cannot use them
            explain_unusable_gpu(execution.device)
            node_types = [replace(node, gpus=0) for node in node_types]
        are_all = self._is_embedded or bool(self._of_the_autoscaler())
        return place(execution, node_types, can_grow=not self._is_embedded, are_all=are_all)

    def try_gpu(self, execution: Execution) -> None:
        if self._is_embedded or execution.device == "cpu":
            return
        if any(node.gpus and node.count for node in self.node_types()):
            task = ray.remote(call_pickled).options(num_cpus=0, num_gpus=1)
            arguments = tasks.run, backends.require_gpu, not execution.reference
            self._gpu_trial = task.remote(*map(pickle.dumps, arguments), False).future()

    def _raise_if_gpu_failed(self) -> None:
        trial = self._gpu_trial
        if trial and trial.done() and not trial.exception():  # a lost node is no verdict
            output_of(trial.result())

    def pool(self, work: bytes, background: bool) -> Pool:
        if not any(node.cpus and node.count for node in self.node_types()):
            raise UserError(f"the cluster has no CPUs and can start none: {MORE_NODES}")
        return _RayPool(work, background, self._of_the_autoscaler(), self._raise_if_gpu_failed)

    def _execute_on_many_cores(
        self,
        work: Callable[[Item], Output],
        items: Sequence[Item],
        label: str,
        stop: threading.Event,
    ) -> Iterator[Output]:
        """Run tasks one by one, each with many cores. This is an `Executor`."""
        cores, check = cores_of_a_large_task(self.node_types()), self._raise_if_gpu_failed
        pool = _RayPool(pickle.dumps(work), False, self._of_the_autoscaler(), check, cores)
        with closing(pool):
            yield from outputs_in_order(pool, items, 1, stop)

    def train(self, job: "Job", show: Show, stop: threading.Event) -> None:
        from fire_dist.training import handover, on_ray  # Ray Train is slow to import

        self.connect()
        self._raise_if_gpu_failed()
        on_workers = partial(on_ray.train, show=show, stop=stop)
        if job.execution.device == "cpu":
            on_workers(job)
            return
        with suppress(CancelledError):  # by `stop`
            on_cpus = partial(self._execute_on_many_cores, stop=stop)
            handover.train_in_turns(job, on_cpus, on_workers, stop)
