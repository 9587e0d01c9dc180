"""Plans which rows the workers of a sharded table fetch from each other.

Many steps are planned at once, since planning makes the host wait for its device. A step then
has two exchanges, of rows and of gradients, whose sizes the host already knows.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from fire_dist.training.group import Group

_MOST_STEPS = 64
_MOST_MARKS = 2**24  # steps times words


class Route(NamedTuple):
    """One worker's part in the exchanges of one step."""

    triples: Tensor  # as indices into the rows that it receives
    wanted: list[int]  # how many rows it receives from each worker
    asked: list[int]  # how many it sends to each
    requests: Tensor  # the indices, in its shard, of the rows that it sends [sum(asked)]


def steps_at_once(words: int) -> int:
    """Return how many steps to plan together for a vocabulary of this size."""
    return min(max(_MOST_MARKS // words, 1), _MOST_STEPS)


def _touched(batches: Tensor, words: int, workers: int) -> tuple[Tensor, Tensor]:
    """Return a mask of the rows that each step touches, and the batches renumbered to match.

    The mask is [step, owner, index in the owner's shard]. The new ids are indices among the step's
    touched rows, listed in that order.
    """
    steps, ids = len(batches), batches.flatten(1).long()
    touched = ids.new_zeros((steps, words + -words % workers), dtype=torch.bool)
    touched.scatter_(1, ids, True)
    by_owner = touched.view(steps, -1, workers).transpose(1, 2).contiguous()
    places_by_owner = by_owner.flatten(1).cumsum(1, dtype=torch.int32) - 1
    places = places_by_owner.view_as(by_owner).transpose(1, 2).flatten(1)  # [step, row]
    return by_owner, places.gather(1, ids).view(batches.shape)


def plan_routes(batches: Tensor, words: int, group: Group) -> list[Route]:
    """Plan this worker's batches [steps, its share, 2 + negatives]. Every worker calls this."""
    steps, one_each = len(batches), [1] * group.size
    touched, renumbered = _touched(batches, words, group.size)
    touched = touched.transpose(0, 1)  # [owner, step, place]
    wanted = touched.sum(2).contiguous()
    asked = group.exchange(wanted, one_each, one_each)
    wanted, asked = torch.stack([wanted, asked]).cpu().numpy()  # both are [worker, step]
    places = touched.nonzero()[:, 2].int().contiguous()
    requests = group.exchange(places, wanted.sum(1).tolist(), asked.sum(1).tolist())
    parts = requests.split(asked.ravel().tolist())
    return [
        Route(triples, wanted[:, i].tolist(), asked[:, i].tolist(), torch.cat(parts[i::steps]))
        for i, triples in enumerate(renumbered)
    ]
