"""Runs the loop on Ray Train workers, and starts them again when one is lost."""

import logging
import os
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import psutil
import pyarrow.fs
import ray
import ray.train
import torch.distributed
from ray.actor import ActorHandle
from ray.train.torch import TorchConfig, TorchTrainer, get_device

from fire_dist.errors import UserError
from fire_dist.kernels.backends import require_gpu
from fire_dist.storage import owned
from fire_dist.storage.buckets import BucketError
from fire_dist.training import loop
from fire_dist.training.job import Job
from fire_dist.training.progress import Mailbox, Progress
from fire_dist.training.restarts import Show, train_with_restarts

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_REMINDER_SECONDS = 60
_BOOKKEEPING = (".validate_storage_marker", "checkpoint_manager_snapshot.json")


class _Forward(logging.Handler):
    def __init__(self, mailbox: ActorHandle) -> None:
        super().__init__()
        self.mailbox = mailbox

    def emit(self, record: logging.LogRecord) -> None:
        ray.get(self.mailbox.post.remote((record.levelno, record.getMessage())))


def _work(config: dict[str, Any]) -> None:
    """Run the training loop on one worker."""
    from fire_dist.kernels.cpu.threads import use_threads  # only the workers need numba

    job, mailbox = config["job"], config["mailbox"]
    use_threads(job.execution.threads)
    if ray.train.get_context().get_world_rank() == 0:
        logging.getLogger("fire_dist").addHandler(_Forward(mailbox))
        logging.getLogger("fire_dist").setLevel(logging.INFO)
    answer = mailbox.post.remote(None)

    def report(progress: Progress) -> bool:
        """Give the answer to the last message, so that training does not wait for this one's."""
        nonlocal answer
        stop = ray.get(answer)
        answer = mailbox.post.remote(progress)
        return stop

    try:
        loop.train(job, get_device(), report)
    except UserError as error:
        ray.get(mailbox.post.remote(error))
        raise


def _choose_interface() -> None:
    """Point gloo at the node's address. The host's name may resolve to 127.0.1.1."""
    address = ray.util.get_node_ip_address()
    for interface, entries in psutil.net_if_addrs().items():
        if any(entry.address == address for entry in entries):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)


def _meet_in_file(file: str, backend: str) -> None:
    context = ray.train.get_context()
    os.environ.setdefault("NCCL_SOCKET_IFNAME", os.environ.get("GLOO_SOCKET_IFNAME", "lo"))
    torch.distributed.init_process_group(
        backend,
        f"file://{file}",
        rank=context.get_world_rank(),
        world_size=context.get_world_size(),
    )


class _Backend(TorchConfig().backend_cls):  # type: ignore[misc]
    def on_start(self, worker_group: Any, backend_config: "_Config") -> None:
        if backend_config.backend == "nccl":
            worker_group.execute(require_gpu)
        worker_group.execute(_choose_interface)
        if ray.util.get_node_ip_address() == "127.0.0.1":
            # All workers are on this machine. torch's own meeting place listens on every interface.
            file = os.path.join(backend_config.local_folder, uuid.uuid4().hex)
            worker_group.execute(_meet_in_file, file, backend_config.backend)
        else:
            super().on_start(worker_group, backend_config)


@dataclass
class _Config(TorchConfig):
    local_folder: str = ""
    backend_cls = _Backend


def _trainer(job: Job, mailbox: ActorHandle, local_folder: str) -> TorchTrainer:
    # Checkpoints are our own; Ray keeps only its bookkeeping here.
    execution, scratch, name = job.execution, job.run.folder / "ray", uuid.uuid4().hex
    owned.record(scratch, [f"{name}/{file}" for file in _BOOKKEEPING])
    fewest, most = execution.fewest_workers, execution.most_workers
    variables = {"NUMBA_NUM_THREADS": str(execution.threads), "OMP_WAIT_POLICY": "passive"}
    on_gpu = execution.device == "cuda"
    return TorchTrainer(
        _work,
        train_loop_config={"job": job, "mailbox": mailbox},
        torch_config=_Config(backend="nccl" if on_gpu else "gloo", local_folder=local_folder),
        scaling_config=ray.train.ScalingConfig(
            num_workers=most if fewest == most else (fewest, most),
            use_gpu=on_gpu,
            resources_per_worker={"CPU": execution.threads},
        ),
        run_config=ray.train.RunConfig(
            name=name,
            storage_path=scratch.path,
            storage_filesystem=pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(scratch.fs)),
            worker_runtime_env={"env_vars": variables},
            logging_config=ray.train.LoggingConfig(log_level="ERROR"),
        ),
    )


def _in_background(call: Callable[[], object]) -> Future[object]:
    """Make a call on a daemon thread, which does not keep an interrupted driver alive."""
    future: Future[object] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class _Attempt:
    """One group of workers, from their start to their end."""

    def __init__(self, job: Job, show: Show, local_folder: str) -> None:
        self._has_progressed = False
        self._has_arrived = False
        self._mistake: UserError | None = None
        self._show, self._execution = show, job.execution
        here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
        self._mailbox = ray.remote(num_cpus=0, label_selector=here)(Mailbox).remote()
        self._fitting = _in_background(_trainer(job, self._mailbox, local_folder).fit)

    def _read_messages(self, stop: bool) -> None:
        for message in ray.get(self._mailbox.collect.remote(stop)):
            self._has_arrived = True
            if isinstance(message, Progress):
                self._has_progressed = True
                self._show(message)
            elif isinstance(message, UserError):
                self._mistake = self._mistake or message
            elif message:
                log.log(*message)

    def _remind(self, seconds: float) -> None:
        execution, free = self._execution, ray.available_resources()
        gpu = " and a GPU" if execution.device == "cuda" else ""
        log.warning(
            f"waited {seconds:.0f} s for {execution.fewest_workers} workers with "
            f"{execution.threads} CPUs{gpu} each, and {free.get('CPU', 0):.0f} CPUs and "
            f"{free.get('GPU', 0):.0f} GPUs are free: `ray status` shows why no node comes"
        )

    def follow(self, stop: threading.Event) -> BaseException | None:
        """Wait for the end, and return the failure if there was one. A user's mistake is raised."""
        began = reminded = time.monotonic()
        is_done = False
        while not is_done:
            time.sleep(_POLL_SECONDS)
            is_done = self._fitting.done()
            self._read_messages(stop.is_set())
            if not self._has_arrived and time.monotonic() - reminded > _REMINDER_SECONDS:
                reminded = time.monotonic()
                self._remind(reminded - began)
            if stop.is_set() and not self._has_progressed:
                raise KeyboardInterrupt  # they may be waiting for nodes, with nothing to save
        if self._mistake:
            raise self._mistake
        return self._fitting.exception()


def train(job: Job, show: Show, stop: threading.Event) -> None:
    """Do `Engine.train` on the Ray cluster that this process is connected to."""
    # Ray looks for the end of training this often.
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.5")
    # One process less to start: it only tells the workers of a preemption, and they do not ask.
    os.environ.setdefault("RAY_TRAIN_ENABLE_PREEMPTION_WATCHER", "0")

    def attempt(show: Show) -> BaseException | None:
        with TemporaryDirectory(prefix="fire-dist-") as local_folder:
            failure = _Attempt(job, show, local_folder).follow(stop)
        with suppress(BucketError):  # the next attempt meets it too, and is counted
            owned.remove(job.run.folder / "ray")
        return failure

    train_with_restarts(attempt, show, stop, job.execution.max_failures)
