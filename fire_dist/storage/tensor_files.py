"""Arrays in safetensors files. A quantised matrix NAME is stored as NAME.codes and so on."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import safetensors.numpy

from fire_dist.errors import DamagedError
from fire_dist.storage.quantizing import Quantized
from fire_dist.storage.stored import Stored

_WHOLE_NUMBERS = (np.int32, np.uint8)  # all else is float32


def to_bytes(tensors: Mapping[str, np.ndarray | Quantized]) -> bytes:
    arrays: dict[str, np.ndarray] = {}
    for name, each in tensors.items():
        if isinstance(each, Quantized):
            arrays |= {f"{name}.{part}": array for part, array in each._asdict().items()}
        else:
            arrays[name] = each
    return safetensors.numpy.save(
        {
            name: np.ascontiguousarray(each, each.dtype if each.dtype in _WHOLE_NUMBERS else "f")
            for name, each in arrays.items()
        }
    )


def _restored(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the arrays, with a float32 matrix for each quantised one."""
    for name in [key.removesuffix(".codes") for key in arrays if key.endswith(".codes")]:
        parts = (arrays.pop(f"{name}.{part}") for part in Quantized._fields)
        arrays[name] = Quantized(*parts).values()
    return arrays


def read(folder: Stored, name: str) -> dict[str, np.ndarray]:
    """Read the arrays in one of a folder's files."""
    with suppress(safetensors.SafetensorError, KeyError):
        arrays = safetensors.numpy.load(folder.read(name))
        if all(each.dtype in (np.float32, *_WHOLE_NUMBERS) for each in arrays.values()):
            return _restored(arrays)
    raise DamagedError(f"{folder.folder / name} was not written by fire-dist")
