"""The page's map, in a unit square with y downwards: outlines of fields, peaks and labels."""

from dataclasses import dataclass
from typing import Any

import contourpy
import numpy as np

from fire_dist.explore.atlas import Atlas
from fire_dist.query.blend import Blend
from fire_dist.query.model import Model, parts_of
from fire_dist.query.neighbor_senses import places
from fire_dist.query.sense import Sense
from fire_dist.viz.scene import DIVERGING, color_scale, grid_of, is_drawable, square_around

_LEVELS = 9
_OVERLAY_LEVELS = slice(2, _LEVELS, 2)

Json = dict[str, Any]


@dataclass(frozen=True)
class _Frame:
    """The part of the plane that the map shows."""

    xs: np.ndarray
    ys: np.ndarray

    def spot(self, place: Any) -> Json:
        x, y = (place[0] - self.xs[0]) / np.ptp(self.xs), (self.ys[-1] - place[1]) / np.ptp(self.ys)
        return {"x": round(float(x), 4), "y": round(float(y), 4)}


def _outline(values: np.ndarray, level: float) -> str:
    """Return an SVG path around all that lies above a level. A ring inside another is a hole."""
    side = np.linspace(0, 1, len(values))
    contours = contourpy.contour_generator(
        side, side[::-1], values, fill_type="ChunkCombinedOffset"
    )
    ((points,), (offsets,)) = contours.filled(level, np.inf)  # type: ignore[misc]
    rings = [] if points is None else np.split(points, offsets[1:-1])  # type: ignore[index]
    return "".join("M" + " ".join(f"{x:.4f},{y:.4f}" for x, y in ring) + "Z" for ring in rings)


def _field(model: Model, query: Blend, frame: _Frame, is_smooth: bool) -> Json:
    """Return a field's colour scale, and its layers in the order in which they are painted.

    A layer's `shade` is its place on the scale, from 0 to 1. The layers of a difference go both up
    and down from zero.
    """
    field = model.field(query, grid_of(frame.xs, frame.ys))
    low, high, shades = color_scale(field, query, clip=not is_smooth)
    diverges = shades is DIVERGING
    base = 0 if diverges else low
    layers = [
        {
            "path": _outline(sign * (field - base), step / (_LEVELS + 1) * (high - base)),
            "shade": (base + sign * step / _LEVELS * (high - base) - low) / (high - low),
        }
        for sign in ((1, -1) if diverges else (1,))
        for step in range(1, _LEVELS + 1)
    ]
    return {"low": low, "high": high, "diverges": diverges, "shades": shades, "layers": layers}


def _regions(atlas: Atlas, frame: _Frame, peaks: list[Any]) -> list[Json]:
    under_peaks = {atlas.nearest(peak) for peak in peaks}
    return [
        frame.spot(region.place)
        | {"words": region.words, "zoom": region.zoom, "isUnderPeak": region in under_peaks}
        for region in atlas.regions
    ]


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
    other_senses: list[Sense],
) -> Json:
    """Return the map of a query as JSON.

    Args:
        atlas: If the model has one, the map is its whole plane. Else it is a part around the query.
        labelled: The words to show, with the index of each one's sense.
        over: A second query, whose field is drawn as contour lines.
        other_senses: The second query's.
    """
    words, has_field = list(labelled), is_drawable(model)
    where = places(parts_of(model).table, blend, words) if has_field else _projected(model, words)
    peaks = [sense.place for sense in senses] if has_field else []
    other_senses = other_senses if has_field else []
    shown = np.array([*where, *peaks, *(sense.place for sense in other_senses)])
    frame = _Frame(*((atlas.xs, atlas.ys) if atlas else square_around(shown)))

    overlay = _field(model, over, frame, bool(atlas))["layers"] if over and has_field else []
    return {
        "field": _field(model, blend, frame, bool(atlas)) if has_field else None,
        "overlay": [layer["path"] for layer in overlay[_OVERLAY_LEVELS]],
        "peaks": list(map(frame.spot, peaks)),
        "otherPeaks": [
            frame.spot(sense.place) | {"text": sense.id or sense.words[0]} for sense in other_senses
        ],
        "labels": [
            frame.spot(place) | {"text": word, "sense": labelled[word]}
            for word, place in zip(words, where, strict=True)
        ],
        "regions": _regions(atlas, frame, peaks) if atlas else [],
    }
