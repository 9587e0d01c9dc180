"""A run's settings, resolved against its corpus before any worker starts."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch

from fire_dist.errors import UserError
from fire_dist.families.settings import Settings
from fire_dist.kernels.contract import AdamStep
from fire_dist.storage.dataset import Dataset
from fire_dist.training.blocks import Blocks
from fire_dist.training.triples import TripleMaker

_SAMPLE_TOKENS, _MOST_SAMPLE_BLOCKS = 2_000_000, 512
_UNIT_TOKENS = 2e7  # the size of the corpus on which the rules were tuned
_RISE = 0.3  # the share of the run before the top of the cycle


def _cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


@dataclass(frozen=True)
class Plan:
    settings: Settings  # with nothing left to choose
    batch: int
    steps: int
    triples_a_token: float

    @property
    def triples(self) -> int:
        return self.steps * self.batch

    def adam_step(self, step: int, gain: float = 1.0) -> AdamStep:
        """For the step that follows `step` finished ones, at `gain` times the learning rate."""
        rate, beta1 = self.one_cycle(step)
        settings = self.settings
        return AdamStep.at(step + 1, gain * rate, beta1, settings.beta2, settings.weight_decay)

    def one_cycle(self, step: int) -> tuple[float, float]:
        """Rate and beta1 of torch's OneCycleLR with div_factor=1: the rate holds, then falls."""
        top = _RISE * self.steps - 1
        peak = self.settings.learning_rate
        if step <= top:
            return peak, _cosine(0.95, 0.85, step / top if top else 1)
        fallen = (step - top) / (self.steps - 1 - top)
        rate = _cosine(peak, peak / self.settings.final_divisor, fallen)
        return rate, _cosine(0.85, 0.95, fallen)


def _triples_a_token(dataset: Dataset, settings: Settings) -> float:
    """Measured on a fixed sample of the corpus."""
    blocks = Blocks(dataset, settings.holdout)
    maker = TripleMaker(dataset.vocabulary.counts, settings, torch.device("cpu"))
    sample_blocks = min(math.ceil(_SAMPLE_TOKENS / blocks.size), _MOST_SAMPLE_BLOCKS)
    text = blocks.read(np.resize(blocks.training, sample_blocks))

    def count_pairs(subsample: bool) -> int:
        earlier, _ = maker.pairs(text, maker.generator(0), subsample)
        return len(earlier)

    pairs = count_pairs(subsample=True)
    if not pairs and not count_pairs(subsample=False):
        raise UserError(
            "no two known words share a line of the corpus: lower --min-count, or join its lines"
        )
    tokens = len(text[0])
    return 2 * max(pairs, 1) / tokens  # a pair is used both ways round


def _usual_subsample(size: float) -> float:
    threshold = np.clip(2e-5 / size**0.5, 1e-5, 1e-3)
    return float(f"{threshold:.2g}")


def _usual_epochs(size: float) -> float:
    return float(np.clip(10 / size**0.25, 3, 40))


def _usual_batch(triples: int) -> int:
    """About 1.6 sqrt(triples), as a multiple of 256."""
    return int(np.clip(256 * round(triples**0.5 / 160), 256, 163_840))


def make_plan(dataset: Dataset, settings: Settings) -> Plan:
    """Where the settings are silent, follow the corpus. docs/training.md gives the reasons."""
    dataset.check_sizes()
    size = dataset.tokens / _UNIT_TOKENS
    settings = replace(settings, subsample=settings.subsample or _usual_subsample(size))
    triples_a_token = _triples_a_token(dataset, settings)
    epochs = settings.epochs or _usual_epochs(size)
    triples = settings.triples or math.ceil(epochs * triples_a_token * dataset.tokens)
    batch = min(settings.batch or _usual_batch(triples), triples)
    steps = (triples - 1) // batch + 1
    resolved = replace(settings, triples=triples, epochs=None, batch=batch)
    return Plan(resolved, batch, steps, triples_a_token)
