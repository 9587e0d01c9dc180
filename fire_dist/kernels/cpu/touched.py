"""The rows that a step touches, as a bitset, so that even a huge vocabulary is scanned quickly."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from fire_dist.kernels.cpu.simd import inline, jit, leaf

_ONE = np.uint64(1)


@intrinsic
def _popcount(typing_context: Any, bits: Any) -> Any:
    """Count the bits that are set."""
    return bits(bits), lambda context, builder, signature, values: builder.ctpop(values[0])


@inline
def _group_and_bit(row: int) -> tuple[Any, Any]:
    return np.uint64(row) >> np.uint64(6), _ONE << (np.uint64(row) & np.uint64(63))


@jit
def mark(ids: np.ndarray, words: int) -> np.ndarray:
    """Return the bitset of the rows `ids` [n]: [groups of 64 rows] uint64"""
    marks = np.zeros((words + 63) // 64, np.uint64)
    for row in ids:
        group, bit = _group_and_bit(row)
        marks[group] |= bit
    return marks


@jit
def listed(marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the marked rows in order [marked], and how many come before each group [groups]."""
    before = np.empty(len(marks), np.int32)
    count = np.int64(0)
    for group, bits in enumerate(marks):
        before[group] = count
        count += np.int64(_popcount(bits))
    rows = np.empty(count, np.int32)
    for group, bits in enumerate(marks):
        for place in range(before[group], before[group] + np.int64(_popcount(bits))):
            rows[np.uint64(place)] = 64 * group + np.int64(_popcount(~bits & (bits - _ONE)))
            bits &= bits - _ONE  # without the lowest
    return rows, before


@leaf
def find_places(ids: np.ndarray, marks: np.ndarray, before: np.ndarray, out: np.ndarray) -> None:
    """Fill out [n] with the index of each of the marked `ids` [n] among the `listed` rows."""
    for i, row in enumerate(ids):
        group, bit = _group_and_bit(row)
        out[i] = before[group] + np.int64(_popcount(marks[group] & (bit - _ONE)))
