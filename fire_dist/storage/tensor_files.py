"""float32 arrays in the safetensors format: the length of a JSON header, the header, the numbers.

Training must run on a bare GPU machine, which need not have that format's library. A test holds
these bytes equal to the library's.
"""

import json
from collections.abc import Mapping

import numpy as np

from fire_dist.errors import DamagedError
from fire_dist.storage.stored import Stored

_LENGTH_BYTES = 8


def to_bytes(tensors: Mapping[str, np.ndarray]) -> bytes:
    arrays = {name: np.ascontiguousarray(tensors[name], "<f4") for name in sorted(tensors)}
    entries = {}
    offset = 0
    for name, array in arrays.items():
        offsets = [offset, offset + array.nbytes]
        entries[name] = {"dtype": "F32", "shape": array.shape, "data_offsets": offsets}
        offset += array.nbytes
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)  # so that the numbers are aligned
    length = len(header).to_bytes(_LENGTH_BYTES, "little")
    return b"".join([length, header, *(array.ravel().data for array in arrays.values())])


def from_bytes(data: bytes) -> dict[str, np.ndarray]:
    """Writable copies of the arrays that `to_bytes` wrote."""
    header_end = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")
    numbers = memoryview(data)[header_end:]
    tensors = {}
    for name, entry in json.loads(data[_LENGTH_BYTES:header_end]).items():
        if entry["dtype"] != "F32":
            raise ValueError(f"{name} is not float32")
        start, stop = entry["data_offsets"]
        tensors[name] = np.frombuffer(numbers[start:stop], "<f4").reshape(entry["shape"]).copy()
    return tensors


def read(folder: Stored, name: str) -> dict[str, np.ndarray]:
    """The arrays in one of a folder's files."""
    data = folder.read(name)
    try:
        return from_bytes(data)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedError(f"{folder.folder / name} was not written by fire-dist") from error
