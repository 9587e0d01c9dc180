"""`extend`: a model trained further on new text, with the new text's words added."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from fire_dist import stored
from fire_dist.declare import only_set
from fire_dist.errors import UserError
from fire_dist.loading import load_table_model
from fire_dist.lock import exclusive
from fire_dist.model import Model
from fire_dist.run import Run
from fire_dist.settings import Execution, Settings
from fire_dist.training.loop import Job
from fire_dist.training.plan import make_plan
from fire_dist.vocabulary import Vocabulary
from jobs.cluster import Cluster
from jobs.pipeline import check_inputs, train_on
from preprocessing.prepare import prepare
from preprocessing.settings import Preparation

log = logging.getLogger(__name__)

_FROM_THE_NEW_TEXT = ("triples", "epochs", "batch", "holdout")


def merged(old: Model, trained: Model, freeze: bool) -> Model:
    """All words of both, with their counts added. Old words that the new text lacks keep their rows."""
    counts = dict(zip(old.words[1:], old.counts[1:].tolist(), strict=True))
    for word, count in zip(trained.words[1:], trained.counts[1:].tolist(), strict=True):
        counts[word] = counts.get(word, 0) + count
    unknown = int(old.counts[0] + trained.counts[0])
    vocabulary = Vocabulary.from_counts(pa.table({"word": list(counts), "count": list(counts.values())}), unknown)
    old_rows, new_rows = (np.append(0, model.vocabulary.rows_or_zero(vocabulary.words[1:])) for model in (old, trained))
    is_kept = (new_rows == 0) | (freeze & (old_rows > 0))
    table = np.where(is_kept[:, None], old.table[old_rows], trained.table[new_rows])
    history = {key: old.history[key] + trained.history[key] for key in ("step", "triples")}
    settings = {"settings": trained.history["settings"]} if "settings" in trained.history else {}
    return Model(table, vocabulary, old.shape, old.tokenizer, history | settings)


def _fixed_path(path: str, model: Model) -> str:
    """An unfinished run may have a newer checkpoint by the time that the workers read it."""
    run = Run(path)
    return (run.checkpoint(model.history["step"]) if run.checkpoint_steps() and not run.is_finished else run.folder).url


def extend(model: str, texts: Sequence[str], out: str, freeze: bool, given: dict[str, Any]) -> dict[str, Any]:
    """Trains with the old model's settings in `out`/training, where it can resume, then saves the model in `out`."""
    old, result = load_table_model(model), Run(out).folder
    if old.shape.model == "vectors":
        raise UserError(f"{model} holds plain vectors, which cannot be trained further here")
    inherited = {key: value for key, value in old.history.get("settings", {}).items() if key not in _FROM_THE_NEW_TEXT}
    if old.tokenizer["kind"] == "whitespace" and not given.get("format"):
        log.info("the model's corpus was already tokenised, so the new text is read so; --format says otherwise")
        inherited["format"] = "tokenized"
    values = inherited | old.shape.to_dict() | {"holdout": 0} | only_set(given)
    settings, execution, run = Settings.pick(values), Execution.pick(values), Run(result / "training")
    stored.require_empty(result, but=(run.folder.name,))
    check_inputs(texts, run, [])
    with exclusive(result, remove_if_empty=True), Cluster(execution.worker_range[0]) as cluster:
        with exclusive(run.folder, remove_if_empty=True):
            dataset = prepare(texts, run.dataset, Preparation.pick(values), cluster.spread, keep_words=old.words[1:])
        job = Job(dataset, run, make_plan(dataset, settings), execution, _fixed_path(model, old), freeze)
        job = dataclasses.replace(job, execution=cluster.place(execution))
        job.begin()
        train_on(cluster, job)
        new = merged(old, load_table_model(run.model), freeze)
        new.save(result, beside=(run.folder.name,))
        run.folder.remove()
    return {"vocab_size": len(new), "new_words": len(new) - len(old), "triples": job.plan.triples}
