"""Compiles the GPU kernels for several architectures, which needs no GPU, and prints their use of registers as JSON."""

import json
import re
import subprocess
import tempfile
from typing import Any

import triton
from triton.backends.compiler import GPUTarget

from fire_dist.kernels import gpu
from fire_dist.shape import Shape


def _compile(kernel: Any, types: list[str], constants: dict[str, Any], architecture: int) -> Any:
    signature = dict(zip(kernel.arg_names, types + ["constexpr"] * len(constants), strict=True))
    aligned = {(i,): [["tt.divisibility", 16]] for i, kind in enumerate(types) if kind.startswith("*")}
    source = triton.compiler.ASTSource(kernel, signature, constants, aligned)
    options = {"num_warps": gpu.WARPS, "enable_fp_fusion": True}
    return triton.compile(source, target=GPUTarget("cuda", architecture, 32), options=options)


def build(shape: Shape, architecture: int) -> dict[str, Any]:
    _compile(gpu.adamw_kernel, ["*fp32"] * 4 + ["i32"] + ["fp32"] * 7, {"BLOCK": 1024}, architecture)
    types = ["*fp32", "*fp32", "*i32", "*fp32", "i32", "i32", "fp32"]
    kernel = _compile(gpu.gradient_kernel, types, gpu.constants(shape), architecture)
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(kernel.asm["cubin"])
        file.flush()
        usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name], text=True)
    sizes = {name: int(size) for name, size in re.findall(r"(REG|STACK|LOCAL):(\d+)", usage)}
    return {
        "parameters": shape.width,
        "architecture": architecture,
        "registers": sizes["REG"],
        "spilled_bytes": sizes["STACK"] + sizes["LOCAL"],
        "vector_atomics": bool(re.search(r"add\.v[24]\.f32", kernel.asm["ptx"])),
    }


if __name__ == "__main__":
    targets = (Shape(), 75), (Shape(), 80), (Shape(), 90), (Shape(layers=8, locations=20), 90)
    print(json.dumps([build(*target) for target in targets], indent=1))
