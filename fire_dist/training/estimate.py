"""What a run will need, for `train --dry-run`."""

from typing import Any

import torch

from fire_dist.approximation import DIMENSIONS
from fire_dist.config.settings import Execution
from fire_dist.families.base import HasPeaks, HasVectors
from fire_dist.storage.dataset import Dataset
from fire_dist.training.optimizers import OPTIMIZERS
from fire_dist.training.plan import Plan
from fire_dist.training.sampler import STRIPES, Sampler
from fire_dist.training.schedule import most_local_steps

_LIBRARY_BYTES = 500_000_000  # Python, torch, numba and Ray, before any data
_SENSE_BYTES_A_TASK, _SENSE_BYTES_A_WORD = 100_000_000, 5000
_STORED_SENSE_BYTES_A_WORD = 250
_NGRAMS_A_WORD = 1.5
# Bytes a second on AWS's g6.2xlarge: half of an L4's memory bandwidth, and the sustained network's.
_MEMORY_RATE, _LINK_RATE = 150e9, 5e9 / 8
_FEWEST_TRIPLES_A_GPU = 16_384  # in a step. Fewer take no longer than launching their kernels


def _sampling_bytes(dataset: Dataset, plan: Plan, workers: int, threads: int) -> float:
    """Return the bytes of a round of triples, plus the text and pairs of stripes being drawn."""
    sampler = Sampler(dataset, plan, torch.device("cpu"), 0, workers)
    round_triples = sampler.round_steps * plan.batch
    stripe = 20 * sampler.stripe_blocks * sampler.blocks.size + 4 * round_triples / STRIPES
    return 4 * sampler.columns * round_triples / workers + min(threads, STRIPES) * stripe


def gpus_that_pay(words: int, plan: Plan) -> int:
    """Return the most one-GPU nodes that are still kept busy by a run's longest stage.

    Its steps between two merges must last as long as the exchange. A row's width cancels out.
    """
    stage = max(plan.stages, key=lambda stage: len(stage.steps))
    rows_a_step = plan.batch * (2 + stage.settings.negatives)
    step = 3 * 4 * rows_a_step / _MEMORY_RATE  # a row is read, its gradient added to, and updated
    exchange = 2 * 2 * words / _LINK_RATE  # a ring sends each half-precision number twice
    by_link = int(most_local_steps(stage) * step / exchange)
    return max(min(by_link, plan.batch // _FEWEST_TRIPLES_A_GPU), 1)


def estimate(dataset: Dataset, plan: Plan, execution: Execution) -> dict[str, Any]:
    """Return a run's length, memory and disk space, under the keys that `--json` prints.

    Memory is a worker's private memory at its peak. Shards are mapped, and so are page cache.
    """
    workers = execution.fewest_workers
    words = len(dataset.vocabulary)
    tables = [4 * words * stage.settings.width for stage in plan.stages]  # each is kept as a model
    table, widest = max(tables), max(plan.stages, key=lambda stage: stage.settings.width).settings
    widths = OPTIMIZERS[widest.optimizer].moment_widths(widest.family)
    moments = sum(widths.values()) / widest.width  # in tables
    # Rows and moments, as much again for a checkpoint, the gradient, and at most that for threads.
    training = (2 * (1 + moments) + 2) * table
    training += int(_sampling_bytes(dataset, plan, workers, execution.threads or 1))
    copies = workers if (execution.sync_every or 1) > 1 else 1
    if copies > 1:
        training += 3 * table  # the common table, two changes of half its size, and one to be saved
    of_a_copy = moments + (copies > 1)
    disk = (execution.keep_checkpoints + 1) * (1 + of_a_copy * copies) * table + sum(tables)
    if plan.teacher_steps:  # the teacher and the model each store its vectors and subwords
        disk += 2 * int((1 + _NGRAMS_A_WORD * plan.settings.subwords) * tables[0])
    elif not isinstance(plan.settings.family, HasVectors):
        disk += 4 * words * DIMENSIONS
    finding_senses = 0
    if isinstance(plan.settings.family, HasPeaks):
        finding_senses = _SENSE_BYTES_A_TASK + _SENSE_BYTES_A_WORD * words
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
        "gpu_nodes_that_pay": gpus_that_pay(words, plan),
        "memory_bytes_per_worker": int(memory),
        "run_disk_bytes": int(disk),
        "dataset_disk_bytes": sum(file["bytes"] for file in dataset.stored["files"].values()),
    }
