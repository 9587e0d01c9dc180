"""Prefetching. A step's rows lie far apart in the table, so kernels request them early."""

import numpy as np

from fire_dist.kernels.cpu.simd import inline, prefetch

CACHE_LINE = 16  # in float32 numbers
AHEAD = 6  # rows: about as many as are worked on while one arrives from memory


@inline
def prefetch_row(table: np.ndarray, row: int) -> None:
    width = table.shape[1]
    for element in range(0, width + CACHE_LINE // 2 - 1, CACHE_LINE):
        prefetch(table, np.int64(row) * width + element)


@inline
def prefetch_part(table: np.ndarray, rows: np.ndarray, part: int, parts: int) -> None:
    """Prefetch every `parts`-th row from `part` on. All at once would stall the processor."""
    while part < len(rows):
        prefetch_row(table, rows[np.uint64(part)])
        part += parts


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """Return float32 zeros that start on a cache line."""
    size = int(np.prod(shape))
    memory = np.zeros(size + CACHE_LINE, np.float32)
    return memory[-(memory.ctypes.data // 4) % CACHE_LINE :][:size].reshape(shape)
