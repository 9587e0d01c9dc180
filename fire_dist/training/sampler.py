"""The stream of batches: a function of the seed and the step, the same for any number of workers.

A batch is cut into 16 stripes. For a round of steps, each stripe draws its triples from its own few
blocks, taken from all over the corpus. A worker makes only the stripes under its share of the
batch, so it reads only its share of the text.
"""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import torch
from torch import Tensor

from fire_dist.errors import UserError
from fire_dist.families.settings import Settings
from fire_dist.storage.dataset import Dataset
from fire_dist.training.blocks import Blocks, Text
from fire_dist.training.plan import Plan
from fire_dist.training.triples import TripleMaker

STRIPES = 16
READERS = 4  # a GPU takes text faster than one core can checksum and copy it
ROUND_IDS = 3 * 2**24  # word ids in a round's triples
_MAX_STRIPE_TOKENS = 2**22
_MAX_STRIPE_BLOCKS = 512


def _part(batch: int, index: int, parts: int) -> range:
    """The places in a batch of one of its nearly equal parts."""
    return range(index * batch // parts, (index + 1) * batch // parts)


class Sampler:
    """Draws, on `device`, the share of each batch that belongs to worker `rank` of `workers`."""

    def __init__(
        self, dataset: Dataset, plan: Plan, device: torch.device, rank: int = 0, workers: int = 1
    ) -> None:
        self.plan = plan
        self.columns = 2 + plan.settings.negatives
        self.blocks = Blocks(dataset, plan.settings.holdout)
        self.maker = TripleMaker(dataset.vocabulary.counts, plan.settings, device)
        self.share = _part(plan.batch, rank, workers)
        stripes = {index: _part(plan.batch, index, STRIPES) for index in range(STRIPES)}
        self.stripes = {index: stripe for index, stripe in stripes.items() if self._ours_of(stripe)}

        block_triples = plan.triples_a_token * self.blocks.size
        round_triples = min(ROUND_IDS / self.columns, plan.triples)
        wanted_blocks = round_triples / STRIPES / block_triples
        most_blocks = min(_MAX_STRIPE_TOKENS / self.blocks.size, _MAX_STRIPE_BLOCKS)
        self.stripe_blocks = max(int(min(wanted_blocks, most_blocks)), 1)
        self.round_steps = max(int(STRIPES * self.stripe_blocks * block_triples / plan.batch), 1)

    def _ours_of(self, stripe: range) -> range:
        return range(max(stripe.start, self.share.start), min(stripe.stop, self.share.stop))

    def read_ahead(self, round: int, readers: ThreadPoolExecutor) -> dict[int, Future[Text]]:
        """Start reading each stripe's text for a round."""
        count = STRIPES * self.stripe_blocks
        order = self.blocks.in_order(self.plan.settings.seed, round * count, (round + 1) * count)
        by_stripe = order.reshape(STRIPES, self.stripe_blocks)
        return {index: readers.submit(self.blocks.read, by_stripe[index]) for index in self.stripes}

    def _draw(self, round: int, texts: dict[int, Future[Text]]) -> Tensor:
        """[steps of a round, this worker's share, columns]"""
        size = self.round_steps, len(self.share), self.columns
        batches = torch.empty(size, dtype=torch.int32, device=self.maker.device)
        for index, stripe in self.stripes.items():
            random = self.maker.generator(self.plan.settings.seed, round, index)
            text = texts.pop(index).result()
            triples = self.maker.triples(text, self.round_steps * len(stripe), random)
            triples = triples.view(self.round_steps, len(stripe), self.columns)
            ours = self._ours_of(stripe)
            source = triples.narrow(1, ours.start - stripe.start, len(ours))
            batches.narrow(1, ours.start - self.share.start, len(ours)).copy_(source)
        return batches

    def batches(self, first_step: int) -> Iterator[Tensor]:
        """This worker's triples [its share, 2 + negatives] for each step from `first_step` on."""
        round, skip = divmod(first_step, self.round_steps)
        with ThreadPoolExecutor(READERS) as readers:
            coming = self.read_ahead(round, readers)
            while True:
                texts = coming
                coming = self.read_ahead(round + 1, readers)
                yield from self._draw(round, texts)[skip:]
                round += 1
                skip = 0


def held_out_triples(dataset: Dataset, settings: Settings, count: int) -> Tensor:
    """[count, 2 + negatives], always the same, from text that such a run does not train on."""
    blocks = Blocks(dataset, settings.holdout)
    if not len(blocks.held_out):
        raise UserError("no text was held out of this run: raise --holdout")
    maker = TripleMaker(dataset.vocabulary.counts, settings, torch.device("cpu"))
    return maker.triples(blocks.read(blocks.held_out), count, maker.generator(0))
