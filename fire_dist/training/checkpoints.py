"""Writing and reading checkpoints. Workers write; then the leader commits, and only then prunes."""

import errno
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from fire_dist.errors import DivergedError, UserError
from fire_dist.storage import arrow_files, checkpoint_folder, owned, stored, tensor_files
from fire_dist.storage.checkpoint_folder import interleave, moments_file, rows_file
from fire_dist.storage.run import Run
from fire_dist.storage.stored import Receipt, Stored
from fire_dist.training.job import Job
from fire_dist.training.optimizers import Copies, State
from fire_dist.training.table import Table

Receipts = dict[str, Receipt]
Result = TypeVar("Result")

_CHANGE = "change"  # of a worker's copy, which is stored beside its moments


def _own_files(table: Table) -> dict[str, bytes]:
    """Return a snapshot of this worker's rows and moments, as file contents by name."""
    rank, state = table.group.rank, table.saved_state()
    moments = state.moments if state.change is None else state.moments | {_CHANGE: state.change}
    files = {rows_file(rank): {"rows": state.rows}, moments_file(rank): moments}
    return {
        file: tensor_files.to_bytes({name: each.cpu().numpy() for name, each in tensors.items()})
        for file, tensors in files.items()
    }


def _commit(job: Job, table: Table, step: int, receipts: Receipts) -> None:
    folder, dataset, settings = job.run.checkpoint(step), job.dataset, table.stage.settings
    if not set(receipts) <= set(folder.names()):
        raise UserError(
            f"the workers do not share {job.run.folder}: use a shared disk or an s3:// or gs:// URL"
        )
    words = arrow_files.vocabulary_bytes(dataset.vocabulary)
    owned.claim(folder, [arrow_files.VOCABULARY, stored.MANIFEST])
    receipts[arrow_files.VOCABULARY] = stored.put(folder / arrow_files.VOCABULARY, words)
    stored.commit(
        folder,
        "checkpoint",
        receipts,
        workers=table.group.size,
        replicated=table.is_replicated,
        local_steps=table.optimizer.copies.local_steps,
        shape=settings.shape.to_dict(),
        tokenizer=dataset.tokenizer,
        vocab_size=len(dataset.vocabulary),
        step=step,
        triples=step * job.plan.batch,
        settings=settings.to_dict(),
        dataset=dataset.folder.url,
        fingerprint=dataset.fingerprint,
    )
    job.run.prune(step, job.execution.keep_checkpoints)


class Writer(AbstractContextManager["Writer"]):
    """Writes one checkpoint at a time, on a thread of its own, while training goes on.

    That thread never talks to other workers: every worker calls each method at the same step.
    """

    def __init__(self, job: Job, table: Table) -> None:
        self._job, self._table, self._group = job, table, table.group
        self._thread = ThreadPoolExecutor(1)
        self._step = 0
        self._writing: Future[Receipts] | None = None
        self._committing: Future[None] | None = None

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self._thread:
            if error is None or isinstance(
                error, DivergedError
            ):  # then all workers reach this line
                self.advance(wait=True)

    @property
    def is_busy(self) -> bool:
        return bool(self._writing or self._committing)

    def _result(self, work: Future[Result]) -> Result:
        try:
            return work.result()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise  # it may be transient, so the workers restart
            raise UserError(
                f"cannot write {self._job.run.checkpoint(self._step)} ({error}): make room, then "
                "run the same command again"
            ) from error

    def advance(self, wait: bool = False) -> None:
        """Commit on the leader once all workers have written their files. Raises their errors."""
        if self._writing:
            is_written = wait or self._writing.done()
            written = self._group.gather(self._result(self._writing) if is_written else {})
            if all(written):
                self._writing = None
                receipts = {name: each for own in written for name, each in own.items()}
                if self._group.is_leader:
                    arguments = self._job, self._table, self._step, receipts
                    self._committing = self._thread.submit(_commit, *arguments)
        if self._committing and (wait or self._committing.done()):
            self._result(self._committing)
            self._committing = None

    def begin(self, step: int) -> None:
        """Start writing the checkpoint of `step`. The table must have just been merged."""
        self.advance(wait=True)
        is_finite = bool(self._table.state.rows.sum().isfinite())
        if not all(self._group.gather(is_finite)):
            raise DivergedError(
                f"training diverged by step {step:,} (a row is not finite): lower --learning-rate"
            )
        self._step, folder = step, self._job.run.checkpoint(step)
        files = _own_files(self._table)
        self._writing = self._thread.submit(owned.put, folder, files, f"-{self._group.rank}")


def _mean_moments(checkpoint: Stored, own_rank: int | None) -> dict[str, np.ndarray]:
    """Read a replicated table's moments: worker `own_rank`'s, or if None the mean of all.

    Every worker reads every file, so all of them find the same damage and go back to the same step.
    """
    workers = checkpoint["workers"]
    means: dict[str, np.ndarray] = {}
    own = None
    for rank in range(workers):
        moments = tensor_files.read(checkpoint, moments_file(rank))
        if rank == own_rank:
            own = moments
        elif own_rank is None:
            means = {name: means.get(name, 0) + moments[name] / workers for name in moments}
    return own or means


class Restored(NamedTuple):
    step: int
    state: State  # the whole table's
    copies: Copies  # how the table was trained when it was saved


def restore(run: Run, rank: int, copies: Copies) -> Restored | None:
    """Read the newest intact checkpoint, if any, however many workers wrote it.

    `rank` is this worker's, and `copies` says how the table will be trained from here on.
    """

    def read(checkpoint: Stored) -> Restored:
        workers = checkpoint["workers"]
        if checkpoint["replicated"]:
            saved_copies = Copies(workers, checkpoint["local_steps"])
            moments = _mean_moments(checkpoint, rank if workers == copies.number else None)
        else:
            saved_copies = Copies()
            shards = [tensor_files.read(checkpoint, moments_file(each)) for each in range(workers)]
            moments = {name: interleave([shard[name] for shard in shards]) for name in shards[0]}
        rows = torch.from_numpy(checkpoint_folder.read_table(checkpoint))
        tensors = {name: torch.from_numpy(moment) for name, moment in moments.items()}
        change = tensors.pop(_CHANGE, None)
        if change is not None and workers != copies.number:
            rows, change = rows + change, None  # it is their mean
        return Restored(checkpoint["step"], State(rows, tensors, change), saved_copies)

    return run.newest(read)
