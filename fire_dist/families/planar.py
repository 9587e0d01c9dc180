"""FIRE as in the paper: the field is the divergence of L planar layers, each (v[D], b, u[D])."""

from typing import TYPE_CHECKING

from fire_dist.families.fire import Fire

if TYPE_CHECKING:
    from torch import Generator, Tensor


class Planar(Fire):
    @property
    def layer_widths(self) -> list[int]:
        """The widths of a layer's v, b and u."""
        return [self.dim, 1, self.dim]

    @property
    def field_width(self) -> int:
        return self.layers * sum(self.layer_widths)

    @property
    def trace_factor(self) -> float:
        """The factor that turns the trace of the Jacobian into the field."""
        return (-1 if self.negate else 1) / self.dim

    @property
    def kernels(self) -> str | None:
        return "planar" if self.dim == 2 else None

    @property
    def column_names(self) -> list[str]:
        v, u, s = ([f"{letter}{axis}" for axis in range(self.dim)] for letter in "vus")
        layer = [*v, "b", *u]
        point = s if self.fixed_mass else [*s, "m"]
        field = [f"layer{depth}_{name}" for depth in range(self.layers) for name in layer]
        measure = [f"point{k}_{name}" for k in range(self.locations) for name in point]
        return field + measure

    def network(self, parameters: "Tensor", x: "Tensor") -> "Tensor":
        """Return f = -trace(J) / D, where J is the Jacobian of all the layers.

        Each does: t = tanh(v.x + b);  J <- (I + (1 - t^2) u v^T) J;  x <- x + t u.
        """
        jacobian = x.new_ones(self.dim).diag()
        for layer in parameters.chunk(self.layers, -1):
            v, b, u = layer.split(self.layer_widths, -1)
            t = ((v * x).sum(-1, keepdim=True) + b).tanh()
            v_jacobian = (v[..., None] * jacobian).sum(-2, keepdim=True)  # [..., n, 1, D]
            jacobian = jacobian + ((1 - t * t) * u)[..., None] * v_jacobian
            x = x + t * u
        mean_diagonal = jacobian.diagonal(dim1=-2, dim2=-1).mean(-1)
        return -mean_diagonal if self.negate else mean_diagonal

    def share_basis(self, fields: "Tensor", random: "Generator") -> None:
        """Give all words the same v and b, but not u. In the plane, v's angles are even."""
        import torch

        if self.dim == 2:
            depth = torch.arange(self.layers)
            angles = depth * torch.pi / self.layers + 0.3
            ridges = torch.stack([angles.cos(), angles.sin(), 0.6 * (-1) ** depth], 1)
        else:
            ridges = torch.randn(self.layers, self.dim + 1, generator=random) * 0.7
        fields.unflatten(1, (self.layers, -1))[..., : self.dim + 1] = ridges
