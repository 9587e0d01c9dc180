"""`extend`: a model trained further on new text, with the new text's words added."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fire_dist.approximation import approximate_vectors, regression
from fire_dist.config.recipes import overridden
from fire_dist.errors import UserError
from fire_dist.families.base import HasVectors, Trainable
from fire_dist.families.settings import Settings
from fire_dist.loading import load_table_model
from fire_dist.query.model import parts_of
from fire_dist.query.parts import Parts
from fire_dist.storage import model_folder, owned, stored
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location
from fire_dist.storage.lock import exclusive
from fire_dist.storage.model_folder import Contents, Vectors
from fire_dist.storage.renumbering import joined
from fire_dist.storage.run import Run
from fire_dist.storage.sense_files import Inventory
from fire_dist.text.vocabulary import Vocabulary
from fire_dist.training import senses
from fire_dist.training.job import Job
from fire_dist.training.plan import make_plan
from jobs.engines.choice import open_engine
from jobs.pipeline import check_inputs, train_on
from jobs.request import Request
from preprocessing.prepare import prepare

log = logging.getLogger(f"fire_dist.{__name__}")

_AMONG_OLD_WORDS = "among-old-words"
_NOT_INHERITED = ("triples", "epochs", "batch", "holdout")


def _joined_senses(old: Contents, trained: Contents, vocabulary: Vocabulary) -> Inventory | None:
    """Join the old words' senses, which keep their ids, with those of the new words."""
    parts = [
        model.senses.renumbered(vocabulary.rows_of_all(model.vocabulary))
        for model in (old, trained)
        if model.senses
    ]
    return parts[0].with_words(*(part.senses for part in parts[1:])) if parts else None


def merged(old: Parts, trained: Contents, freeze: bool, of_text: Vocabulary) -> Contents:
    """Return a model with all words of both. Old words that the text lacks keep their rows.

    Args:
        old: The model that was trained further.
        trained: What that training gave.
        freeze: Whether all old words keep their rows and their vectors.
        of_text: The new text's own counts, which are added to the old ones.
    """
    before, vocabulary = old.contents, old.vocabulary + of_text
    old_rows = old.vocabulary.rows_of_all(vocabulary)
    new_rows = trained.vocabulary.rows_of_all(vocabulary)
    stays = ((new_rows == 0) | (freeze & (old_rows > 0)))[:, None]
    table = np.where(stays, before.table[old_rows], trained.table[new_rows])
    history = {key: before.history[key] + trained.history[key] for key in ("step", "triples")}
    history["settings"] = trained.history["settings"]
    senses = _joined_senses(before, trained, vocabulary)
    model = Contents(table, vocabulary, before.shape, history, senses)
    if before.teacher is not None and trained.teacher is not None:
        return model.with_teacher(
            np.where(stays, before.teacher[old_rows], trained.teacher[new_rows])
        )
    if isinstance(old.family, HasVectors):
        return model
    # A new approximation has axes of its own, so it is mapped onto those of the old vectors.
    fresh, kept = approximate_vectors(old.family, table), old.vectors.values[old_rows]
    mapped = fresh @ regression(fresh[old_rows > 0], kept[old_rows > 0])
    return replace(model, vectors=Vectors(np.where(stays, kept, mapped)))


def _fixed_path(path: str, model: Contents) -> str:
    """Return a path that will still mean this model when an unfinished run has gone on."""
    run = Run(path)
    if run.checkpoint_steps() and not run.is_finished:
        return run.checkpoint(model.history["step"]).url
    return run.folder.url


def _request(old: Contents, run: Run, given: dict[str, Any]) -> Request:
    before = Settings.pick(old.history["settings"]).to_dict() if "settings" in old.history else {}
    inherited = {key: value for key, value in before.items() if key not in _NOT_INHERITED}
    inherited |= old.shape | {"holdout": 0}
    if old.teacher is None:
        inherited["teacher_share"] = 0
    if old.vocabulary.rules.kind == "whitespace" and not given.get("format"):
        log.info(
            "the model's corpus was already tokenised, so the new text is read so; --format says "
            "otherwise"
        )
        inherited["format"] = "tokenized"
    return Request.pick(overridden(inherited | run.settings, given))


def _among_old_words(text: Dataset, old: Parts, run: Run) -> Dataset:
    """Give the text both corpora's counts, by which words are subsampled and negatives drawn.

    Against the text's own few words, the old ones would be pushed apart in ways that suit it alone.
    """
    if run.fingerprint == text.fingerprint:  # a run that began on the bare text goes on so
        return text
    return joined([text], old.vocabulary + text.vocabulary, run.dataset / _AMONG_OLD_WORDS)


def extend(
    model: str, texts: Sequence[str], out: str, freeze: bool, given: dict[str, Any]
) -> dict[str, Any]:
    """Train a model further, in `out`/training, where that can resume. Return the new sizes.

    With `freeze` the old words' rows stay as they are, and else near. `given` settings override
    the old model's.
    """
    old = Parts(parts_of(load_table_model(model)).with_edits())
    # Vectors from elsewhere were trained against a second table, which is lost.
    are_foreign_vectors = (
        isinstance(old.family, HasVectors) and "settings" not in old.contents.history
    )
    if are_foreign_vectors or not isinstance(old.family, Trainable):
        raise UserError(f"{model} holds {old.shape.model} that cannot be trained further here")
    result = Location(out)
    run = Run(result / "training")
    run.require_usable()
    interrupted = owned.recorded(result) if run.folder.exists() else ()
    stored.require_empty(result, but=(run.folder.name, *interrupted))
    request = _request(old.contents, run, given)
    check_inputs(texts, run, [])
    with exclusive(result) as held, open_engine(request.execution) as engine:
        run = Run(held / run.folder.name)
        with exclusive(run.folder):
            text = prepare(
                texts,
                run.dataset,
                request.preparation,
                engine.execute,
                keep_words=old.vocabulary.words[1:],
                rules=old.vocabulary.rules,
            )
        dataset = _among_old_words(text, old, run)
        plan = make_plan(dataset, request.settings)
        execution, is_anchored = engine.place(request.execution), dataset is not text
        job = Job(
            dataset, run, plan, execution, _fixed_path(model, old.contents), freeze, is_anchored
        )
        job.begin()
        train_on(engine, job)
        senses.finish(run, engine.execute, earlier=old.contents)
        trained = model_folder.read_path(run.folder)
        if given.get("examples"):
            old, trained = Parts(old.with_examples()), Parts(trained).with_examples()
        new = merged(old, trained, freeze, text.vocabulary)
        model_folder.write(new if given.get("examples") else new.without_corpus(), held)
        owned.remove(run.dataset / _AMONG_OLD_WORDS)
        run.remove()
        owned.drop_ledgers(held)
    added = len(new.vocabulary) - len(old.vocabulary)
    return {"vocab_size": len(new.vocabulary), "new_words": added, "triples": plan.triples}
