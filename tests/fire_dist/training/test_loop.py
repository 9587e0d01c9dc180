import errno
import os
import time
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import fire_dist
from fire_dist import UserError
from fire_dist.config.settings import Execution
from fire_dist.errors import DamagedError, DivergedError
from fire_dist.families.settings import Settings
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.lock import exclusive
from fire_dist.storage.run import Run
from fire_dist.training import loop
from fire_dist.training.group import Group
from fire_dist.training.job import Job
from fire_dist.training.loop import train
from fire_dist.training.meter import Meter
from fire_dist.training.plan import make_plan
from fire_dist.training.sampler import Sampler
from preprocessing.prepare import prepare
from tests.helpers import flip_a_byte, make_job, random_model, separation, stop_at, toy_text

EVERY_100 = {"checkpoint_steps": 100}


def table_of(folder):
    return fire_dist.load(folder).table


def test_it_learns_and_keeps_the_last_checkpoints(run, model):
    assert separation(model.similarity) == 1
    assert (model.info()["step"], model.info()["triples"]) == (400, 200_000)
    assert run.checkpoint_steps() == [200, 300, 400]


def test_tensorboard_has_the_curves_and_the_settings(run):
    events = EventAccumulator(run.training_events.url).Reload()
    losses, rates = (
        [e.value for e in events.Scalars(f"train/{name}")] for name in ("loss", "learning_rate")
    )
    assert losses[-1] < 0.6 < losses[0]
    assert (rates[0], rates[-1]) == pytest.approx(
        (0.02, 0.02 / fire_dist.load(run.model).info()["settings"]["final_divisor"])
    )
    assert events.Scalars("train/triples_per_second")[-1].step == 400
    assert b"batch = 500" in events.Tensors("settings/text_summary")[0].tensor_proto.string_val[0]


