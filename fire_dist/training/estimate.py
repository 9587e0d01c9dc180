"""What a run will need, for `train --dry-run`."""

from typing import Any

import torch

from fire_dist.dataset import Dataset
from fire_dist.settings import Execution
from fire_dist.training.plan import Plan
from fire_dist.training.sampler import LANES, Sampler

_LIBRARIES = 500_000_000  # Python, torch, numba and Ray, before any data


def estimate(dataset: Dataset, plan: Plan, execution: Execution) -> dict[str, Any]:
    """Memory is a worker's private memory at its peak; shards are mapped, and belong to the page cache."""
    workers, threads = execution.worker_range[0], execution.threads or 1
    sampler = Sampler(dataset, plan, torch.device("cpu"), 0, workers)
    table = 4 * len(dataset.vocabulary) * plan.settings.width
    lane_tokens, round_triples = sampler.lane_blocks * sampler.blocks.size, sampler.round_steps * plan.batch
    # Rows, two moments and a gradient a thread, and as much again while a checkpoint is read or written.
    tables = (6 + threads) * table
    # Two rounds of text (5 bytes a token) and of triples, and the temporaries of one lane.
    sampling = 2 * (5 * lane_tokens * len(sampler.lanes) + 4 * sampler.columns * round_triples / workers)
    sampling += 20 * lane_tokens + 60 * round_triples / LANES
    moments = 2 * table * (workers if (execution.sync_every or 1) > 1 else 1)
    return {
        "steps": plan.steps,
        "batch": plan.batch,
        "triples": plan.triples,
        "epochs": round(plan.triples / plan.triples_a_token / dataset.tokens, 2),
        "subsample": plan.settings.subsample,
        "vocab_size": len(dataset.vocabulary),
        "workers": workers,
        "memory_bytes_per_worker": int(_LIBRARIES + tables + sampling),
        "run_disk_bytes": (execution.keep_checkpoints + 1) * (table + moments) + table,
        "dataset_disk_bytes": sum(file["bytes"] for file in dataset.stored["files"].values()),
    }
