"""Triples on a CPU, from fused kernels. Each triple has the same distribution as `TripleMaker`'s.

A sparse step of plain vectors does so little arithmetic that its cost is the number of distinct
rows that it touches. So its triples come in short runs of neighbouring pairs, and a few runs share
their negatives. That cost potential fields a point on MEN, so they use no runs.
"""

import torch
from torch import Generator, Tensor

from fire_dist.families.base import HasVectors
from fire_dist.kernels.cpu import triples as kernels
from fire_dist.training.triples import TensorText, TripleMaker

LONGEST_RUN = 16  # pairs
NEGATIVE_USES = 8
FEWEST_WORDS = 30_000  # A smaller table stays in the cache, and runs would hurt its quality
_FEWEST_RUNS = 64  # per stripe and step, so that a small batch is still well mixed


def _seed(random: Generator) -> int:
    return int(torch.randint(2**62, (), generator=random))


class FusedTripleMaker(TripleMaker):
    def _pairs(self, text: TensorText, keep: Tensor, random: Generator) -> Tensor:
        tokens, ends = (each.numpy() for each in text)
        window, is_fixed = self.settings.window, self.settings.window_kind == "fixed"
        kept = kernels.subsample(tokens, ends, keep.numpy(), window, is_fixed, _seed(random))
        return torch.from_numpy(kernels.window_pairs(*kept, window, not is_fixed, _seed(random)))

    def fill(self, out: Tensor, pairs: Tensor, random: Generator) -> None:
        steps, triples, _ = out.shape
        is_sparse = self.settings.optimizer == "adagrad" and len(self.stay) >= FEWEST_WORDS
        uses_runs = is_sparse and isinstance(self.settings.family, HasVectors)
        run = max(min(LONGEST_RUN, triples // _FEWEST_RUNS), 1) if uses_runs else 1
        noise = self.stay.numpy(), self.alias.numpy()
        order = torch.randperm(steps, generator=random).numpy()
        uses = min(run, NEGATIVE_USES)
        kernels.fill(out.numpy(), pairs.numpy(), noise, order, run, uses, _seed(random))
