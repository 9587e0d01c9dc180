"""What to do is apart from where it runs: each stage takes a `Spread`, and the job passes one that uses Ray."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Spread(Protocol):
    def __call__(self, work: Callable[[Item], Result], items: Sequence[Item], label: str) -> Iterator[Result]:
        """Yield `work(item)` for each item, in order. `label` names the work in the progress display."""


def in_process(work: Callable[[Item], Result], items: Sequence[Item], label: str) -> Iterator[Result]:
    return map(work, items)
