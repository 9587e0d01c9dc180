"""A run's settings, resolved against its corpus before any worker starts."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch

from fire_dist.errors import UserError
from fire_dist.families.base import Distilled
from fire_dist.families.settings import Settings, Shape
from fire_dist.families.table import TEACHER
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.model_folder import Contents
from fire_dist.training.blocks import Blocks
from fire_dist.training.triples import TripleMaker, as_tensors

_SAMPLE_TOKENS, _MOST_SAMPLE_BLOCKS = 2_000_000, 512
_UNIT_TOKENS = 2e7  # the size of the corpus on which the rules were tuned


@dataclass(frozen=True)
class Stage:
    """A stretch of a run's steps in which one family is trained."""

    settings: Settings
    steps: range
    is_teacher: bool = False

    @property
    def pairs_a_step(self) -> int:
        """The number of positive and negative pairs in a step, over all workers."""
        return (self.settings.batch or 0) * (1 + self.settings.negatives)

    @property
    def peak_rate(self) -> float:
        """The highest learning rate. A full one would scatter the points of a fresh map."""
        follows_a_teacher = self.steps.start > 0
        factor = self.settings.tuning_factor if follows_a_teacher else 1
        return factor * (self.settings.learning_rate or 0.0)

    def rows_of(self, model: Contents) -> np.ndarray:
        """Return those rows of a model that this stage trains: its teacher's, or its own."""
        rows = model.vectors.teacher if self.is_teacher and model.vectors else model.table
        assert rows is not None, "a model with no teacher is trained further without one"
        return rows


@dataclass(frozen=True)
class Plan:
    settings: Settings  # with every default resolved
    batch: int
    steps: int
    triples_a_token: float
    teacher_steps: int = 0

    @property
    def triples(self) -> int:
        return self.steps * self.batch

    @property
    def stages(self) -> list[Stage]:
        """The teacher's stage, if any, then the model's. They share one count of steps."""
        own = Stage(self.settings, range(self.teacher_steps, self.steps))
        if not self.teacher_steps:
            return [own]
        shape = Shape(model=TEACHER, dim=self.settings.teacher_dim or 0, bias=True)
        teacher = replace(self.settings, **shape.to_dict())
        return [Stage(teacher, range(self.teacher_steps), is_teacher=True), own]


def _triples_a_token(dataset: Dataset, settings: Settings) -> float:
    """Measure how many triples a token yields, on a fixed sample of the corpus."""
    blocks = Blocks(dataset, settings.holdout)
    maker = TripleMaker(dataset.vocabulary.counts, settings, torch.device("cpu"))
    sample_blocks = min(math.ceil(_SAMPLE_TOKENS / blocks.size), _MOST_SAMPLE_BLOCKS)
    text = as_tensors(blocks.read(np.resize(blocks.training, sample_blocks)), maker.device)
    pairs = len(maker.pairs(text, maker.generator(0)))
    if not pairs and not len(maker.pairs(text, maker.generator(0), subsample=False)):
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
    """Return about 1.6 sqrt(triples), as a multiple of 256."""
    return int(np.clip(256 * round(triples**0.5 / 160), 256, 163_840))


def _usual_teacher_dim(size: float) -> int:
    return int(np.clip(8 * round(16 * size**0.125), 64, 256))


def _usual_atoms(size: float) -> int:
    """Return a square number, so that the atoms fill their grid."""
    return int(np.clip(round(10 * size**0.0625), 7, 16)) ** 2


def make_plan(dataset: Dataset, settings: Settings) -> Plan:
    """Choose the unset settings from the corpus's size. docs/training.md gives the reasons."""
    dataset.check_sizes()
    size = dataset.tokens / _UNIT_TOKENS
    settings = replace(settings, subsample=settings.subsample or _usual_subsample(size))
    triples_a_token = _triples_a_token(dataset, settings)
    epochs = settings.epochs or _usual_epochs(size)
    triples = settings.triples or math.ceil(epochs * triples_a_token * dataset.tokens)
    batch = min(settings.batch or _usual_batch(triples), triples)
    steps = (triples - 1) // batch + 1
    resolved = replace(settings, triples=triples, epochs=None, batch=batch)
    if not isinstance(settings.family, Distilled):
        return Plan(resolved, batch, steps, triples_a_token)
    resolved = replace(
        resolved,
        teacher_dim=settings.teacher_dim or _usual_teacher_dim(size),
        atoms=settings.atoms or _usual_atoms(size),
    )
    teacher_steps = int(settings.teacher_share * steps)
    return Plan(resolved, batch, steps, triples_a_token, teacher_steps)
