"""The start and the end of a stage: its initial rows, and the model that it stores."""

import logging
from dataclasses import replace

import torch
from torch import Tensor

from fire_dist.approximation import approximate_vectors
from fire_dist.families.base import Distilled, HasPeaks, HasVectors
from fire_dist.families.settings import Shape
from fire_dist.storage import model_folder
from fire_dist.training import senses
from fire_dist.training.job import Job, initial_rows
from fire_dist.training.plan import Stage

log = logging.getLogger(__name__)


def _from_teacher(job: Job, family: Distilled) -> Tensor:
    log.info("laying out the map from the teacher")
    teacher = model_folder.read_path(job.run.teacher)
    teacher_family = Shape.pick(teacher.shape).family
    assert isinstance(teacher_family, HasVectors)
    return family.rows_from(teacher_family.vectors(teacher.table), job.plan.settings)


def _from_model(job: Job, stage: Stage, earlier: model_folder.Contents) -> Tensor:
    settings, words = stage.settings, job.dataset.vocabulary.words
    if isinstance(settings.family, HasPeaks):
        table = senses.extended_table(settings.family, job.dataset, job.plan, earlier)
        return torch.from_numpy(table)
    rows = earlier.vocabulary.rows_of_all(job.dataset.vocabulary)
    is_known = torch.from_numpy(rows > 0)[:, None]
    return torch.where(
        is_known, torch.from_numpy(stage.rows_of(earlier)[rows]), initial_rows(settings, len(words))
    )


def first_rows(job: Job, stage: Stage) -> Tensor:
    """Return the table [words, width] before a stage's first step."""
    family = stage.settings.family
    if earlier := job.earlier_model():
        return _from_model(job, stage, earlier)
    if isinstance(family, Distilled) and job.plan.teacher_steps:
        return _from_teacher(job, family)
    return initial_rows(stage.settings, len(job.dataset.vocabulary))


def keep_model(job: Job, stage: Stage) -> None:
    """Store the stage's last checkpoint as a model: without moments, with vectors and senses."""
    model = model_folder.read_path(job.run.checkpoint(stage.steps.stop))
    family = stage.settings.family
    model.table[0] = family.unknown_row(model.table)
    if stage.is_teacher:
        model_folder.write(model, job.run.teacher)
        return
    if not (model.vectors or isinstance(family, HasVectors) or job.initial_model):
        log.info("making vectors that approximate the model")
        model = replace(
            model, vectors=model_folder.Vectors(approximate_vectors(family, model.table))
        )
    if isinstance(family, HasPeaks):
        found = senses.find_senses(family, job.dataset, job.plan, model, job.earlier_model())
        model = replace(model, senses=found)
    model_folder.write_into_run(model, job.run)
