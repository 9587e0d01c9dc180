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
from fire_dist.viz.plot import COLORMAP, label_points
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
        f"{share:.0%} {sense.id}: {', '.join(sense.words[:3])}"
        for sense, share in zip(senses, shares, strict=True)
    ]
    legend = axes.legend(marks, names, loc="upper left", bbox_to_anchor=(0, 0), frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)


def side_by_side(model: Model, word: str, sides: Sequence[Side]) -> Figure:
    """Draw a word's field once for each side. A label has the colour of its most similar sense."""
    blend, senses = model[word], model.senses(word)
    all_places = [places(parts_of(model).table, blend, side.words) for side in sides]
    points, masses = model.measure(blend)
    xs, ys = square_around(np.concatenate([points[masses >= np.median(masses)], *all_places]))
    rows = np.array([side.row for side in sides])
    kernels = backends.for_queries(require_field(parts_of(model).family))
    fields = kernels.field(rows, grid_of(xs, ys).reshape(-1, 2).astype(np.float32))
    levels = np.linspace(*color_limits(fields), 15)

    size = _INCHES * len(sides) + 0.8, _INCHES + 0.7 + 0.25 * len(senses)
    drawing = Figure(size, layout="constrained")
    drawing.suptitle(word, size=16, parse_math=False)
    panels = drawing.subplots(1, len(sides))
    for axes, side, field, where in zip(panels, sides, fields, all_places, strict=True):
        on_grid = field.reshape(len(ys), len(xs))
        filled = axes.contourf(xs, ys, on_grid, levels, cmap=COLORMAP, extend="both")
        axes.set(title=side.title, xticks=[], yticks=[], aspect="equal")
        nearest = model.cross_similarity(side.words, senses).argmax(1)
        label_points(axes, where, side.words, list(map(color, nearest)), 0.9 * _INCHES)
        _draw_legend(axes, senses, side.shares)
    drawing.colorbar(filled, ax=panels, shrink=0.5, pad=0.02, format="{x:z.1f}", label="field")
    return drawing
