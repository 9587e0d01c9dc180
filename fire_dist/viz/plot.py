"""Pictures of fields. Words are drawn as plain text, never parsed as matplotlib's mathtext."""

import io
import itertools
import logging
import textwrap
import unicodedata
import warnings

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.contour import QuadContourSet
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fire_dist.errors import UserError
from fire_dist.query.blend import Blend, Query
from fire_dist.query.model import Model
from fire_dist.query.parsing import written
from fire_dist.storage import stored
from fire_dist.storage.location import Location, PathLike
from fire_dist.viz.labels import place_labels
from fire_dist.viz.scene import SHADES, Scene, color, color_scale, scene_of

log = logging.getLogger(__name__)

FORMATS = ("png", "svg", "pdf")

_INCHES = 7.0
_CARD_INCHES = 2.8
_FONT_POINTS = 10
_MAX_PANELS = 3
_ARROWS = slice(4, None, 8)  # the grid lines that get an arrow
_LABEL_BOX = {
    "boxstyle": "round,pad=0.12",
    "facecolor": "white",
    "edgecolor": "none",
    "alpha": 0.85,
}


def colormap(shades: tuple[str, ...] = SHADES) -> LinearSegmentedColormap:
    return LinearSegmentedColormap.from_list("field", shades)


def _draw_field(axes: Axes, scene: Scene, field: np.ndarray, query: Blend) -> QuadContourSet:
    low, high, shades = color_scale(field, query)
    levels = np.linspace(low, high, 16)
    filled = axes.contourf(scene.xs, scene.ys, field, levels, cmap=colormap(shades), extend="both")
    title = written(query)
    axes.set_title(textwrap.shorten(title, 80) or title[:80], parse_math=False)
    axes.set(xlim=scene.xs[[0, -1]], ylim=scene.ys[[0, -1]], aspect="equal")
    axes.tick_params(labelsize=8, colors="#555")
    return filled


def _draw_gradient(axes: Axes, scene: Scene, field: np.ndarray) -> None:
    """Draw arrows uphill. They grow with the slope's square root, lest ridges dominate."""
    dy, dx = (part[_ARROWS, _ARROWS] for part in np.gradient(field, scene.ys, scene.xs))
    slope = np.hypot(dx, dy) + 1e-12
    steepness = np.minimum(slope / np.percentile(slope, 90), 1)
    longest = scene.xs[6] - scene.xs[0]
    factor = np.sqrt(steepness) * longest / slope
    axes.quiver(
        scene.xs[_ARROWS],
        scene.ys[_ARROWS],
        dx * factor,
        dy * factor,
        angles="xy",
        scale_units="xy",
        scale=1,
        pivot="mid",
        color="#555",
        alpha=0.45,
    )


def label_points(
    axes: Axes, points: np.ndarray, words: list[str], colors: list[str], inches: float
) -> None:
    """Draw points [n, 2], each with its word and colour, so that the labels do not overlap.

    The limits of `axes` must already be set. `inches` is its width.
    """
    low, high = np.array([axes.get_xlim(), axes.get_ylim()]).T
    in_unit_square = (points - low) / (high - low)
    centres = low + (high - low) * place_labels(in_unit_square, words, _FONT_POINTS / 72 / inches)
    xs, ys = points.T
    axes.scatter(xs, ys, s=22, c=colors, edgecolors="white", linewidths=0.6, zorder=4)
    for point, (x, y), word, shade in zip(points, centres, words, colors, strict=True):
        axes.plot([point[0], x], [point[1], y], color=shade, linewidth=0.5, alpha=0.7, zorder=3)
        axes.text(
            x,
            y,
            word,
            color=shade,
            size=_FONT_POINTS,
            ha="center",
            va="center",
            bbox=_LABEL_BOX,
            zorder=5,
            parse_math=False,
        )


def _draw_neighbors(axes: Axes, scene: Scene, inches: float) -> None:
    words = [neighbor.word for neighbor in scene.neighbors]
    colors = [color(neighbor.sense) for neighbor in scene.neighbors]
    label_points(axes, scene.neighbor_places, words, colors, inches)


def _draw_own_points(axes: Axes, scene: Scene) -> None:
    masses = abs(scene.masses)
    sizes = 30 + 170 * masses / (masses.max() or 1)
    xs, ys = scene.points.T
    axes.scatter(
        xs, ys, s=sizes, marker="*", facecolors="none", edgecolors="#222", linewidths=0.8, zorder=2
    )


def _draw_legend(axes: Axes, scene: Scene) -> None:
    marks, names = [], []
    for index, sense in enumerate(scene.senses):
        marks.append(Line2D([], [], marker="o", linestyle="", color=color(index)))
        names.append(f"{sense.share:.0%}: {', '.join(sense.words[:3])}")
    star = Line2D([], [], marker="*", linestyle="", markersize=11, mfc="none", color="#222")
    legend = axes.legend(
        [*marks, star],
        [*names, "its own points, by mass"],
        loc="upper center",
        bbox_to_anchor=(0.5, -0.04),
        ncols=2,
        frameon=False,
        fontsize=9,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)


