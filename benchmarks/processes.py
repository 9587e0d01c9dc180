"""The time and memory of a whole command."""

import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

_POLL_SECONDS = 0.25


class Phase(NamedTuple):
    """A part of a command's run."""

    seconds: float
    megabytes: float  # the peak of private memory in its largest process


def _largest_private_bytes(parent: psutil.Process) -> int:
    largest = 0
    with suppress(psutil.Error):
        for process in parent, *parent.children(recursive=True):
            memory = process.memory_info()
            largest = max(largest, memory.rss - memory.shared)
    return largest


def watched(command: Sequence[object], log: Path, marks: Sequence[str] = ()) -> list[Phase]:
    """Run a command. Each of the `marks`, when its `log` has it, begins a new phase."""
    arguments = list(map(str, command))
    with log.open("w") as errors:
        process = psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=errors)
    began, peaks = [time.perf_counter()], [0]
    while process.poll() is None:
        peaks[-1] = max(peaks[-1], _largest_private_bytes(process))
        if len(began) <= len(marks) and marks[len(began) - 1] in log.read_text():
            began.append(time.perf_counter())
            peaks.append(0)
        time.sleep(_POLL_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments, stderr=log.read_text())
    seconds = np.diff([*began, time.perf_counter()]).tolist()
    return [Phase(taken, peak / 1e6) for taken, peak in zip(seconds, peaks, strict=True)]
