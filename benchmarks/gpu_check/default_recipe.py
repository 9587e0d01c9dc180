"""The default recipe from its teacher to its senses, on a language whose topics are known."""

import tempfile
from pathlib import Path

import numpy as np
import torch

from benchmarks.generated import make_dataset
from fire_dist.config.settings import Execution
from fire_dist.families.settings import Settings
from fire_dist.loading import load_table_model
from fire_dist.storage.run import Run
from fire_dist.training import senses
from fire_dist.training.job import Job
from fire_dist.training.loop import train
from fire_dist.training.plan import make_plan

_TOPICS = 8
_LOWEST_SCORE = 0.9


def main() -> None:
    has_gpu = torch.cuda.is_available()
    tokens, words = (2_000_000, 5000) if has_gpu else (50_000, 200)
    settings = Settings(field="potential", triples=None if has_gpu else 1_000_000, subsample=1)
    with tempfile.TemporaryDirectory() as folder:
        dataset = make_dataset(Path(folder, "dataset"), tokens, words, _TOPICS)
        job = Job(dataset, Run(Path(folder, "run")), make_plan(dataset, settings), Execution())
        job.begin()
        train(job, "cuda" if has_gpu else "cpu")
        senses.finish(job.run)
        model = load_table_model(job.run.folder)

    rows = np.arange(1, 200)
    common = [model.words[row] for row in rows]
    measures = {"vectors": model.similarity, "field": model.overlap}
    for part, measure in measures.items():
        # A word's topic is its row modulo their number.
        pairs = zip(common, common[_TOPICS:], common[_TOPICS + 1 :], strict=False)
        score = np.mean([measure(word, same) > measure(word, other) for word, same, other in pairs])
        print(f"{part}: {score:.0%} of the words are nearer to their own topic than to another")
        if score < _LOWEST_SCORE:
            raise SystemExit(f"that is below {_LOWEST_SCORE:.0%}")


if __name__ == "__main__":
    main()
