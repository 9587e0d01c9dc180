"""The commands that need no Ray, run in this process."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import fire_dist
from fire_dist.query.model import parts_of
from jobs.request import Request
from tests.helpers import TOPICS, random_model, toy_text


def test_info(command, dataset, run):
    facts = json.loads(command("info", dataset.folder, "--json")[1])
    assert (facts["tokens"], facts["sentences"], facts["vocab_size"]) == (22_000, 2000, 43)
    for path, step in (run.folder, 400), (run.model, 400), (run.checkpoint(200), 200):
        facts = json.loads(command("info", path, "--json")[1])
        assert (facts["step"], facts["triples"], facts["vocab_size"]) == (step, 500 * step, 43)
    assert "tokens: 22,000\n" in command("info", dataset.folder)[1]


def test_queries(command, run, model, tmp_path):
    assert (
        command("similarity", run.folder, "River", "bank")[1]
        == f"{model.similarity('river', 'bank'):.4f}\n"
    )
    listed = json.loads(command("neighbors", run.folder, "river+lake", "-n", 3, "--json")[1])[
        "neighbors"
    ]
    assert [n["word"] for n in listed] == [
        word for word, _ in model.neighbors(model["river"] + model["lake"], 3)
    ]
    assert "boat" in command("senses", run.folder, "bank", "--sentence", "A fish by the bank")[1]
    assert command("plot", run.folder, "bank", "--out", tmp_path / "bank.svg")[:2] == (
        0,
        f"{tmp_path}/bank.svg\n",
    )


def test_export_then_import(command, run, tmp_path):
    assert (
        command("export", run.folder, "--format", "firelang", "--out", tmp_path / "theirs")[0] == 0
    )
    assert command("import", tmp_path / "theirs", "--out", tmp_path / "ours")[0] == 0
    assert command("similarity", tmp_path / "ours", "river", "bank") == command(
        "similarity", run.folder, "river", "bank"
    )


def test_eval_in_its_three_forms(command, run, pairs_file):
    arguments = "eval", run.folder, "--pairs", pairs_file
    results = json.loads(command(*arguments, "--json")[1])["results"]
    assert {result["protocol"] for result in results} == {"paper", "strict"}
    assert {
        "task": "pairs",
        "dataset": "toy",
        "metric": "spearman",
        "pairs": 120,
        "covered": 120,
    }.items() <= results[0].items()
    assert results[0]["low"] < results[0]["score"] < results[0]["high"]
    assert f"{results[0]['score']:.1f} (" in command(*arguments)[1]
    assert command(*arguments, "--csv")[1].startswith(
        "task,dataset,protocol,metric,score,pairs,covered,low,high,part,parameters\n"
    )


def test_a_dry_run_trains_nothing(command, dataset, tmp_path):
    status, out, _ = command(
        "train",
        dataset.folder,
        "--out",
        tmp_path / "run",
        "--recipe",
        "wacky",
        "--dry-run",
        "--json",
    )
    facts = json.loads(out)
    assert (status, facts["steps"], facts["batch"]) == (0, 60_000, 163_840)
    assert 5e8 < facts["memory_bytes_per_worker"] < 4e9
    assert facts["run_disk_bytes"] == 43 * (13 * 50 + 100) * 4  # its tables, and its vectors
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("info {new}", "does not exist"),
        ("neighbors {run} rivr", "did you mean 'river'"),
        ("neighbors {dataset} river", "is a dataset"),
        ("train {dataset}", "Missing option '--out'"),
        ("train {dataset} --out {new} --lyers 3", "--layers"),
        ("train {dataset} --out {new} --layers 0", "layers must be"),
        ("train {dataset} --out {new} --recipe best", "no recipe 'best'"),
        ("train {dataset} --out {new} --tasks wrods", "did you mean 'words'"),
        ("train {dataset} --out {new} --benchmarks {new}", "holds no benchmarks"),
        ("train {dataset} --out {run} --tasks heldout --window 3", "holds another run"),
        ("train {dataset} --out {dataset}", "is a dataset, not a run"),
        ("train {new}/*.txt --out {new}", "no file matches"),
        ("train {dataset} {dataset} --out {new}", "only input"),
        ("prepare {new}.txt --out {new} --encoding nonsense", "no encoding"),
        ("prepare nonsense://bucket/x --out {new}", "cannot open"),
        ("import {dataset} --out {new}", "must hold config.json"),
        ("eval {run} --pairs {new}", "there is no file"),
        ("eval {new} --watch --tasks heldout", "there is no run"),
        ("export {run} --format onnx --out {new}", "is not one of"),
        ("export {run} --format word2vec --out {new}.txt.gz", "does not compress"),
        ("eval {run} --pairs {run}", "a folder or a pipe"),
        ("prepare {dataset} --out {new}", "this needs raw text"),
        ("frobnicate", "No such command"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(command, dataset, run, tmp_path, arguments, message):
    status, out, err = command(
        *arguments.format(dataset=dataset.folder, run=run.folder, new=tmp_path / "new").split()
    )
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not list(tmp_path.iterdir())


def test_extend_takes_a_zipped_model(command, model, corpus, tmp_path):
    model.save(tmp_path / "m.zip")
    flags = "--out", tmp_path / "new", "--triples=1000"
    assert command("extend", tmp_path / "m.zip", corpus, *flags)[0] == 0
    assert set(fire_dist.load(tmp_path / "new").words) == set(model.words)


def test_what_a_model_cannot_do_is_said(command, tmp_path, caplog):
    random_model(["a", "b"], model="vectors").save(tmp_path / "m")
    assert command("eval", tmp_path / "m", "--tasks", "heldout")[:2] == (0, "")
    assert "no scores" in caplog.text


def test_help_imports_no_heavy_library():
    code = "import sys; from jobs import cli; cli.run(cli.commands, ['train', '--help'])"
    code += "; print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "--sync-every N" in printed
    assert not {"torch", "ray", "numpy", "numba", "pyarrow"} & set(printed.splitlines()[-1].split())


def test_words_are_printed_on_an_ascii_terminal(tmp_path):
    random_model(["a", "été"]).save(tmp_path)
    command, environment = (
        [sys.executable, "-m", "jobs", "neighbors", tmp_path, "a"],
        {"PYTHONIOENCODING": "ascii"},
    )
    assert subprocess.check_output(command, env=os.environ | environment).startswith(rb"\xe9t\xe9")


def job(*arguments, cwd, **environment):
    script = os.path.abspath("jobs/train_wacky.py")
    return subprocess.run(
        [sys.executable, script, *arguments],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


def test_the_job_without_a_corpus_says_how_to_get_one(tmp_path):
    for result in job(cwd=tmp_path), job("--out", "x", cwd=tmp_path):
        assert result.returncode == 2
        assert "WaCky" in result.stderr
        assert "download text8" in result.stderr


def test_the_job_takes_flags_then_the_environment_then_its_settings_file(dataset, tmp_path):
    (tmp_path / "fire-dist.toml").write_text(
        f'corpus = "{dataset.folder}"\nout = "run"\ntriples = 1\nbatch = 1\nworkers = 1'
    )
    result = job(
        "--dry-run",
        "--json",
        "--batch",
        "50",
        cwd=tmp_path,
        FIRE_DIST_TRIPLES="1k",
        FIRE_DIST_BATCH="7",
    )
    facts = json.loads(result.stdout)
    assert (facts["triples"], facts["batch"], facts["subsample"]) == (1000, 50, 1e-5)


def test_the_demo_shows_scores_neighbours_and_senses(command, tmp_path, monkeypatch):
    for_run, quick = Request.for_run, {"engine": "local", "triples": 100_000, "atoms": 16}
    monkeypatch.setattr(
        Request, "for_run", lambda run, given, name: for_run(run, given | quick, name)
    )
    status, printed, _ = command("demo", "--out", tmp_path / "run")
    assert status == 0
    assert all(part in printed for part in ("wordsim353", "  war: ", "  apollo#1 "))


def test_extend_adds_words_and_leaves_frozen_ones_alone(command, run, model, tmp_path):
    topics = {
        "music": [*TOPICS["music"], "violin"],
        "river": [*TOPICS["river"], "canoe"],
        "money": TOPICS["money"],
    }
    (tmp_path / "new.txt").write_text(toy_text(600, 1, topics))
    command(
        "extend",
        run.folder,
        tmp_path / "new.txt",
        "--out",
        tmp_path / "new",
        "--triples",
        "200k",
        "--batch",
        500,
    )
    new = fire_dist.load(tmp_path / "new")
    assert set(new.words) - set(model.words) == {"violin", "canoe"}
    assert np.array_equal(new.table[parts_of(new).vocabulary.rows(model.words)], model.table)
    assert new.counts.sum() == model.counts.sum() + 600 * 11
    assert {word for word, _ in new.neighbors("violin", 5)} <= set(TOPICS["music"])
    assert {word for word, _ in new.neighbors("canoe", 5)} <= set(TOPICS["river"])
