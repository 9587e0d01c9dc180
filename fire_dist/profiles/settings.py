"""The settings of `profile`."""

from dataclasses import dataclass
from typing import NamedTuple

from fire_dist.config.declaration import Declared, setting


class Steps(NamedTuple):
    """What a variant does with a word's counted terms."""

    smooths: bool
    groups: bool


VARIANTS = {
    "dpw": Steps(smooths=False, groups=False),
    "dpw-latent": Steps(smooths=True, groups=False),
    "dpwc": Steps(smooths=False, groups=True),
    "dpwc-latent": Steps(smooths=True, groups=True),
}


@dataclass(frozen=True)
class ProfileSettings(Declared):
    variant: str = setting(
        "dpwc-latent",
        "DPWC groups a profile's terms; latent smooths them by NMF.",
        choices=VARIANTS,
    )
    window: int = setting(15, "Content words on each side of a match.", low=1, high=20)
    min_term_count: int = setting(2, "Terms seen fewer times near the word are dropped.", low=1)
    cutoff: str = setting(
        "significance",
        "Which terms stay: the top share, 1 - share of the mass, those up to the knee, "
        "or the significant.",
        choices=("top", "mass", "knee", "significance"),
    )
    share: float = setting(0.2, "For the top and mass cut-offs.", low=0.001, high=0.999)
    max_terms: int = setting(
        200, "A profile's terms at most; NMF takes time by the cube of this.", low=2, high=2000
    )
    reduction: int = setting(2, "k: NMF has the rank terms // k.", low=1, high=100)

    @property
    def steps(self) -> Steps:
        return VARIANTS[self.variant]

    @property
    def relates_terms(self) -> bool:
        """Whether each of a word's terms needs a profile of its own."""
        return any(self.steps)
