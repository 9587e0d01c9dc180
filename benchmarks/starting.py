"""How long `fire-dist train` takes to its first step, beside importing the libraries it needs."""

import shutil
import statistics
import subprocess
import sys
import time

from benchmarks.measuring import FIRE_DIST, seconds, table
from benchmarks.sections import Inputs

_IMPORT = "import torch, numba"
_REPEATS = {"local": 5, "ray": 1}


def _to_first_step(inputs: Inputs, engine: str) -> float:
    """Time `train`, with its default recipe and all tasks, until it logs its first step."""
    out = inputs.scratch / "started"
    flags = ["--out", str(out), "--benchmarks", inputs.benchmarks, "--engine", engine]
    command = [*FIRE_DIST, "train", inputs.dataset.folder.url, *flags]
    began = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        lines = []
        for line in process.stderr:
            lines.append(line)
            if "the first step is done" in line:
                break
        else:
            raise RuntimeError(f"training did not start:\n{''.join(lines)}")
        taken = time.perf_counter() - began
        process.terminate()
        process.communicate()
    shutil.rmtree(out)
    return taken


def _importing() -> float:
    return seconds(lambda: subprocess.run([sys.executable, "-c", _IMPORT], check=True))


def first_step(inputs: Inputs) -> None:
    """Print median times. The two commands take turns, since a shared machine's speed drifts."""
    _to_first_step(inputs, "local")  # compiles the kernels, if they are not cached
    rows = []
    for engine, repeats in _REPEATS.items():
        turns = [(_to_first_step(inputs, engine), _importing()) for _ in range(repeats)]
        start, importing = map(statistics.median, zip(*turns, strict=True))
        rows.append([engine, f"{start:.1f} s", f"{importing:.1f} s", f"{start / importing:.2f}"])
    table(["Engine", "To the end of the first step", f'`python -c "{_IMPORT}"`', "Ratio"], rows)
