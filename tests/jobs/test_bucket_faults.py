"""A bucket that times out, refuses, or is taken over."""

import gzip
import io
import threading
import zipfile

import pytest
from botocore.exceptions import ReadTimeoutError
from s3fs import S3FileSystem
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from eval import watcher
from fire_dist import UserError
from fire_dist.executor import in_process
from fire_dist.storage import lock
from fire_dist.storage.location import Location
from fire_dist.storage.lock import LeaseLostError, exclusive
from fire_dist.storage.run import Run
from fire_dist.storage.tensorboard import TensorBoard
from fire_dist.training.loop import train
from preprocessing.prepare import prepare
from tests.helpers import make_job, stop_at, toy_text, wait_for


@pytest.fixture(autouse=True)
def _no_long_waits(monkeypatch):
    monkeypatch.setattr(lock, "HEARTBEAT_SECONDS", 0.2)


@pytest.fixture
def folder(s3, request):
    return Location(f"s3://bucket/{request.node.originalname}")


def contents(folder):
    return {path: entry["ETag"] for path, entry in folder.fs.find(folder.url, detail=True).items()}


def time_out(monkeypatch, name, times):
    """Reading that file fails so many times, once s3fs has given up."""
    read, left = S3FileSystem._cat_file, iter(range(times))

    async def failing(fs, path, *arguments, **options):
        if path.endswith(name) and next(left, None) is not None:
            raise ReadTimeoutError(endpoint_url=path)
        return await read(fs, path, *arguments, **options)

    monkeypatch.setattr(S3FileSystem, "_cat_file", failing)
    monkeypatch.setattr(S3FileSystem, "cachable", False)  # an instance binds its methods
    monkeypatch.setattr(S3FileSystem, "_cache", {})


def zipped(data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr("b.txt", data)
    return archive.getvalue()


@pytest.mark.parametrize(("name", "pack"), [("b.gz", gzip.compress), ("b.zip", zipped)])
def test_a_time_out_never_costs_finished_work(folder, monkeypatch, tmp_path, name, pack):
    folder, text = folder / f"with-{name}-files", toy_text(400).encode()
    (folder / "a.gz").write(gzip.compress(text))
    (folder / name).write(pack(text))
    time_out(monkeypatch, name, 1)
    with pytest.raises(OSError, match=r"bucket failed.*ReadTimeoutError"):
        prepare([folder], tmp_path, piece_chars=5000)
    assert list(tmp_path.glob("work/*-000000.done"))
    assert prepare([folder], tmp_path, piece_chars=5000).tokens == 2 * 400 * 11


def test_a_held_folder_is_refused_and_a_lapsed_lease_is_taken(folder, monkeypatch):
    monkeypatch.setattr(lock, "HEARTBEAT_SECONDS", 1)  # a busy machine can stall for a second
    (folder / ".lock").write(b"of a process that was killed")
    with exclusive(folder), pytest.raises(UserError, match="in use by another"), exclusive(folder):
        pass
    assert not folder.exists()


def test_a_trainer_that_lost_its_lease_writes_nothing_more(folder, dataset):
    def taken_over(progress):
        if progress.step == 210:  # the loop commits a checkpoint at a report after it is written
            wait_for((job.run.checkpoint(200) / "moments-0.safetensors").exists)
            wait_for((job.run.checkpoint(200) / "rows-0.safetensors").exists)
            threading.Event().wait(0.5)
        if progress.step == 250:
            wait_for(lambda: job.run.checkpoint_steps() == [100, 200])
            wait_for(lambda: (folder / ".lock").write(b"another") or not lock_is_renewed())
            at_the_takeover.update(contents(folder))
        return progress.step == 260  # a graceful stop would save and prune

    def lock_is_renewed():
        threading.Event().wait(0.3)
        return (folder / ".lock").read() != b"another"

    at_the_takeover = {}
    with exclusive(folder) as held:
        job = make_job(dataset, held, {"checkpoint_steps": 100, "keep_checkpoints": 2})
        with pytest.raises(LeaseLostError):
            train(job, report=taken_over)
    assert contents(folder) == at_the_takeover


def test_a_role_that_may_not_delete_is_told_before_any_work(folder, monkeypatch):
    call = S3FileSystem._call_s3

    async def refusing(fs, method, *arguments, **options):
        if method == "delete_objects":  # S3 answers 200, and lists what it refused
            return {"Errors": [{"Code": "AccessDenied"}]}
        if method == "delete_object":
            raise PermissionError("Access Denied")
        return await call(fs, method, *arguments, **options)

    (folder / "checkpoints/step-1/rows").write(b"1")
    monkeypatch.setattr(S3FileSystem, "_call_s3", refusing)
    with pytest.raises(UserError, match="s3:DeleteObject"):
        (folder / "checkpoints/step-1").remove_files(["rows"])
    with pytest.raises(UserError, match="s3:DeleteObject"):
        exclusive(folder).__enter__()


def test_tensorboard_follows_the_events_in_a_bucket(folder):
    events = EventAccumulator(folder.url)
    with TensorBoard(folder) as tensorboard:
        for step in 1, 2:
            tensorboard.scalars({"loss": 0.5}, step)
            tensorboard.flush()
            assert [event.step for event in events.Reload().Scalars("loss")][-1] == step


@pytest.mark.parametrize("held", ["on a disk", "in a bucket", "from above"])
def test_a_watcher_waits_for_a_held_run_alone(folder, dataset, tmp_path, monkeypatch, held):
    monkeypatch.setattr(watcher, "PATIENCE_SECONDS", 1.5)
    monkeypatch.setattr(watcher, "POLL_SECONDS", 0.1)
    run, stop = Run(folder if held == "in a bucket" else tmp_path / "run"), threading.Event()
    train(make_job(dataset, run.folder), report=stop_at(1))
    following = watcher.Watcher(run)
    following._handled.update(run.checkpoint_steps())
    with exclusive(run.folder.parent if held == "from above" else run.folder):
        threading.Timer(2.5, stop.set).start()
        following.follow([], in_process, stop)
    with pytest.raises(UserError, match="no process has trained it"):
        following.follow([], in_process, threading.Event())
