import threading

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from eval import watcher as module
from eval.scorers import scorers_of
from eval.suite import evaluate, gather_benchmarks
from eval.watcher import Watcher
from fire_dist import load
from fire_dist.executor import in_process
from fire_dist.storage.location import Location
from fire_dist.storage.run import Run
from fire_dist.training.loop import train
from preprocessing.prepare import prepare
from tests.helpers import POTENTIAL, VECTORS, finish, first_scorer, make_job, wait_for


@pytest.fixture
def benchmarks(pairs_file):
    return gather_benchmarks(None, ["heldout"], [Location(pairs_file)])


def events_of(run):
    return EventAccumulator((run.tensorboard / "eval").url).Reload()


def test_checkpoints_are_scored_as_they_appear_and_only_once(dataset, benchmarks, tmp_path):
    job = make_job(dataset, tmp_path, {"checkpoint_steps": 200})
    watcher = Watcher(job.run)
    following = threading.Thread(
        target=watcher.follow, args=[benchmarks, in_process, threading.Event()]
    )
    train(job, report=lambda progress: progress.step == 200)
    following.start()
    wait_for((tmp_path / "scores/step-000000000200.json").exists)
    train(job)
    following.join()
    results = watcher.finish(benchmarks, in_process)

    def forbidden(work, items, label):
        raise AssertionError("everything was scored already")

    assert Watcher(job.run).finish(benchmarks, forbidden) == results
    events = events_of(job.run)
    assert [event.step for event in events.Scalars("pairs/toy/strict_spearman")] == [200, 400]
    assert [event.step for event in events.Images("fields/bank")] == [200, 400]
    assert events.Scalars("heldout/corpus/strict_loss")[-1].value == pytest.approx(
        results[-1].score
    )


def test_a_second_watcher_adds_its_own_benchmarks_and_loses_none(dataset, benchmarks, tmp_path):
    job = make_job(dataset, tmp_path, {"checkpoint_steps": 10}, triples=10_000)
    train(job)
    first, second = (Watcher(job.run).finish([benchmark], in_process) for benchmark in benchmarks)
    for tag in "pairs/toy/strict_spearman", "heldout/corpus/strict_loss":
        assert [event.step for event in events_of(job.run).Scalars(tag)] == [10, 20]
    assert [Watcher(job.run).finish([benchmark], None) for benchmark in benchmarks] == [
        first,
        second,
    ]


def test_a_checkpoint_pruned_under_it_is_passed_over(dataset, benchmarks, tmp_path, monkeypatch):
    job, read = make_job(dataset, tmp_path, {"checkpoint_steps": 150}), module.load_table_model
    train(job)

    def pruned_first(folder):
        if folder.name.endswith("150"):
            folder.remove_files(["rows-0.safetensors"])
        return read(folder)

    monkeypatch.setattr(module, "load_table_model", pruned_first)
    Watcher(job.run).finish(benchmarks[:1], in_process)
    assert job.run.scores.names()[1:] == ["model.json", "step-000000000300.json"]


def test_a_moved_run_keeps_its_held_out_loss(corpus, benchmarks, tmp_path):
    job = make_job(prepare([corpus], tmp_path / "run/dataset"), tmp_path / "run", triples=5000)
    train(job)
    (before,) = evaluate(first_scorer(load(tmp_path / "run")), benchmarks[1:])
    moved = Run((tmp_path / "run").rename(tmp_path / "moved"))
    for folder in moved.folder, moved.checkpoint(10):
        assert evaluate(first_scorer(load(folder)), benchmarks[1:]) == [before]


def test_a_watcher_beside_training_has_curves_of_its_own(dataset, benchmarks, tmp_path):
    job = make_job(dataset, tmp_path, {"checkpoint_steps": 10}, triples=10_000)
    beside = Watcher.wait_for_run(tmp_path)
    train(job)
    Watcher(job.run).finish(benchmarks[:1], in_process)
    beside.finish(benchmarks, in_process)
    folders = list(tmp_path.glob("tensorboard/[ew]*"))
    assert len(folders) == 2
    for folder in folders:
        events = EventAccumulator(str(folder)).Reload().Scalars("pairs/toy/strict_spearman")
        assert [event.step for event in events] == [10, 20]


@pytest.mark.parametrize("settings", [VECTORS, POTENTIAL], ids=["vectors", "potential"])
def test_the_last_checkpoint_scores_as_the_model_does(dataset, pairs_file, tmp_path, settings):
    (tmp_path / "rare.csv").write_text(pairs_file.read_text() + "river,zzz,1\nzzz,loan,0\n")
    benchmarks = gather_benchmarks(None, [], [Location(tmp_path / "rare.csv")])
    job = make_job(dataset, tmp_path / "run", triples=10_000, **settings)
    finish(job)
    last, model = (
        evaluate(scorers_of(load(folder), with_vectors=False)[0], benchmarks)
        for folder in (job.run.checkpoint(20), job.run.model)
    )
    assert last == model


def test_tensorboard_marks_the_stages(potential_run):
    events = EventAccumulator(potential_run.training_events.url).Reload()
    stages = {event.step: event.value for event in events.Scalars("1_overview/6_stage")}
    assert (stages[200], stages[400]) == (1, 2)
    assert [event.step for event in events.Tensors("stages/text_summary")] == [0, 200]
