"""The training batches. They depend only on the settings and the step, not on the worker count.

A batch is cut into 16 stripes. For a round of steps, each stripe draws its triples from its own few
blocks. A worker makes only the stripes under its share of the batch, so it reads only their text.
"""

import itertools
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Generator, Tensor

from fire_dist.errors import UserError
from fire_dist.families.settings import Settings
from fire_dist.storage.dataset import Dataset
from fire_dist.training.blocks import Blocks
from fire_dist.training.memory import empty
from fire_dist.training.plan import Plan
from fire_dist.training.side_threads import SideThreads, Task
from fire_dist.training.texts import STRIPES, Texts, room_for_text, stripe_regions
from fire_dist.training.triples import TripleMaker, as_tensors

ROUND_IDS = 3 * 2**24  # word ids in a round's triples
_MAX_STRIPE_TOKENS = 2**22
_MAX_STRIPE_BLOCKS = 512


def _part(batch: int, index: int, parts: int) -> range:
    """Return the indices of part `index` of a batch that is cut into nearly equal parts."""
    return range(index * batch // parts, (index + 1) * batch // parts)


def _overlap(a: range, b: range) -> bool:
    return max(a.start, b.start) < min(a.stop, b.stop)


def _maker_class(device: torch.device) -> type[TripleMaker]:
    if device.type == "cuda":
        return TripleMaker
    from fire_dist.training.fused_triples import FusedTripleMaker  # it loads a compiler

    return FusedTripleMaker


class Sampler:
    """Draws, on `device`, the share of each batch that belongs to worker `rank` of `workers`."""

    def __init__(
        self,
        dataset: Dataset,
        plan: Plan,
        device: torch.device,
        rank: int = 0,
        workers: int = 1,
    ) -> None:
        self.plan, self.device = plan, device
        self.columns = 2 + plan.settings.negatives
        self.blocks = Blocks(dataset, plan.settings.holdout)
        self.stripe_regions = stripe_regions(self.blocks)
        self.texts = Texts(self.blocks, device, room_for_text(device))
        self.maker = _maker_class(device)(dataset.vocabulary.counts, plan.settings, device)
        self.share = _part(plan.batch, rank, workers)
        stripes = {index: _part(plan.batch, index, STRIPES) for index in range(STRIPES)}
        self.stripes = {i: stripe for i, stripe in stripes.items() if _overlap(stripe, self.share)}

        block_triples = plan.triples_a_token * self.blocks.size
        round_triples = min(ROUND_IDS / self.columns, plan.triples)
        wanted_blocks = round_triples / STRIPES / block_triples
        most_blocks = min(_MAX_STRIPE_TOKENS / self.blocks.size, _MAX_STRIPE_BLOCKS)
        self.stripe_blocks = max(int(min(wanted_blocks, most_blocks)), 1)
        self.round_steps = max(int(STRIPES * self.stripe_blocks * block_triples / plan.batch), 1)

        # A GPU draws the next round beside the steps. A CPU's steps leave no core for that.
        self.draws_ahead = device.type == "cuda"

    def _pairs(self, round: int, stripe: int, triples: int, random: Generator) -> Tensor:
        """Return a stripe's pairs for a round, from which about `triples` triples will be made."""
        seed, count = self.plan.settings.seed, self.stripe_blocks
        own = np.zeros(0, int)
        if self.stripe_regions:
            own = self.blocks.in_order(seed, round * count, count, self.stripe_regions[stripe])
            pairs = self.maker.pairs(self.texts.read(own), random)
            if 2 * len(pairs) >= triples / 2:  # a list of words, say, must not fill a stripe alone
                return pairs
        from_anywhere = self.blocks.in_order(seed, (round * STRIPES + stripe) * count, count)
        return self.maker.some_pairs(self.texts.read(np.append(own, from_anywhere)), random)

    def _fill(self, round: int, stripe: int, out: Tensor) -> None:
        random = self.maker.generator(self.plan.settings.seed, round, stripe)
        pairs = self._pairs(round, stripe, out.shape[0] * out.shape[1], random)
        self.maker.fill(out, pairs, random)

    def _tasks(self, round: int, memory: Tensor) -> Iterator[Task]:
        """Yield a task for each stripe. Rounds alternate in `memory` [1 or 2, steps, n, ids]."""
        out, start = memory[round % len(memory)], 0
        for index, stripe in self.stripes.items():
            yield partial(self._fill, round, index, out[:, start : start + len(stripe)])
            start += len(stripe)

    def rounds(self, first_step: int) -> Iterator[Tensor]:
        """Yield this worker's triples from `first_step` on: [some steps, its share, 2 + negatives]

        A round's memory is reused once the next round is requested.
        """
        first_round, skip = divmod(first_step, self.round_steps)
        # The stripes at the edges of the share are drawn whole.
        stripes = self.stripes.values()
        start = max((self.share.start - stripe.start for stripe in stripes), default=0)
        shape = 1 + self.draws_ahead, self.round_steps, sum(map(len, stripes)), self.columns
        memory = empty(shape, torch.int32, self.device)
        with SideThreads(self.device, torch.get_num_threads()) as threads:
            for round in itertools.count(first_round):
                if round == first_round or not self.draws_ahead:
                    threads.start(self._tasks(round, memory))
                threads.finish()
                if self.draws_ahead:
                    threads.start(self._tasks(round + 1, memory))
                yield memory[round % len(memory), skip:].narrow(1, start, len(self.share))
                skip = 0


def held_out_triples(dataset: Dataset, settings: Settings, count: int) -> Tensor:
    """Return fixed triples [count, 2 + negatives] from the text that such a run holds out."""
    blocks = Blocks(dataset, settings.holdout)
    if not len(blocks.held_out):
        raise UserError("no text was held out of this run: raise --holdout")
    return fixed_triples(blocks, blocks.held_out, settings, count)


def fixed_triples(blocks: Blocks, chosen: np.ndarray, settings: Settings, count: int) -> Tensor:
    """Return triples [count, 2 + negatives] from the `chosen` blocks, the same at every call."""
    maker = TripleMaker(blocks.dataset.vocabulary.counts, settings, torch.device("cpu"))
    random = maker.generator(0)
    pairs = maker.some_pairs(as_tensors(blocks.read(chosen), maker.device), random)
    triples = torch.empty(count, 2 + settings.negatives, dtype=torch.int32)
    maker.fill(triples[None], pairs, random)
    return triples