def test_the_fused_kernels_train_the_reference_s_table(dataset, tmp_path):
    for name, reference in ("fused", False), ("plain", True):
        train(make_job(dataset, tmp_path / name, {"reference": reference}, triples=5000))
    np.testing.assert_allclose(
        table_of(tmp_path / "fused"), table_of(tmp_path / "plain"), atol=2e-3
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_it_learns_and_resumes_on_a_gpu(dataset, tmp_path):
    job = make_job(dataset, tmp_path)
    assert train(job, "cuda", stop_at(100)) == 100
    train(job, "cuda")
    assert separation(fire_dist.load(tmp_path).similarity) == 1


def test_stops_change_nothing(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr("fire_dist.training.sampler.ROUND_IDS", 60_000)
    unbroken, broken = (
        make_job(dataset, tmp_path / name, triples=75_000) for name in ("unbroken", "broken")
    )
    edge = Sampler(dataset, broken.plan, torch.device("cpu")).round_steps
    assert 4 < edge < 100
    train(unbroken)
    for step in 4, edge, edge + 1:
        assert train(broken, report=stop_at(step)) == step
        assert fire_dist.load(broken.run.folder).info()["step"] == step
    train(broken)
    assert np.array_equal(table_of(broken.run.model), table_of(unbroken.run.model))


def test_a_damaged_checkpoint_is_reported_and_the_one_before_it_used(
    dataset, model, tmp_path, caplog
):
    job = make_job(dataset, tmp_path, EVERY_100)
    train(job, report=stop_at(200))
    flip_a_byte(tmp_path / "checkpoints/step-000000000200/moments-0.safetensors")
    steps = []
    train(job, report=lambda progress: steps.append(progress.step))
    assert "step-000000000200/moments-0.safetensors is damaged" in caplog.text
    assert steps[0] == 102
    assert np.array_equal(table_of(tmp_path), model.table)


def test_when_all_checkpoints_are_damaged_none_is_deleted(dataset, tmp_path):
    job = make_job(dataset, tmp_path)
    train(job, report=stop_at(2))
    job.run.checkpoint(2).remove_files(["moments-0.safetensors"])
    with pytest.raises(DamagedError, match="every checkpoint"):
        train(job)
    assert fire_dist.load(tmp_path).info()["step"] == 2


def test_a_full_disk_keeps_the_last_checkpoint_and_the_next_save_works(
    dataset, model, tmp_path, monkeypatch
):
    job = make_job(dataset, tmp_path, EVERY_100)
    train(job, report=stop_at(100))
    room = iter([True])

    def fsync(file):
        if not next(room, False):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(UserError, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        train(job)
    assert fire_dist.load(tmp_path).info()["step"] == 100
    assert not list(tmp_path.rglob("*.partial"))
    train(job)
    assert np.array_equal(table_of(tmp_path), model.table)


def test_a_learning_rate_of_1000_stops_the_run(dataset, tmp_path):
    with pytest.raises(DivergedError, match="--learning-rate"):
        train(make_job(dataset, tmp_path, learning_rate=1000))
    assert not (tmp_path / "model").exists()


def test_the_loss_meter_moves_past_two_to_the_27(dataset, tmp_path):
    job = make_job(dataset, tmp_path)
    table = loop._open_table(job, job.plan.stages[0], None, Group(torch.device("cpu")), None)
    meter = Meter(table, 0)
    meter.add(torch.tensor(2.0**27))
    meter.add(torch.tensor(0.5))
    assert meter.take(2**20).loss == (2**27 + 0.5) / 1000 / 2**20


def test_another_shape_or_dataset_is_refused_by_name(dataset, tmp_path):
    make_job(dataset, tmp_path / "run")
    with pytest.raises(UserError, match="layers was 4 and is now 5"):
        make_job(dataset, tmp_path / "run", layers=5)
    (tmp_path / "other.txt").write_text(toy_text(200, seed=1))
    with pytest.raises(UserError, match="its dataset was"):
        make_job(prepare([tmp_path / "other.txt"], tmp_path / "other"), tmp_path / "run")


def test_a_second_writer_is_refused(run):
    with exclusive(run.folder), pytest.raises(UserError, match="in use"), exclusive(run.folder):
        pass


def test_a_corrupt_shard_is_named_before_training_and_prepare_mends_it(corpus, tmp_path):
    fingerprint = prepare([corpus], tmp_path / "data").fingerprint
    shard = tmp_path / "data/shards/000000.arrow"
    for damage in flip_a_byte, lambda path: path.write_bytes(path.read_bytes()[:-9]), os.remove:
        damage(shard)
        with pytest.raises(DamagedError, match=r"000000\.arrow .* prepare again"):
            make_job(Dataset(tmp_path / "data"), tmp_path / "run")
        assert not (tmp_path / "run").exists()
        assert prepare([corpus], tmp_path / "data").fingerprint == fingerprint


@pytest.mark.parametrize("has_checksum", [True, False])
def test_a_run_resumes_only_from_the_rows_that_it_began_with(dataset, tmp_path, has_checksum):
    def begin(source):
        Job(dataset, Run(tmp_path / "run"), plan, Execution(), str(tmp_path / source)).begin()

    plan = make_plan(dataset, Settings())
    for seed, name in enumerate("ab"):
        random_model(["river"], seed).save(tmp_path / name)
    if not has_checksum:
        Run(tmp_path / "run").begin(
            dataset, plan.settings.to_dict(), {"model": str(tmp_path / "a"), "freeze": False}
        )
    begin("a")
    with pytest.raises(UserError, match="began from other rows"):
        begin("b")
    if has_checksum:
        (tmp_path / "a").rename(tmp_path / "moved")
        begin("moved")
        (tmp_path / "b").rename(tmp_path / "a")
        with pytest.raises(UserError, match="began from other rows"):
            begin("a")


def test_a_worker_makes_its_gpu_the_current_one(monkeypatch):
    chosen = []
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    for name in "cpu", "cuda:3":
        Group(torch.device(name))
    assert chosen == [torch.device("cuda:3")]


def test_checkpoints_come_by_the_clock(dataset, tmp_path, monkeypatch):
    clock = SimpleNamespace(step=0, monotonic=lambda: clock.step)  # a step takes a second

    def report(progress):
        clock.step = progress.step
        time.sleep(0.02 * (progress.step % 150 > 130))  # for the last one to be written

    monkeypatch.setattr("fire_dist.training.schedule.time", clock)
    job = make_job(dataset, tmp_path, {"checkpoint_seconds": 147})
    train(job, report=report)
    assert job.run.checkpoint_steps() == [150, 300, 400]


@pytest.mark.parametrize("trained", ["run", "potential_run"])
def test_the_held_out_curve_is_even_and_among_the_first_cards(trained, request):
    run = request.getfixturevalue(trained)
    events = EventAccumulator((run.tensorboard / "train").url).Reload()
    first, *others = sorted(events.Tags()["scalars"])
    assert (first, others[0]) == ("1_overview/1_heldout_loss", "1_overview/2_training_loss")
    points = events.Scalars(first)
    assert [point.step for point in points] == list(range(20, 401, 20))
    assert points[-1].value < points[0].value
    assert set(run.tensorboard.names()) <= {"train", "eval"}  # so no run is named "."
