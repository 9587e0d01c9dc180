"""The commands, on vectors and on potential fields."""

import gzip
import io
import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

import fire_dist
from fire_dist.explore.scenes import scene_json
from fire_dist.storage import text_files
from tests.helpers import TOPICS, assert_same, flags, separation, toy_text

TEXT = "A boat by the Bank of the lake\r\n\r\nThe bank gave a loan, café"


@pytest.mark.parametrize(
    ("choices", "shape"),
    [
        ("--recipe vectors", {"model": "vectors", "parameters": 50}),
        ("--model vectors --parameters 20", {"dim": 19, "parameters": 20}),
        ("--recipe potential --parameters 32", {"locations": 10, "parameters": 31}),
    ],
)
def test_training_scores_and_exports(command, dataset, pairs_file, tmp_path, choices, shape):
    quick = flags(learning_rate=0.1, triples=50_000)
    run, sizes = tmp_path / "run", choices.split()
    assert command("train", dataset.folder, "--out", run, *quick, *sizes, "--tasks=")[0] == 0
    assert shape.items() <= json.loads(command("info", run, "--json")[1]).items()
    printed = command("eval", run, "--pairs", pairs_file, "--tasks", "heldout", "--json")[1]
    scores = {result["metric"]: result["score"] for result in json.loads(printed)["results"]}
    assert scores["pearson_raw"] > 90 and scores["loss"] < 0.6

    command("export", run, "--format", "parquet", "--out", tmp_path / "rows")
    assert np.array_equal(
        np.array(pq.read_table(tmp_path / "rows").columns[2:]).T[:, : shape["parameters"]],
        fire_dist.load(run).table,
    )
    command("export", run, "--format", "word2vec", "--out", tmp_path / "vectors")
    command("import", tmp_path / "vectors", "--out", tmp_path / "back")
    assert separation(fire_dist.load(tmp_path / "back").similarity) == 1
    assert command("export", run, "--format", "firelang", "--out", tmp_path / "theirs")[0] == 2


def test_a_new_run_is_potential_and_a_begun_one_keeps_its_settings(command, corpus, tmp_path):
    def train(name, *more):
        return command("train", corpus, "--out", tmp_path / name, "--tasks=", *more)

    assert train("new", "--triples=1")[0] == 0
    assert fire_dist.load(tmp_path / "new").info()["field"] == "potential"

    train("begun", "--recipe=planar", "--triples=2k", "--window=2", "--min-count=2")
    unbroken = fire_dist.load(tmp_path / "begun")
    shutil.rmtree(tmp_path / "begun/model")
    assert train("begun")[0] == 0
    assert_same(fire_dist.load(tmp_path / "begun"), unbroken)
    assert_same(fire_dist.train(corpus, tmp_path / "begun"), unbroken)
    assert "field was planar and is now potential" in train("begun", "--recipe=potential")[2]


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ("--recipe potential --parameters 50 --locations 4", "only one of them"),
        ("--recipe potential --dim 3", "lies in the plane"),
        ("--recipe planar --parameters 5", "too few"),
        ("--layers 8", "add --recipe planar"),
        ("--optimizer sgd", "one of adamw, adagrad"),
    ],
)
def test_impossible_sizes_are_refused(command, dataset, tmp_path, choices, message):
    status, _, error = command("train", dataset.folder, "--out", tmp_path, *choices.split())
    assert (status, message in error) == (2, True)


def test_senses_are_listed_with_ids_and_examples(command, potential_run, potential):
    listed = json.loads(command("senses", potential_run.folder, "bank", "--json")[1])["senses"]
    assert [sense["id"] for sense in listed] == ["bank#1", "bank#2"]
    printed = command("senses", potential_run.folder, "bank#2")[1]
    assert printed.startswith("bank#2 ") and listed[1]["examples"][0] in printed
    assert (
        command("neighbors", potential_run.folder, "bank#2")[1].split()[0] == listed[1]["words"][0]
    )


def test_pictures(command, potential_run, potential, tmp_path):
    for query in "bank", "bank#2 + song", "A boat on the lake", "bank - bank":
        assert np.isfinite(scene_json(potential, query)["field"]).all()
    scene = scene_json(potential, "bank")
    places = np.array([sense["place"] for sense in scene["senses"]])
    for neighbor in scene["neighbors"][:8]:
        gaps = np.linalg.norm(places - [neighbor["x"], neighbor["y"]], axis=1)
        assert gaps.argmin() == neighbor["sense"]
    assert command("plot", potential_run.folder, "bank#2", "--out", tmp_path / "a.svg")[0] == 0


