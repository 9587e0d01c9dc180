"""Keeps the workers' copies of a table together, while their steps go on.

A copy is the common table plus the worker's own `change`. The changes are summed during the next
steps, in half precision. At the next merge their mean joins the common table, and each copy moves
towards it.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from fire_dist.training.group import Group

# The share of its distance from the mean that a copy is moved. That distance is one merge old, and
# a common word's row has meanwhile come back by itself: all of it would make that row oscillate.
_PULL = 0.5


class Averaging:
    """Every worker calls each method at the same step.

    Args:
        rows: The common table [words, width]. It becomes this worker's copy, in place.
        change: This worker's, if it was stored.
        clip: Brings rows into their bounds, in place.
    """

    def __init__(
        self, rows: Tensor, change: Tensor | None, group: Group, clip: Callable[[Tensor], None]
    ) -> None:
        self._rows, self._group, self._clip = rows, group, clip
        self.common = rows.clone()
        self.change = torch.zeros_like(rows, dtype=torch.float16)
        if change is not None:
            self.change.copy_(change)
        self._sum = torch.empty_like(self.change)
        self._wait: Callable[[], object] | None = None
        self._rebuild_copy()

    def _rebuild_copy(self) -> None:
        """So the copy is exactly what a checkpoint would restore."""
        self._clip(self._rows.copy_(self.change).add_(self.common))

    def send(self) -> None:
        """Begin to sum the changes, unless that has begun."""
        if not self._wait:
            self._wait = self._group.begin_sum(self._sum.copy_(self.change))

    def _receive(self) -> None:
        """Add the mean change to the common table."""
        self.send()
        assert self._wait
        self._wait()
        self._wait = None
        self._clip(self.common.add_(self._sum, alpha=1 / self._group.size))

    def merge(self) -> None:
        """Take in the others' changes up to the last merge, and note this worker's up to now."""
        self._receive()
        self._rows.add_(self._sum, alpha=_PULL / self._group.size).sub_(self.change, alpha=_PULL)
        self.change.copy_(self._rows.sub_(self.common))
        self._rebuild_copy()

    def finish(self) -> None:
        """After a merge, wait for its changes too. All copies are then the common table."""
        self._receive()
        self.change.zero_()
        self._rebuild_copy()
