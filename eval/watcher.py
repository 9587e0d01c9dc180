"""Scores a run's checkpoints as they appear, and writes scores and pictures to its TensorBoard."""

import json
import logging
import threading
from collections.abc import Sequence
from functools import partial

import numpy as np

from eval.results import Result, as_json
from eval.scorers import scorer_of
from eval.suite import Piece, evaluate
from fire_dist import plot, stored
from fire_dist.board import Board
from fire_dist.errors import UserError
from fire_dist.loading import load_table_model
from fire_dist.location import Location
from fire_dist.model import Model
from fire_dist.run import Run
from fire_dist.spread import Spread, in_process

log = logging.getLogger(__name__)

POLL_SECONDS = 1.0
_PICTURED = ("bank", "rock", "glacier")


def _picture(model: Model, word: str) -> np.ndarray:
    return plot.pixels(plot.figure(model, word, neighbors=15))


def _pictured_words(model: Model) -> list[str]:
    """Our usual examples, or in another corpus some frequent words that are past the function words."""
    if model.shape.model != "fire" or model.shape.dim != 2:
        return []
    usual = [word for word in _PICTURED if word in model]
    return usual or model.words[1:][min(200, len(model) // 2) :][:3]


class Watcher:
    """While the run trains, its work goes through `background`; afterwards through `spread`."""

    def __init__(
        self, run: Run, pieces: Sequence[Piece], spread: Spread = in_process, background: Spread | None = None
    ) -> None:
        self.run, self.pieces, self.checkpoint_pieces = run, pieces, pieces
        self.spread, self.background = spread, background or spread
        self._final_scores = run.scores / "model.json"
        self._passed: set[int] = set()

    def _scores_file(self, step: int) -> Location:
        return self.run.scores / f"step-{step:012d}.json"

    def _score(self, model: Model, pieces: Sequence[Piece], spread: Spread, file: Location) -> list[Result]:
        step, words = model.history["step"], _pictured_words(model)
        results = evaluate(scorer_of(model), pieces, spread, bootstrap=file == self._final_scores)
        pictures = list(spread(partial(_picture, model), words, "draw"))
        with Board(self.run.tensorboard / "eval") as board:
            charted = (r for r in results if not r.is_curve_point and r.metric != "pearson_raw")
            board.scalars(
                {f"{r.task}/{r.dataset}/{r.protocol}_{r.metric}": r.score for r in charted if r.score is not None}, step
            )
            for word, picture in zip(words, pictures, strict=True):
                board.image(f"fields/{word}", picture, step)
        stored.put_json(file, {"step": step, "pieces": [piece.name for piece in pieces], **as_json(results)})
        return results

    def score_next_checkpoint(self) -> bool:
        """The oldest that has no scores yet. Returns whether there was one."""
        for step in self.run.checkpoint_steps():
            if step not in self._passed and not self._scores_file(step).exists():
                self._passed.add(step)
                try:
                    model = load_table_model(self.run.checkpoint(step))  # whole in memory, so pruning cannot hurt now
                except (UserError, FileNotFoundError) as error:
                    log.info("step %d is not scored: %s", step, error)
                    continue
                self._score(model, self.checkpoint_pieces, self.background, self._scores_file(step))
                return True
        return False

    def follow(self, stop: threading.Event) -> None:
        """Until the run is finished or `stop` is set."""
        while not stop.is_set() and not self.run.is_finished:
            if not self.score_next_checkpoint():
                stop.wait(POLL_SECONDS)

    def finish(self) -> list[Result]:
        """Score the checkpoints that are left and the final model, and return the model's results."""
        model, file = load_table_model(self.run.model), self._final_scores
        self._passed.add(model.history["step"])  # the last checkpoint is the model
        self.background = self.spread
        while self.score_next_checkpoint():
            pass
        before = json.loads(file.read()) if file.exists() else {}
        if before.get("pieces") == [piece.name for piece in self.pieces]:
            return [Result(**result) for result in before["results"]]
        return self._score(model, self.pieces, self.spread, file)
