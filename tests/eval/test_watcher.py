import threading

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from eval import watcher as module
from eval.suite import gather_pieces
from eval.watcher import Watcher
from fire_dist.location import Location
from fire_dist.spread import in_process
from fire_dist.training.loop import train
from tests.helpers import make_job, wait_for


@pytest.fixture
def pieces(pairs_file):
    return gather_pieces(None, ["heldout"], [Location(pairs_file)])


def events_of(run):
    return EventAccumulator((run.tensorboard / "eval").url).Reload()


def test_checkpoints_are_scored_as_they_appear_and_only_once(dataset, pieces, tmp_path):
    job = make_job(dataset, tmp_path, {"checkpoint_steps": 200})
    watcher = Watcher(job.run)
    following = threading.Thread(target=watcher.follow, args=[pieces, in_process, threading.Event()])
    train(job, report=lambda progress: progress.step == 200)
    following.start()
    wait_for((tmp_path / "scores/step-000000000200.json").exists)
    train(job)
    following.join()
    results = watcher.finish(pieces, in_process)

    def forbidden(work, items, label):
        raise AssertionError("everything was scored already")

    assert Watcher(job.run).finish(pieces, forbidden) == results
    events = events_of(job.run)
    assert [event.step for event in events.Scalars("pairs/toy/strict_spearman")] == [200, 400]
    assert [event.step for event in events.Images("fields/bank")] == [200, 400]
    assert events.Scalars("heldout/corpus/strict_loss")[-1].value == pytest.approx(results[-1].score)


def test_a_checkpoint_pruned_under_it_is_passed_over(dataset, pieces, tmp_path, monkeypatch):
    job, load = make_job(dataset, tmp_path, {"checkpoint_steps": 150}), module.load_table_model
    train(job)

    def pruned_first(folder):
        if folder.name.endswith("150"):
            (folder / "rows-0.safetensors").remove()
        return load(folder)

    monkeypatch.setattr(module, "load_table_model", pruned_first)
    Watcher(job.run).finish(pieces[:1], in_process)
    assert job.run.scores.names() == ["model.json", "step-000000000300.json"]
