"""A tile is `WIDTH` rows on their side, [width, WIDTH]: a load gives one parameter of them all."""

from typing import Any

import numpy as np

from fire_dist.kernels.cpu.memory import CACHE_LINE
from fire_dist.kernels.cpu.simd import WIDTH, inline, jit, leaf, load, splat, store, transpose


@jit
def new_tiles(count: int, size: int) -> np.ndarray:
    """Zeros [count, size, WIDTH] that start on a cache line."""
    numbers = count * size * WIDTH
    memory = np.zeros(numbers + CACHE_LINE, np.float32)
    skip = -(np.int64(memory.ctypes.data) // 4) % CACHE_LINE
    return memory[skip : skip + numbers].reshape(count, size, WIDTH)


@inline
def get(tile: Any, i: int) -> Any:
    return load(tile, i * WIDTH)


@inline
def get2(tile: Any, i: int) -> Any:
    """A tuple of the values from i on. numba needs a tuple's length when it compiles."""
    return get(tile, i), get(tile, i + 1)


@inline
def get3(tile: Any, i: int) -> Any:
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


@leaf
def gather(table: np.ndarray, rows: np.ndarray, tile: np.ndarray) -> None:
    """tile[:, lane] = table[rows[lane]]"""
    width = table.shape[1]
    if width < WIDTH:
        for lane in range(WIDTH):
            for i in range(width):
                tile[i, lane] = table[rows[lane], i]
        return
    for column in range(0, width, WIDTH):
        i = min(column, width - WIDTH)  # the last square overlaps the one before
        square = (
            load(table, rows[0] * width + i), load(table, rows[1] * width + i),
            load(table, rows[2] * width + i), load(table, rows[3] * width + i),
            load(table, rows[4] * width + i), load(table, rows[5] * width + i),
            load(table, rows[6] * width + i), load(table, rows[7] * width + i),
        )  # fmt: skip
        put(tile, i, transpose(square))


@leaf
def scatter(tile: np.ndarray, rows: np.ndarray, live: int, table: np.ndarray) -> None:
    """table[rows[lane]] += tile[:, lane] for the first `live` lanes, and the tile is zeroed."""
    width = table.shape[1]
    zero = splat(0.0)
    in_squares = width - width % WIDTH if live == WIDTH else 0
    for i in range(0, in_squares, WIDTH):
        square = transpose(get6(tile, i) + get2(tile, i + 6))
        for lane in range(WIDTH):
            at = rows[lane] * width + i
            store(table, at, load(table, at) + square[lane])
            store(tile, (i + lane) * WIDTH, zero)
    for i in range(in_squares, width):
        for lane in range(live):
            table[np.uint64(rows[lane]), i] += tile[i, lane]
        store(tile, i * WIDTH, zero)
