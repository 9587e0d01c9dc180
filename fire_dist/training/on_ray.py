"""Runs the loop on Ray Train workers, and starts them again when one is lost."""

import logging
import os
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import pyarrow.fs
import ray
import ray.train
import ray.train.torch

from fire_dist.errors import UserError
from fire_dist.training import loop
from fire_dist.training.loop import Job
from fire_dist.training.mailbox import Mailbox, Progress

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_FRUITLESS_ATTEMPTS = 3  # failures in a row without a step: a fault that no restart will heal


class _Forward(logging.Handler):
    def __init__(self, mailbox: Any) -> None:
        super().__init__()
        self.mailbox = mailbox

    def emit(self, record: logging.LogRecord) -> None:
        ray.get(self.mailbox.post.remote((record.levelno, record.getMessage())))


def _work(config: dict[str, Any]) -> None:
    from fire_dist.kernels import cpu

    job, mailbox = config["job"], config["mailbox"]
    cpu.use_threads(job.execution.threads)
    if ray.train.get_context().get_world_rank() == 0:
        logging.getLogger("fire_dist").addHandler(_Forward(mailbox))
        logging.getLogger("fire_dist").setLevel(logging.INFO)
    answer = mailbox.post.remote(None)

    def report(progress: Progress) -> bool:
        nonlocal answer  # read the answer to the last letter, so that training does not wait for this one's
        stop, answer = ray.get(answer), mailbox.post.remote(progress)
        return stop

    try:
        loop.train(job, ray.train.torch.get_device(), report)
    except UserError as error:
        ray.get(mailbox.post.remote(error))
        raise


def _trainer(job: Job, mailbox: Any) -> Any:
    execution, scratch = job.execution, job.run.folder / "ray"
    fewest, most = execution.worker_range
    on_gpu = execution.device == "cuda"
    return ray.train.torch.TorchTrainer(
        _work,
        train_loop_config={"job": job, "mailbox": mailbox},
        torch_config=ray.train.torch.TorchConfig(backend="nccl" if on_gpu else "gloo"),
        scaling_config=ray.train.ScalingConfig(
            num_workers=most if fewest == most else (fewest, most),
            use_gpu=on_gpu,
            resources_per_worker={"CPU": execution.threads},
        ),
        run_config=ray.train.RunConfig(  # checkpoints are our own; Ray keeps only its bookkeeping here
            name=uuid.uuid4().hex,
            storage_path=scratch.fs._strip_protocol(scratch.url),
            storage_filesystem=pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(scratch.fs)),
            worker_runtime_env={"env_vars": {"NUMBA_NUM_THREADS": str(execution.threads)}},
            logging_config=ray.train.LoggingConfig(log_level="ERROR"),
        ),
    )


def _in_background(call: Callable[[], Any]) -> Future[Any]:
    """On a daemon thread, unlike an executor's, so that an interrupted driver can leave."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _attempt(job: Job, show: Callable[[Progress], None], stop: threading.Event) -> tuple[BaseException | None, bool]:
    """How one group of workers ended, and whether it made progress. A user's mistake is raised."""
    here = {"ray.io/node-id": ray.get_runtime_context().get_node_id()}
    mailbox = ray.remote(num_cpus=0, label_selector=here)(Mailbox).remote()
    fitting = _in_background(_trainer(job, mailbox).fit)
    mistake, arrived, progressed, done = None, False, False, False
    began = reminded = time.monotonic()
    while not done:
        time.sleep(_POLL_SECONDS)
        done = fitting.done()
        for letter in ray.get(mailbox.collect.remote(stop.is_set())):
            arrived = True
            if isinstance(letter, Progress):
                progressed = True
                show(letter)
            elif isinstance(letter, UserError):
                mistake = mistake or letter
            elif letter:
                log.log(*letter)
        if not arrived and time.monotonic() - reminded > 60:
            reminded = time.monotonic()
            log.info("still waiting for the workers after %.0f s: `ray status` shows the nodes", reminded - began)
        if stop.is_set() and not progressed:
            raise KeyboardInterrupt  # the workers may still be waiting for nodes, and have nothing to save
    if mistake:
        raise mistake
    return fitting.exception(), progressed


def _cause(failure: BaseException) -> str:
    """The first line of the first worker's own error: a traceback's last line may be CUDA's general advice."""
    error = next(iter(getattr(failure, "worker_failures", {}).values()), failure)
    return f"{type(error).__name__}: " + str(error).strip().partition("\n")[0]


def train(job: Job, show: Callable[[Progress], None], stop: threading.Event) -> None:
    """Until the run is finished, or has saved a checkpoint because `stop` was set. Ray must be connected."""
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.5")  # Ray looks for the end of training this often
    fruitless = 0
    for failures in range(job.execution.max_failures + 1):
        failure, progressed = _attempt(job, show, stop)
        (job.run.folder / "ray").remove()
        if failure is None or stop.is_set():
            return
        cause = _cause(failure)
        fruitless = 0 if progressed else fruitless + 1
        if fruitless == _FRUITLESS_ATTEMPTS or failures == job.execution.max_failures:
            raise UserError(f"the workers failed {failures + 1} times, at last with: {cause}") from failure
        log.warning("a worker failed, so all go on from the last checkpoint: %.100s", cause)
