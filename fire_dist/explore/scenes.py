"""/api/scene: a query's field on a grid, for programs that draw it themselves."""

import dataclasses
from typing import Any

import numpy as np

from fire_dist.explore.answers import read
from fire_dist.query.model import Model
from fire_dist.viz.labels import place_labels
from fire_dist.viz.scene import SHADES, color, color_limits, scene_of

_NEIGHBORS = 28
_LETTER = 0.022  # the labels' font size, as a share of the plot's side


def scene_json(model: Model, query: str) -> dict[str, Any]:
    """Return a query's field on a grid, with its points, senses and labelled neighbours."""
    scene = scene_of(model, read(model, query).blend, _NEIGHBORS)
    corner = np.array([scene.xs[0], scene.ys[0]])
    anchors = (scene.neighbor_places - corner) / np.ptp(scene.xs)
    words = [neighbor.word for neighbor in scene.neighbors]
    offsets = place_labels(anchors, words, _LETTER) - anchors
    return {
        "title": repr(scene.blend),
        "xs": scene.xs.tolist(),
        "ys": scene.ys.tolist(),
        "field": scene.field.round(3).tolist(),
        "limits": color_limits(scene.field),
        "shades": SHADES,
        "letter": _LETTER,
        "points": scene.points.tolist(),
        "masses": abs(scene.masses).tolist(),
        "senses": [
            dataclasses.asdict(sense) | {"color": color(index), "examples": [], "sources": []}
            for index, sense in enumerate(scene.senses)
        ],
        "neighbors": [
            dataclasses.asdict(neighbor) | {"offset": offset}
            for neighbor, offset in zip(scene.neighbors, offsets.tolist(), strict=True)
        ],
    }
