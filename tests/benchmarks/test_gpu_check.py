import importlib.metadata
import os
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from benchmarks import gpu_check
from benchmarks.gpu_check import Part

INSTALLED = [
    *("torch", "triton", "numba", "numpy", "pyarrow"),
    *("click", "rich", "fsspec", "tensorboard", "pytest"),
    *("safetensors", "msgspec", "filelock", "threadpoolctl", "scikit-learn", "backports.zstd"),
    *("regex", "webencodings"),
]


def with_requirements(names, extras=("",)):
    for name in names:
        distribution = importlib.metadata.distribution(name)
        yield distribution
        for need in map(Requirement, distribution.requires or []):
            if not need.marker or any(need.marker.evaluate({"extra": extra}) for extra in extras):
                yield from with_requirements([need.name], ["", *need.extras])


def bare_python(folder, libraries):
    """A new environment with links to these libraries and what they require, and nothing else."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for distribution in with_requirements(libraries):
        for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(distribution.locate_file(name))
    return folder / "bin/python"


def test_it_passes_with_no_other_library(tmp_path):
    pytest.importorskip("triton")
    python = bare_python(tmp_path / "bare", INSTALLED)
    for hidden in "ray", "nltk", "yaml", "psutil":
        assert subprocess.run([python, "-c", f"import {hidden}"], capture_output=True).returncode
    unset = ("TRITON_INTERPRET", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    command = [python, "-m", "benchmarks", "gpu-check"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("| passed |") == 6
    assert result.stdout.count("fused GPU kernel (Triton)") == 3
    assert result.stdout.count("| reference under torch.compile |") == 2


def test_a_part_that_crashes_or_hangs_lets_the_others_run(capfd):
    parts = [
        Part("crashing", 60, ["-c", "import os; os.kill(os.getpid(), 9)"]),
        Part("hanging", 1, ["-c", "import time; time.sleep(600)"]),
        Part("sound", 60, ["-c", "print('its own words')"]),
    ]
    assert not gpu_check.run_all(parts)
    printed = capfd.readouterr().out
    assert "| crashing | FAILED with status -9 |" in printed
    assert "| hanging | FAILED: stopped at its limit of 1 s |" in printed
    assert "| sound | passed |" in printed
    assert "its own words" in printed


def test_the_limits_add_up_to_less_than_eight_minutes():
    assert sum(part.seconds for part in gpu_check.parts(None)) < 470
