"""Times the phases of a training step."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch

PHASES = ("sampling", "kernel", "exchange", "optimizer")


class Clock:
    """`with clock(phase):` adds up the seconds of a phase.

    On a GPU it records events, and reads them only in `take`, so that no step waits.
    """

    def __init__(self, device: torch.device) -> None:
        self._on_gpu = device.type == "cuda"
        self._seconds = dict.fromkeys(PHASES, 0.0)
        self._events: list[tuple[str, torch.cuda.Event, torch.cuda.Event]] = []

    @contextmanager
    def __call__(self, phase: str) -> Iterator[None]:
        if self._on_gpu:
            start = torch.cuda.Event(enable_timing=True)
            end = torch.cuda.Event(enable_timing=True)
            start.record()
            yield
            end.record()
            self._events.append((phase, start, end))
        else:
            began = time.perf_counter()
            yield
            self._seconds[phase] += time.perf_counter() - began

    def take(self) -> dict[str, float]:
        """Return the seconds spent in each phase since the last call."""
        seconds = self._seconds
        for phase, start, end in self._events:
            end.synchronize()
            seconds[phase] += start.elapsed_time(end) / 1000
        self._seconds = dict.fromkeys(PHASES, 0.0)
        self._events.clear()
        return seconds
