"""The stream of batches: a function of the seed and the step, and the same for any number of workers.

A batch is cut into 16 lanes. For a round of steps each lane draws its triples from its own few blocks, taken from all
over the corpus. A worker makes only the lanes under its slice of the batch, so it reads only its share of the text.
"""

from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor

import torch
from torch import Tensor

from fire_dist.dataset import Dataset
from fire_dist.errors import UserError
from fire_dist.settings import Settings
from fire_dist.training.blocks import Blocks, Text
from fire_dist.training.plan import Plan
from fire_dist.training.triples import TripleMaker

LANES = 16
READERS = 4  # a GPU takes text faster than one core can checksum and copy it
ROUND_IDS = 3 * 2**24  # word ids in a round's triples
MAX_LANE_TOKENS = 2**22
_MAX_LANE_BLOCKS = 512


class Sampler:
    def __init__(self, dataset: Dataset, plan: Plan, device: torch.device, rank: int = 0, workers: int = 1) -> None:
        self.plan, self.columns = plan, 2 + plan.settings.negatives
        self.blocks = Blocks(dataset, plan.settings.holdout)
        self.maker = TripleMaker(dataset.vocabulary.counts, plan.settings, device)
        self.share = range(rank * plan.batch // workers, (rank + 1) * plan.batch // workers)
        lanes = (range(lane * plan.batch // LANES, (lane + 1) * plan.batch // LANES) for lane in range(LANES))
        self.lanes = {i: lane for i, lane in enumerate(lanes) if self._shared_with(lane)}

        block_triples = plan.triples_a_token * self.blocks.size
        wanted = min(ROUND_IDS / self.columns, plan.triples) / LANES / block_triples
        self.lane_blocks = max(int(min(wanted, MAX_LANE_TOKENS / self.blocks.size, _MAX_LANE_BLOCKS)), 1)
        self.round_steps = max(int(LANES * self.lane_blocks * block_triples / plan.batch), 1)

    def _shared_with(self, lane: range) -> range:
        return range(max(lane.start, self.share.start), min(lane.stop, self.share.stop))

    def read_ahead(self, round: int, readers: Executor) -> dict[int, Future[Text]]:
        """Start reading each lane's text for a round."""
        count = LANES * self.lane_blocks
        order = self.blocks.in_order(self.plan.settings.seed, round * count, (round + 1) * count).reshape(LANES, -1)
        return {lane: readers.submit(self.blocks.read, order[lane]) for lane in self.lanes}

    def _draw(self, round: int, texts: dict[int, Future[Text]]) -> Tensor:
        """[steps of a round, this worker's share, columns]"""
        steps = self.round_steps
        batches = torch.empty(steps, len(self.share), self.columns, dtype=torch.int32, device=self.maker.device)
        for index, lane in self.lanes.items():
            random = self.maker.generator(self.plan.settings.seed, round, index)
            text = texts.pop(index).result()
            triples = self.maker.triples(text, steps * len(lane), random).view(steps, len(lane), -1)
            ours = self._shared_with(lane)
            target = batches.narrow(1, ours.start - self.share.start, len(ours))
            target.copy_(triples.narrow(1, ours.start - lane.start, len(ours)))
        return batches

    def batches(self, first_step: int) -> Iterator[Tensor]:
        """This worker's triples for each step from `first_step` on. Threads read the next round's text meanwhile."""
        round, skip = divmod(first_step, self.round_steps)
        with ThreadPoolExecutor(READERS) as readers:
            coming = self.read_ahead(round, readers)
            while True:
                texts, coming = coming, self.read_ahead(round + 1, readers)
                yield from self._draw(round, texts)[skip:]
                round, skip = round + 1, 0


def held_out_triples(dataset: Dataset, settings: Settings, count: int) -> Tensor:
    """The same triples every time, from the text that a run with these settings does not train on."""
    blocks = Blocks(dataset, settings.holdout)
    if not len(blocks.held_out):
        raise UserError("no text was held out of this run: raise --holdout")
    maker = TripleMaker(dataset.vocabulary.counts, settings, torch.device("cpu"))
    return maker.triples(blocks.read(blocks.held_out), count, maker.generator(0))
