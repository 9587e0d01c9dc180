import numpy as np
import pytest
import safetensors.numpy

from fire_dist.errors import DamagedError
from fire_dist.storage import stored, tensor_files
from fire_dist.storage.location import Location


def test_every_other_row_is_written_as_an_array_of_its_own():
    rows = np.arange(12, dtype=np.float32).reshape(4, 3)[::2]
    data = tensor_files.to_bytes({"rows": rows})
    assert safetensors.numpy.load(data)["rows"].tolist() == [[0, 1, 2], [6, 7, 8]]


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xff" * 20,
        safetensors.numpy.save({"table": np.ones((2, 2))}),
        safetensors.numpy.save({"table": np.ones((2, 2), np.int64)}),
    ],
    ids=["empty", "noise", "float64", "int64"],
)
def test_a_file_that_we_would_not_write_is_refused(tmp_path, data):
    folder = Location(tmp_path)
    stored.commit(folder, "model", {"a": stored.put(folder / "a", data)})
    with pytest.raises(DamagedError, match="not written by fire-dist"):
        tensor_files.read(stored.Stored.open(folder, "model"), "a")
