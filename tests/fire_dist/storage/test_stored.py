"""Round trips, damage, and the examples of each format version that later releases must open."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fire_dist
from fire_dist import UserError
from fire_dist.config.settings import Execution
from fire_dist.families.settings import Settings
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.run import Run
from fire_dist.storage.stored import Stored
from fire_dist.training.job import Job
from fire_dist.training.loop import train
from fire_dist.training.plan import make_plan
from tests.helpers import all_words, assert_same, random_model

V1 = Path(__file__).parents[2] / "stored" / "v1"
V2 = V1.with_name("v2")
V3 = V1.with_name("v3")
V5 = V1.with_name("v5")
V6 = V1.with_name("v6")
V7 = V1.with_name("v7")
V8 = V1.with_name("v8")
WORDS = [f"w{i}" for i in range(12)]


@given(
    st.lists(
        st.text(min_size=1).filter(lambda word: word != "<unk>"),
        min_size=1,
        max_size=12,
        unique=True,
    )
)
def test_a_model_survives_a_round_trip(tmp_path_factory, words):
    model, folder = random_model(words), tmp_path_factory.mktemp("m")
    model.save(folder)
    assert_same(fire_dist.load(folder), model)


def open_whole(folder):
    return all_words(Dataset(folder)) if folder.name == "dataset" else fire_dist.load(folder)


@pytest.mark.parametrize(
    "stored",
    [V1 / "dataset", V1 / "model", V1 / "profiles", V2 / "model"],
    ids=lambda path: path.name,
)
@given(data=st.data())
def test_a_truncated_or_altered_file_is_refused(tmp_path_factory, stored, data):
    folder = shutil.copytree(stored, tmp_path_factory.mktemp("damaged") / stored.name)
    file = data.draw(
        st.sampled_from(sorted(path for path in folder.rglob("*.*") if path.name != ".lock"))
    )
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
    manifest.write_text(manifest.read_text().replace('"version": 1', '"version": 99'))
    with pytest.raises(UserError, match=r"format version 99.*upgrade"):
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
        assert model.similarity("river", "bank") == pytest.approx(
            expected[name]["similarity"], rel=1e-4
        )


def test_a_run_of_version_1_resumes(tmp_path):
    run, dataset = Run(shutil.copytree(V1 / "run", tmp_path / "run")), Dataset(V1 / "dataset")
    settings = Settings.pick(fire_dist.load(run.folder).info()["settings"])
    job, steps = Job(dataset, run, make_plan(dataset, settings), Execution()), []
    job.begin()
    train(job, report=lambda progress: steps.append(progress.step))
    assert steps == list(range(5, 11))
    assert fire_dist.load(run.model).info()["triples"] == 1000


def test_version_2_opens_whole():
    expected = json.loads((V2 / "expected.json").read_text())
    for name in "model", "run-teaching", "run-tuning", "run-tuning/teacher":
        model = fire_dist.load(V2 / name)
        assert model.words == expected[name]["words"]
        has_field = model.info()["field"] == "potential"
        similarity = (model.overlap if has_field else model.similarity)("river", "bank")
        assert similarity == pytest.approx(expected[name]["similarity"], rel=1e-4)
    model = fire_dist.load(V2 / "model")
    for sense, facts in zip(model.senses("bank"), expected["senses"], strict=True):
        assert [sense.id, sense.weight, sense.words[:3], sense.examples] == list(facts.values())
    tags = model.tag("bank", ["bank loan", "bank water"])
    np.testing.assert_allclose(tags, expected["tags"], atol=1e-4)


@pytest.mark.parametrize(("name", "step"), [("run-teaching", 10), ("run-tuning", 30)])
def test_a_run_of_version_2_resumes_in_either_stage(tmp_path, name, step):
    run, dataset = Run(shutil.copytree(V2 / name, tmp_path / "run")), Dataset(V2 / "dataset")
    settings = Settings.pick(Stored.open(run.folder, "run")["settings"])
    job, steps = Job(dataset, run, make_plan(dataset, settings), Execution()), []
    job.begin()
    train(job, report=lambda progress: steps.append(progress.step))
    assert steps == list(range(step + 1, 41))
    model = fire_dist.load(run.folder)
    assert np.array_equal(model.vectors, fire_dist.load(run.teacher).vectors)
    assert model.similarity("river", "water") > model.similarity("river", "loan")


def test_an_old_potential_model_takes_its_run_s_teacher(tmp_path):
    run = shutil.copytree(V2 / "run-tuning", tmp_path / "run")
    shutil.copytree(V2 / "model", run / "model")
    teacher = fire_dist.load(run / "teacher").vectors
    for path in run, run / "model", shutil.make_archive(tmp_path / "run", "zip", run):
        assert np.array_equal(fire_dist.load(path).vectors, teacher)
    fire_dist.load(V2 / "model").save(tmp_path / "alone")
    assert fire_dist.load(tmp_path / "alone").info()["vector_dimensions"] == 23


@pytest.mark.parametrize("version", [V1, V3])
def test_the_command_finishes_an_old_run_that_was_killed_in_a_checkpoint(
    command, tmp_path, version
):
    run = shutil.copytree(version / "run", tmp_path / "run")
    (run / "checkpoints/step-000000000010").mkdir()
    (run / "checkpoints/step-000000000010/rows-0.safetensors").write_text("half of it")
    dataset = (V1 if version == V1 else V2) / "dataset"
    assert command("train", dataset, "--out", run, "--tasks=")[0] == 0
    assert fire_dist.load(run).info()["step"] == 10


def test_a_run_of_version_3_resumes_on_its_own_triples(tmp_path):
    run, dataset = Run(shutil.copytree(V3 / "run", tmp_path / "run")), Dataset(V2 / "dataset")
    settings = Settings.pick(Stored.open(run.folder, "run")["settings"])
    job, steps = Job(dataset, run, make_plan(dataset, settings), Execution()), []
    job.begin()
    train(job, report=lambda progress: steps.append(progress.step))
    assert steps == list(range(5, 11))
    np.testing.assert_allclose(
        fire_dist.load(run.model).table, fire_dist.load(V3 / "model").table, atol=1e-4
    )


def test_a_run_of_version_1_was_adamw_s(tmp_path):
    run, dataset = Run(shutil.copytree(V1 / "run", tmp_path / "run")), Dataset(V1 / "dataset")
    settings = fire_dist.load(run.folder).info()["settings"] | {"optimizer": "adagrad"}
    with pytest.raises(UserError, match="optimizer was adamw"):
        Job(dataset, run, make_plan(dataset, Settings.pick(settings)), Execution()).begin()


@pytest.mark.parametrize("neighbour", [V3 / "model", V3 / "run", V1 / "model"])
def test_another_folder_named_teacher_gives_no_vectors(tmp_path, neighbour):
    shutil.copytree(neighbour, tmp_path / "teacher")
    model = fire_dist.load(shutil.copytree(V2 / "model", tmp_path / "model"))
    assert "vector_dimensions" not in model.info()


def test_version_5_opens_whole():
    expected = json.loads((V5 / "expected.json").read_text())
    for name, facts in expected.items():
        model = fire_dist.load(V5 / name)
        figures = [model.similarity("river", "bank"), model.overlap("river", "bank")]
        assert figures == pytest.approx(facts["figures"], rel=1e-4)
        assert [sense.examples for sense in model.senses("bank")] == facts["examples"]


def test_version_6_opens_whole():
    expected = json.loads((V6 / "expected.json").read_text())
    for name in "model.zip", "run":
        model = fire_dist.load(V6 / name)
        assert model.similarity("river", "banks") == pytest.approx(expected["similarity"], rel=1e-4)
        assert [sense.examples for sense in model.senses("bank")] == expected["examples"]
    for use, stored in zip(model.uses("banks", limit=5).to_pylist(), expected["uses"], strict=True):
        assert use == pytest.approx(stored | {"sense_label": ""}, abs=1e-4)


def test_version_7_opens_whole(tmp_path):
    expected = json.loads((V7 / "expected.json").read_text())
    folder = shutil.copytree(V7 / "shift", tmp_path / "shift")
    for model in fire_dist.load(V7 / "model.zip"), fire_dist.load(folder / "run"):
        assert [sense.label for sense in model.senses("bank")] == ["finance", "shore"]
        tags = model.tag("bank", ["bank loan cash", "bank water boat"])
        np.testing.assert_allclose(tags, expected["tags"], atol=1e-4)
        model.undo("bank")
        assert [sense.label for sense in model.senses("bank")] == expected["labels before"]
    found = fire_dist.shift(folder)
    assert (found.periods, found["bank"].old_count) == (
        ["1990–1991", "1992–1993"],
        expected["uses"],
    )


def test_version_8_opens_whole():
    for name, expected in json.loads((V8 / "expected.json").read_text()).items():
        model = fire_dist.load(V8 / name)
        assert (len(model), expected["unseen"] in model) == (expected["words"], False)
        figures = [model.similarity("river", "bank"), model.overlap("river", "bank")]
        figures.append(model.similarity(expected["unseen"], "bread"))
        assert figures == pytest.approx(expected["figures"], rel=1e-4)
        tags = model.tag("bank", ["bank loan cash", "bank water boat"])
        np.testing.assert_allclose(tags, expected["tags"], atol=1e-4)


def test_an_older_run_gives_its_tokens_for_text():
    model = fire_dist.load(V5 / "run")
    (use,) = model.uses("bank", limit=1).to_pylist()
    words = " ".join(all_words(Dataset(V5 / "run/dataset")))
    assert (use["word"], use["record"]) == ("bank", None)
    assert f"{use['left']}bank{use['right']}" in words
