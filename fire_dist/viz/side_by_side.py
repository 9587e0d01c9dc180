"""Several versions of one word's field side by side, with the same axes and colour scale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fire_dist.families.base import require_field
from fire_dist.kernels import backends
from fire_dist.query.model import Model, parts_of
from fire_dist.query.neighbor_senses import places
from fire_dist.query.sense import Sense
from fire_dist.viz.plot import colormap, label_points
from fire_dist.viz.scene import color, color_limits, grid_of, square_around

_INCHES = 5.5


class Side(NamedTuple):
    title: str
    row: np.ndarray  # the word's parameters
    words: list[str]  # to label
    shares: list[float]  # of the word's senses


def _draw_legend(axes: Axes, senses: list[Sense], shares: list[float]) -> None:
    marks = [Line2D([], [], marker="o", linestyle="", color=color(i)) for i in range(len(senses))]
    names = [
        f"{share:.0%} {sense.id}: {sense.label or ', '.join(sense.words[:3])}"
        for sense, share in zip(senses, shares or [0] * len(senses), strict=True)
    ]
    legend = axes.legend(marks, names, loc="upper left", bbox_to_anchor=(0, 0), frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)


class Fields(NamedTuple):
    xs: np.ndarray  # [grid]
    ys: np.ndarray  # [grid]
    values: np.ndarray  # [sides, y, x]
    places: list[np.ndarray]  # of each side's words [words, 2]


def fields_of(model: Model, word: str, sides: Sequence[Side], coarseness: int = 1) -> Fields:
    """Compute each side's field on one square, around their words and the word's heavy points."""
    blend = model[word]
    all_places = [places(parts_of(model).table, blend, side.words) for side in sides]
    points, masses = model.measure(blend)
    square = square_around(np.concatenate([points[masses >= np.median(masses)], *all_places]))
    xs, ys = (axis[::coarseness] for axis in square)
    rows = np.array([side.row for side in sides])
    kernels = backends.for_queries(require_field(parts_of(model).family))
    values = kernels.field(rows, grid_of(xs, ys).reshape(-1, 2).astype(np.float32))
    return Fields(xs, ys, values.reshape(-1, len(ys), len(xs)), all_places)


def side_by_side(model: Model, word: str, sides: Sequence[Side]) -> Figure:
    """Draw a word's field once for each side. A label has the colour of its most similar sense."""
    senses, (xs, ys, fields, all_places) = model.senses(word), fields_of(model, word, sides)
    levels = np.linspace(*color_limits(fields), 15)
    # Laid out by hand, in inches, since a layout engine would draw everything twice.
    below = 0.2 + 0.25 * len(senses)
    width, height = _INCHES * len(sides) + 0.9, _INCHES + 0.6 + below
    drawing, inches = Figure((width, height)), np.array([width, height, width, height])
    drawing.suptitle(word, size=16, y=1 - 0.1 / height, parse_math=False)
    for index, (side, field, where) in enumerate(zip(sides, fields, all_places, strict=True)):
        box = np.array([0.1 + index * _INCHES, below, _INCHES - 0.2, _INCHES - 0.2])
        axes = drawing.add_axes(tuple(box / inches), xticks=[], yticks=[])
        filled = axes.contourf(xs, ys, field, levels, cmap=colormap(), extend="both")
        axes.set_title(side.title, parse_math=False)
        nearest = model.cross_similarity(side.words, senses).argmax(1)
        label_points(axes, where, side.words, list(map(color, nearest)), 0.9 * _INCHES)
        _draw_legend(axes, senses, side.shares)
    bar = np.array([width - 0.9, below + _INCHES / 4, 0.15, _INCHES / 2]) / inches
    drawing.colorbar(filled, drawing.add_axes(tuple(bar)), format="{x:z.2f}", label="field")
    return drawing
