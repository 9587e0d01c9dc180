"""For each stored file: the same command mends it, or the message says what will."""

import shutil

import pytest

import fire_dist
from fire_dist import UserError
from fire_dist.executor import in_process
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.run import Run
from jobs.engines.local import LocalEngine
from preprocessing.prepare import prepare
from tests.helpers import POTENTIAL, assert_same, flags, toy_text

LAST = "checkpoints/step-000000000040"
FLAGS = flags(**POTENTIAL, triples=20_000, checkpoint_steps=10, threads=1, tasks="")
DAMAGES = {
    "altered": lambda file: file.write_bytes(b"?" + file.read_bytes()[1:]),
    "emptied": lambda file: file.write_bytes(b""),
    "deleted": lambda file: file.unlink(),
}


@pytest.fixture(scope="module")
def originals():
    return {}


@pytest.fixture
def train(command, corpus, originals, tmp_path, monkeypatch):
    """The command, on a copy of a finished run in `tmp_path`/run."""
    monkeypatch.setattr(LocalEngine, "execute", lambda engine, *arguments: in_process(*arguments))
    monkeypatch.setattr("eval.watcher._pictured_words", lambda model: [])
    monkeypatch.setattr(LocalEngine, "execute_beside_training", lambda *arguments, stop: iter([]))

    def run(*more):
        return command("train", corpus, "--out", tmp_path / "run", *FLAGS, *more)

    if not originals:
        assert run()[0] == 0
        originals["run"] = (tmp_path / "run").rename(tmp_path / "original")
    shutil.copytree(originals["run"], tmp_path / "run")
    return run


@pytest.mark.parametrize(
    ("names", "damage"),
    [
        *((["manifest.json"], damage) for damage in DAMAGES),
        *((["dataset/manifest.json"], damage) for damage in DAMAGES),
        (["dataset/vocabulary.arrow"], "altered"),
        (["dataset/shards/000000.arrow"], "deleted"),
        (["model/manifest.json"], "emptied"),
        (["model/table.safetensors"], "altered"),
        (["model/vocabulary.arrow", "model/contexts.safetensors"], "deleted"),
        (["model/senses.arrow", f"{LAST}/rows-0.safetensors"], "altered"),
        (["scores/model.json"], "altered"),
        (["examples/examples.arrow"], "altered"),
        (["model/manifest.json", "model/vectors.safetensors"], "deleted"),
    ],
    ids=str,
)
def test_the_same_command_mends_a_run(train, originals, tmp_path, names, damage):
    for name in names:
        DAMAGES[damage](tmp_path / "run" / name)
    assert train()[0] == 0
    assert Run(tmp_path / "run").is_whole
    assert_same(fire_dist.load(tmp_path / "run"), fire_dist.load(originals["run"]))
    mended, original = (Dataset(run / "dataset") for run in (tmp_path / "run", originals["run"]))
    assert mended.vocabulary.words == original.vocabulary.words
    assert mended.shard(0).tokens.tolist() == original.shard(0).tokens.tolist()


@pytest.mark.parametrize(
    ("name", "opened", "cure"),
    [
        ("manifest.json", "", "run the command that made it again"),
        ("model/table.safetensors", "", "run the command that made it again"),
        ("teacher/table.safetensors", "teacher", "restore it from a copy"),
        (f"{LAST}/manifest.json", LAST, "use another checkpoint"),
    ],
)
def test_a_query_names_the_cure(train, tmp_path, name, opened, cure):
    DAMAGES["altered"](tmp_path / "run" / name)
    with pytest.raises(UserError, match=f"{name} is damaged.*{cure}"):
        fire_dist.load(tmp_path / "run" / opened)


def test_a_run_with_no_manifest_is_still_no_other_run(train, tmp_path):
    DAMAGES["emptied"](tmp_path / "run/manifest.json")
    assert "seed was 0 and is now 1" in train("--seed=1")[2]


def test_a_damaged_model_with_no_checkpoint_is_not_thrown_away(train, tmp_path):
    shutil.rmtree(tmp_path / "run/checkpoints")
    DAMAGES["altered"](tmp_path / "run/model/senses.arrow")
    assert "no checkpoint is left" in train()[2]
    assert Run(tmp_path / "run").is_finished


def test_a_dataset_with_a_damaged_manifest_is_not_read_as_text(command, dataset, tmp_path):
    shutil.copytree(dataset.folder.url, tmp_path / "data")
    DAMAGES["emptied"](tmp_path / "data/manifest.json")
    error = command("train", tmp_path / "data", "--out", tmp_path / "run", *FLAGS)[2]
    assert "run fire-dist prepare again" in error


def stopped_at(stage, error):
    def executor(work, items, label):
        if label == stage:
            raise error
        return in_process(work, items, label)

    return executor


def test_only_a_bad_corpus_costs_the_work_so_far(tmp_path):
    (tmp_path / "a.txt").write_text(toy_text(100))
    arguments = [tmp_path / "a.txt"], tmp_path / "out", None
    with pytest.raises(UserError, match="died"):
        prepare(*arguments, stopped_at("encode", UserError("a task's process died")))
    (piece,) = (tmp_path / "out/work").glob("*.tokens")
    DAMAGES["emptied"](piece)
    with pytest.raises(UserError, match="run the same command again, which starts over"):
        prepare(*arguments)
    assert prepare(*arguments).tokens == 1100


def test_a_mending_that_is_stopped_keeps_the_manifest(tmp_path):
    (tmp_path / "a.txt").write_text(toy_text(100))
    arguments = [tmp_path / "a.txt"], tmp_path / "out", None
    fingerprint = prepare(*arguments).fingerprint
    DAMAGES["altered"](tmp_path / "out/vocabulary.arrow")
    with pytest.raises(KeyboardInterrupt):
        prepare(*arguments, stopped_at("count", KeyboardInterrupt()))
    assert Dataset(tmp_path / "out").fingerprint == fingerprint
    assert len(prepare(*arguments).vocabulary) > 1


@pytest.mark.parametrize("damage", ["emptied", "deleted"])
def test_a_dataset_with_no_manifest_is_not_overwritten_by_other_text(tmp_path, damage):
    for name, lines in ("a", 100), ("b", 90):
        (tmp_path / name).write_text(toy_text(lines))
    prepare([tmp_path / "a"], tmp_path / "out")
    shard = (tmp_path / "out/shards/000000.arrow").read_bytes()
    DAMAGES[damage](tmp_path / "out/manifest.json")
    with pytest.raises(UserError, match="a dataset of other text"):
        prepare([tmp_path / "b"], tmp_path / "out")
    assert (tmp_path / "out/shards/000000.arrow").read_bytes() == shard
    assert prepare([tmp_path / "a"], tmp_path / "out").tokens == 1100


def test_a_user_s_folder_named_work_is_never_removed(corpus, tmp_path):
    prepare([corpus], tmp_path)
    (tmp_path / "work").mkdir()
    (tmp_path / "work/notes.md").touch()
    prepare([corpus], tmp_path)
    DAMAGES["altered"](tmp_path / "vocabulary.arrow")
    assert len(prepare([corpus], tmp_path).vocabulary) == 43
    assert (tmp_path / "work/notes.md").exists()
