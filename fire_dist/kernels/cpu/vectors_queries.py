"""Cosines, in numpy alone."""

from dataclasses import dataclass

import numpy as np

from fire_dist.arrays import unit
from fire_dist.families.base import HasVectors


@dataclass(frozen=True)
class Queries:
    family: HasVectors

    def _units(self, rows: np.ndarray) -> np.ndarray:
        return unit(self.family.vectors(rows))

    def paired(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return (self._units(a) * self._units(b)).sum(1)

    def cross(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return self._units(a) @ self._units(b).T
