import json
import os
import pickle

import pytest
import torch

import fire_dist
from fire_dist import UserError
from fire_dist.interop import firelang
from tests.helpers import assert_same, random_model

WORDS = [f"w{i}" for i in range(12)]


@pytest.mark.parametrize("shape", [{}, {"negate": False, "dim": 3, "layers": 2, "locations": 1}])
def test_the_authors_format_survives_a_round_trip(tmp_path, shape):
    model = random_model(WORDS, **shape)
    firelang.write(model, tmp_path)
    assert_same(firelang.read(tmp_path), model)
    assert firelang.read(tmp_path).words.index("w9") == 10


def test_fixed_masses_are_written_as_ones(tmp_path):
    model = random_model(WORDS, fixed_mass=True)
    firelang.write(model, tmp_path)
    assert firelang.read(tmp_path).similarity("w1", "w2") == pytest.approx(
        model.similarity("w1", "w2")
    )


def test_the_authors_files_are_written_as_they_write_them(shared, tmp_path):
    theirs = shared / "reference/k10"
    model = firelang.read(theirs)
    firelang.write(model, tmp_path)
    assert json.loads((tmp_path / "config.json").read_text()) == json.loads(
        (theirs / "config.json").read_text()
    )
    ours, original = (
        torch.load(folder / "pytorch_model.bin", weights_only=True) for folder in (tmp_path, theirs)
    )
    assert {name: t.shape for name, t in ours.items()} == {
        name: t.shape for name, t in original.items()
    }


def test_their_later_versions_have_no_counts_and_ids_with_gaps(tmp_path):
    model = random_model(WORDS)
    firelang.write(model, tmp_path)
    (tmp_path / "vocab.json").write_text(
        json.dumps({"i2s": {str(3 * i): w for i, w in enumerate(model.words)}})
    )
    assert firelang.read(tmp_path).similarity("w9", "w2") == model.similarity("w9", "w2")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("trap", ["expression", "pickle", "torch pickle"])
def test_nothing_in_an_imported_folder_runs(tmp_path, trap):
    folder, sprung = tmp_path / "theirs", tmp_path / "sprung"
    firelang.write(random_model(WORDS), folder)
    if trap == "expression":
        field = f"MLPlanarDiv(dim, 4).neg() and __import__('os').mkdir('{sprung}')"
        (folder / "config.json").write_text(
            json.dumps({"dim": 2, "func": field, "measure": "DiracMixture(dim, 10)"})
        )
    elif trap == "pickle":
        (folder / "pytorch_model.bin").write_bytes(pickle.dumps(Trap(sprung), protocol=2))
    else:
        torch.save({"measures._x": Trap(sprung)}, folder / "pytorch_model.bin")
    with pytest.raises(UserError, match=r"only MLPlanarDiv|nothing in it was run"):
        firelang.read(folder)
    with pytest.raises(UserError, match="fire-dist import"):
        fire_dist.load(folder)
    assert not sprung.exists()