def test_tag_reads_files_as_they_are_saved(
    command, potential_run, potential, tmp_path, monkeypatch
):
    river, money = (potential.sense_in("bank", f"{word} bank").id for word in ("lake", "loan"))
    expected = f"a boat by the {river} of the lake\n\nthe {money} gave a loan , café\n"
    monkeypatch.setattr(text_files, "_BATCH_CHARS", 20)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    (tmp_path / "marked [1].txt").write_bytes(TEXT.encode("utf-8-sig"))
    (tmp_path / "packed.gz").write_bytes(gzip.compress(TEXT.encode()))
    (tmp_path / "old.txt").write_bytes(TEXT.encode("cp1252"))

    def tag(*arguments):
        return command("tag", potential_run.folder, *arguments)

    for file in "-", tmp_path / "marked [1].txt", tmp_path / "packed.gz":
        assert tag(file) == (0, expected, "")
    assert tag(tmp_path / "old.txt", "--encoding", "cp1252")[1] == expected
    for name, message in (
        ("old.txt", "--encoding"),
        ("none", "no file matches"),
    ):
        status, _, error = tag(tmp_path / name)
        assert (status, message in error) == (2, True)

    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(b"a " * text_files.MAX_LINE_CHARS))
    )
    assert "a line of over" in tag("-")[2]

    ascii_output = io.TextIOWrapper(io.BytesIO(), "ascii")
    monkeypatch.setattr("sys.stdout", ascii_output)
    tag(tmp_path / "packed.gz")
    assert ascii_output.buffer.getvalue() == expected.encode()


@pytest.mark.parametrize("choice", ["--freeze", "--free"])
def test_extend_keeps_old_senses_and_finds_those_of_new_words(
    command, potential_run, potential, tmp_path, choice
):
    topics = {name: [*words, f"new{name}"] for name, words in TOPICS.items()}
    topics["music"].append("jam")
    topics["food"].append("jam")
    (tmp_path / "more.txt").write_text(toy_text(1000, seed=1, topics=topics))
    arguments = (
        tmp_path / "more.txt",
        "--out",
        tmp_path / "new",
        "--triples",
        "50k",
        choice,
        "--examples",
    )
    assert command("extend", potential_run.folder, *arguments)[0] == 0
    new = fire_dist.load(tmp_path / "new")
    for name, words in TOPICS.items():
        assert new.neighbors(f"new{name}", 1)[0][0] in words
    for before, after in zip(potential.senses("bank"), new.senses("bank"), strict=True):
        assert (before.id, before.weight, before.examples) == (
            after.id,
            after.weight,
            after.examples,
        )
    assert new.sense_in("bank", "lake bank").id == potential.sense_in("bank", "lake bank").id
    assert sorted(new.tag("jam", ["jam and bread", "jam on a guitar"]).argmax(1)) == [0, 1]
    is_same = new.similarity("bank", "loan") == potential.similarity("bank", "loan")
    assert is_same == (choice == "--freeze")


@pytest.mark.parametrize("trained", ["run", "potential_run"])
def test_free_rows_move_by_the_new_text_s_share_of_their_uses(command, request, trained, tmp_path):
    """In the new text, which is a fiftieth of the old or ten times it, drums are food."""
    old = fire_dist.load(request.getfixturevalue(trained).folder)
    topics = TOPICS | {"music": TOPICS["music"][4:], "food": [*TOPICS["food"], "drum"]}
    nearest = {}
    for lines in 40, 20_000:
        text, out = tmp_path / f"{lines}.txt", tmp_path / f"{lines}"
        text.write_text(toy_text(lines, seed=1, topics=topics))
        folder = request.getfixturevalue(trained).folder
        assert command("extend", folder, text, "--out", out, "--free", "--triples=200k")[0] == 0
        new = fire_dist.load(out)
        assert new.similarity("drum", "bread") > old.similarity("drum", "bread")
        nearest[lines] = new.neighbors("drum", 1)[0][0]
    assert nearest[40] in TOPICS["music"] and nearest[20_000] in TOPICS["food"]


def test_the_teacher_can_be_extended_too(command, potential_run, tmp_path):
    (tmp_path / "more.txt").write_text(
        toy_text(500, topics={"a": [*TOPICS["food"], "pie"], "b": TOPICS["music"]})
    )
    command(
        "extend",
        potential_run.teacher,
        tmp_path / "more.txt",
        "--out",
        tmp_path / "new",
        "--triples",
        "50k",
    )
    assert fire_dist.load(tmp_path / "new").neighbors("pie", 1)[0][0] in TOPICS["food"]


def test_compare_trains_both(command, dataset, pairs_file, tmp_path):
    choices = "--models", "vectors,potential", "--triples", "50k", "--pairs", pairs_file
    assert command("compare", dataset.folder, "--out", tmp_path, *choices)[0] == 0
    entries = json.loads((tmp_path / "report.json").read_text())["models"]
    assert [(entry["name"], entry["parameters"]) for entry in entries] == [
        ("vectors", 50),
        ("potential", 64),
        ("potential", 49),
    ]
    assert all(entry["results"][-2]["score"] > 80 and entry["panels"] for entry in entries)
