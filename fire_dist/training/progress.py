"""Progress reports from workers. No library is imported, so a `Mailbox` starts at once."""

from dataclasses import dataclass

from fire_dist.errors import UserError


@dataclass(frozen=True)
class Progress:
    step: int
    loss: float  # the mean per pair, since the last report
    triples_a_second: float
    seconds: dict[str, float]  # in each phase, since the last report

    @property
    def exchange_share(self) -> float:
        """The share of that time in which the worker exchanged rows, or waited for them."""
        return self.seconds["exchange"] / sum(self.seconds.values())


Message = Progress | UserError | tuple[int, str] | None  # the tuple is a log line with its level


class Mailbox:
    """A Ray actor beside the driver. Workers post messages, and learn whether to stop."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.stop = False

    def post(self, message: Message) -> bool:
        self.messages.append(message)
        return self.stop

    def collect(self, stop: bool) -> list[Message]:
        self.stop = stop
        messages, self.messages = self.messages, []
        return messages
