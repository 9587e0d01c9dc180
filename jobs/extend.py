"""`extend`: a model trained further on new text, with the new text's words added."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from fire_dist.config.recipes import overridden
from fire_dist.errors import UserError
from fire_dist.families.base import HasVectors, Trainable
from fire_dist.families.settings import Settings
from fire_dist.loading import load_table_model
from fire_dist.query.model import Model
from fire_dist.storage import stored
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location
from fire_dist.storage.lock import exclusive
from fire_dist.storage.renumbering import joined
from fire_dist.storage.run import Run
from fire_dist.storage.sense_files import Inventory
from fire_dist.text.vocabulary import Vocabulary
from fire_dist.training.job import Job
from fire_dist.training.plan import make_plan
from jobs.engines.choice import open_engine
from jobs.pipeline import check_inputs, train_on
from jobs.request import Request
from preprocessing.prepare import prepare

log = logging.getLogger(__name__)

_FROM_THE_NEW_TEXT = ("triples", "epochs", "batch", "holdout")


def _joined_senses(old: Model, trained: Model, vocabulary: Vocabulary) -> Inventory | None:
    """Old words keep their senses, and so their ids. Training found those of the new words."""
    parts = [
        model.inventory.renumbered(vocabulary.rows_or_zero(model.words))
        for model in (old, trained)
        if model.inventory
    ]
    if not parts:
        return None
    joined = sum(parts[1:], parts[0])
    return joined if trained.history["settings"]["examples"] else joined.without_examples()


def merged(old: Model, trained: Model, freeze: bool, of_text: Vocabulary | None = None) -> Model:
    """All words of both, with their counts added. Old words that the text lacks keep their rows.

    `of_text` has the new text's own counts, where the trained model has others.
    """
    vocabulary = old.vocabulary + (of_text or trained.vocabulary)
    old_rows = old.vocabulary.rows_of_all(vocabulary)
    new_rows = trained.vocabulary.rows_of_all(vocabulary)
    stays = (new_rows == 0) | (freeze & (old_rows > 0))
    table = np.where(stays[:, None], old.table[old_rows], trained.table[new_rows])
    history = {key: old.history[key] + trained.history[key] for key in ("step", "triples")}
    if "settings" in trained.history:
        history["settings"] = trained.history["settings"]
    senses = _joined_senses(old, trained, vocabulary)
    return Model(table, vocabulary, old.shape, old.tokenizer, history, senses)


def _fixed_path(path: str, model: Model) -> str:
    """An unfinished run may have a newer checkpoint by the time that the workers read it."""
    run = Run(path)
    if run.checkpoint_steps() and not run.is_finished:
        return run.checkpoint(model.history["step"]).url
    return run.folder.url


def _request(old: Model, given: dict[str, Any]) -> Request:
    before = Settings.pick(old.history["settings"]).to_dict() if "settings" in old.history else {}
    inherited = {key: value for key, value in before.items() if key not in _FROM_THE_NEW_TEXT}
    if old.tokenizer["kind"] == "whitespace" and not given.get("format"):
        log.info(
            "the model's corpus was already tokenised, so the new text is read so; --format says "
            "otherwise"
        )
        inherited["format"] = "tokenized"
    return Request.pick(overridden(inherited | old.shape.to_dict() | {"holdout": 0}, given))


def _among_old_words(text: Dataset, old: Model, run: Run) -> Dataset:
    """The text with both corpora's counts, by which words are subsampled and negatives are drawn.

    Against the text's own few words, the old ones would be pushed apart in ways that suit it alone.
    """
    if run.fingerprint == text.fingerprint:  # a run that release 0.1.0 began goes on as it was
        return text
    return joined([text], old.vocabulary + text.vocabulary, run.dataset / "among-old-words")


def extend(
    model: str, texts: Sequence[str], out: str, freeze: bool, given: dict[str, Any]
) -> dict[str, Any]:
    """Train a model further, in `out`/training, where that can resume.

    Args:
        model: The old model's folder.
        texts: Files, folders and globs.
        out: The new model's folder.
        freeze: Whether the old words' rows stay as they are. Else they stay near.
        given: Settings that override the old model's.

    Returns:
        The new model's `vocab_size` and `new_words`, and the `triples` that were trained.
    """
    old = load_table_model(model)
    # Vectors from elsewhere were trained against a second table, which is lost.
    are_foreign_vectors = isinstance(old.family, HasVectors) and "settings" not in old.history
    if are_foreign_vectors or not isinstance(old.family, Trainable):
        raise UserError(f"{model} holds {old.shape.model} that cannot be trained further here")
    request = _request(old, given)
    result = Location(out)
    run = Run(result / "training")
    stored.require_empty(result, but=(run.folder.name,))
    check_inputs(texts, run, [])
    with exclusive(result, remove_if_empty=True) as held, open_engine(request.execution) as engine:
        run = Run(held / run.folder.name)
        with exclusive(run.folder, remove_if_empty=True):
            text = prepare(
                texts,
                run.dataset,
                request.preparation,
                engine.execute,
                keep_words=old.words[1:],
                rules=old.vocabulary.rules,
            )
        dataset = _among_old_words(text, old, run)
        plan = make_plan(dataset, request.settings, is_continued=True)
        execution, is_tethered = engine.place(request.execution), dataset is not text
        job = Job(dataset, run, plan, execution, _fixed_path(model, old), freeze, is_tethered)
        job.begin()
        train_on(engine, job)
        new = merged(old, load_table_model(run.model), freeze, text.vocabulary)
        new.save(held, beside=(run.folder.name,))
        run.folder.remove()
    return {"vocab_size": len(new), "new_words": len(new) - len(old), "triples": plan.triples}
