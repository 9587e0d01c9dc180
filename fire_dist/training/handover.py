"""Training on GPUs a stage at a time, so that no GPU is held during the CPUs' work in between."""

import threading
from collections.abc import Callable
from dataclasses import replace

from fire_dist.executor import Executor
from fire_dist.training import checkpoints, stages
from fire_dist.training.job import Assignment, Job
from fire_dist.training.optimizers import Copies


def next_assignment(job: Job) -> Assignment | None:
    """Store the model of a stage that has just ended, and return the stage to train, if any."""
    restored = checkpoints.restore(job.run, 0, Copies())
    step = restored.step if restored else 0
    del restored
    for stage in job.plan.stages:
        if step == stage.steps.stop:
            stages.keep_model(job, stage)
        elif step in stage.steps:
            rows = stages.first_rows(job, stage).numpy() if step == stage.steps.start else None
            return Assignment(stage, rows)
    return None


def train_in_turns(
    job: Job, on_cpus: Executor, on_workers: Callable[[Job], object], stop: threading.Event
) -> None:
    """Finish a run's training. `on_workers` runs `loop.train`, and then frees its workers."""
    if not (job.run.checkpoint_steps() or job.initial_model):  # random rows are no work
        on_workers(replace(job, assignment=Assignment(job.plan.stages[0])))
    while not (stop.is_set() or job.run.is_finished):
        (assignment,) = on_cpus(next_assignment, [job], "between stages")
        if not assignment:
            return
        on_workers(replace(job, assignment=assignment))
