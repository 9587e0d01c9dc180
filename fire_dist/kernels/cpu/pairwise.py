"""Training and queries for any family that supplies only a *pair kernel*.

A pair kernel takes two tiles (see `tiles`) and returns their similarities, and on request the
gradients for both. Its module marks it with `@queries.pair_kernel(Layout)`, where `Layout` is a
named tuple of the family's sizes, and defines `layout_of(family)`. The loss and threads are here.
"""

from typing import Any

import numba
import numpy as np

from fire_dist.families.base import Family, MarginTrained
from fire_dist.families.settings import Settings
from fire_dist.kernels import reference
from fire_dist.kernels.cpu import sgns, tiles
from fire_dist.kernels.cpu.launch import Launch
from fire_dist.kernels.cpu.memory import prefetch_part
from fire_dist.kernels.cpu.private import Private, Share, share_of
from fire_dist.kernels.cpu.queries import Layout, compare, similarity
from fire_dist.kernels.cpu.simd import (
    WIDTH,
    first_lanes,
    inline,
    is_positive,
    jit,
    maximum,
    splat,
    threaded,
    total,
)
from fire_dist.kernels.cpu.tiles import add, get, put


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
    table: np.ndarray, share: Share, layout: Layout, margin: float | None, scale: float
) -> float:
    """Add one thread's gradient at the rows `places`, and return its triples' loss.

    With a margin the loss is max(margin - positive + negative, 0), and without one SGNS.
    """
    triples, places, gradient, _ = share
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
        positive = similarity(layout, (centre, other), scratch, of_positive)
        positive_slopes = splat(0.0)
        if margin is None:
            losses, positive_slopes = sgns.logistic(positive, -1.0 * is_live)
            loss += total(losses)

        prefetch_part(gradient, places[start : start + WIDTH].ravel(), 0, 1)
        for column in range(2, triples.shape[1]):
            tiles.gather(table, triples[start:, column], other)
            negative = similarity(layout, (centre, other), scratch, of_negative)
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
    private: Private,
    scale: float,
    layout: Layout,
    margin: float | None,
) -> float:
    losses = np.empty(len(private.counts))
    for thread in numba.prange(len(losses)):
        share = share_of(triples, private, np.int64(thread))
        losses[thread] = _add_gradient(table, share, layout, margin, scale)
    return losses.sum()


class Gradient(Launch):
    def __init__(self, settings: Settings, layout: Layout) -> None:
        margin = settings.margin if isinstance(settings.family, MarginTrained) else None
        super().__init__(_gradient, layout, margin)


class Queries:
    def __init__(self, family: Family, layout: Layout) -> None:
        self._layout = layout
        self.field = reference.Queries(family).field

    def paired(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return compare(a, b, True, self._layout)[0]

    def cross(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return compare(a, b, False, self._layout)
