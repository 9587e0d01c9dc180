"""The plane of a potential model as a map: its extent, and regions named after their words."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fire_dist.families.base import HasPeaks
from fire_dist.induction.peaks import find_peaks
from fire_dist.query.model import Model, parts_of
from fire_dist.viz.scene import square_around

_WORDS = 10_000  # the most frequent, since a name should be well known
_FUNCTION_WORDS_SHARE = 0.02  # the most frequent of those are skipped, as function words
_SHORTEST_NAME = 4  # in bytes. Shorter words are mostly symbols and particles
_CANDIDATES = 4000  # points among which regions have their centres
_REGIONS_A_SIDE = 9  # of what is in view
_ZOOMS = (1, 2)  # the second names each atom of the map


class Region(NamedTuple):
    words: tuple[str, ...]
    place: tuple[float, float]
    zoom: int  # from which it is shown


@dataclass(frozen=True)
class Atlas:
    xs: np.ndarray  # [grid]
    ys: np.ndarray  # [grid]
    regions: list[Region]  # the coarsest first, and of those the densest

    @classmethod
    def of(cls, model: Model) -> "Atlas":
        """Find the dense regions of a potential model's plane, and name each after two words."""
        family = parts_of(model).family
        assert isinstance(family, HasPeaks)
        stop = min(_WORDS, len(model))
        rows = np.arange(1 + int(_FUNCTION_WORDS_SHARE * stop), stop)
        locations, masses = family.measure(model.table[rows])  # [words, K, 2] and [words, K]
        heaviest = locations[np.arange(len(rows)), masses.argmax(1)]
        centres = heaviest[:: 1 + len(rows) // _CANDIDATES]
        xs, ys = square_around(np.quantile(centres, [0.002, 0.998], axis=0), margin=0.1)

        words = [model.words[row] for row in rows]
        is_free = np.array([w.isalpha() and len(w.encode()) >= _SHORTEST_NAME for w in words])
        density, regions, tops = family.kernel(centres, centres).sum(1), [], set()
        for zoom in _ZOOMS:
            for members in find_peaks(centres, density, np.ptp(xs) / _REGIONS_A_SIDE / zoom):
                top = np.flatnonzero(members)[density[members].argmax()]
                if top in tops:
                    continue
                tops.add(top)
                nearness = family.kernel(locations.reshape(-1, 2), centres[top, None])
                # A good name is frequent, and has much mass near the centre.
                near = (masses * nearness.reshape(masses.shape)).sum(1)
                scores = near * np.log1p(model.counts[rows]) * is_free
                best = [index for index in np.argsort(-scores)[:2] if scores[index] > 0]
                is_free[best] = False
                place = tuple(centres[top].tolist())
                regions.append(Region(tuple(words[index] for index in best), place, zoom))
        return cls(xs, ys, [region for region in regions if region.words])

    def nearest(self, place: ArrayLike) -> Region | None:
        """Return the region that a place lies in."""
        return min(
            self.regions,
            key=lambda region: np.square(np.subtract(region.place, place)).sum(),
            default=None,
        )
