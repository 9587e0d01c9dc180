"""A checkpoint's files. Of N workers, worker R writes the rows R, R + N, and so on."""

import numpy as np

from fire_dist.storage import tensor_files
from fire_dist.storage.stored import Stored


def rows_file(rank: int) -> str:
    return f"rows-{rank}.safetensors"


def moments_file(rank: int) -> str:
    return f"moments-{rank}.safetensors"


def interleave(shards: list[np.ndarray]) -> np.ndarray:
    """Join each worker's rows, given by rank, into the whole array [words, width]."""
    words = sum(map(len, shards))
    whole = np.empty((words, shards[0].shape[1]), np.float32)
    for rank, rows in enumerate(shards):
        whole[rank :: len(shards)] = rows
    return whole


def read_table(checkpoint: Stored) -> np.ndarray:
    """Read the rows of all workers: [words, width]"""
    ranks = range(checkpoint["workers"])
    return interleave([tensor_files.read(checkpoint, rows_file(rank))["rows"] for rank in ranks])
