"""Pictures of fields. Words are drawn as text, never read as mathematics."""

import io
import logging
import textwrap
import unicodedata
import warnings
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fire_dist.blend import Blend
from fire_dist.errors import UserError
from fire_dist.labels import place_labels
from fire_dist.location import Location, PathLike
from fire_dist.model import Model, Query
from fire_dist.scene import Scene, color, color_limits, scene_of

log = logging.getLogger(__name__)

FORMATS = ("png", "svg", "pdf")
SHADES = ("#c5d3e3", "#f7f7f2", "#fde6a8", "#f6b455")  # light enough for dark labels on any of them

_COLORMAP = LinearSegmentedColormap.from_list("field", SHADES)
_INCHES, _FONT = 7.0, 10
_MOST_PANELS = 3


def _draw_field(axes: Axes, scene: Scene, field: np.ndarray, title: str) -> Any:
    levels = np.linspace(*color_limits(field), 15)
    filled = axes.contourf(scene.xs, scene.ys, field, levels, cmap=_COLORMAP, extend="both")
    axes.set_title(textwrap.shorten(title, 80) or title[:80], parse_math=False)
    axes.set(xlim=scene.xs[[0, -1]], ylim=scene.ys[[0, -1]], aspect="equal")
    axes.tick_params(labelsize=8, colors="#555")
    return filled


def _draw_gradient(axes: Axes, scene: Scene, field: np.ndarray) -> None:
    """Arrows uphill. Their length grows with the root of the slope, so that ridges do not drown the rest."""
    dy, dx = (part[4::8, 4::8] for part in np.gradient(field, scene.ys, scene.xs))
    slope = np.hypot(dx, dy) + 1e-12
    length = np.sqrt(np.minimum(slope / np.percentile(slope, 90), 1)) * (scene.xs[6] - scene.xs[0]) / slope
    arrows: dict[str, Any] = {
        "angles": "xy",
        "scale_units": "xy",
        "scale": 1,
        "pivot": "mid",
        "color": "#555",
        "alpha": 0.45,
    }
    axes.quiver(scene.xs[4::8], scene.ys[4::8], dx * length, dy * length, **arrows)


def label_points(axes: Axes, points: np.ndarray, words: list[str], colors: list[str], inches: float) -> None:
    """Dots with labels that keep clear of each other. The axes' limits are set, and they are `inches` wide."""
    low, high = np.array([axes.get_xlim(), axes.get_ylim()]).T
    centres = low + (high - low) * place_labels((points - low) / (high - low), words, _FONT / 72 / inches)
    axes.scatter(points[:, 0], points[:, 1], s=22, c=colors, edgecolors="white", linewidths=0.6, zorder=4)
    for point, centre, word, shade in zip(points, centres, words, colors, strict=True):
        axes.plot(*np.transpose([point, centre]), color=shade, linewidth=0.5, alpha=0.7, zorder=3)
        box = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none", "alpha": 0.85}
        axes.text(
            centre[0],
            centre[1],
            word,
            color=shade,
            size=_FONT,
            ha="center",
            va="center",
            bbox=box,
            zorder=5,
            parse_math=False,
        )


def _draw_words(axes: Axes, scene: Scene) -> None:
    sizes = 30 + 170 * abs(scene.masses) / (abs(scene.masses).max() or 1)
    axes.scatter(
        scene.points[:, 0],
        scene.points[:, 1],
        s=sizes,
        marker="*",
        facecolors="none",
        edgecolors="#222",
        linewidths=0.8,
        zorder=2,
    )
    points = np.array([(n.x, n.y) for n in scene.neighbors]).reshape(-1, 2)
    words, colors = [n.word for n in scene.neighbors], [color(n.sense) for n in scene.neighbors]
    label_points(axes, points, words, colors, 0.85 * _INCHES)
    marks = [Line2D([], [], marker="o", linestyle="", color=color(index)) for index in range(len(scene.senses))]
    marks.append(Line2D([], [], marker="*", linestyle="", markersize=11, markerfacecolor="none", color="#222"))
    names = [f"{sense.weight:.0%}: {', '.join(sense.words[:3])}" for sense in scene.senses]
    place: dict[str, Any] = {
        "loc": "upper center",
        "bbox_to_anchor": (0.5, -0.04),
        "ncols": 2,
        "frameon": False,
        "fontsize": 9,
    }
    for text in axes.legend(marks, [*names, "its own points, by mass"], **place).get_texts():
        text.set_parse_math(False)


def figure(model: Model, query: Query, neighbors: int = 30) -> Figure:
    """The field with its neighbours coloured by sense. A sum has its gradient too, and a short one its terms beside."""
    scene = scene_of(model, query, neighbors)
    blend = scene.blend
    terms = range(len(blend.rows)) if 1 < len(blend.rows) <= _MOST_PANELS else range(0)
    side = _INCHES / len(terms) if terms else 0
    drawing = Figure((_INCHES + 0.6 + side, _INCHES + 0.8), layout="constrained")
    grid = drawing.add_gridspec(len(terms) or 1, 1 + bool(terms), width_ratios=[side, _INCHES] if terms else None)
    for index in terms:
        term, axes = Blend(model, blend.rows[[index]], blend.weights[[index]]), drawing.add_subplot(grid[index, 0])
        field = model.field(term, scene.grid)
        _draw_field(axes, scene, field, repr(term))
        _draw_gradient(axes, scene, field)
    axes = drawing.add_subplot(grid[:, -1])
    filled = _draw_field(axes, scene, scene.field, repr(blend))
    drawing.colorbar(filled, ax=axes, shrink=0.5, pad=0.02, format="{x:z.1f}", label="field")
    if len(blend.rows) > 1:
        _draw_gradient(axes, scene, scene.field)
    _draw_words(axes, scene)
    return drawing


def pixels(drawing: Figure) -> np.ndarray:
    """[height, width, 3] uint8"""
    canvas = FigureCanvasAgg(drawing)
    with warnings.catch_warnings(action="ignore"):  # a letter that the font lacks is drawn as a box
        canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]


def picture(model: Model, word: str) -> np.ndarray:
    """For TensorBoard."""
    return pixels(figure(model, word, neighbors=15))


def file_name(query: str) -> str:
    """Letters with their marks, digits and signs, so that queries that differ get names that do."""
    kept = "".join(c if c in "+-" or unicodedata.category(c)[0] in "LMN" else " " for c in query)
    return ("_".join(kept.split()).lstrip("-")[:60] or "field") + ".png"


def save(drawing: Figure, path: PathLike) -> None:
    file, data = Location(path), io.BytesIO()
    format = file.name.rpartition(".")[2].lower()
    if format not in FORMATS:
        raise UserError(f"cannot draw into {file.name}: end the name in .png, .svg or .pdf")
    with warnings.catch_warnings(record=True) as caught:
        drawing.savefig(data, format=format, dpi=130)
    if any("missing from" in str(warning.message) for warning in caught):
        log.warning("the font lacks some letters, which are drawn as boxes: fire-dist explore shows them")
    file.write(data.getvalue())
