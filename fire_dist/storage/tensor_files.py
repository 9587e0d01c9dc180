"""float32 arrays in safetensors files."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import safetensors.numpy

from fire_dist.errors import DamagedError
from fire_dist.storage.stored import Stored


def to_bytes(tensors: Mapping[str, np.ndarray]) -> bytes:
    arrays = {name: np.ascontiguousarray(each, np.float32) for name, each in tensors.items()}
    return safetensors.numpy.save(arrays)


def read(folder: Stored, name: str) -> dict[str, np.ndarray]:
    """Read the arrays in one of a folder's files."""
    with suppress(safetensors.SafetensorError):
        tensors = safetensors.numpy.load(folder.read(name))
        if all(each.dtype == np.float32 for each in tensors.values()):
            return tensors
    raise DamagedError(f"{folder.folder / name} was not written by fire-dist")
