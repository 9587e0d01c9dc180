"""Ctrl-C and the signals that end a process. One that the process ignores stays ignored."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Terminated(KeyboardInterrupt):
    """A signal such as SIGTERM, whose number is the argument. It unwinds like Ctrl-C."""


def _raise_terminated(number: int, frame: object) -> NoReturn:
    raise Terminated(number)


@contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()  # no other gets signals
    before = {number: signal.signal(number, handler) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


@contextmanager
def unwinding() -> Iterator[None]:
    """Raise `Terminated` for a signal that would end the process with nothing cleaned up."""
    fatal = [number for number in _ENDINGS if signal.getsignal(number) == signal.SIG_DFL]
    with _handled(fatal, _raise_terminated):
        yield


@contextmanager
def ending_after_cleanup() -> Iterator[None]:
    """Let such a signal end the process as usual, but only after the block has unwound."""
    try:
        with unwinding():
            yield
    except Terminated as error:
        signal.raise_signal(error.args[0])
        raise


@contextmanager
def stop_on_signal() -> Iterator[threading.Event]:
    """The first signal sets the event, and takes effect after the block. A second does at once."""
    stop, received = threading.Event(), []
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, *_ENDINGS)}
    heeded = [number for number, each in handlers.items() if each not in (signal.SIG_IGN, None)]

    def ask(number: int, frame: object) -> None:
        for each in heeded:
            signal.signal(each, handlers[each])
        received.append(number)
        stop.set()

    try:
        with _handled(heeded, ask):
            yield stop
    finally:
        if received:
            signal.raise_signal(received[0])
            raise KeyboardInterrupt  # the program's own handler returned, and the run is unfinished
