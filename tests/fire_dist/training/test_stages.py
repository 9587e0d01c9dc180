"""Vectors, AdaGrad, and the run of a potential model: teacher, map, tuning and senses."""

import threading

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import fire_dist
from fire_dist import UserError
from fire_dist.executor import in_process
from fire_dist.families.settings import Settings
from fire_dist.query.model import parts_of
from fire_dist.storage import model_folder
from fire_dist.training import checkpoints, handover, plan, senses, stages
from fire_dist.training.job import initial_rows
from fire_dist.training.loop import train
from fire_dist.training.plan import make_plan
from tests.helpers import POTENTIAL, VECTORS, finish, flip_a_byte, make_job, separation, stop_at

EVERY_100 = {"checkpoint_steps": 100}


class Killed(BaseException):
    pass


def test_the_teacher_is_kept_and_the_fields_learn(potential_run, potential):
    teacher = fire_dist.load(potential_run.teacher)
    assert (teacher.info()["model"], teacher.info()["step"]) == ("vectors", 200)
    assert separation(teacher.similarity) == separation(potential.similarity) == 1
    assert (potential.table.shape[1], potential.info()["triples"]) == (49, 200_000)
    assert parts_of(potential).family.measure(potential.table)[1].min() == 0


def test_the_unknown_word_is_the_mean_word(potential_run, potential):
    teacher = fire_dist.load(potential_run.teacher).table
    np.testing.assert_allclose(teacher[0], teacher[1:].mean(0))
    np.testing.assert_allclose(
        potential.table[0], parts_of(potential).family.unknown_row(potential.table)
    )

    table = np.array([[9] * 7, [0, 0, 3, 5, 5, 2, -1], [0.4, 0, 1, -7, 7, 1, 0]], np.float32)
    row = Settings(field="potential", locations=2).family.unknown_row(table)
    np.testing.assert_allclose(row, [0.1, 0, 2, 5, 5, 1, -0.5], rtol=1e-6)


def test_tensorboard_shows_the_stages_end_to_end(potential_run):
    rates = (
        EventAccumulator(potential_run.training_events.url).Reload().Scalars("train/learning_rate")
    )
    assert [event.step for event in rates] == list(range(2, 401, 2))
    ends = [rates[index].value for index in (0, 99, 100, 199)]
    assert ends == pytest.approx([0.1, 0.005, 0.1, 0.005], abs=1e-3)


def assert_same_model(folder, expected):
    model = fire_dist.load(folder)
    assert np.array_equal(model.table, expected.table)
    assert parts_of(model).contents.senses.senses == parts_of(expected).contents.senses.senses
    assert np.array_equal(model.vectors, expected.vectors)


def test_stops_in_each_stage_and_between_them_change_nothing(dataset, potential, tmp_path):
    job = make_job(dataset, tmp_path, **POTENTIAL)
    for step in 50, 200, 202, 398:
        assert train(job, report=stop_at(step)) == step
        stopped = fire_dist.load(tmp_path)
        assert (stopped.info()["model"] == "vectors") == (step <= 200)
        assert stopped.senses("bank")
    finish(job)
    assert_same_model(tmp_path, potential)