def _draw_main_panel(drawing: Figure, axes: Axes, scene: Scene) -> None:
    filled = _draw_field(axes, scene, scene.field, scene.blend)
    drawing.colorbar(filled, ax=axes, shrink=0.5, pad=0.02, format="{x:z.2f}", label="field")
    if len(scene.blend.terms) > 1:
        _draw_gradient(axes, scene, scene.field)
    _draw_own_points(axes, scene)
    _draw_neighbors(axes, scene, 0.85 * _INCHES)
    _draw_legend(axes, scene)


def _terms_to_show(blend: Blend) -> list[Blend]:
    if not 1 < len(blend.terms) <= _MAX_PANELS:
        return []
    pairs = zip(blend.terms, blend.weights, strict=True)
    return [Blend((term,), np.array([weight]), model=blend.model) for term, weight in pairs]


def figure(model: Model, query: Query, neighbors: int = 30) -> Figure:
    """Draw a field, with its neighbours coloured by sense.

    Args:
        model: A model with a field in the plane.
        query: A word or a blend. A sum also shows its gradient, and a short sum its terms.
        neighbors: How many neighbours to label.

    Returns:
        A matplotlib figure.

    Example:
        >>> figure(model, model["river"] + model["money"]).savefig("sum.png")
    """
    scene = scene_of(model, query, neighbors)
    terms = _terms_to_show(scene.blend)
    side = _INCHES / len(terms) if terms else 0
    drawing = Figure((_INCHES + 0.6 + side, _INCHES + 0.8), layout="constrained")
    ratios = [side, _INCHES] if terms else [1]
    grid = drawing.add_gridspec(max(len(terms), 1), len(ratios), width_ratios=ratios)
    for index, term in enumerate(terms):
        axes = drawing.add_subplot(grid[index, 0])
        field = model.field(term, scene.grid)
        _draw_field(axes, scene, field, term)
        _draw_gradient(axes, scene, field)
    _draw_main_panel(drawing, drawing.add_subplot(grid[:, -1]), scene)
    return drawing


def pixels(drawing: Figure) -> np.ndarray:
    """Render a figure as an image: [height, width, 3] uint8."""
    canvas = FigureCanvasAgg(drawing)
    with warnings.catch_warnings(action="ignore"):  # a letter that the font lacks is drawn as a box
        canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]


def picture(model: Model, word: str) -> np.ndarray:
    """Render a word's field for TensorBoard, with few labels so that a small card is readable."""
    scene = scene_of(model, word, neighbors=8)
    drawing = Figure((_CARD_INCHES, _CARD_INCHES), dpi=200)
    axes = drawing.add_axes((0, 0, 1, 1))
    _draw_field(axes, scene, scene.field, scene.blend)
    axes.set_title("")
    axes.set_axis_off()
    _draw_neighbors(axes, scene, _CARD_INCHES)
    return pixels(drawing)


def file_name(query: str) -> str:
    """Return a PNG's name for a query. Letters, marks, digits and signs stay, so names differ."""

    def is_kept(character: str) -> bool:
        return character in "+-" or unicodedata.category(character)[0] in "LMN"

    kept = "".join(character if is_kept(character) else " " for character in query)
    stem = "_".join(kept.split()).lstrip("-")[:60]
    return f"{stem or 'field'}.png"


def unused_file_name(query: str) -> str:
    """Return the `file_name`, numbered if the working directory already has such a file."""
    stem = file_name(query).removesuffix(".png")
    names = (f"{stem}{f'-{number}' * (number > 1)}.png" for number in itertools.count(1))
    return next(name for name in names if not Location(name).exists())


def to_bytes(drawing: Figure, format: str) -> bytes:
    """Render a figure in a file format, and warn if the font lacks some of its letters."""
    data = io.BytesIO()
    with warnings.catch_warnings(record=True) as caught:
        drawing.savefig(data, format=format, dpi=130)
    if any("missing from" in str(warning.message) for warning in caught):
        log.warning(
            "the font lacks some letters, which are drawn as boxes: fire-dist explore shows them"
        )
    return data.getvalue()


def save(drawing: Figure, path: PathLike) -> None:
    """Write a figure as a new file, in the one of `FORMATS` that the name ends in."""
    file = Location(path)
    format = file.name.rpartition(".")[2].lower()
    if format not in FORMATS:
        raise UserError(f"cannot draw into {file.name}: end the name in .png, .svg or .pdf")
    stored.require_absent(file)
    file.write(to_bytes(drawing, format))
