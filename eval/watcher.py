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
from fire_dist.storage.lock import heartbeat, is_held
from fire_dist.storage.run import Run
from fire_dist.storage.tensorboard import TensorBoard
from fire_dist.viz.scene import is_drawable

log = logging.getLogger(f"fire_dist.{__name__}")

POLL_SECONDS = 1.0
PATIENCE_SECONDS = 30.0  # wait for a run that no process holds, since one may be starting
_PICTURED = ("bank", "rock", "glacier")


def _pictured_words(model: Model) -> list[str]:
    """Choose words to draw: our usual examples, or else frequent words past the function words."""
    if not is_drawable(model):
        return []
    usual = [word for word in _PICTURED if word in model]
    first = 1 + min(200, len(model) // 2)
    return usual or model.words[first : first + 3]


def _picture(model: Model, word: str) -> np.ndarray:
    from fire_dist.viz import plot  # slow to import, and only the task that draws needs it

    return plot.picture(model, word)


def _tag(result: Result) -> str:
    """Return the TensorBoard tag. A potential model's vectors continue its teacher's curves."""
    has_own_curve = result.part in ("field", "contexts") and result.task != "heldout"
    part = f"{result.part}_" if has_own_curve else ""
    return f"{result.task}/{result.dataset}/{part}{result.protocol}_{result.metric}"


def _scalars(results: list[Result]) -> dict[str, float]:
    scored = (result for result in results if not result.is_curve_point)
    return {_tag(result): result.score for result in scored if result.score is not None}


class _Liveness:
    """A check that another process is still training a run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._last_activity: object = None
        self._changed_at = time.monotonic()

    def require_alive(self) -> None:
        folder = self._run.folder  # `shift`, `extend` and `pseudowords` lock its parent
        activity = heartbeat(folder), heartbeat(folder.parent), self._run.checkpoints.names()
        if activity != self._last_activity:
            self._last_activity, self._changed_at = activity, time.monotonic()
        elif time.monotonic() - self._changed_at > PATIENCE_SECONDS:
            raise UserError(
                f"{self._run.folder} is unfinished, and no process has trained it for "
                f"{PATIENCE_SECONDS:.0f} s: run its train command again, and then this one"
            )


class Watcher:
    """A scorer of one run's checkpoints and final model, which stores what it has scored.

    One that works `beside_training` has curves of its own, since the trainer scores too: of two
    writers in one folder, TensorBoard drops the points of the one that is ahead.
    """

    def __init__(self, run: Run, beside_training: bool = False) -> None:
        self.run, self._is_beside = run, beside_training
        self._scores = ScoreFiles(run.scores)
        self._handled: set[int] = set()  # steps that are scored, or cannot be

    @classmethod
    def wait_for_run(cls, path: PathLike) -> "Watcher":
        """Return a watcher for the run in this folder, once that has prepared its text."""
        run = Run(path)
        if not stored.is_committed(run.folder):
            if not run.folder.is_folder():
                raise UserError(f"there is no run at {run.folder}: start fire-dist train first")
            log.info("waiting for a run to begin in %s", run.folder)
            liveness = _Liveness(run)
            while not stored.is_committed(run.folder):
                liveness.require_alive()
                time.sleep(POLL_SECONDS)
        stored.Stored.open(run.folder, "run")
        return cls(run, beside_training=is_held(run.folder) or not run.is_whole)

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
        scorers = scorers_of(model, with_vectors=is_final, with_contexts=is_final)
        results = [r for each in scorers for r in evaluate(each, benchmarks, executor, is_final)]
        words = _pictured_words(model)
        pictures = list(executor(partial(_picture, model), words, "draw"))
        of_benchmarks = stored.digest([benchmark.name for benchmark in benchmarks])[:6]
        curves = f"watch-{of_benchmarks}" if self._is_beside else "eval"
        with TensorBoard(self.run.tensorboard / curves) as tensorboard:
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
            model = load_table_model(checkpoint)  # read into memory, so it is safe from pruning
        except (UserError, FileNotFoundError) as error:
            log.info("step %d is not scored: %s", step, error)
            return
        is_last = model.info()["triples"] >= model.info()["settings"]["triples"]
        if not is_last:
            self._score(model, benchmarks, executor, checkpoint.name, is_final=False)

    def _handle_next_checkpoint(self, benchmarks: Sequence[Benchmark], executor: Executor) -> bool:
        """Score or skip the oldest unhandled checkpoint. Return whether there was one."""
        for step in self.run.checkpoint_steps():
            if step not in self._handled:
                self._score_checkpoint(step, benchmarks, executor)
                self._handled.add(step)
                return True
        return False

    def follow(
        self, benchmarks: Sequence[Benchmark], executor: Executor, stop: threading.Event
    ) -> None:
        """Score checkpoints until the run is finished or `stop` is set. A dead run is an error."""
        liveness = _Liveness(self.run)
        while not stop.is_set() and (not self.run.is_finished or self.run.awaits_senses):
            if not self._handle_next_checkpoint(benchmarks, executor):
                liveness.require_alive()
                stop.wait(POLL_SECONDS)

    def finish(
        self,
        benchmarks: Sequence[Benchmark],
        executor: Executor,
        for_checkpoints: Sequence[Benchmark] | None = None,
    ) -> list[Result]:
        """Score the remaining checkpoints and the final model, and return the model's results.

        `executor` runs each benchmark and each picture as a task. Checkpoints are scored on
        `for_checkpoints`, if that is given, and else on `benchmarks` like the model.
        """
        if (results := self._scores.get("model", benchmarks)) is not None:
            return results
        if for_checkpoints is None:
            for_checkpoints = benchmarks
        while self._handle_next_checkpoint(for_checkpoints, executor):
            pass
        model = load_table_model(self.run.model)
        return self._score(model, benchmarks, executor, "model", is_final=True)
