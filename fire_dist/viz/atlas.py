"""The plane of a potential model as a map: its extent, and regions named after their words."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fire_dist.families.base import HasPeaks
from fire_dist.induction.peaks import find_peaks
from fire_dist.query.model import Model, parts_of
from fire_dist.viz.scene import square_around

_WORDS = 4000  # the most frequent, since a name should be well known
_FUNCTION_WORDS_SHARE = 0.04  # the most frequent of those are skipped, as function words
_CANDIDATES = 3000  # the heaviest points, among which regions have their centres
_REGIONS_PER_SIDE = 9
_MAX_REGIONS = 60


class Region(NamedTuple):
    name: str
    x: float
    y: float


@dataclass(frozen=True)
class Atlas:
    xs: np.ndarray  # [grid]
    ys: np.ndarray  # [grid]
    regions: list[Region]  # the densest first

    @classmethod
    def of(cls, model: Model) -> "Atlas":
        """Find the dense regions of a potential model's plane, and name each after two words."""
        family = parts_of(model).family
        assert isinstance(family, HasPeaks)
        stop = min(_WORDS, len(model))
        rows = np.arange(1 + int(_FUNCTION_WORDS_SHARE * stop), stop)
        locations, masses = family.measure(model.table[rows])  # [words, K, 2] and [words, K]
        centres = locations.reshape(-1, 2)[np.argsort(-masses.ravel())[:_CANDIDATES]]
        xs, ys = square_around(np.quantile(centres, [0.002, 0.998], axis=0), margin=0.1)

        density = family.kernel(centres, centres).sum(1)
        regions = []
        is_named = np.array([not model.words[row].isalpha() for row in rows])
        for members in find_peaks(centres, density, np.ptp(xs) / _REGIONS_PER_SIDE)[:_MAX_REGIONS]:
            centre = centres[members][density[members].argmax()]
            nearness = family.kernel(locations.reshape(-1, 2), centre[None]).reshape(masses.shape)
            # A good name is frequent, and has much mass near the centre.
            scores = (masses * nearness).sum(1) * np.log1p(model.counts[rows]) * ~is_named
            best = np.argsort(-scores)[:2]
            is_named[best] = True
            name = ", ".join(model.words[row] for row in rows[best[scores[best] > 0]])
            regions.append(Region(name, *centre.tolist()))
        return cls(xs, ys, [region for region in regions if region.name])
