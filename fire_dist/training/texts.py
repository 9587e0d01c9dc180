"""Which text each stripe of a batch is drawn from, and where that text is kept."""

import numpy as np
import torch
from torch import Tensor

from fire_dist.training.blocks import Blocks
from fire_dist.training.triples import TensorText, as_tensors

STRIPES = 16

_FEWEST_STRETCHES, _MOST_STRETCHES = 4, 32  # in a region
_FEWEST_BLOCKS = 64  # in a region, so that regions are of nearly one size


def stripe_regions(blocks: Blocks) -> list[np.ndarray] | None:
    """Return each stripe's training blocks: stretches of a shard or more, assigned in turn.

    So a node needs only the shards of its own stripes. A corpus of few shards has no regions,
    since they would hold different text, and yet each would give the same number of triples.
    """
    turns = min(blocks.dataset.shard_count // STRIPES, _MOST_STRETCHES)
    if turns < _FEWEST_STRETCHES or len(blocks.training) < STRIPES * _FEWEST_BLOCKS:
        return None
    stretches = np.array_split(np.sort(blocks.training), STRIPES * turns)
    return [np.concatenate(stretches[stripe::STRIPES]) for stripe in range(STRIPES)]


def room_for_text(device: torch.device) -> int:
    """Return how many tokens fit in half a GPU's free memory. A CPU maps the shards, so gets 0."""
    if device.type != "cuda":
        return 0
    torch.cuda.empty_cache()
    free_bytes, _ = torch.cuda.mem_get_info(device)
    return free_bytes // 2 // 4


class Texts:
    """Reads blocks onto a device. Up to `room` tokens stay there, for the later epochs."""

    def __init__(self, blocks: Blocks, device: torch.device, room: int) -> None:
        self._blocks, self._device = blocks, device
        self._most_kept = int(room / blocks.size)
        self._kept: dict[int, Tensor] = {}

    def _packed(self, block: int) -> Tensor:
        """Return a block's ids [n] int32, with the bits inverted where a passage ends."""
        if block in self._kept:
            return self._kept[block]
        ids, ends = self._blocks.read(np.array([block]))
        packed = torch.from_numpy(np.where(ends, ~ids, ids)).to(self._device)
        if len(self._kept) < self._most_kept:
            self._kept[block] = packed
        return packed

    def read(self, blocks: np.ndarray) -> TensorText:
        """Return what `Blocks.read` does, as tensors on the device."""
        if not self._most_kept:
            return as_tensors(self._blocks.read(blocks), self._device)
        self._blocks.fetch(blocks)
        packed = torch.cat([self._packed(int(block)) for block in blocks])
        ends = packed < 0
        return torch.where(ends, ~packed, packed), ends
