"""Scores a run's checkpoints as they appear, and writes scores and pictures to its TensorBoard."""

import logging
import threading
import time
from collections.abc import Sequence
from functools import partial

from eval.results import Result
from eval.score_files import ScoreFiles
from eval.scorers import scorer_of
from eval.suite import Piece, evaluate
from fire_dist import plot, stored
from fire_dist.board import Board
from fire_dist.errors import UserError
from fire_dist.loading import load_table_model
from fire_dist.location import PathLike
from fire_dist.model import Model
from fire_dist.run import Run
from fire_dist.spread import Spread

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
_PICTURED = ("bank", "rock", "glacier")


def _pictured_words(model: Model) -> list[str]:
    """Our usual examples, or in another corpus some frequent words that are past the function words."""
    if model.shape.model != "fire" or model.shape.dim != 2:
        return []
    usual = [word for word in _PICTURED if word in model]
    return usual or model.words[1:][min(200, len(model) // 2) :][:3]


class Watcher:
    def __init__(self, run: Run) -> None:
        self.run, self._scores = run, ScoreFiles(run.scores)
        self._passed: set[int] = set()  # steps that are scored, or cannot be

    @classmethod
    def once_begun(cls, path: PathLike) -> "Watcher":
        """Of the run in this folder, which may still be preparing its text."""
        run = Run(path)
        if not stored.is_committed(run.folder):
            if not run.folder.is_folder():
                raise UserError(f"there is no run at {run.folder}: start fire-dist train first")
            log.info("waiting for a run to begin in %s", run.folder)
            while not stored.is_committed(run.folder):
                time.sleep(POLL_SECONDS)
        stored.Stored.open(run.folder, "run")
        return cls(run)

    def _score(self, model: Model, pieces: Sequence[Piece], spread: Spread, stem: str, bootstrap: bool) -> list[Result]:
        step, words = model.history["step"], _pictured_words(model)
        results = evaluate(scorer_of(model), pieces, spread, bootstrap)
        pictures = list(spread(partial(plot.picture, model), words, "draw"))
        with Board(self.run.tensorboard / "eval") as board:
            for r in results:
                if r.score is not None and not r.is_curve_point:
                    board.scalars({f"{r.task}/{r.dataset}/{r.protocol}_{r.metric}": r.score}, step)
            for word, picture in zip(words, pictures, strict=True):
                board.image(f"fields/{word}", picture, step)
        self._scores.put(stem, pieces, step, results)
        return results

    def _score_next_checkpoint(self, pieces: Sequence[Piece], spread: Spread) -> bool:
        """The oldest that lacks these scores. Returns whether there was one."""
        for step in self.run.checkpoint_steps():
            stem = f"step-{step:012d}"
            if step in self._passed or self._scores.get(stem, pieces) is not None:
                self._passed.add(step)
                continue
            try:
                model = load_table_model(self.run.checkpoint(step))  # whole in memory, so pruning cannot hurt now
            except (UserError, FileNotFoundError) as error:
                log.info("step %d is not scored: %s", step, error)
            else:
                if model.history["triples"] < model.history["settings"]["triples"]:  # the last one becomes the model
                    self._score(model, pieces, spread, stem, bootstrap=False)
            self._passed.add(step)
            return True
        return False

    def follow(self, pieces: Sequence[Piece], spread: Spread, stop: threading.Event) -> None:
        """Score checkpoints until the run is finished or `stop` is set."""
        while not stop.is_set() and not self.run.is_finished:
            if not self._score_next_checkpoint(pieces, spread):
                stop.wait(POLL_SECONDS)

    def finish(
        self, pieces: Sequence[Piece], spread: Spread, for_checkpoints: Sequence[Piece] | None = None
    ) -> list[Result]:
        """Score the checkpoints that are left and the final model, and return the model's results."""
        if (results := self._scores.get("model", pieces)) is not None:
            return results
        while self._score_next_checkpoint(pieces if for_checkpoints is None else for_checkpoints, spread):
            pass
        return self._score(load_table_model(self.run.model), pieces, spread, "model", bootstrap=True)
