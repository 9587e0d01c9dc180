"""A machine compiles for one SIMD width, so the others are tried in processes of their own."""

import os
import subprocess
import sys

import pytest

from fire_dist.kernels.cpu import processor


@pytest.mark.parametrize(
    ("features", "width"),
    [("+avx,+avx2,+avx512f", 16), ("+avx,+avx2,-avx512f", 8), ("+neon,+fp-armv8", 4), ("", 4)],
)
def test_the_width_follows_the_processor(features, width):
    assert processor.simd_width(features) == width


@pytest.mark.parametrize("width", sorted({4, 8, 16} - {processor.WIDTH}))
def test_the_kernels_at_another_width(width, tmp_path):
    command = [sys.executable, "-m", "tests.fire_dist.kernels.cpu.at_width", str(width)]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_OPT": "0"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, f"{width}\n"), result.stderr
