"""Timing, memory and tables."""

import platform
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from jobs.cluster import local_cores

FIRE_DIST = [sys.executable, "-m", "jobs"]


def seconds(call: Callable[[], object], repeats: int = 1, warm: bool = False) -> float:
    """The median wall time, with a GPU's work included."""
    times = []
    for _ in range(repeats + warm):
        began = time.perf_counter()
        call()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    return statistics.median(times[warm:])


def watched(command: Sequence[object], title: str = "") -> tuple[float, float]:
    """Wall seconds of a command, and the peak private memory in MB of its largest process whose title has `title`."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            for member in process, *process.children(recursive=True):
                if title in " ".join(member.cmdline()):
                    memory = member.memory_info()
                    peak = max(peak, memory.rss - memory.shared)
        time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, list(map(str, command)))
    return time.perf_counter() - began, peak / 1e6


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    cpu = f"{name[1] if name else platform.processor()} ({torch.backends.cpu.get_cpu_capability()})"
    return f"{cpu}, {local_cores()} cores; {gpu}; torch {torch.__version__}"


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """In Markdown."""
    lines = [header, ["---"] * len(header), *rows]
    print("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), end="\n\n", flush=True)
