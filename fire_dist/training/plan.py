"""A run's settings, resolved against its corpus before any worker starts."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np
import torch

from fire_dist.dataset import Dataset
from fire_dist.errors import UserError
from fire_dist.kernels.contract import AdamStep
from fire_dist.settings import Settings
from fire_dist.training.blocks import Blocks
from fire_dist.training.triples import TripleMaker

_SAMPLE_TOKENS = 2_000_000
_RISE = 0.3  # the share of the run before the top of the cycle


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
        """For the step that follows `step` finished ones."""
        rate, beta1 = self.one_cycle(step)
        return AdamStep.at(step + 1, gain * rate, beta1, self.settings.beta2, self.settings.weight_decay)

    def one_cycle(self, step: int) -> tuple[float, float]:
        """Rate and first beta of torch's OneCycleLR with div_factor=1: the rate holds, then falls by a cosine."""
        top, peak = _RISE * self.steps - 1, self.settings.learning_rate
        if step <= top:
            return peak, _cosine(0.95, 0.85, step / top if top else 1)
        fallen = (step - top) / (self.steps - 1 - top)
        return _cosine(peak, peak / self.settings.final_divisor, fallen), _cosine(0.85, 0.95, fallen)


def _cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


def _triples_a_token(dataset: Dataset, settings: Settings) -> float:
    """Measured on a fixed sample of the corpus."""
    blocks = Blocks(dataset, settings.holdout)
    maker = TripleMaker(dataset.vocabulary.counts, settings, torch.device("cpu"))
    text = blocks.read(np.resize(blocks.training, min(math.ceil(_SAMPLE_TOKENS / blocks.size), 512)))
    if not len(maker.pairs(text, maker.generator(0), subsample=False)[0]):
        raise UserError("no two known words share a line of the corpus: lower --min-count, or join its lines")
    return 2 * max(len(maker.pairs(text, maker.generator(0))[0]), 1) / len(text[0])


def make_plan(dataset: Dataset, settings: Settings) -> Plan:
    """Where the settings are silent, follow the corpus. docs/training.md gives the reasons for these rules."""
    if settings.model == "vectors":
        raise UserError("vector models are trained by fire-dist compare, not by train")
    dataset.check_sizes()
    scale = dataset.tokens / 2e7
    subsample = settings.subsample or float(f"{np.clip(2e-5 / scale**0.5, 1e-5, 1e-3):.2g}")
    settings = dataclasses.replace(settings, subsample=subsample)
    triples_a_token = _triples_a_token(dataset, settings)
    epochs = settings.epochs or np.clip(10 / scale**0.25, 3, 40)
    triples = settings.triples or math.ceil(epochs * triples_a_token * dataset.tokens)
    batch = min(settings.batch or int(np.clip(256 * round(triples**0.5 / 160), 256, 163_840)), triples)
    resolved = dataclasses.replace(settings, triples=triples, epochs=None, batch=batch)
    return Plan(resolved, batch, -(-triples // batch), triples_a_token)
