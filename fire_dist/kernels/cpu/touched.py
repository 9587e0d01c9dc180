"""The rows that a step touches, as a bitset: [groups of 64 rows] uint64."""

from typing import Any

import numpy as np

from fire_dist.kernels.cpu.simd import inline, jit

_ONE = np.uint64(1)


@inline
def _group_and_bit(row: int) -> tuple[Any, Any]:
    return np.uint64(row) >> np.uint64(6), _ONE << (np.uint64(row) & np.uint64(63))


@inline
def add(marks: np.ndarray, row: int) -> None:
    group, bit = _group_and_bit(row)
    marks[group] |= bit


@inline
def has(marks: np.ndarray, row: int) -> bool:
    group, bit = _group_and_bit(row)
    return marks[group] & bit != 0


@jit
def distinct(ids: np.ndarray, words: int) -> np.ndarray:
    """Return the rows among `ids` [n], each once."""
    marks = np.zeros((words + 63) // 64, np.uint64)
    rows, count = np.empty(len(ids), np.int32), 0
    for row in ids:
        rows[np.uint64(count)] = row
        count += not has(marks, row)
        add(marks, row)
    return rows[:count]
