"""The page's map, in a unit square with y downwards: outlines of fields, peaks and labels."""

from dataclasses import dataclass
from typing import Any

import contourpy
import numpy as np

from fire_dist.query.blend import Blend
from fire_dist.query.model import Model, parts_of
from fire_dist.query.neighbor_senses import places
from fire_dist.query.sense import Sense
from fire_dist.viz.atlas import Atlas
from fire_dist.viz.scene import SHADES, color_limits, grid_of, is_drawable, square_around

_LEVELS = 9
_OVERLAY_LEVELS = slice(2, None, 2)

Json = dict[str, Any]


@dataclass(frozen=True)
class _Frame:
    """The part of the plane that the map shows."""

    xs: np.ndarray
    ys: np.ndarray

    def spot(self, place: Any) -> Json:
        x, y = (place[0] - self.xs[0]) / np.ptp(self.xs), (self.ys[-1] - place[1]) / np.ptp(self.ys)
        return {"x": round(float(x), 4), "y": round(float(y), 4)}


def _outline(contours: contourpy.ContourGenerator, level: float) -> str:
    """Return an SVG path around all that lies above a level. A ring inside another is a hole."""
    ((points,), (offsets,)) = contours.filled(level, np.inf)  # type: ignore[misc]
    rings = [] if points is None else np.split(points, offsets[1:-1])  # type: ignore[index]
    return "".join("M" + " ".join(f"{x:.4f},{y:.4f}" for x, y in ring) + "Z" for ring in rings)


def _field(model: Model, blend: Blend, frame: _Frame, is_smooth: bool) -> list[Json]:
    """Return a field's contours, low to high. A smooth field's small peaks must not be clipped."""
    field = model.field(blend, grid_of(frame.xs, frame.ys))
    low, high = color_limits(field)
    levels = np.linspace(low, max(field.max(), high) if is_smooth else high, _LEVELS + 2)[1:-1]
    side = np.linspace(0, 1, len(field))
    contours = contourpy.contour_generator(side, side[::-1], field, fill_type="ChunkCombinedOffset")
    return [{"level": level, "path": _outline(contours, level)} for level in levels.tolist()]


def _projected(model: Model, words: list[str]) -> np.ndarray:
    """Return the words' two principal components [words, 2], for a model with no plane."""
    vectors = np.array([model.vector(word) for word in words])
    left, lengths, _ = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    return np.pad(left * lengths, ((0, 0), (0, 2)))[:, :2] * 10  # about as wide as a field


def drawing_of(
    model: Model,
    atlas: Atlas | None,
    blend: Blend,
    senses: list[Sense],
    labelled: dict[str, int],
    over: Blend | None,
) -> Json:
    """Return the map of a query as JSON.

    Args:
        atlas: If the model has one, the map is its whole plane. Else it is a part around the query.
        labelled: The words to show, with the index of each one's sense.
        over: A second query, whose field is drawn as contour lines.
    """
    words, has_field = list(labelled), is_drawable(model)
    where = places(parts_of(model).table, blend, words) if has_field else _projected(model, words)
    peaks = [sense.place for sense in senses] if has_field else []
    other_senses = model.senses(over) if over and has_field else []
    shown = np.array([*where, *peaks, *(sense.place for sense in other_senses)])
    frame = _Frame(*((atlas.xs, atlas.ys) if atlas else square_around(shown)))

    def field(query: Blend | None) -> list[Json]:
        return _field(model, query, frame, bool(atlas)) if query and has_field else []

    return {
        "shades": SHADES,
        "field": field(blend),
        "overlay": field(over)[_OVERLAY_LEVELS],
        "peaks": list(map(frame.spot, peaks)),
        "otherPeaks": [
            frame.spot(sense.place) | {"text": sense.id or sense.words[0]} for sense in other_senses
        ],
        "labels": [
            frame.spot(place) | {"text": word, "sense": labelled[word]}
            for word, place in zip(words, where, strict=True)
        ],
        "regions": [
            frame.spot((region.x, region.y)) | {"text": region.name}
            for region in (atlas.regions if atlas else [])
        ],
    }
