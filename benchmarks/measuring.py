"""Timing, and tables."""

import math
import platform
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numba
import torch

FIRE_DIST = [sys.executable, "-m", "fire_dist"]


class Target(NamedTuple):
    """A figure from one run, and what we aim at."""

    what: str
    figure: float
    at_least: float = -math.inf
    at_most: float = math.inf

    def cells(self) -> list[str]:
        is_a_floor = self.at_most == math.inf
        aim = f"at least {self.at_least:.3g}" if is_a_floor else f"at most {self.at_most:.3g}"
        is_met = self.at_least <= self.figure <= self.at_most
        return [self.what, f"{self.figure:.2f}", aim, "met" if is_met else "**missed**"]


def seconds(call: Callable[[], object], repeats: int = 1, warm: bool = False) -> float:
    """Return a call's median wall time, GPU work included. `warm` adds an untimed first call."""
    times = []
    for _ in range(repeats + warm):
        began = time.perf_counter()
        call()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    return statistics.median(times[-repeats:])


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return name[1] if name else platform.processor()


def hardware() -> str:
    instructions = torch.backends.cpu.get_cpu_capability()
    cores = numba.config.NUMBA_NUM_THREADS
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    return f"{_processor()} ({instructions}), {cores} cores; {gpu}; torch {torch.__version__}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print in Markdown, each row as it comes, so that a failure leaves the rows before it."""

    def line(cells: Sequence[object]) -> None:
        print(f"| {' | '.join(map(str, cells))} |", flush=True)

    line(header)
    line(["---"] * len(header))
    for row in rows:
        line(row)
    print(flush=True)
