import json
import os
import subprocess
import sys

import pytest


def test_the_gpu_kernels_compile_and_stay_in_registers():
    pytest.importorskip("triton")
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    command = [sys.executable, "-m", "benchmarks.gpu_compile"]
    builds = json.loads(subprocess.check_output(command, env=environment))
    spills = [(build["architecture"], build["spilled_bytes"]) for build in builds]
    assert spills == [(75, 0), (80, 0), (90, 0)] * 3 + [(90, 0)]
