"""What a run will need, for `train --dry-run`."""

from typing import Any

import torch

from fire_dist.config.settings import Execution
from fire_dist.families.base import HasPeaks
from fire_dist.storage.dataset import Dataset
from fire_dist.training import senses
from fire_dist.training.optimizers import OPTIMIZERS
from fire_dist.training.plan import Plan
from fire_dist.training.sampler import STRIPES, Sampler

_LIBRARY_BYTES = 500_000_000  # Python, torch, numba and Ray, before any data
_SENSE_BYTES_A_TOKEN, _SENSE_BYTES_A_WORD = 20, 5000
_STORED_SENSE_BYTES_A_WORD = 250


def _sampling_bytes(dataset: Dataset, plan: Plan, workers: int) -> float:
    """Two rounds of text (5 bytes a token) and of triples, and the temporaries of one stripe."""
    sampler = Sampler(dataset, plan, torch.device("cpu"), 0, workers)
    stripe_tokens = sampler.stripe_blocks * sampler.blocks.size
    round_triples = sampler.round_steps * plan.batch
    text = 5 * stripe_tokens * len(sampler.stripes)
    triples = 4 * sampler.columns * round_triples / workers
    temporaries = 20 * stripe_tokens + 60 * round_triples / STRIPES
    return 2 * (text + triples) + temporaries


def estimate(dataset: Dataset, plan: Plan, execution: Execution) -> dict[str, Any]:
    """A run's length, memory and disk, by the names that `--json` gives them.

    Memory is a worker's private memory at its peak. Shards are mapped, and so are page cache.
    """
    workers = execution.fewest_workers
    words = len(dataset.vocabulary)
    tables = [4 * words * stage.settings.width for stage in plan.stages]  # each is kept as a model
    table, moments = max(tables), len(OPTIMIZERS[plan.settings.optimizer].moments)
    # Rows and moments, as much again around a checkpoint, and a gradient for each thread.
    training = (2 * (1 + moments) + (execution.threads or 1)) * table
    training += int(_sampling_bytes(dataset, plan, workers))
    copies = workers if (execution.sync_every or 1) > 1 else 1
    disk = (execution.keep_checkpoints + 1) * (1 + moments * copies) * table + sum(tables)
    finding_senses = 0
    if isinstance(plan.settings.family, HasPeaks):
        tokens = min(dataset.tokens, senses.MOST_TOKENS)
        finding_senses = _SENSE_BYTES_A_TOKEN * tokens + _SENSE_BYTES_A_WORD * words
        disk += _STORED_SENSE_BYTES_A_WORD * words
    memory = _LIBRARY_BYTES + max(training, finding_senses)
    return {
        "steps": plan.steps,
        "batch": plan.batch,
        "triples": plan.triples,
        "epochs": round(plan.triples / plan.triples_a_token / dataset.tokens, 2),
        "subsample": plan.settings.subsample,
        "vocab_size": len(dataset.vocabulary),
        "workers": workers,
        "memory_bytes_per_worker": int(memory),
        "run_disk_bytes": disk,
        "dataset_disk_bytes": sum(file["bytes"] for file in dataset.stored["files"].values()),
    }
