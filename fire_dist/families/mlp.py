"""FIRE with a plain MLP as its field: L - 1 tanh layers of D units, and one linear output."""

from typing import TYPE_CHECKING

from fire_dist.families.fire import Fire

if TYPE_CHECKING:
    from torch import Tensor


def _affine(units: "Tensor", x: "Tensor") -> "Tensor":
    """Apply units [..., n, D + 1], each D weights and a bias, to x [..., D]: [..., n]"""
    weights, biases = units[..., :-1], units[..., -1]
    return (weights * x[..., None, :]).sum(-1) + biases


class Mlp(Fire):
    @property
    def field_width(self) -> int:
        units = (self.layers - 1) * self.dim + 1
        return units * (self.dim + 1)

    @property
    def pair_kernel(self) -> str | None:
        return "mlp" if self.dim == 2 else None

    def network(self, parameters: "Tensor", x: "Tensor") -> "Tensor":
        units = parameters.unflatten(-1, (-1, self.dim + 1))
        *hidden, output = units.split(self.dim, -2)
        for layer in hidden:
            x = _affine(layer, x).tanh()
        return _affine(output, x)[..., 0]
