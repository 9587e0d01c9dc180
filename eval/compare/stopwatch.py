"""The processor time of a training, without what only a new machine or a new process pays."""

import importlib
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from numba.core import event


class _Compiling(event.Listener):
    """Sums the processor time in which numba compiles a kernel, or loads it from its cache."""

    def __init__(self) -> None:
        self.seconds, self._depth = 0.0, 0

    def on_start(self, _: Any) -> None:
        self.seconds -= 0 if self._depth else time.process_time()
        self._depth += 1

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        self.seconds += 0 if self._depth else time.process_time()


def seconds_of(work: Callable[[], None], libraries: Iterable[str]) -> float:
    """Do some work, and return its processor time. Its `libraries` are imported beforehand."""
    for name in libraries:
        with suppress(ImportError):  # the work will say which extra has it
            importlib.import_module(name)
    with event.install_listener("numba:compiler_lock", _Compiling()) as compiling:
        began = time.process_time()
        work()
        return time.process_time() - began - compiling.seconds
