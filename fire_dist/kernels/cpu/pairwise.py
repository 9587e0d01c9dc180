"""Training and queries for any family that supplies only a *pair kernel*.

A pair kernel takes two tiles (see `tiles`) and returns their similarities, and on request the
gradients for both. Its module marks it with `@pair_kernel(Layout)`, where `Layout` is a named tuple
of the family's sizes, and defines `layout_of(family)`. The loss, threads and loops are here.
"""

from collections.abc import Callable
from typing import Any, Protocol

import numba
import numpy as np
from numba.extending import overload

from fire_dist.families.base import Family, MarginTrained
from fire_dist.families.settings import Settings
from fire_dist.kernels import reference
from fire_dist.kernels.cpu import sgns, threads, tiles
from fire_dist.kernels.cpu.memory import prefetch_part
from fire_dist.kernels.cpu.queries import BLOCK, compare
from fire_dist.kernels.cpu.simd import (
    WIDTH,
    first_lanes,
    inline,
    is_positive,
    jit,
    maximum,
    splat,
    store,
    threaded,
    total,
)
from fire_dist.kernels.cpu.tiles import add, get, put


class Layout(Protocol):
    @property
    def scratch(self) -> int:
        """The number of SIMD values of scratch space that the kernel needs."""


def _similarity(layout: Layout, pair: tuple[Any, Any], scratch: Any, derivatives: Any) -> Any:
    """Call the pair kernel of the layout's class on a `pair` of tiles. Only compiled code can.

    `scratch` is a tile of `layout.scratch` values with any contents. `derivatives` is None, or two
    tiles to which the gradients of the pair's rows are added.
    """
    raise NotImplementedError


def pair_kernel(layout_class: type) -> Callable[[Any], None]:
    """Register a kernel by its layout's type: numba cannot cache a function that takes another."""

    def register(kernel: Any) -> None:
        @overload(_similarity, strict=False, jit_options={"error_model": "numpy", "_nrt": False})
        def choose(layout: Any, pair: Any, scratch: Any, derivatives: Any) -> Any:
            return kernel if layout.instance_class is layout_class else None

    return register


@inline
def _chain(derivatives: Any, slopes: Any, d_centre: np.ndarray, width: int) -> None:
    """Scale the derivatives by the loss's slopes, and move the centre's into `d_centre`."""
    by_centre, by_other = derivatives
    for i in range(width):
        add(d_centre, i, slopes * get(by_centre, i))
        put(by_centre, i, (splat(0.0),))
        put(by_other, i, (slopes * get(by_other, i),))


@jit
def _add_gradient(
    table: np.ndarray,
    triples: np.ndarray,
    places: np.ndarray,
    gradient: np.ndarray,
    layout: Layout,
    margin: float | None,
    scale: float,
) -> float:
    """Add one thread's gradient at the rows `places`, and return its triples' loss.

    With a margin the loss is max(margin - positive + negative, 0), and without one SGNS.
    """
    width = table.shape[1]
    centre, other, d_centre = tiles.new_tiles(3, width)
    by_rows = tiles.new_tiles(4, width)
    of_positive, of_negative = (by_rows[0], by_rows[1]), (by_rows[2], by_rows[3])
    scratch = tiles.new_tiles(1, layout.scratch)[0]
    loss = 0.0
    for start in range(0, len(triples), WIDTH):
        is_live = first_lanes(len(triples) - start)
        tiles.gather(table, triples[start:, 0], centre)
        tiles.gather(table, triples[start:, 1], other)
        prefetch_part(table, triples[start + WIDTH : start + 2 * WIDTH].ravel(), 0, 1)
        positive = _similarity(layout, (centre, other), scratch, of_positive)
        positive_slopes = splat(0.0)
        if margin is None:
            losses, positive_slopes = sgns.logistic(positive, -1.0 * is_live)
            loss += total(losses)

        prefetch_part(gradient, places[start : start + WIDTH].ravel(), 0, 1)
        for column in range(2, triples.shape[1]):
            tiles.gather(table, triples[start:, column], other)
            negative = _similarity(layout, (centre, other), scratch, of_negative)
            if margin is None:
                losses, slopes = sgns.logistic(negative, is_live)
            else:
                losses = is_live * maximum(margin - positive + negative, 0.0)
                slopes = is_positive(losses)
                positive_slopes = positive_slopes - slopes
            loss += total(losses)
            _chain(of_negative, scale * slopes, d_centre, width)
            tiles.scatter(of_negative[1], places[start:, column], gradient)

        _chain(of_positive, scale * positive_slopes, d_centre, width)
        tiles.scatter(of_positive[1], places[start:, 1], gradient)
        tiles.scatter(d_centre, places[start:, 0], gradient)
    return loss


@threaded
def _gradient(
    table: np.ndarray,
    triples: np.ndarray,
    gradient: np.ndarray,
    layout: Layout,
    margin: float | None,
    scale: float,
    private: threads.Private,
) -> float:
    losses = np.empty(len(private.counts) + 1)
    for thread in numba.prange(len(losses)):
        part, places, own = threads.begin(triples, gradient, private, np.int64(thread))
        losses[thread] = _add_gradient(table, part, places, own, layout, margin, scale)
    for thread in numba.prange(len(losses)):
        threads.collect(private, gradient, np.int64(thread))
    return losses.sum()


class Gradient(threads.Launch):
    def __init__(self, settings: Settings, layout: Layout) -> None:
        margin = settings.margin if isinstance(settings.family, MarginTrained) else None
        super().__init__(_gradient, layout, margin)


@jit
def _one_block(
    a: np.ndarray, b: np.ndarray, start: int, paired: bool, layout: Layout, out: np.ndarray
) -> None:
    """Compare a block of `b` from row `start` with the same rows of `a`, or with all of `a`."""
    left, right = tiles.new_tiles(2, a.shape[1])
    scratch = tiles.new_tiles(1, layout.scratch)[0]
    numbers = np.arange(start, min(start + BLOCK, len(b)))
    for first in range(0, len(numbers), WIDTH):
        tiles.gather(b, numbers[first:], right)
        for i in range(len(out)):
            if paired:
                tiles.gather(a, numbers[first:], left)
            else:
                for parameter in range(a.shape[1]):
                    put(left, parameter, (splat(a[i, parameter]),))
            similarities = _similarity(layout, (left, right), scratch, None)
            store(out, i * out.shape[1] + start + first, similarities)


@threaded
def _all_blocks(
    a: np.ndarray, b: np.ndarray, paired: bool, layout: Layout, out: np.ndarray
) -> None:
    for block in numba.prange((len(b) + BLOCK - 1) // BLOCK):
        _one_block(a, b, np.int64(block) * BLOCK, paired, layout, out)


class Queries:
    def __init__(self, family: Family, layout: Layout) -> None:
        self._layout = layout
        self.field = reference.Queries(family).field

    def paired(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return compare(_all_blocks, a, b, True, self._layout)[0]

    def cross(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return compare(_all_blocks, a, b, False, self._layout)
