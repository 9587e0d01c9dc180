"""A run's last stage, which can run again alone: which words get their senses found, and how."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fire_dist.errors import UserError
from fire_dist.executor import Executor, in_process
from fire_dist.induction import edits
from fire_dist.induction.field_contexts import contexts_of
from fire_dist.induction.settings import SenseSettings
from fire_dist.induction.stage import Stage
from fire_dist.storage import model_folder, owned
from fire_dist.storage.model_folder import Contents
from fire_dist.storage.run import Run
from fire_dist.storage.sense_files import Basis, Inventory
from fire_dist.storage.source import source_of
from fire_dist.training.blocks import Blocks

log = logging.getLogger(__name__)

MOST_ENCODED_WORDS = 5000
_FEW_TOKENS = 1_000_000


def require_trained(run: Run) -> None:
    if not (run.is_finished and run.settings):
        raise UserError(f"{run.folder} is no finished run: senses are found in a run's own corpus")


def _rows_to_find(model: Contents, words: Sequence[str], found: Inventory | None) -> np.ndarray:
    """Return the rows of the named words, or of all. A word that was corrected keeps its senses."""
    vocabulary = model.vocabulary
    rows = vocabulary.rows(words) if words else np.arange(len(vocabulary))
    corrected = vocabulary.rows(edit.word for edit in (edits.edits_of(found) if found else ()))
    if len(kept := np.intersect1d(rows, corrected)):
        names = ", ".join(vocabulary.words[row] for row in kept)
        log.info("these words were corrected, and keep their senses: %.200s", names)
    return np.setdiff1d(rows, [0, *kept])


def _corrected(inventory: Inventory, model: Contents, run: Run, level: int) -> Inventory:
    """Make the run's edits. One that cannot be made is logged at this level, and costs no more."""
    wanted = edits.read(run.edits)
    if edits.are_made(wanted, inventory):
        return inventory
    editor = edits.Editor(model.vocabulary, contexts_of(model, inventory.basis), source_of(model))
    return editor.updated(inventory, wanted, partial(log.log, level, "%s: %s", run.edits))


def _with_settings(
    inventory: Inventory, settings: SenseSettings, words: list[str] | None
) -> Inventory:
    """Record how all senses were found, or how those of some words were."""
    if words is None:
        facts = {"settings": settings.as_facts(), "settings_by_word": {}}
    else:
        by_word = dict.fromkeys(words, settings.as_facts())
        facts = {"settings_by_word": inventory.facts.get("settings_by_word", {}) | by_word}
    return replace(inventory, facts={**inventory.facts, **facts})


def _stage(run: Run, model: Contents, settings: SenseSettings, are_named: bool) -> Stage:
    dataset, trained = source_of(model).dataset, model.history["settings"]
    held_out = Blocks(dataset, trained["holdout"]).held_out_spans
    return Stage(run, dataset.folder.url, held_out, trained["seed"], settings, are_named)


def find_senses(
    run: Run,
    executor: Executor = in_process,
    settings: SenseSettings | None = None,
    words: Sequence[str] = (),
    earlier: Contents | None = None,
    always_in_tasks: bool = False,
) -> dict[str, int]:
    """Find the senses of a held run's model, and store them in it.

    Args:
        run: It is trained.
        executor: Runs the tasks. The senses do not depend on it.
        words: Only these get new senses. By default all do.
        earlier: The model that the run extends. Its words are left out, and its contexts are used.
        always_in_tasks: Use the `executor` even for a corpus that is done before workers start.

    Returns:
        How many `words` were examined, and how many of them have `several` senses.
    """
    require_trained(run)
    began, model = time.monotonic(), model_folder.read_path(run.folder)
    settings = settings or SenseSettings()
    source = source_of(model)
    if settings.encoder and not 0 < len(words) <= MOST_ENCODED_WORDS:
        raise UserError(f"--encoder is slow, and needs a list of 1 to {MOST_ENCODED_WORDS:,} words")
    if source.dataset.tokens < _FEW_TOKENS and not (always_in_tasks or settings.encoder):
        executor = in_process
    own = model.senses if model.senses and isinstance(model.senses.basis, Basis) else None
    if words and not own:
        raise UserError(f"{run.folder} has no senses to add to: first find those of all words")
    own = own and _corrected(own, model, run, logging.DEBUG)
    rows = _rows_to_find(model, words, own)

    log.info("finding senses")
    stage = _stage(run, model, settings, bool(words))
    if earlier and earlier.senses:
        own = Inventory(earlier.senses.basis)
        rows = rows[earlier.vocabulary.rows_of_all(model.vocabulary)[rows] == 0]
    inventory = own or Inventory(stage.learn_contexts(executor))
    inventory = inventory.with_words(*stage.find(executor, rows, inventory.basis))
    named = [model.vocabulary.words[row] for row in rows] if words else None
    inventory = _corrected(_with_settings(inventory, settings, named), model, run, logging.WARNING)
    model_folder.put_senses(replace(model, senses=inventory), run)
    owned.remove(run.sense_work)

    several, seconds = np.count_nonzero(inventory.counts(rows) > 1), time.monotonic() - began
    log.info(f"{several:,} of {len(rows):,} words have several senses, found in {seconds:.0f} s")
    return {"words": len(rows), "several": int(several)}


def finish(run: Run, executor: Executor = in_process, earlier: Contents | None = None) -> None:
    """Find the senses of a held run that has just been trained, if its model is to have any."""
    if run.awaits_senses:
        find_senses(run, executor, earlier=earlier)
