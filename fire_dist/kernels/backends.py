"""The choice of a back end: a family's fused kernels if it has any, else the torch reference.

A family whose `kernels` is NAME has `Queries` in `cpu/NAME_queries.py` and, if it is trainable,
`Gradient` in `cpu/NAME_gradient.py` and `gpu/NAME_gradient.py`. Each is made from the family.
One whose `pair_kernel` is NAME has just `cpu/NAME_pair.py`, and takes the reference on a GPU.
Modules are imported when they are chosen, since each loads a compiler.
"""

import importlib
from subprocess import CalledProcessError
from types import ModuleType

from fire_dist.errors import UserError
from fire_dist.families.base import Family
from fire_dist.families.settings import Settings
from fire_dist.kernels.contract import QueryKernels, TrainingKernels

_BACK_ENDS = {
    "cpu": ("cpu", "fused CPU kernel (numba)"),
    "cuda": ("gpu", "fused GPU kernel (Triton)"),
}


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"fire_dist.kernels.{name}")


def _layout(family: Family) -> object:
    return _module(f"cpu.{family.pair_kernel}_pair").layout_of(family)


def _require_triton() -> None:
    try:
        _module("gpu.launcher").build()
    except AssertionError as error:  # so Triton reports that it cannot find libcuda
        raise UserError(
            f"Triton cannot find the NVIDIA driver's library ({error!s:.100}): put the folder of "
            "libcuda.so.1 on LD_LIBRARY_PATH, or pass --reference"
        ) from error
    except (ImportError, RuntimeError, CalledProcessError) as error:
        raise UserError(
            "the GPU kernels need Triton, and Triton needs a C compiler and Python's headers "
            f"({error!s:.100}): install them, or pass --reference"
        ) from error


def why_no_gpu() -> str:
    """Say what this torch lacks, on a machine whose GPU it cannot use."""
    import torch

    cause = "it is built without CUDA: install a build with it"
    if torch.version.cuda:
        cause = f"it needs an NVIDIA driver for CUDA {torch.version.cuda}, and access to the card"
    return f"torch {torch.__version__} cannot use ({cause})"


def require_gpu(with_triton: bool = False) -> None:
    """Raise `UserError` unless this process can train on a GPU."""
    import torch

    if not torch.cuda.is_available():
        raise UserError(f"a node has a GPU, which {why_no_gpu()}; --device cpu trains without it")
    if with_triton:
        _require_triton()


def for_training(settings: Settings, device: str, reference: bool = False) -> TrainingKernels:
    """Return the gradient and optimiser kernels for the settings' family on "cpu" or "cuda".

    With `reference` they are plain torch, even where fused kernels exist.
    """
    plain = _module("reference")
    if reference:
        gradient = plain.Gradient(settings)
        return TrainingKernels("torch reference", gradient, plain.adamw, plain.adagrad)
    if device == "cuda":
        _require_triton()
    package, name = _BACK_ENDS[device]
    family = settings.family
    if family.kernels:
        gradient = _module(f"{package}.{family.kernels}_gradient").Gradient(family)
    elif family.pair_kernel and device == "cpu":
        gradient = _module("cpu.pairwise").Gradient(settings, _layout(family))
    else:
        name, gradient = "torch reference, with a fused optimiser", plain.Gradient(settings)
    adamw, adagrad = _module(f"{package}.adamw").adamw, _module(f"{package}.adagrad").adagrad
    return TrainingKernels(name, gradient, adamw, adagrad)


def for_queries(family: Family) -> QueryKernels:
    """Return the CPU kernels that compute the family's similarities."""
    if family.pair_kernel:
        return _module("cpu.pairwise").Queries(family, _layout(family))
    name = f"cpu.{family.kernels}_queries" if family.kernels else "reference"
    return _module(name).Queries(family)
