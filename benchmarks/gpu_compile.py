"""Compiles the GPU kernels for several architectures, with no GPU, and prints their registers."""

import json
import re
import subprocess
import tempfile
from typing import Any, cast

import triton
from triton.backends.compiler import GPUTarget

from fire_dist.families.settings import Settings
from fire_dist.kernels import backends
from fire_dist.kernels.gpu import adagrad, adamw, sgns

_WARP_THREADS = 32
_ADAMW_TYPES = ["*fp32"] * 4 + ["i32"] + ["fp32"] * 7
_ADAGRAD_TYPES = ["*fp32"] * 3 + ["*i8", "*fp32", "i32", "fp32"]
_GRADIENT_TYPES = ["*fp32", "*fp32", "*i32", "*fp32", "i32", "i32", "fp32"]


def _compile(kernel: Any, types: list[str], constants: dict[str, Any], architecture: int) -> Any:
    signature = dict(zip(kernel.arg_names, types + ["constexpr"] * len(constants), strict=True))
    pointers = [place for place, kind in enumerate(types) if kind.startswith("*")]
    aligned = {(place,): [["tt.divisibility", 16]] for place in pointers}
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    target = GPUTarget("cuda", architecture, _WARP_THREADS)
    return triton.compile(source, target=target, options=sgns.OPTIONS)


def _resource_usage(kernel: Any) -> dict[str, int]:
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(kernel.asm["cubin"])
        file.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name]
        printed = subprocess.check_output(command, text=True)
    return {name: int(size) for name, size in re.findall(r"(REG|STACK|LOCAL):(\d+)", printed)}


def build(settings: Settings, architecture: int) -> dict[str, Any]:
    """Compile all kernels for a compute capability such as 90, and describe the gradient's."""
    _compile(adamw.kernel, _ADAMW_TYPES, {"BLOCK": adamw.BLOCK}, architecture)
    sizes = adagrad.constants(settings.width, settings.family.alike)
    _compile(adagrad.kernel, _ADAGRAD_TYPES, sizes, architecture)
    launch = cast(sgns.Launch, backends.for_training(settings, "cuda").gradient)
    kernel = _compile(launch.kernel, _GRADIENT_TYPES, launch.constants, architecture)
    usage = _resource_usage(kernel)
    return {
        "kernels": settings.family.kernels,
        "parameters": settings.width,
        "architecture": architecture,
        "registers": usage["REG"],
        "spilled_bytes": usage["STACK"] + usage["LOCAL"],
        "vector_atomics": bool(re.search(r"add\.v[24]\.f32", kernel.asm["ptx"])),
    }


if __name__ == "__main__":
    usual = Settings(), Settings(model="vectors", dim=128), Settings(field="potential")
    builds = [build(settings, architecture) for settings in usual for architecture in (75, 80, 90)]
    builds.append(build(Settings(layers=8, locations=20), 90))
    print(json.dumps(builds, indent=1))
