"""Writing and reading checkpoints. Each worker writes its files; then the leader commits, and only then prunes."""

import errno
from typing import Any

import safetensors.torch
import torch

from fire_dist import stored, vocabulary
from fire_dist.dataset import Dataset
from fire_dist.errors import DivergedError, UserError
from fire_dist.run import Run, checkpoint_table, interleave, read_tensors
from fire_dist.training.group import Group
from fire_dist.training.plan import Plan
from fire_dist.training.table import ReplicatedTable, State, Table


def facts(dataset: Dataset, plan: Plan, step: int) -> dict[str, Any]:
    """What a checkpoint or a model records of where it came from."""
    return {
        "shape": plan.settings.shape.to_dict(),
        "tokenizer": dataset.tokenizer,
        "vocab_size": len(dataset.vocabulary),
        "step": step,
        "triples": step * plan.batch,
        "settings": plan.settings.to_dict(),
        "dataset": dataset.folder.url,
        "fingerprint": dataset.fingerprint,
    }


def save(run: Run, dataset: Dataset, table: Table, step: int, keep: int) -> None:
    group, folder = table.group, run.checkpoint(step)
    if not all(group.gather(bool(table.state.rows.isfinite().all()))):
        raise DivergedError(f"training diverged by step {step:,} (a row is not finite): lower --learning-rate")
    files = {
        f"rows-{group.rank}.safetensors": {"rows": table.owned_rows().contiguous()},
        f"moments-{group.rank}.safetensors": {"first": table.state.first, "second": table.state.second},
    }
    try:
        written = {name: stored.put(folder / name, safetensors.torch.save(tensors)) for name, tensors in files.items()}
        receipts = {name: receipt for part in group.gather(written) for name, receipt in part.items()}
        if group.is_leader:
            if not set(receipts) <= set(folder.names()):
                raise UserError(f"the workers do not share {run.folder}: use a shared disk or an s3:// or gs:// URL")
            receipts[vocabulary.FILE] = stored.put(folder / vocabulary.FILE, dataset.vocabulary.to_bytes())
            layout = {"workers": group.size, "replicated": isinstance(table, ReplicatedTable)}
            stored.commit(folder, "checkpoint", receipts, **layout, **facts(dataset, table.plan, step))
            run.prune(step, keep)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise  # it may pass, so the workers start again
        raise UserError(f"cannot write {folder} ({error}): make room, then run the same command again") from error


def restore(run: Run, group: Group, replicated: bool) -> tuple[int, State] | None:
    """The step and the whole state of the newest sound checkpoint, for any number of workers."""

    def read(checkpoint: stored.Stored) -> tuple[int, State]:
        workers = checkpoint["workers"]
        # Every worker reads every file, so all of them find the same damage and go back to the same step.
        moments = []
        own = None
        for rank in range(workers):
            theirs = read_tensors(checkpoint, f"moments-{rank}.safetensors")
            if checkpoint["replicated"]:  # a copy has moments for all rows, and keeps them if it goes on as it was
                own = theirs if replicated and (rank, workers) == (group.rank, group.size) else own
                theirs = {name: moment[rank::workers].copy() for name, moment in theirs.items()}
            moments.append(theirs)
        first, second = (own[name] if own else interleave([m[name] for m in moments]) for name in ("first", "second"))
        return checkpoint["step"], State(*map(torch.tensor, (checkpoint_table(checkpoint), first, second)))

    return run.newest(read)
