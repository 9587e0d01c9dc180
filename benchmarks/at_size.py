"""Time and memory of `prepare`, and of a training worker, at size. It needs 15 GB of disk."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.generated import WACKY_WORDS, make_dataset, make_text
from benchmarks.measuring import FIRE_DIST, table
from benchmarks.processes import watched
from benchmarks.sections import Inputs


def _prepare(scratch: Path, size: int) -> tuple[float, float]:
    make_text(scratch / "text", size)
    figures = watched([*FIRE_DIST, "prepare", scratch / "text", "--out", scratch / "prepared"])
    shutil.rmtree(scratch / "prepared")
    return figures


def _train(scratch: Path) -> tuple[float, float]:
    dataset = make_dataset(scratch / "huge", 3 * 10**9, WACKY_WORDS)
    command = [*FIRE_DIST, "train", dataset.folder, "--out", scratch / "huge-run", "--workers", 2]
    length = ["--recipe", "wacky", "--batch", 16_384, "--triples", 2000 * 16_384]
    return watched([*command, *length, "--tasks", ""], "RayTrainWorker")


def _rows(scratch: Path) -> Iterator[list[str]]:
    short, small = _prepare(scratch, 10**8)
    yield ["`prepare`, one line of 100 MB", f"{short:.0f} s", f"{small:.0f} MB"]
    long, large = _prepare(scratch, 10**9)
    yield [
        "`prepare`, one line of 1 GB",
        f"{long:.0f} s ({long / short:.1f} times)",
        f"{large:.0f} MB ({large / small:.2f} times)",
    ]
    taken, memory = _train(scratch)
    yield [
        "`train`, 2,000 steps on 3B tokens and 270,000 words, two workers",
        f"{taken:.0f} s",
        f"{memory:.0f} MB",
    ]


def time_and_memory(inputs: Inputs) -> None:
    table(["What", "Time", "Peak private memory of one process"], _rows(inputs.scratch))
