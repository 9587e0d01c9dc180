"""float32 arrays in safetensors files."""

from collections.abc import Mapping

import numpy as np
import safetensors.numpy

from fire_dist.errors import DamagedError
from fire_dist.storage.stored import Stored


def to_bytes(tensors: Mapping[str, np.ndarray]) -> bytes:
    arrays = {name: np.ascontiguousarray(each, np.float32) for name, each in tensors.items()}
    return safetensors.numpy.save(arrays)


def read(folder: Stored, name: str) -> dict[str, np.ndarray]:
    """Read the arrays in one of a folder's files."""
    try:
        return safetensors.numpy.load(folder.read(name))
    except safetensors.SafetensorError as error:
        raise DamagedError(f"{folder.folder / name} was not written by fire-dist") from error
