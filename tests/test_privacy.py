"""A model that is given away holds no sentence of its corpus, and no path."""

import json
import pickle
import shutil
import zipfile
from pathlib import Path

import pyarrow as pa
import pytest

import fire_dist
from fire_dist.interop.export import export
from tests.helpers import QUICK, toy_text

V2 = Path(__file__).with_name("stored") / "v2"


def unpacked(path):
    """The bytes of a file or a folder, with archives and Arrow's compression undone."""
    if path.is_dir():
        return b"".join(map(unpacked, path.iterdir()))
    if path.suffix == ".zip":
        zipfile.ZipFile(path).extractall(path.with_suffix(".files"))
        return unpacked(path.with_suffix(".files"))
    if path.suffix == ".arrow":
        return str(pa.ipc.open_file(path).read_all().to_pydict()).encode()
    return path.read_bytes()


def secrets_of(model):
    examples = [example for sense in model.senses("bank") for example in sense.examples]
    assert examples
    return [text.encode() for text in (*examples, model.info()["dataset"])]


def leaks(data, model):
    return [secret for secret in secrets_of(model) if secret in data]


@pytest.fixture(params=["new", "old"])
def opened(request):
    return (
        fire_dist.load(V2 / "model")
        if request.param == "old"
        else request.getfixturevalue("potential")
    )


@pytest.mark.parametrize("name", ["folder", "model.zip"])
def test_save_holds_examples_only_if_asked(opened, tmp_path, name):
    opened.save(tmp_path / name)
    assert leaks(unpacked(tmp_path / name), opened) == []
    assert fire_dist.load(tmp_path / name).info()["dataset"] is None

    opened.save(tmp_path / f"with-{name}", examples=True)
    assert leaks(unpacked(tmp_path / f"with-{name}"), opened) == secrets_of(opened)[:-1]
    assert fire_dist.load(tmp_path / f"with-{name}").senses("bank") == opened.senses("bank")


@pytest.mark.parametrize("format", ["zip", "parquet", "word2vec", "projector"])
def test_exports(opened, tmp_path, format):
    export(opened, format, tmp_path / f"out.{format}")
    assert leaks(unpacked(tmp_path / f"out.{format}"), opened) == []


def test_pickles(opened):
    secrets_of(opened)  # whatever a query remembers must not go along
    for each in opened, opened["bank#1"] + "river", opened.to_torch():
        assert leaks(pickle.dumps(each), opened) == []


def test_a_run_shows_examples_and_its_models_hold_none(potential_run, potential, tmp_path):
    for folder in potential_run.model, potential_run.teacher:
        assert leaks(unpacked(Path(folder.url)), potential) == []
    moved = fire_dist.load(shutil.copytree(potential_run.folder.url, tmp_path / "moved"))
    assert moved.senses("bank") == potential.senses("bank")


def test_an_extended_model_holds_none(command, potential_run, potential, tmp_path):
    (tmp_path / "more.txt").write_text(toy_text(200))
    arguments = tmp_path / "more.txt", "--out", tmp_path / "new", "--triples=5k"
    assert command("extend", potential_run.folder, *arguments)[0] == 0
    data = unpacked(tmp_path / "new")
    assert (leaks(data, potential), str(tmp_path).encode() in data) == ([], False)


def test_no_examples_holds_for_the_report_of_shift(tmp_path):
    old, new = (toy_text(500, seed).splitlines() for seed in (1, 2))
    fire_dist.shift(old, new, tmp_path, top=1, **QUICK | {"triples": 20_000}, examples=False)
    (entry,) = json.loads((tmp_path / "changes.json").read_text())["words"]
    assert entry["old"]["examples"] == entry["new"]["examples"] == []
