"""Potential fields, our extension of FIRE: a word's field is the potential of its own points.

    f_w(s) = sum_k m_wk k(s, s_wk),  with k(s, t) = (1 + |s - t|^2)^-2 and m >= 0

k is positive definite, so FIRE's similarity becomes an inner product, and all words share one map.
A row is K x (x, y, mass), and then a bias that only training uses.
"""

from typing import TYPE_CHECKING

import numpy as np

from fire_dist.config.settings import Hyperparameters
from fire_dist.errors import UserError
from fire_dist.families import atoms
from fire_dist.families.base import FIRST_BIAS, Array, Column, Distilled, HasPeaks

if TYPE_CHECKING:
    from torch import Generator, Tensor

_POINT = {"x": Column(), "y": Column(), "m": Column(low=0)}


class Potential(HasPeaks, Distilled):
    usual_dim = 2
    usual_locations = 16
    usual_optimizer = "adagrad"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dim != 2 or self.fixed_mass:
            raise UserError(
                "a potential field lies in the plane and learns its masses: leave out --dim and "
                "--fixed-mass, or add --recipe planar"
            )

    @property
    def parts(self) -> dict[str, int]:
        return {"measure": self.locations * len(_POINT), "bias": 1}

    @property
    def column_names(self) -> list[str]:
        points = [f"point{k}_{name}" for k in range(self.locations) for name in _POINT]
        return [*points, "bias"]

    @property
    def columns(self) -> list[Column]:
        return [*_POINT.values()] * self.locations + [Column()]

    @property
    def kernels(self) -> str:
        return "potential"

    @classmethod
    def sizes_for(cls, parameters: int) -> dict[str, int]:
        return {"locations": (parameters - 1) // len(_POINT)}

    def measure(self, rows: Array) -> tuple[Array, Array]:
        points = self.part(rows, "measure").reshape(*rows.shape[:-1], self.locations, len(_POINT))
        return points[..., :2], points[..., 2]

    def mix_rows(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        locations, masses = self.measure(rows)
        points = np.dstack([locations, weights[:, None] * masses]).reshape(-1, len(_POINT))
        heaviest = np.argsort(-points[:, 2], kind="stable")[: self.locations]
        return np.append(points[heaviest], FIRST_BIAS)

    def keep_points(self, rows: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
        kept = rows.copy()
        self.part(kept, "measure")[..., 2 :: len(_POINT)] *= is_kept
        return kept

    def kernel(self, s: Array, t: Array) -> Array:
        gap_x, gap_y = (s[..., :, None, axis] - t[..., None, :, axis] for axis in (0, 1))
        return 1 / (1 + gap_x**2 + gap_y**2) ** 2

    def field(self, rows: "Tensor", points: "Tensor") -> "Tensor":
        locations, masses = self.measure(rows)
        return (self.kernel(points, locations) * masses[..., None, :]).sum(-1)

    def similarity(self, a: "Tensor", b: "Tensor") -> "Tensor":
        """Return 2 sum_ij m_ai m_bj k(s_ai, s_bj): the paper's formula 3, with equal halves."""
        return 2 * self.integral(a, b)

    def logit(self, a: "Tensor", b: "Tensor") -> "Tensor":
        return self.integral(a, b) + (self.part(a, "bias") + self.part(b, "bias"))[..., 0]

    def unknown_row(self, table: np.ndarray) -> np.ndarray:
        """Approximate the mean word by K points: the K heaviest cells of the map."""
        points = self.part(table[1:], "measure").reshape(-1, len(_POINT))
        locations, masses = points[:, :2], points[:, 2]
        corner = locations.min(0)
        x, y = ((locations - corner) / atoms.SPACING).astype(np.int64).T
        _, cells = np.unique(x * (y.max() + 1) + y, return_inverse=True)
        sums = [np.bincount(cells, masses * each, self.locations) for each in (*locations.T, 1)]
        x_sums, y_sums, cell_masses = np.array(sums)[:, np.argsort(-sums[2])[: self.locations]]
        centres = np.array([x_sums, y_sums]) / np.maximum(cell_masses, 1e-12)
        means = np.vstack([centres, cell_masses / (len(table) - 1)])
        return np.append(means.T, self.part(table[1:], "bias").mean())

    def initial_rows(self, words: int, settings: Hyperparameters, random: "Generator") -> "Tensor":
        """Scatter light points over the map, for a run that has no teacher."""
        import torch

        places = torch.tensor(atoms.grid(settings.atoms or self.locations), dtype=torch.float32)
        picks = torch.randint(len(places), (words, self.locations), generator=random)
        locations = places[picks] + 0.1 * torch.randn(*picks.shape, 2, generator=random)
        return self._rows(torch.nn.functional.pad(locations, (0, 1), value=0.1))

    def rows_from(self, teacher: np.ndarray, settings: Hyperparameters) -> "Tensor":
        import torch

        count = max(settings.atoms or 0, self.locations)
        random = np.random.default_rng(settings.seed)
        return self._rows(torch.from_numpy(atoms.points_of(teacher, count, self.locations, random)))

    def _rows(self, points: "Tensor") -> "Tensor":
        """Flatten points [words, K, 3] and append the initial bias: [words, width]"""
        from torch.nn.functional import pad

        return pad(points.flatten(1), (0, 1), value=FIRST_BIAS)
