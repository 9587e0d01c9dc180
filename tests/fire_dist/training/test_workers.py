"""Workers as real processes in a gloo group. They start slowly, so a group runs many scenarios."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import fire_dist
from fire_dist.storage.run import Run
from fire_dist.training import loop, senses
from fire_dist.training.group import Group
from fire_dist.training.loop import train
from tests.helpers import POTENTIAL, VECTORS, make_job, separation, stop_at

SHORT = {"triples": 25_000, "batch": 100, "learning_rate": 0.005}
LONGER = {"triples": 100_000, "batch": 400}
NOISY = LONGER | {"batch": 20, "triples": 5000, "learning_rate": 1e-6}  # the rows stand still


def run_group(folder, dataset, size, scenarios):
    (folder / f"scenarios-{size}.json").write_text(json.dumps(scenarios))
    command = [sys.executable, "-m", "tests.fire_dist.training.worker", folder, dataset.folder.url]
    workers = [subprocess.Popen([*command, str(rank), str(size)]) for rank in range(size)]
    try:
        return [worker.wait(240) for worker in workers]
    finally:
        for worker in workers:
            worker.kill()


@pytest.fixture(scope="module")
def folder(dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    train(make_job(dataset, folder / "one", **SHORT))
    local = {"settings": LONGER, "sync_every": 8}
    vectors, staged = {"settings": SHORT | VECTORS}, {"settings": LONGER | POTENTIAL}
    staged_local = staged | {"sync_every": 8}
    train(make_job(dataset, folder / "vectors-one", **vectors["settings"]))
    two = [
        ("two", {"settings": SHORT}),
        ("resumed", {"settings": SHORT, "stop": 50}),
        ("resumed", {"settings": SHORT}),
        ("grown", {"settings": SHORT, "stop": 50}),
        ("local", local),
        ("local-resumed", local | {"stop": 50}),
        ("local-resumed", local),
        ("local-grown", local | {"stop": 50}),
        ("local-left", {"settings": NOISY, "sync_every": 8, "stop": 48}),
        ("vectors", vectors),
        ("vectors-grown", vectors | {"stop": 50}),
        *(
            (f"{name}-broken" if stop else name, scenario | {"stop": stop or 10**9})
            for name, scenario in {"staged": staged, "staged-local": staged_local}.items()
            for stop in (0, 50, 200, 10**9)
        ),
        ("nan", {"settings": SHORT, "fault": "nan"}),
        ("killed", {"settings": SHORT, "fault": "kill"}),
    ]
    assert run_group(folder, dataset, 2, two)[1] == -9
    three = [("grown", {"settings": SHORT}), ("local-grown", local), ("vectors-grown", vectors)]
    assert run_group(folder, dataset, 3, three) == [0, 0, 0]
    return folder


def table(folder):
    return fire_dist.load(folder / "model").table


@pytest.mark.parametrize(
    ("name", "one"),
    [
        ("two", "one"),
        ("grown", "one"),
        ("vectors", "vectors-one"),
        ("vectors-grown", "vectors-one"),
    ],
)
def test_more_workers_give_one_worker_s_table(folder, name, one):
    np.testing.assert_allclose(table(folder / name), table(folder / one), atol=1e-3)


@pytest.mark.parametrize(
    ("resumed", "unbroken"),
    [
        ("resumed", "two"),
        ("local-resumed", "local"),
        ("staged-broken", "staged"),
        ("staged-local-broken", "staged-local"),
    ],
)
def test_resuming_with_as_many_workers_is_exact(folder, resumed, unbroken):
    assert np.array_equal(table(folder / resumed), table(folder / unbroken))


@pytest.mark.parametrize("name", ["local", "local-grown"])
def test_local_steps_learn(folder, name):
    assert separation(fire_dist.load(folder / name).similarity) > 0.99


def test_moments_keep_their_scale_when_the_workers_change(folder, dataset):
    def second_moments(name):
        job, group = make_job(dataset, folder / name, **NOISY), Group(torch.device("cpu"))
        restored = loop._restore(job, group)
        assert restored.step == 48
        table = loop._open_table(job, job.plan.stages[0], restored, group, None)
        return table.state.moments["second"].mean()

    train(make_job(dataset, folder / "one-left", **NOISY), report=stop_at(48))
    assert second_moments("local-left") / second_moments("one-left") == pytest.approx(1, abs=0.25)


def test_sharded_workers_chart_one_worker_s_held_out_loss(folder):
    def curve(name):
        events = EventAccumulator(str(folder / name / "tensorboard/train")).Reload()
        return [event.value for event in events.Scalars("heldout/corpus/strict_loss")]

    assert curve("two") == pytest.approx(curve("one"), abs=1e-3)


def test_local_steps_have_a_gain_and_tensorboard_shows_it(folder):
    def first_rate(name):
        events = EventAccumulator(str(folder / name / "tensorboard/train")).Reload()
        return events.Scalars("train/learning_rate")[0].value

    assert first_rate("two") == pytest.approx(SHORT["learning_rate"])
    assert first_rate("local") == pytest.approx(0.02 * 2**0.5 * 2**0.5)  # two copies, two steps
    assert first_rate("staged-local") / first_rate("staged") == pytest.approx(2**0.5, rel=0.1)


@pytest.mark.parametrize("name", ["staged", "staged-local"])
def test_workers_go_through_the_stages_together(folder, name):
    senses.finish(Run(folder / name))
    model = fire_dist.load(folder / name)
    assert separation(fire_dist.load(folder / name / "teacher").similarity) == 1
    assert (separation(model.similarity), model.count_senses("bank")) == (1, 2)


def test_a_nan_in_one_worker_stops_all_and_keeps_the_last_good_checkpoint(folder):
    assert all("diverged" in (folder / f"nan-{rank}.end").read_text() for rank in (0, 1))
    last = fire_dist.load(folder / "nan")
    assert last.info()["step"] == 100
    assert np.isfinite(last.table).all()


def test_a_kill_in_the_middle_of_a_checkpoint(folder, dataset):
    assert (folder / "killed/checkpoints/step-000000000200/rows-1.safetensors").exists()
    assert fire_dist.load(folder / "killed").info()["step"] == 100
    job = make_job(dataset, folder / "killed", {"checkpoint_steps": 100}, **SHORT)
    train(job)
    assert job.run.checkpoint_steps() == [100, 200, 250]
    np.testing.assert_allclose(table(folder / "killed"), table(folder / "one"), atol=1e-3)
