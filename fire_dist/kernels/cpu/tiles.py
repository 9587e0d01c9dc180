"""A tile is `WIDTH` rows, transposed: [width, WIDTH]. One load gives a parameter of all of them."""

from typing import Any

import numpy as np

from fire_dist.kernels.cpu.memory import CACHE_LINE
from fire_dist.kernels.cpu.simd import (
    WIDTH,
    inline,
    jit,
    leaf,
    load,
    load_some,
    splat,
    store,
    store_some,
    transpose,
)


@jit
def new_tiles(count: int, size: int) -> np.ndarray:
    """Allocate zeros [count, size, WIDTH] that start on a cache line.

    The size is rounded up to a multiple of `WIDTH`: `gather` and `scatter` transpose whole squares.
    """
    size += -size % WIDTH
    numbers = count * size * WIDTH
    memory = np.zeros(numbers + CACHE_LINE, np.float32)
    skip = -(np.int64(memory.ctypes.data) // 4) % CACHE_LINE
    return memory[skip : skip + numbers].reshape(count, size, WIDTH)


@inline
def get(tile: Any, i: int) -> Any:
    return load(tile, i * WIDTH)


@inline
def get3(tile: Any, i: int) -> Any:
    """Return values i to i + 2 as a tuple. numba needs a tuple's length when it compiles."""
    return get(tile, i), get(tile, i + 1), get(tile, i + 2)


@inline
def get5(tile: Any, i: int) -> Any:
    return get(tile, i), get(tile, i + 1), get(tile, i + 2), get(tile, i + 3), get(tile, i + 4)


@inline
def get6(tile: Any, i: int) -> Any:
    return get5(tile, i) + (get(tile, i + 5),)  # noqa: RUF005 (numba has no star)


@inline
def put(tile: Any, i: int, values: Any) -> None:
    """Store a tuple of values from i on."""
    for n in range(len(values)):
        store(tile, (i + n) * WIDTH, values[n])


@inline
def add(tile: Any, i: int, value: Any) -> None:
    store(tile, i * WIDTH, get(tile, i) + value)


@inline
def _in_squares(width: int) -> int:
    """Return how many columns to transpose as squares. A small remainder is faster one by one."""
    left_over = width % WIDTH
    return width - left_over if left_over <= WIDTH // 4 else width


@leaf
def gather(table: np.ndarray, rows: np.ndarray, tile: np.ndarray) -> None:
    """Set tile[:, lane] = table[rows[lane]]. If there are too few rows, the last is repeated."""
    width, last = table.shape[1], len(rows) - 1
    for i in range(0, _in_squares(width), WIDTH):
        for lane in range(WIDTH):
            at = np.int64(rows[np.uint64(min(lane, last))]) * width + i
            store(tile, (i + lane) * WIDTH, load_some(table, at, width - i))
        transpose(tile, i * WIDTH)
    for i in range(_in_squares(width), width):
        for lane in range(WIDTH):
            tile[i, lane] = table[np.uint32(rows[np.uint64(min(lane, last))]), np.uint64(i)]


@leaf
def scatter(tile: np.ndarray, rows: np.ndarray, table: np.ndarray) -> None:
    """Add tile[:, lane] to table[rows[lane]] for each lane that has a row, and zero the tile."""
    width, live = table.shape[1], min(WIDTH, len(rows))
    for i in range(0, _in_squares(width), WIDTH):
        transpose(tile, i * WIDTH)
        for lane in range(live):
            at = np.int64(rows[lane]) * width + i
            store_some(table, at, width - i, load_some(table, at, width - i) + get(tile, i + lane))
        for lane in range(WIDTH):
            put(tile, i + lane, (splat(0.0),))
    for i in range(_in_squares(width), width):
        for lane in range(live):
            table[np.uint32(rows[lane]), np.uint64(i)] += tile[i, lane]
        put(tile, i, (splat(0.0),))
