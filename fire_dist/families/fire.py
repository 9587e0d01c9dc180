"""The base of FIRE's forms. A row is a field's network, then a measure of K x (location, mass)."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from fire_dist.config.settings import Hyperparameters
from fire_dist.families.base import Array, HasField, Trainable

if TYPE_CHECKING:
    from torch import Generator, Tensor

_GOLDEN_ANGLE = 2.39996


class Fire(HasField, Trainable):
    usual_dim = 2
    usual_locations = 10

    @property
    @abstractmethod
    def field_width(self) -> int:
        """The number of parameters of the field's network."""

    @abstractmethod
    def network(self, parameters: "Tensor", x: "Tensor") -> "Tensor":
        """Evaluate the field of parameters [..., 1, field_width] at x [..., n, D]: [..., n]"""

    @property
    def point_width(self) -> int:
        return self.dim if self.fixed_mass else self.dim + 1

    @property
    def parts(self) -> dict[str, int]:
        return {"field": self.field_width, "measure": self.locations * self.point_width}

    @property
    def numbers_a_pair(self) -> int:
        return self.locations * self.dim**2  # a matrix at each point

    @classmethod
    def sizes_for(cls, parameters: int) -> dict[str, int]:
        """Keep the paper's proportions: L = 4, K = 10 for 50, and L = 8, K = 20 for 100."""
        layers = max(round(parameters / 12.5), 1)
        one_point = cls(layers=layers, locations=1)
        locations = (parameters - one_point.field_width) // one_point.point_width
        return {"layers": layers, "locations": locations}

    def measure(self, rows: Array) -> tuple[Array, Array]:
        leading = rows.shape[:-1]
        points = self.part(rows, "measure").reshape(*leading, self.locations, self.point_width)
        locations = points[..., : self.dim]
        if self.fixed_mass:
            return locations, points[..., 0] ** 0  # ones, in numpy and in torch
        return locations, abs(points[..., -1])

    def field(self, rows: "Tensor", points: "Tensor") -> "Tensor":
        return self.network(self.part(rows[..., None, :], "field"), points)

    def similarity(self, a: "Tensor", b: "Tensor") -> "Tensor":
        """Return sim(i, j) = sum_k |m_jk| f_i(s_jk) + sum_k |m_ik| f_j(s_ik)."""
        return self.integral(a, b) + self.integral(b, a)

    def initial_rows(self, words: int, settings: Hyperparameters, random: "Generator") -> "Tensor":
        """Draw the rows. A shared start makes them close, so similar contexts move them alike."""
        import torch

        fields = torch.randn(words, self.field_width, generator=random) * 0.1 / self.dim**0.5
        points = torch.randn(words, self.locations, self.point_width, generator=random)
        locations, masses = points[..., : self.dim], points[..., self.dim :]
        if settings.start == "shared":
            locations[:] = self._shared_locations(random)
            masses[:] = 0.3
            self.share_basis(fields, random)
        else:
            masses[:] = 1
        return torch.cat([fields, points.flatten(1)], 1)

    def _shared_locations(self, random: "Generator") -> "Tensor":
        """Return locations [K, D]. In the plane, a sunflower spiral covers a disc evenly."""
        import torch

        if self.dim != 2:
            return torch.randn(self.locations, self.dim, generator=random) * 1.5
        k = torch.arange(self.locations)
        radii = 3 * ((k + 0.5) / self.locations).sqrt()
        return torch.view_as_real(torch.polar(radii, k * _GOLDEN_ANGLE))

    def share_basis(self, fields: "Tensor", random: "Generator") -> None:
        """Set, in place, the parameters that all fields [words, field_width] share at first."""
