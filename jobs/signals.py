"""Ctrl-C and SIGTERM during training."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def stop_on_signal() -> Iterator[threading.Event]:
    """The first signal sets the event, and takes effect after the block. A second does at once."""
    stop = threading.Event()
    if threading.current_thread() is not threading.main_thread():  # no other gets signals
        yield stop
        return
    received = []
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def ask(number: int, frame: FrameType | None) -> None:
        restore()
        received.append(number)
        stop.set()

    for number in handlers:
        signal.signal(number, ask)
    try:
        yield stop
    finally:
        restore()
        if received:
            signal.raise_signal(received[0])
