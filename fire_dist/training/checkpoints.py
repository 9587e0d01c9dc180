"""Writing and reading checkpoints. Workers write; then the leader commits, and only then prunes."""

import errno

import numpy as np
import torch

from fire_dist.errors import DivergedError, UserError
from fire_dist.storage import arrow_files, checkpoint_folder, stored, tensor_files
from fire_dist.storage.checkpoint_folder import interleave, moments_file, rows_file
from fire_dist.storage.location import Location
from fire_dist.storage.run import Run
from fire_dist.storage.stored import Receipt, Stored
from fire_dist.training.group import Group
from fire_dist.training.job import Job
from fire_dist.training.optimizers import State
from fire_dist.training.table import Table


def _write_own_files(table: Table, folder: Location) -> dict[str, Receipt]:
    rank = table.group.rank
    files = {
        rows_file(rank): {"rows": table.owned_rows()},
        moments_file(rank): table.state.moments,
    }
    receipts = {}
    for file, tensors in files.items():
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        receipts[file] = stored.put(folder / file, tensor_files.to_bytes(arrays))
    return receipts


def _commit(job: Job, table: Table, step: int, receipts: dict[str, Receipt]) -> None:
    folder, dataset, settings = job.run.checkpoint(step), job.dataset, table.stage.settings
    if not set(receipts) <= set(folder.names()):
        raise UserError(
            f"the workers do not share {job.run.folder}: use a shared disk or an s3:// or gs:// URL"
        )
    words = arrow_files.vocabulary_bytes(dataset.vocabulary)
    receipts[arrow_files.VOCABULARY] = stored.put(folder / arrow_files.VOCABULARY, words)
    stored.commit(
        folder,
        "checkpoint",
        receipts,
        workers=table.group.size,
        replicated=table.is_replicated,
        shape=settings.shape.to_dict(),
        tokenizer=dataset.tokenizer,
        vocab_size=len(dataset.vocabulary),
        step=step,
        triples=step * job.plan.batch,
        settings=settings.to_dict(),
        dataset=dataset.folder.url,
        fingerprint=dataset.fingerprint,
    )


def save(job: Job, table: Table, step: int) -> None:
    """Write the checkpoint of `step`. Every worker calls this, with its table just merged."""
    group, folder = table.group, job.run.checkpoint(step)
    is_finite = bool(table.state.rows.isfinite().all())
    if not all(group.gather(is_finite)):
        raise DivergedError(
            f"training diverged by step {step:,} (a row is not finite): lower --learning-rate"
        )
    try:
        receipts: dict[str, Receipt] = {}
        for written in group.gather(_write_own_files(table, folder)):
            receipts |= written
        if group.is_leader:
            _commit(job, table, step, receipts)
            job.run.prune(step, job.execution.keep_checkpoints)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise  # it may pass, so the workers start again
        raise UserError(
            f"cannot write {folder} ({error}): make room, then run the same command again"
        ) from error


def _read_moments(checkpoint: Stored, own_rank: int | None) -> dict[str, np.ndarray]:
    """The moments [words, width]: worker `own_rank`'s own, or else each row's from its owner.

    Every worker reads every file, so all of them find the same damage and go back to the same step.
    """
    workers = checkpoint["workers"]
    shards, own = [], None
    for rank in range(workers):
        moments = tensor_files.read(checkpoint, moments_file(rank))
        if rank == own_rank:
            own = moments
        if checkpoint["replicated"]:  # such a worker has moments for all rows
            moments = {name: moment[rank::workers].copy() for name, moment in moments.items()}
        shards.append(moments)
    return own or {name: interleave([shard[name] for shard in shards]) for name in shards[0]}


def restore(run: Run, group: Group, replicated: bool) -> tuple[int, State] | None:
    """Read the newest sound checkpoint, whatever the number of workers that wrote it.

    Args:
        run: Its folder.
        group: The workers that go on.
        replicated: Whether each of them will train a copy of the whole table.

    Returns:
        The step and the state of all rows, or None if there is no checkpoint.
    """

    def read(checkpoint: Stored) -> tuple[int, State]:
        goes_on_alike = (
            replicated and checkpoint["replicated"] and checkpoint["workers"] == group.size
        )
        moments = _read_moments(checkpoint, group.rank if goes_on_alike else None)
        rows = torch.from_numpy(checkpoint_folder.read_table(checkpoint))
        tensors = {name: torch.from_numpy(moment) for name, moment in moments.items()}
        return checkpoint["step"], State(rows, tensors)

    return run.newest(read)
