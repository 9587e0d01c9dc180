"""Round trips, damage, and the examples of each format version that every later release must open."""

import json
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import fire_dist
from fire_dist import UserError, firelang
from fire_dist.dataset import Dataset
from fire_dist.run import Run
from fire_dist.settings import Execution, Settings
from fire_dist.training.loop import Job, train
from fire_dist.training.plan import make_plan
from tests.helpers import all_words, random_model

V1 = Path(__file__).parent.parent / "stored" / "v1"
WORDS = [f"w{i}" for i in range(12)]


def assert_same(a, b):
    assert (a.words, a.counts.tolist(), a.shape) == (b.words, b.counts.tolist(), b.shape)
    assert np.array_equal(a.table, b.table)


@given(st.lists(st.text(min_size=1).filter(lambda word: word != "<unk>"), min_size=1, max_size=12, unique=True))
def test_a_model_survives_a_round_trip(tmp_path_factory, words):
    model, folder = random_model(words), tmp_path_factory.mktemp("m")
    model.save(folder)
    assert_same(fire_dist.load(folder), model)


@pytest.mark.parametrize("shape", [{}, {"negate": False, "dim": 3, "layers": 2, "locations": 1}])
def test_the_authors_format_survives_a_round_trip(tmp_path, shape):
    model = random_model(WORDS, **shape)
    firelang.write(model, tmp_path)
    assert_same(firelang.read(tmp_path), model)
    assert firelang.read(tmp_path).vocabulary.row("w9") == 10


def test_fixed_masses_are_written_as_ones(tmp_path):
    model = random_model(WORDS, fixed_mass=True)
    firelang.write(model, tmp_path)
    assert firelang.read(tmp_path).similarity("w1", "w2") == pytest.approx(model.similarity("w1", "w2"))


def test_the_authors_files_are_written_as_they_write_them(shared, tmp_path):
    theirs = shared / "reference/k10"
    model = firelang.read(theirs)
    firelang.write(model, tmp_path)
    assert json.loads((tmp_path / "config.json").read_text()) == json.loads((theirs / "config.json").read_text())
    ours, original = (torch.load(folder / "pytorch_model.bin", weights_only=True) for folder in (tmp_path, theirs))
    assert {name: t.shape for name, t in ours.items()} == {name: t.shape for name, t in original.items()}


def test_their_later_versions_have_no_counts_and_ids_with_gaps(tmp_path):
    model = random_model(WORDS)
    firelang.write(model, tmp_path)
    (tmp_path / "vocab.json").write_text(json.dumps({"i2s": {str(3 * i): w for i, w in enumerate(model.words)}}))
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
        (folder / "config.json").write_text(json.dumps({"dim": 2, "func": field, "measure": "DiracMixture(dim, 10)"}))
    elif trap == "pickle":
        (folder / "pytorch_model.bin").write_bytes(pickle.dumps(Trap(sprung), protocol=2))
    else:
        torch.save({"measures._x": Trap(sprung)}, folder / "pytorch_model.bin")
    with pytest.raises(UserError, match=r"only MLPlanarDiv|nothing in it was run"):
        firelang.read(folder)
    with pytest.raises(UserError, match="fire-dist import"):
        fire_dist.load(folder)
    assert not sprung.exists()


def open_whole(folder):
    return all_words(Dataset(folder)) if folder.name == "dataset" else fire_dist.load(folder)


@pytest.mark.parametrize("name", ["dataset", "model", "profiles"])
@given(data=st.data())
def test_a_truncated_or_altered_file_is_refused(tmp_path_factory, name, data):
    folder = shutil.copytree(V1 / name, tmp_path_factory.mktemp("damaged") / name)
    file = data.draw(st.sampled_from(sorted(path for path in folder.rglob("*.*") if path.name != ".lock")))
    content = bytearray(file.read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        del content[at:]
    else:
        content[at] ^= 1
    file.write_bytes(content)
    with pytest.raises(UserError):
        open_whole(folder)


def test_a_later_version_and_the_wrong_kind_are_named(tmp_path):
    folder = shutil.copytree(V1 / "model", tmp_path / "model")
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(UserError, match=r"format version 2.*upgrade"):
        fire_dist.load(folder)
    with pytest.raises(UserError, match="is a dataset, not a model"):
        fire_dist.load(V1 / "dataset")


def test_a_stored_model_is_not_overwritten(tmp_path):
    random_model(WORDS).save(tmp_path)
    with pytest.raises(UserError, match="already holds"):
        random_model(WORDS, seed=1).save(tmp_path)


def test_version_1_opens_whole():
    expected = json.loads((V1 / "expected.json").read_text())
    assert all_words(Dataset(V1 / "dataset"))[:20] == expected["tokens"]
    for name in "model", "run", "profiles":
        model = fire_dist.load(V1 / name)
        assert model.words == expected[name]["words"]
        assert model.similarity("river", "bank") == pytest.approx(expected[name]["similarity"], rel=1e-4)


def test_a_run_of_version_1_resumes(tmp_path):
    run, dataset = Run(shutil.copytree(V1 / "run", tmp_path / "run")), Dataset(V1 / "dataset")
    settings = Settings.pick(fire_dist.load(run.folder).history["settings"])
    job, steps = Job(dataset, run, make_plan(dataset, settings), Execution()), []
    job.begin()
    train(job, report=lambda progress: steps.append(progress.step))
    assert steps == list(range(5, 11))
    np.testing.assert_allclose(fire_dist.load(run.model).table, fire_dist.load(V1 / "model").table, atol=1e-4)
