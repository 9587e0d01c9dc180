"""Scores a run's checkpoints as they appear, and writes scores and pictures to its TensorBoard."""

import logging
import threading
import time
from collections.abc import Sequence
from functools import partial

import numpy as np

from eval.results import Result
from eval.score_files import ScoreFiles
from eval.scorers import scorers_of
from eval.suite import Benchmark, evaluate
from fire_dist.errors import UserError
from fire_dist.executor import Executor
from fire_dist.loading import load_table_model
from fire_dist.query.model import Model
from fire_dist.storage import stored
from fire_dist.storage.location import PathLike
from fire_dist.storage.lock import heartbeat
from fire_dist.storage.run import Run
from fire_dist.storage.tensorboard import TensorBoard
from fire_dist.viz.scene import is_drawable

log = logging.getLogger(f"fire_dist.{__name__}")

POLL_SECONDS = 1.0
PATIENCE_SECONDS = 30.0  # with a run that no process holds: one may be starting
_PICTURED = ("bank", "rock", "glacier")


def _pictured_words(model: Model) -> list[str]:
    """Our usual examples, or in another corpus some frequent words past the function words."""
    if not is_drawable(model):
        return []
    usual = [word for word in _PICTURED if word in model]
    first = 1 + min(200, len(model) // 2)
    return usual or model.words[first : first + 3]


def _picture(model: Model, word: str) -> np.ndarray:
    from fire_dist.viz import plot  # slow to import, and only the task that draws needs it

    return plot.picture(model, word)


def _tag(result: Result) -> str:
    """A potential model's vectors continue its teacher's curves, and its field has its own."""
    part = "field_" if result.part == "field" and result.task != "heldout" else ""
    return f"{result.task}/{result.dataset}/{part}{result.protocol}_{result.metric}"


def _scalars(results: list[Result]) -> dict[str, float]:
    scored = (result for result in results if not result.is_curve_point)
    return {_tag(result): result.score for result in scored if result.score is not None}


class _Liveness:
    """Watches whether another process still trains a run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._signs: object = None
        self._changed_at = time.monotonic()

    def require(self) -> None:
        folder = self._run.folder  # `shift`, `extend` and `pseudowords` hold the one above it
        signs = heartbeat(folder), heartbeat(folder.parent), self._run.checkpoints.names()
        if signs != self._signs:
            self._signs, self._changed_at = signs, time.monotonic()
        elif time.monotonic() - self._changed_at > PATIENCE_SECONDS:
            raise UserError(
                f"{self._run.folder} is unfinished, and no process has trained it for "
                f"{PATIENCE_SECONDS:.0f} s: run its train command again, and then this one"
            )


class Watcher:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._scores = ScoreFiles(run.scores)
        self._passed: set[int] = set()  # steps that are scored, or cannot be

    @classmethod
    def once_begun(cls, path: PathLike) -> "Watcher":
        """Of the run in this folder, which may still be preparing its text."""
        run = Run(path)
        if not stored.is_committed(run.folder):
            if not run.folder.is_folder():
                raise UserError(f"there is no run at {run.folder}: start fire-dist train first")
            log.info("waiting for a run to begin in %s", run.folder)
            liveness = _Liveness(run)
            while not stored.is_committed(run.folder):
                liveness.require()
                time.sleep(POLL_SECONDS)
        stored.Stored.open(run.folder, "run")
        return cls(run)

    def _score(
        self,
        model: Model,
        benchmarks: Sequence[Benchmark],
        executor: Executor,
        stem: str,
        is_final: bool,
    ) -> list[Result]:
        step = model.info()["step"]
        # A checkpoint's vectors are its teacher's, which have not moved since they were scored.
        scorers = scorers_of(model, with_vectors=is_final)
        results = [r for each in scorers for r in evaluate(each, benchmarks, executor, is_final)]
        words = _pictured_words(model)
        pictures = list(executor(partial(_picture, model), words, "draw"))
        with TensorBoard(self.run.tensorboard / "eval") as tensorboard:
            tensorboard.scalars(_scalars(results), step)
            for word, picture in zip(words, pictures, strict=True):
                tensorboard.image(f"fields/{word}", picture, step)
        self._scores.put(stem, benchmarks, step, results)
        return results

    def _score_checkpoint(
        self, step: int, benchmarks: Sequence[Benchmark], executor: Executor
    ) -> None:
        checkpoint = self.run.checkpoint(step)
        if self._scores.get(checkpoint.name, benchmarks) is not None:
            return
        try:
            model = load_table_model(checkpoint)  # whole in memory, so pruning cannot hurt now
        except (UserError, FileNotFoundError) as error:
            log.info("step %d is not scored: %s", step, error)
            return
        becomes_the_model = model.info()["triples"] >= model.info()["settings"]["triples"]
        if not becomes_the_model:
            self._score(model, benchmarks, executor, checkpoint.name, is_final=False)

    def _pass_next_checkpoint(self, benchmarks: Sequence[Benchmark], executor: Executor) -> bool:
        """Deal with the oldest that is still open. Returns whether there was one."""
        for step in self.run.checkpoint_steps():
            if step not in self._passed:
                self._score_checkpoint(step, benchmarks, executor)
                self._passed.add(step)
                return True
        return False

    def follow(
        self, benchmarks: Sequence[Benchmark], executor: Executor, stop: threading.Event
    ) -> None:
        """Score checkpoints until the run is finished or `stop` is set. A dead run is an error."""
        liveness = _Liveness(self.run)
        while not stop.is_set() and not self.run.is_finished:
            if not self._pass_next_checkpoint(benchmarks, executor):
                liveness.require()
                stop.wait(POLL_SECONDS)

    def finish(
        self,
        benchmarks: Sequence[Benchmark],
        executor: Executor,
        for_checkpoints: Sequence[Benchmark] | None = None,
    ) -> list[Result]:
        """Score the checkpoints that are left, and the final model.

        Args:
            benchmarks: For the model.
            executor: Runs each benchmark and each picture as a task.
            for_checkpoints: The benchmarks for the checkpoints, if they are not the model's.

        Returns:
            The model's results.
        """
        if (results := self._scores.get("model", benchmarks)) is not None:
            return results
        if for_checkpoints is None:
            for_checkpoints = benchmarks
        while self._pass_next_checkpoint(for_checkpoints, executor):
            pass
        model = load_table_model(self.run.model)
        return self._score(model, benchmarks, executor, "model", is_final=True)
