"""What to do is apart from where it runs: a stage takes an `Executor`, and the engine gives one."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")


class Executor(Protocol):
    def __call__(
        self, work: Callable[[Item], Output], items: Sequence[Item], label: str
    ) -> Iterator[Output]:
        """Yield `work(item)` for each item, in order. `label` names the work to the user."""


def in_process(
    work: Callable[[Item], Output], items: Sequence[Item], label: str
) -> Iterator[Output]:
    """The simplest `Executor`: one item after another, here."""
    return map(work, items)
