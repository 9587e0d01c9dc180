"""`extend`: a model trained further on new text, with the new text's words added."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fire_dist.config.recipes import overridden
from fire_dist.errors import UserError
from fire_dist.families.base import HasVectors, Trainable
from fire_dist.families.settings import Settings, Shape
from fire_dist.interop.vector_files import model_of_vectors
from fire_dist.loading import load_table_model
from fire_dist.query.model import parts_of
from fire_dist.query.parts import Parts
from fire_dist.storage import model_folder, owned, stored
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location
from fire_dist.storage.lock import exclusive
from fire_dist.storage.model_folder import Contents
from fire_dist.storage.renumbering import joined
from fire_dist.storage.run import Run
from fire_dist.training import senses
from fire_dist.training.foreign import calibrate
from fire_dist.training.job import Job
from fire_dist.training.merging import merged, with_text
from fire_dist.training.plan import make_plan
from jobs.engines.base import Engine
from jobs.engines.choice import open_engine
from jobs.pipeline import check_inputs, train_on
from jobs.request import Request
from preprocessing.prepare import prepare

log = logging.getLogger(f"fire_dist.{__name__}")

_AMONG_OLD_WORDS, _CALIBRATED = "among-old-words", "calibrated"
_MOST_TEACHER_SHARE = 0.8
_NOT_INHERITED = ("triples", "epochs", "batch", "holdout")


def _is_foreign(model: Contents) -> bool:
    """Return whether a model is vectors that were trained elsewhere."""
    is_vectors = isinstance(Shape.pick(model.shape).family, HasVectors)
    return is_vectors and "settings" not in model.history


def _fixed_path(path: str, model: Contents) -> str:
    """Return a path that will still mean this model when an unfinished run has gone on."""
    run = Run(path)
    if run.checkpoint_steps() and not run.is_finished:
        return run.checkpoint(model.history["step"]).url
    return run.folder.url


def _request(old: Contents, run: Run, given: dict[str, Any]) -> Request:
    before = Settings.pick(old.history["settings"]).to_dict() if "settings" in old.history else {}
    inherited = {key: value for key, value in before.items() if key not in _NOT_INHERITED}
    inherited |= old.shape | {"holdout": 0} | ({"bias": True} if _is_foreign(old) else {})
    # New words get no points from a map, so they need a longer tuning, at the full rate.
    share = min(inherited.get("teacher_share", 1), _MOST_TEACHER_SHARE) if old.has_teacher else 0
    inherited |= {"teacher_share": share, "tuning_factor": 1}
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
    return joined(
        [text], with_text(old.vocabulary, text.vocabulary), run.dataset / _AMONG_OLD_WORDS
    )


def _trained(engine: Engine, job: Job, old: Contents) -> Contents:
    job.begin()
    train_on(engine, job)
    senses.finish(job.run, engine.execute, earlier=old)
    return model_folder.read_path(job.run.folder)


def _trained_from_foreign(engine: Engine, job: Job, old: Contents) -> Contents:
    """Train on a calibrated copy of the vectors, and return the result in their own scale."""
    settings, folder = job.plan.settings, job.run.dataset / _CALIBRATED
    foreign = calibrate(old, job.dataset, settings)
    copy = Contents(foreign.rows(old.table), old.vocabulary, settings.shape.to_dict())
    if not stored.is_sound(folder, "model"):
        model_folder.write(copy, folder)
    begun = model_folder.read_path(folder).table
    if begun.shape != copy.table.shape or not np.allclose(begun, copy.table, 1e-3, 1e-3):
        raise UserError(f"{job.run.folder} began from other vectors or settings: use a new --out")
    trained = _trained(engine, replace(job, initial_model=folder.url), copy)
    history = {key: trained.history[key] for key in ("step", "triples")}
    return Contents(foreign.vectors(trained.table), trained.vocabulary, old.shape, history)


def extend(
    model: str, texts: Sequence[str], out: str, freeze: bool, given: dict[str, Any]
) -> dict[str, Any]:
    """Train a model further, in `out`/training, where that can resume. Return the new sizes.

    With `freeze` the old words' rows stay as they are, and else near. `given` settings override
    the old model's.
    """
    old = Parts(parts_of(load_table_model(model)).with_edits())
    if isinstance(old.family, HasVectors) and old.contents.vectors:  # a teacher, which was refined
        vectors = old.vectors.values[1:]
        old = parts_of(model_of_vectors(vectors, old.vocabulary, old.contents.subwords))
    if not isinstance(old.family, Trainable):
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
        train = _trained_from_foreign if _is_foreign(old.contents) else _trained
        trained = train(engine, job, old.contents)
        if given.get("examples"):
            old, trained = Parts(old.with_examples()), Parts(trained).with_examples()
        new = merged(old.with_vectors(), trained, freeze, text.vocabulary)
        model_folder.write(new if given.get("examples") else new.without_corpus(), held)
        owned.remove(run.dataset / _AMONG_OLD_WORDS)
        owned.remove(run.dataset / _CALIBRATED)
        run.remove()
        owned.drop_ledgers(held)
    added = len(new.vocabulary) - len(old.vocabulary)
    return {"vocab_size": len(new.vocabulary), "new_words": added, "triples": plan.triples}
