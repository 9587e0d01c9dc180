"""`gpu-check`: all that needs a GPU, in under eight minutes, on a machine with few libraries.

Each part is a process with a time limit, so that a crash, a hang or a broken CUDA context harms no
other part. Without a GPU the same parts run at a tiny size, on the CPU and in Triton's interpreter.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import torch

from benchmarks.measuring import table

_PROJECT = Path(__file__).parents[2]


class Part(NamedTuple):
    name: str
    seconds: int  # the limit
    arguments: list[str]  # for Python


def parts(yardsticks: Path | None) -> list[Part]:
    """Return the parts of the check, each with its time limit."""
    pytest = ["-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider"]
    speed = [
        "-m",
        "benchmarks.gpu_check.speed",
        *(["--yardsticks", str(yardsticks)] if yardsticks else []),
    ]
    return [
        Part("kernels against the reference", 90, [*pytest, "tests/fire_dist/kernels/gpu"]),
        Part("train, stop and resume", 70, ["-m", "benchmarks.gpu_check.loop"]),
        Part("speed at 50 parameters", 100, [*speed, "4", "10"]),
        Part("speed at 100 parameters", 105, [*speed, "8", "20"]),
        Part(
            "speed of vectors and potential fields", 40, ["-m", "benchmarks.gpu_check.sparse_speed"]
        ),
        Part("the default recipe, scored", 60, ["-m", "benchmarks.gpu_check.default_recipe"]),
    ]


def _run(part: Part, variables: dict[str, str]) -> str:
    """Run one part and return its verdict. What it prints goes to our own output."""
    with tempfile.TemporaryDirectory() as scratch:  # so that a part that is killed leaves no files
        process = subprocess.Popen(
            [sys.executable, "-u", *part.arguments],
            cwd=_PROJECT,
            env=os.environ | variables | {"TMPDIR": scratch},
            start_new_session=True,
        )
        try:
            status = process.wait(part.seconds)
        except subprocess.TimeoutExpired:
            return f"FAILED: stopped at its limit of {part.seconds} s"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with any compilers that it started
            process.wait()
    return f"FAILED with status {status}" if status else "passed"


def run_all(parts: list[Part]) -> bool:
    """Run every part, print a summary, and return whether all passed."""
    has_gpu = torch.cuda.is_available()
    variables = {"TRITON_INTERPRET": "0" if has_gpu else "1"}
    rows = []
    for part in parts:
        print(f"## {part.name}\n", flush=True)
        began = time.monotonic()
        verdict = _run(part, variables)
        rows.append([part.name, verdict, f"{time.monotonic() - began:.0f} s"])
        print(flush=True)
    table(["Part", "Result", "Time"], rows)
    if not has_gpu:
        print("torch sees no GPU: this was a rehearsal on the CPU, and says nothing about a GPU.")
    return all(verdict == "passed" for _, verdict, _ in rows)
