"""The one loop that compares many rows, for any family that has a kernel for a pair of tiles."""

from collections.abc import Callable
from typing import Any, Protocol

import numba
import numpy as np
from numba.extending import overload

from fire_dist.kernels.cpu import tiles
from fire_dist.kernels.cpu.simd import WIDTH, jit, splat, store, threaded

_BLOCK = 128  # rows of `b` that one thread takes at a time


class Layout(Protocol):
    @property
    def scratch(self) -> int:
        """The number of SIMD values of scratch space that the kernel needs."""


def similarity(layout: Layout, pair: tuple[Any, Any], scratch: Any, derivatives: Any) -> Any:
    """Call the pair kernel of the layout's class on a `pair` of tiles. Only compiled code can.

    `scratch` is a tile of `layout.scratch` values with any contents. `derivatives` is None, or two
    tiles to which the gradients of the pair's rows are added.
    """
    raise NotImplementedError


def pair_kernel(layout_class: type) -> Callable[[Any], None]:
    """Register a kernel by its layout's type: numba cannot cache a function that takes another."""

    def register(kernel: Any) -> None:
        @overload(similarity, strict=False, jit_options={"error_model": "numpy", "_nrt": False})
        def choose(layout: Any, pair: Any, scratch: Any, derivatives: Any) -> Any:
            return kernel if layout.instance_class is layout_class else None

    return register


@jit
def _one_block(
    a: np.ndarray, b: np.ndarray, start: int, paired: bool, layout: Layout, out: np.ndarray
) -> None:
    """Compare a block of `b` from row `start` with the same rows of `a`, or with all of `a`."""
    left, right = tiles.new_tiles(2, max(a.shape[1], b.shape[1]))
    scratch = tiles.new_tiles(1, layout.scratch)[0]
    numbers = np.arange(start, min(start + _BLOCK, len(b)))
    for first in range(0, len(numbers), WIDTH):
        tiles.gather(b, numbers[first:], right)
        for i in range(len(out)):
            if paired:
                tiles.gather(a, numbers[first:], left)
            else:
                for parameter in range(a.shape[1]):
                    tiles.put(left, parameter, (splat(a[i, parameter]),))
            similarities = similarity(layout, (left, right), scratch, None)
            store(out, i * out.shape[1] + start + first, similarities)


@threaded
def _blocks(a: np.ndarray, b: np.ndarray, paired: bool, layout: Layout, out: np.ndarray) -> None:
    for block in numba.prange((len(b) + _BLOCK - 1) // _BLOCK):
        _one_block(a, b, np.int64(block) * _BLOCK, paired, layout, out)


def compare(a: np.ndarray, b: np.ndarray, paired: bool, layout: Layout) -> np.ndarray:
    """Return the similarities of rows: [1, n] if they are `paired`, else [len(a), len(b)]."""
    out = np.empty((1 if paired else len(a), len(b) + -len(b) % WIDTH), np.float32)
    # numba would compile once more for a read-only or strided array.
    a, b = (np.require(rows, np.float32, ["C", "W"]) for rows in (a, b))
    _blocks(a, b, paired, layout, out)
    return out[:, : len(b)]
