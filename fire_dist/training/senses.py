"""Uses the corpus's contexts to find a `HasPeaks` model's senses, and to place its new words."""

import logging
import time
from dataclasses import replace

import numpy as np
import pyarrow as pa
import torch

from fire_dist.arrays import unit
from fire_dist.families.base import HasPeaks
from fire_dist.induction.contexts import (
    SENTENCE_REACH,
    ContextSpace,
    context_weights,
    contexts,
    find_basis,
)
from fire_dist.induction.inventory import find_inventory
from fire_dist.induction.uses import Uses
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.model_folder import Contents
from fire_dist.storage.sense_files import Inventory
from fire_dist.text.tokenizer import SENTENCE_END
from fire_dist.training.blocks import Blocks
from fire_dist.training.plan import Plan

log = logging.getLogger(__name__)

MOST_TOKENS = 100_000_000  # that are read, and held in memory
_MOST_THREADS = 4  # more would only wait for Python's lock
_CANDIDATE_WORDS = 20_000
_WORDS_IN_A_MIXTURE = 3


def sample_uses(blocks: Blocks, chosen: np.ndarray, seed: int) -> Uses:
    """Sample each word's uses from the `chosen` blocks, concatenated."""
    tokens, passage_ends = blocks.read(chosen)
    _, sentence_ends = blocks.read(chosen, SENTENCE_END)
    words = len(blocks.dataset.vocabulary)
    return Uses.sample((tokens, sentence_ends), (tokens, passage_ends), words, seed)


def _training_uses(dataset: Dataset, plan: Plan) -> Uses:
    blocks = Blocks(dataset, plan.settings.holdout)
    return sample_uses(blocks, blocks.sample(MOST_TOKENS), plan.settings.seed)


def _space_of(family: HasPeaks, model: Contents) -> ContextSpace:
    if model.senses:
        return ContextSpace(family, model.senses.basis)
    return ContextSpace(family, find_basis(family, model.table, model.vocabulary.frequencies))


def find_senses(
    family: HasPeaks, dataset: Dataset, plan: Plan, model: Contents, earlier: Contents | None
) -> Inventory:
    """Find the senses of a newly trained model. The words of an `earlier` one keep theirs."""
    log.info("finding the senses that the corpus confirms")
    began = time.monotonic()
    vocabulary = model.vocabulary
    rows = np.arange(1, len(vocabulary))
    if earlier and earlier.senses:
        rows = rows[earlier.vocabulary.rows_of_all(vocabulary)[1:] == 0]
    space = _space_of(family, earlier if earlier and earlier.senses else model)
    uses = _training_uses(dataset, plan)
    threads = min(torch.get_num_threads(), _MOST_THREADS)
    inventory = find_inventory(space, model.table, vocabulary, uses, rows, threads)
    seconds = time.monotonic() - began
    log.info(f"{len(inventory.senses):,} senses of {len(rows):,} words, in {seconds:.0f} s")
    if not plan.settings.examples or inventory.places is None:
        return inventory.without_examples()
    blocks = Blocks(dataset, plan.settings.holdout)
    places = blocks.in_dataset(blocks.sample(MOST_TOKENS), inventory.places.values.to_numpy())
    return replace(inventory, places=pa.ListArray.from_arrays(inventory.places.offsets, places))


def _nearest_words(candidates: np.ndarray, context: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pick a few unit vectors [n, D] whose sum fits the context; return indices and weights."""
    chosen, weights = [], []
    for _ in range(_WORDS_IN_A_MIXTURE):
        similarities = candidates @ context
        chosen.append(similarities.argmax())
        weights.append(max(similarities.max(), 1e-9))
        context = context - weights[-1] * candidates[chosen[-1]]
    return np.array(chosen), np.array(weights) / np.linalg.norm(weights)


def extended_table(family: HasPeaks, dataset: Dataset, plan: Plan, earlier: Contents) -> np.ndarray:
    """Return the initial rows [words, width] of a run that continues an earlier model.

    A new word begins as a mixture of the old words that are most like its contexts, since training
    could not carry its points there from elsewhere on the map.
    """
    rows = earlier.vocabulary.rows_of_all(dataset.vocabulary)
    table, common = earlier.table[rows], earlier.table[1:_CANDIDATE_WORDS]
    space, uses = _space_of(family, earlier), _training_uses(dataset, plan)
    vectors = context_weights(earlier.vocabulary.frequencies)[rows, None] * space.of_rows(table)
    candidates = unit(space.of_rows(common))
    for new in np.flatnonzero(rows == 0)[1:]:
        context = contexts(uses.sentences, uses[new], vectors, SENTENCE_REACH).sum(0)
        chosen, weights = _nearest_words(candidates, context)
        table[new] = family.mix_rows(common[chosen], weights)
    return table
