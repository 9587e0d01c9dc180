"""Pictures of fields, under the name that the manual gives them."""

from fire_dist.viz.plot import figure

__all__ = ["figure"]
