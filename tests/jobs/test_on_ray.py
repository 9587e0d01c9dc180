"""The commands as users run them, on one shared Ray cluster, with real kills."""

import json
import subprocess
import sys
from contextlib import suppress

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import fire_dist
from fire_dist.kernels.cpu.threads import use_threads
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.run import Run
from fire_dist.training.loop import train
from tests.helpers import flags, make_job, separation, wait_for
from tests.jobs.conftest import ray_head, started

FIRE_DIST = [sys.executable, "-m", "jobs"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, s3):
    options = "--num-cpus=3", "--include-dashboard=false"
    with ray_head(tmp_path_factory.mktemp("head"), *options) as head:
        yield head


@pytest.fixture
def fire(cluster):
    def run(*arguments, status=0):
        result = subprocess.run(
            [*FIRE_DIST, *map(str, arguments)],
            env=cluster[1],
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert result.returncode == status, result.stderr
        return result

    return run


def train_workers(head):
    found = []
    for process in psutil.Process(head.pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * ("RayTrainWorker" in " ".join(process.cmdline()))
    return found


def test_a_run_heals_and_ends_on_the_unbroken_table(cluster, fire, dataset, tmp_path):
    head, environment = cluster
    run, length = Run(tmp_path / "run"), {"triples": 10_000_000, "batch": 4000}
    arguments = [
        "train",
        dataset.folder,
        "--out",
        run.folder,
        *flags(**length, threads=1, checkpoint_steps=200),
    ]

    def progresses():
        before = run.checkpoint_steps()[-1:]
        wait_for(lambda: run.checkpoint_steps()[-1:] > before)

    with started([*FIRE_DIST, *arguments], tmp_path / "first.log", env=environment) as driver:
        progresses()
        (worker,) = train_workers(head)
        worker.kill()
        assert "in use by another" in fire(*arguments, status=2).stderr
        wait_for(lambda: (tmp_path / "first.log").read_text().count("training from step") == 2)
        progresses()
        driver.kill()
    assert "fused CPU kernel" in (tmp_path / "first.log").read_text()

    assert not run.is_finished

    assert f"training from step {run.checkpoint_steps()[-1]} " in fire(*arguments).stderr
    use_threads(1)
    train(make_job(dataset, tmp_path / "unbroken", **length))
    use_threads(2)
    assert np.array_equal(
        fire_dist.load(run.model).table, fire_dist.load(tmp_path / "unbroken").table
    )

    files = {path: path.stat().st_mtime_ns for path in (tmp_path / "run").rglob("*")}
    assert "already finished" in fire(*arguments).stderr
    assert files == {path: path.stat().st_mtime_ns for path in (tmp_path / "run").rglob("*")}


def test_input_dataset_and_run_in_a_bucket(fire, s3, corpus, dataset, pairs_file, tmp_path):
    s3.put_file(corpus, "bucket/text/toy.txt")
    s3.pipe_file("bucket/run/.lock", b"left by a trainer that was killed")
    out = fire(
        "train",
        "s3://bucket/text/*.txt",
        "--out",
        "s3://bucket/run",
        *flags(workers=2, pairs=pairs_file),
        "--json",
    )
    s3.get("bucket/run", str(tmp_path / "run"), recursive=True)
    assert "on 2 x cpu" in out.stderr
    assert json.loads(out.stdout)["results"][0]["score"] > 60
    assert Dataset(tmp_path / "run/dataset").vocabulary.words == dataset.vocabulary.words
    assert separation(fire_dist.load(tmp_path / "run").similarity) == 1
    assert (
        EventAccumulator(str(tmp_path / "run/tensorboard/train"))
        .Reload()
        .Scalars("train/loss")[-1]
        .step
        == 400
    )
    assert (
        EventAccumulator(str(tmp_path / "run/tensorboard/eval"))
        .Reload()
        .Images("fields/bank")[-1]
        .step
        == 400
    )


def test_mistakes_found_on_the_cluster_are_one_line(fire, dataset, tmp_path):
    (tmp_path / "a.txt").write_bytes("café".encode("cp1252"))
    assert (
        "--encoding"
        in fire("prepare", tmp_path / "a.txt", "--out", tmp_path / "out", status=2).stderr
    )
    assert (
        "never 4"
        in fire(
            "train", dataset.folder, "--out", tmp_path / "out", *flags(workers=4), status=2
        ).stderr
    )
    assert not (tmp_path / "out").exists()
    diverged = fire(
        "train", dataset.folder, "--out", tmp_path / "out", *flags(learning_rate=1000), status=2
    ).stderr
    assert "diverged" in diverged.splitlines()[-1]
    assert "Traceback" not in diverged


def test_profile_and_compare(fire, dataset, pairs_file, tmp_path):
    (tmp_path / "words.txt").write_text("river\nlake\nsong\n")
    fire(
        "profile", dataset.folder, "--words", tmp_path / "words.txt", "--out", tmp_path / "profiles"
    )
    assert fire("neighbors", tmp_path / "profiles", "river").stdout.startswith("lake\t")
    choices = "--models", "fire,dpw", "--triples", "50k", "--pairs", pairs_file
    table = fire("compare", dataset.folder, "--out", tmp_path / "c", *choices).stdout
    assert [line.split()[0] for line in table.splitlines()] == ["model", "fire", "dpw"]


def test_tag(fire, potential_run, potential, corpus, tmp_path):
    fire("tag", potential_run.folder, corpus, "--engine", "ray", "--out", tmp_path / "a.parquet")
    expected = potential.tag_table(corpus.read_text().splitlines())
    columns = ["record", "start", "sense"]
    assert pq.read_table(tmp_path / "a.parquet", columns=columns) == expected.select(columns)


def test_find_senses(fire, banks):
    before = fire_dist.load(banks).senses("bank")
    fire("find-senses", banks, "--engine", "ray", "--granularity", "1.1")
    after = fire_dist.load(banks)
    assert (after.info()["sense_settings"], after.senses("bank")) == ({"granularity": 1.1}, before)
