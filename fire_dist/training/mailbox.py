"""How workers and their driver talk. It imports no library, so that the actor that holds it starts at once."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Progress:
    step: int
    loss: float  # a pair's mean, since the last report
    triples_a_second: float
    seconds: dict[str, float]  # in each phase, since the last report


class Mailbox:
    """An actor beside the driver. Workers leave progress, log lines and errors, and learn whether to stop."""

    def __init__(self) -> None:
        self.letters: list[Any] = []
        self.stop = False

    def post(self, letter: Any) -> bool:
        self.letters.append(letter)
        return self.stop

    def collect(self, stop: bool) -> list[Any]:
        letters, self.letters, self.stop = self.letters, [], stop
        return letters
