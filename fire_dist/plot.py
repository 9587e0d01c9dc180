"""Pictures of fields, under the name that the manual gives them."""

from fire_dist.viz.plot import (
    FORMATS,
    figure,
    file_name,
    label_points,
    picture,
    pixels,
    save,
)
from fire_dist.viz.scene import SHADES

__all__ = ["FORMATS", "SHADES", "figure", "file_name", "label_points", "picture", "pixels", "save"]
