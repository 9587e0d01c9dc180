"""How workers tell of their progress. No library is imported, so a `Mailbox` starts at once."""

from dataclasses import dataclass

from fire_dist.errors import UserError


@dataclass(frozen=True)
class Progress:
    step: int
    loss: float  # a pair's mean, since the last report
    triples_a_second: float
    seconds: dict[str, float]  # in each phase, since the last report


Letter = Progress | UserError | tuple[int, str] | None  # the tuple is a log line with its level


class Mailbox:
    """An actor beside the driver. Workers leave letters, and learn whether to stop."""

    def __init__(self) -> None:
        self.letters: list[Letter] = []
        self.stop = False

    def post(self, letter: Letter) -> bool:
        self.letters.append(letter)
        return self.stop

    def collect(self, stop: bool) -> list[Letter]:
        self.stop = stop
        letters, self.letters = self.letters, []
        return letters
