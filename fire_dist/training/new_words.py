"""The first rows of the words that `extend` adds to a potential model."""

import numpy as np

from fire_dist.arrays import mixtures_for, unit
from fire_dist.families.base import HasPeaks
from fire_dist.induction.contexts import context_weights
from fire_dist.induction.field_contexts import (
    SENTENCE_REACH,
    ContextSpace,
    contexts,
    find_basis,
)
from fire_dist.induction.uses import Uses
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.model_folder import Contents
from fire_dist.text.tokenizer import SENTENCE_END
from fire_dist.training.blocks import Blocks
from fire_dist.training.plan import Plan

MOST_TOKENS = 100_000_000  # that are read, and held in memory
_CANDIDATE_WORDS = 20_000


def sample_uses(blocks: Blocks, chosen: np.ndarray, seed: int) -> Uses:
    """Sample each word's uses from the `chosen` blocks, concatenated."""
    return Uses.sample(blocks.read(chosen, SENTENCE_END), len(blocks.dataset.vocabulary), seed)


def _training_uses(dataset: Dataset, plan: Plan) -> Uses:
    blocks = Blocks(dataset, plan.settings.holdout)
    return sample_uses(blocks, blocks.sample(MOST_TOKENS), plan.settings.seed)


def extended_table(family: HasPeaks, dataset: Dataset, plan: Plan, earlier: Contents) -> np.ndarray:
    """Return the initial rows [words, width] of a run that continues an earlier model.

    A new word begins as a mixture of the old words that are most like its contexts, since training
    could not carry its points there from elsewhere on the map.
    """
    rows = earlier.vocabulary.rows_of_all(dataset.vocabulary)
    table, common = earlier.table[rows], earlier.table[1:_CANDIDATE_WORDS]
    space = ContextSpace(family, find_basis(family, earlier.table, earlier.vocabulary.frequencies))
    uses = _training_uses(dataset, plan)
    vectors = context_weights(earlier.vocabulary.frequencies)[rows, None] * space.of_rows(table)
    candidates = unit(space.of_rows(common))
    for new in np.flatnonzero(rows == 0)[1:]:
        context = contexts(uses.sentences, uses[new], vectors, SENTENCE_REACH).sum(0)
        ((chosen, weights),) = mixtures_for(context[None], candidates)
        table[new] = family.mix_rows(common[chosen], weights)
    return table
