import errno
import logging
import math
import os
import signal
import sys
import threading
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from fire_dist import UserError, load
from fire_dist.config.settings import Execution
from fire_dist.storage import stored
from fire_dist.training import loop
from jobs.engines import base, local, machine
from jobs.engines.choice import open_engine, uses_ray
from jobs.engines.local import LocalEngine
from tests.helpers import TOPICS, flags, make_job, toy_text, wait_for
from tests.jobs.conftest import started
from tests.jobs.engines import work


@pytest.fixture(scope="module")
def engine():
    with LocalEngine() as engine:
        yield engine


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(
    ("asked", "variables", "expected"),
    [
        ({}, {}, False),
        ({}, {"RAY_ADDRESS": ""}, False),
        ({}, {"RAY_ADDRESS": "127.0.0.1:6379"}, True),
        ({}, {"RAY_ADDRESS": "http://127.0.0.1:8265"}, False),
        ({}, {"RAY_JOB_CONFIG_JSON_ENV_VAR": "{}"}, True),
        ({"workers": "2"}, {}, True),
        ({"workers": "1:2"}, {}, True),
        ({"engine": "Ray"}, {}, True),
        ({"engine": "local", "workers": "1:2"}, {"RAY_ADDRESS": "127.0.0.1:6379"}, False),
    ],
)
def test_the_choice_of_an_engine(monkeypatch, asked, variables, expected):
    monkeypatch.setattr(os, "environ", variables)
    assert uses_ray(Execution(**asked)) == expected


def test_it_has_one_training_worker(engine):
    assert engine.place(Execution(workers="1:8", threads=1)).workers == "1"
    with pytest.raises(UserError, match="one training worker, not 2"):
        open_engine(Execution(engine="local", workers="2"))
    with pytest.raises(UserError, match="this machine can hold 0 workers"):
        engine.place(Execution(threads=100_000))


def test_outputs_come_in_order_and_log_lines_reach_the_driver(engine, caplog):
    with caplog.at_level(logging.INFO, "fire_dist"):
        assert list(engine.execute(work.sleep_and_log, [0.5, 0, 0.1], "")) == [0.5, 0, 0.1]
    assert sorted(caplog.messages) == ["slept 0", "slept 0.1", "slept 0.5"]


def test_a_limit_of_one_keeps_to_one_process(engine):
    pids = set(engine.execute(work.pid, range(6), "", limit=1))
    assert len(pids - {os.getpid()}) == 1


def test_a_storage_error_stays_one_line(engine, tmp_path):
    with pytest.raises(OSError, match=r"^\[Errno 2\] No such file or directory: '\S+/gone'$"):
        list(engine.execute(Path.read_text, [tmp_path / "gone"], ""))


def test_a_fault_in_a_task_keeps_its_traceback_and_printing_does_no_harm(engine):
    with pytest.raises(ValueError, match="math domain error") as raised:
        list(engine.execute(math.sqrt, [4, -1], ""))
    assert "jobs/engines/tasks.py" in str(raised.value.__cause__)
    assert list(engine.execute(print, ["noise"], "")) == [None]


def test_a_task_whose_process_dies_runs_again_but_not_for_ever(engine, tmp_path):
    tasks = [(tmp_path / "twice", 2), (tmp_path / "never", 0)]
    assert list(engine.execute(work.die_at_first, tasks, "")) == [3, 1]
    with pytest.raises(UserError, match="died 3 times"):
        list(engine.execute(work.die_at_first, [(tmp_path / "always", 99)], ""))


def test_a_process_that_died_while_idle_is_replaced(engine):
    (pid,) = engine.execute(work.pid, [0], "")
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: has_ended(pid))
    assert pid not in list(engine.execute(work.pid, range(3), ""))


def test_work_beside_training_takes_idle_time_and_can_be_stopped(engine, tmp_path):
    beside = engine.execute_beside_training
    assert list(beside(os.sched_getscheduler, [0], "")) == [os.SCHED_IDLE]
    assert os.SCHED_IDLE not in list(engine.execute(os.sched_getscheduler, [0] * 4, ""))

    stop, file = threading.Event(), tmp_path / "pid"
    threading.Thread(target=lambda: wait_for(file.exists) and stop.set(), daemon=True).start()
    with pytest.raises(CancelledError):
        list(beside(work.hang, [file], "", stop))
    assert has_ended(int(file.read_text()))


def test_its_processes_end_with_a_driver_that_is_killed(tmp_path):
    file = tmp_path / "pid"
    with started([sys.executable, "-m", work.__name__, file], tmp_path / "log") as driver:
        wait_for(file.exists)
        driver.kill()
        wait_for(lambda: has_ended(int(file.read_text())), 60)


def test_training_goes_on_after_a_passing_error(engine, dataset, model, tmp_path, monkeypatch):
    put, errors = stored.put, [OSError(errno.EIO, "no answer")]

    def unreliable(file, data):
        if file.parent.name.endswith("200") and errors:
            raise errors.pop()
        return put(file, data)

    monkeypatch.setattr(stored, "put", unreliable)
    job = make_job(dataset, tmp_path, {"checkpoint_steps": 100, "threads": 2, "device": "cpu"})
    steps = []
    engine.train(job, lambda progress: steps.append(progress.step), threading.Event())
    assert (steps.count(100), steps.count(102)) == (1, 2)
    assert np.array_equal(load(tmp_path).table, model.table)


def test_extend_needs_no_ray(command, run, tmp_path):
    (tmp_path / "new.txt").write_text(toy_text(200, 1, {"music": ["song", "drum", "violin"]}))
    status, out, _ = command("extend", run.folder, tmp_path / "new.txt", "--out", tmp_path / "new")
    assert (status, load(tmp_path / "new").neighbors("violin", 1)[0][0] in TOPICS["music"]) == (
        0,
        True,
    )
    assert "new_words: 1\n" in out


def test_max_failures_counts_those_in_a_row(command, dataset, tmp_path, monkeypatch):
    def failing(job, device, report):
        attempts.append(job)
        raise OSError("no answer")

    attempts = []
    monkeypatch.setattr(loop, "train", failing)
    error = command("train", dataset.folder, "--out", tmp_path, *flags(max_failures=1))[2]
    assert (len(attempts), "failed 2 times" in error) == (2, True)


def test_what_tasks_wait_for_is_said_again_and_again(engine, monkeypatch, caplog):
    monkeypatch.setattr(base, "_REMINDER_SECONDS", 0.1)
    monkeypatch.setattr(local._LocalPool, "awaited", lambda pool: "a node")
    list(engine.execute(work.sleep_and_log, [1.6], ""))
    assert caplog.messages.count("1 tasks are waiting for a node") >= 2


@pytest.mark.parametrize(
    ("device", "visible", "is_said"),
    [("auto", "0", True), ("cpu", "0", False), ("auto", "", False)],
)
def test_a_gpu_that_torch_cannot_use_is_named(
    engine, tmp_path, monkeypatch, caplog, device, visible, is_said
):
    (tmp_path / "card").mkdir()
    (tmp_path / "card/vendor").write_text("0x10de\n")
    (tmp_path / "card/class").write_text("0x030200\n")
    monkeypatch.setattr(machine, "_PCI_DEVICES", tmp_path)
    monkeypatch.setattr(local, "usable_gpus", lambda: 0)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert engine.place(Execution(device=device)).device == "cpu"
    assert ("has a GPU, which torch" in caplog.text) == is_said
