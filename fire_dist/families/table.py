"""The table of families. A module is imported only when its family is asked for."""

import pkgutil

from fire_dist.errors import UserError, suggestion
from fire_dist.families.base import Family

# MODEL, or MODEL/FIELD where `--field` chooses among several: the module and its class.
FAMILIES = {
    "fire/planar": "planar:Planar",
    "fire/mlp": "mlp:Mlp",
    "fire/potential": "potential:Potential",
    "word2gauss": "gaussians:Word2Gauss",
    "word2gauss-diagonal": "gaussians:DiagonalWord2Gauss",
    "word2gm": "gaussians:Word2GM",
    "word2gm-diagonal": "gaussians:DiagonalWord2GM",
    "word2cloud": "cloud:Word2Cloud",
    "vectors": "vectors:Vectors",
}
TEACHER = "vectors"  # the model from which `Distilled` families learn


def split_name(name: str) -> dict[str, str]:
    """Split a key of `FAMILIES` into settings: the `model`, and the `field` if it has one."""
    return dict(zip(["model", "field"], name.split("/"), strict=False))


MODELS = list(dict.fromkeys(split_name(name)["model"] for name in FAMILIES))
FIELDS = list(dict.fromkeys(split_name(name)["field"] for name in FAMILIES if "/" in name))


def family_class(model: str, field: str | None = None) -> type[Family]:
    """Return the family that `--model` and `--field` name. A model of one form ignores `field`."""
    class_path = FAMILIES.get(f"{model}/{field}") or FAMILIES.get(model)
    if class_path:
        return pkgutil.resolve_name(f"fire_dist.families.{class_path}")
    if model in MODELS:
        raise UserError(f"the model {model} has no form with the field {field}: change --field")
    raise UserError(f"there is no model {model!r}{suggestion(model, MODELS)}")