@pytest.mark.parametrize(
    ("module", "function", "call"),
    [
        (checkpoints, "_commit", 2),  # the teacher's last
        (stages, "keep_model", 1),
        (stages, "_from_teacher", 1),
        (checkpoints, "_commit", 3),  # the fields' first
        (senses, "find_senses", 1),
        (model_folder, "put_senses", 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_kill_anywhere_changes_nothing(
    dataset, potential, tmp_path, monkeypatch, module, function, call
):
    calls, real = iter(range(1, 99)), getattr(module, function)

    def fatal(*arguments, **options):
        if next(calls) == call:
            raise Killed
        return real(*arguments, **options)

    monkeypatch.setattr(module, function, fatal)
    job = make_job(dataset, tmp_path, EVERY_100, **POTENTIAL)
    with pytest.raises(Killed):
        finish(job)
    finish(job)
    assert_same_model(tmp_path, potential)


def test_a_damaged_teacher_is_written_again(dataset, potential, tmp_path):
    job = make_job(dataset, tmp_path, **POTENTIAL)
    train(job, report=stop_at(200))
    flip_a_byte(tmp_path / "teacher/table.safetensors")
    finish(job)
    assert_same_model(tmp_path, potential)


@pytest.mark.parametrize("family", [VECTORS, POTENTIAL | {"teacher_share": 0}, {}])
@pytest.mark.parametrize("optimizer", ["adagrad", "adamw"])
def test_the_kernels_train_the_reference_s_table(dataset, tmp_path, family, optimizer):
    settings = family | {"optimizer": optimizer, "learning_rate": 0.01, "triples": 2500}
    for name, reference in ("fused", False), ("plain", True):
        train(make_job(dataset, tmp_path / name, {"reference": reference}, **settings))
    fused, plain = (fire_dist.load(tmp_path / name).table for name in ("fused", "plain"))
    np.testing.assert_allclose(fused, plain, atol=2e-3)


@pytest.mark.parametrize(("optimizer", "moves"), [("adagrad", False), ("adamw", True)])
def test_only_adamw_moves_a_row_that_no_triple_has(dataset, tmp_path, optimizer, moves):
    job = make_job(dataset, tmp_path, **VECTORS, optimizer=optimizer, weight_decay=0.1, triples=999)
    train(job)
    first = initial_rows(job.plan.settings, len(dataset.vocabulary)).numpy()
    has_moved = (fire_dist.load(job.run.checkpoint(2)).table != first).any(1)
    assert (has_moved[0], has_moved[1:].all()) == (moves, True)


def test_the_optimizer_and_its_rate_follow_the_family(dataset):
    def resolved(**given):
        settings = make_plan(dataset, Settings(**given)).settings
        return settings.optimizer, settings.learning_rate

    assert resolved() == resolved(model="vectors", optimizer="adamw") == ("adamw", 0.01)
    assert resolved(model="vectors") == resolved(optimizer="adagrad") == ("adagrad", 0.15)
    assert resolved(field="potential") == ("adagrad", 0.3)


def test_sizes_follow_the_corpus():
    def sizes(tokens):
        return [rule(tokens / 2e7) for rule in (plan._usual_teacher_dim, plan._usual_atoms)]

    small, usual, large = sizes(5e5), sizes(2e7), sizes(3e9)
    assert usual == [128, 100]
    assert all(np.less(small, usual)) and all(np.less(usual, large))


def test_another_stage_s_setting_is_refused_by_name(dataset, potential_run):
    for change, message in ({"atoms": 20}, "atoms was"), ({"examples": False}, "examples was"):
        with pytest.raises(UserError, match=message):
            make_job(dataset, potential_run.folder, **POTENTIAL | change)


def test_a_run_of_one_step_has_no_teacher(dataset, tmp_path):
    job = make_job(dataset, tmp_path, **POTENTIAL, triples=1)
    finish(job)
    assert not job.run.teacher.exists()
    assert fire_dist.load(tmp_path).senses("bank")[0].id == "bank#1"


@pytest.mark.parametrize("broken_at", [None, 100, 200, 300])
def test_workers_in_turns_do_nothing_but_steps(
    dataset, potential, tmp_path, monkeypatch, broken_at
):
    def on_workers(job, **options):
        turns.append(job.assignment.stage.is_teacher)
        with monkeypatch.context() as patch:
            patch.delattr(stages, "_from_teacher")
            patch.delattr(stages, "keep_model")
            train(job, **options)

    job, turns = make_job(dataset, tmp_path, EVERY_100, **POTENTIAL), []
    if broken_at:
        train(job, report=stop_at(broken_at))
    handover.train_in_turns(job, in_process, on_workers, threading.Event())
    handover.train_in_turns(job, None, None, threading.Event())  # a finished run needs neither
    assert turns == [True] * ((broken_at or 0) < 200) + [False]
    assert np.array_equal(model_folder.read_path(tmp_path).table, potential.table)
