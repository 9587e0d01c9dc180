"""The start and the end of a stage: its initial rows, and the model that it stores."""

import logging
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from fire_dist.approximation import approximate_vectors, regression
from fire_dist.families.base import Distilled, HasPeaks, HasVectors
from fire_dist.families.settings import Shape
from fire_dist.storage import model_folder
from fire_dist.training import new_words
from fire_dist.training.job import Job, initial_rows
from fire_dist.training.plan import Stage
from fire_dist.training.refining import refined

log = logging.getLogger(__name__)


def _from_teacher(job: Job, family: Distilled) -> Tensor:
    log.info("laying out the map from the teacher")
    teacher = model_folder.read_path(job.run.teacher)
    rows = teacher.vectors.teacher if teacher.vectors else teacher.table
    assert rows is not None
    return family.rows_from(rows[:, :-1], job.plan.settings)


def _from_model(job: Job, stage: Stage, earlier: model_folder.Contents) -> Tensor:
    settings, words = stage.settings, job.dataset.vocabulary.words
    if isinstance(settings.family, HasPeaks):
        table = new_words.extended_table(settings.family, job.dataset, job.plan, earlier)
        return torch.from_numpy(table)
    rows = earlier.vocabulary.rows_of_all(job.dataset.vocabulary)
    is_known = torch.from_numpy(rows > 0)[:, None]
    return torch.where(
        is_known, torch.from_numpy(stage.rows_of(earlier)[rows]), initial_rows(settings, len(words))
    )


def first_rows(job: Job, stage: Stage) -> Tensor:
    """Return the table [words, width] before a stage's first step."""
    family = stage.settings.family
    if job.assignment and job.assignment.rows is not None:
        return torch.tensor(job.assignment.rows)
    if earlier := job.earlier_model():
        return _from_model(job, stage, earlier)
    if isinstance(family, Distilled) and job.plan.teacher_steps:
        return _from_teacher(job, family)
    return initial_rows(stage.settings, len(job.dataset.vocabulary))


def _approximation(job: Job, model: model_folder.Contents) -> np.ndarray:
    """Return approximate vectors. Those of a model that goes on keep its axes, as its senses do."""
    vectors = approximate_vectors(Shape.pick(model.shape).family, model.table)
    if not (earlier := job.earlier_model()) or not earlier.vectors:
        return vectors
    rows = earlier.vocabulary.rows_of_all(model.vocabulary)
    return vectors @ regression(vectors[rows > 0], earlier.vectors.values[rows[rows > 0]])


def _with_vectors(job: Job, teacher: model_folder.Contents) -> model_folder.Contents:
    """Give a teacher its vectors. Those of a model that goes on keep its axes."""
    if not (earlier := job.earlier_model()):
        return refined(teacher, job.plan.settings.subwords)
    assert earlier.vectors
    vectors = model_folder.Vectors.of_teacher(teacher.table, earlier.vectors.to_teacher)
    return replace(teacher, vectors=vectors)


def keep_model(job: Job, stage: Stage) -> None:
    """Store the stage's last checkpoint as a model: without moments, and with vectors."""
    model = model_folder.read_path(job.run.checkpoint(stage.steps.stop))
    family = stage.settings.family
    model.table[0] = family.unknown_row(model.table)
    if stage.is_teacher:
        log.info("refining the teacher's vectors")
        model_folder.write(_with_vectors(job, model), job.run.teacher)
        return
    is_approximated_later = job.initial_model and not isinstance(family, HasPeaks)  # by `extend`
    if not (model.vectors or isinstance(family, HasVectors) or is_approximated_later):
        log.info("making vectors that approximate the model")
        model = replace(model, vectors=model_folder.Vectors(_approximation(job, model)))
    model_folder.write_into_run(model, job.run, awaits_senses=isinstance(family, HasPeaks))
