"""The time and memory of a whole command."""

import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil


def _largest_private_bytes(parent: psutil.Process, title: str) -> int:
    largest = 0
    with suppress(psutil.Error):
        for process in parent, *parent.children(recursive=True):
            if title in " ".join(process.cmdline()):
                memory = process.memory_info()
                largest = max(largest, memory.rss - memory.shared)
    return largest


def watched(command: Sequence[object], title: str = "") -> tuple[float, float]:
    """Run a command. Return its seconds, and the peak private MB of a process with `title`."""
    arguments = list(map(str, command))
    began = time.perf_counter()
    process = psutil.Popen(arguments, stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        peak = max(peak, _largest_private_bytes(process, title))
        time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return time.perf_counter() - began, peak / 1e6
