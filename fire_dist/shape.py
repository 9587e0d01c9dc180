"""What a row of the table means."""

from dataclasses import dataclass

from fire_dist.declare import Declared, setting
from fire_dist.errors import UserError

MAX_PARAMETERS = 4096

# (D, K) of each model: 50 parameters a word or as near as its layout allows, and the paper's 64 points for a cloud.
_USUAL_SIZE = {
    "fire": (2, 10),
    "word2gauss": (49, 1),
    "word2gauss-diagonal": (25, 1),
    "word2gm": (23, 2),
    "word2gm-diagonal": (12, 2),
    "word2cloud": (2, 64),
    "vectors": (50, 1),
}


@dataclass(frozen=True)
class Shape(Declared):
    """A FIRE row is the field, L x (v[D], b, u[D]), then the measure, K x (s[D], m)."""

    model: str = setting(
        "fire", "What a word is. vectors come only from import and compare.", choices=tuple(_USUAL_SIZE)
    )
    dim: int = setting(0, "D, the dimension of the space. 0: the model's usual (2 for FIRE).", high=MAX_PARAMETERS)
    layers: int = setting(4, "L, the layers of a field.", low=1, high=32)
    locations: int = setting(0, "K, the points of a word. 0: the model's usual (10 for FIRE).", high=128)
    field: str = setting("planar", "The field's network: planar layers or a plain MLP.", choices=("planar", "mlp"))
    fixed_mass: bool = setting(False, "FIRE/m: every mass is 1.")
    negate: bool = setting(True, "The field is minus the trace. The authors' text8 script leaves the minus out.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, usual in zip(("dim", "locations"), _USUAL_SIZE[self.model], strict=True):
            object.__setattr__(self, name, getattr(self, name) or usual)
        if self.width > MAX_PARAMETERS:
            raise UserError(f"this shape has {self.width} parameters a word; the limit is {MAX_PARAMETERS}")

    @property
    def field_width(self) -> int:
        if self.field == "mlp":  # L - 1 square layers, then one output
            return (self.layers - 1) * self.dim * (self.dim + 1) + self.dim + 1
        return self.layers * (2 * self.dim + 1)

    @property
    def point_width(self) -> int:
        return self.dim + (not self.fixed_mass)

    @property
    def width(self) -> int:
        """Parameters a word."""
        dim, points = self.dim, self.locations
        return {
            "fire": self.field_width + points * self.point_width,
            "word2gauss": dim + 1,
            "word2gauss-diagonal": 2 * dim,
            "word2gm": points * (dim + 2),
            "word2gm-diagonal": points * (2 * dim + 1),
            "word2cloud": points * dim,
            "vectors": dim,
        }[self.model]

    @property
    def fused(self) -> bool:
        """Whether the fused kernels cover this shape."""
        return self.model == "fire" and self.dim == 2 and self.field == "planar"
