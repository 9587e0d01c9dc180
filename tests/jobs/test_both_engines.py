"""One run on both engines, from a folder whose files have the names of our packages."""

import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest

import fire_dist
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import cache_folder
from fire_dist.storage.run import Run
from tests.helpers import flags, wait_for
from tests.jobs.conftest import BIN, require_loopback, started


@pytest.fixture
def folder(tmp_path):
    for name in "eval", "preprocessing", "jobs":
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the file of the user was run')")
    return tmp_path


def listening_beyond_loopback(processes):
    pids = {process.pid for process in processes}
    sockets = [each for each in psutil.net_connections() if each.pid in pids]
    addresses = [each.laddr for each in sockets if each.status == psutil.CONN_LISTEN]
    return [each for each in addresses if not each.ip.endswith("127.0.0.1") and each.ip != "::1"]


def test_they_give_the_same_and_each_resumes_the_other(folder, corpus, pairs_file):
    require_loopback()
    environment = os.environ | {"PYTHONPATH": ".", "HOME": str(folder)}  # Ray has no token there
    options = {"cwd": folder, "env": environment}
    length = flags(triples=6_000_000, batch=4000, threads=1, checkpoint_steps=200, pairs=pairs_file)
    train = [BIN / "fire-dist", "train", corpus, *length]
    mixed = Run(folder / "mixed")

    def go_on_and_stop(engine, number):
        before, log = mixed.checkpoint_steps(), folder / f"{engine}.log"
        with started([*train, "--out", "mixed", "--engine", engine], log, **options) as driver:
            wait_for(lambda: mixed.checkpoint_steps() != before or driver.poll() is not None)
            family = psutil.Process(driver.pid).children(recursive=True)
            assert not any("dashboard.py" in " ".join(each.cmdline()) for each in family)
            assert listening_beyond_loopback(family) == []
            driver.send_signal(number)
            assert driver.wait(120) == 128 + number
        assert f"training from step {max(before, default=0)} " in log.read_text()
        assert not mixed.is_finished
        return log.read_text()

    unbroken = subprocess.run([*train, "--out", "unbroken"], capture_output=True, **options)
    assert unbroken.returncode == 0, unbroken.stderr
    assert b"Ray" not in unbroken.stderr

    assert "Traceback" not in go_on_and_stop("local", signal.SIGINT)
    (folder / "mixed/dataset/shards/000000.arrow").unlink()  # so that Ray prepares the text anew
    on_ray = go_on_and_stop("ray", signal.SIGTERM)
    assert "starting Ray" in on_ray
    assert "token" not in on_ray.replace("tokens", "")
    assert "authentication token" in (cache_folder() / "ray.log").read().decode()

    stopped_at = mixed.checkpoint_steps()[-1]
    resumed = subprocess.run([*train, "--out", "mixed"], capture_output=True, **options)
    assert f"training from step {stopped_at} ".encode() in resumed.stderr
    assert resumed.stdout == unbroken.stdout
    assert (
        Dataset(mixed.dataset).stored.manifest
        == Dataset(folder / "unbroken/dataset").stored.manifest
    )
    assert np.array_equal(
        fire_dist.load(mixed.model).table, fire_dist.load(folder / "unbroken").table
    )


def test_the_pool_does_not_import_from_the_user_s_folder(folder, corpus):
    for name in "tokenize", "random":
        shutil.copy(folder / "eval.py", folder / f"{name}.py")
    command = [BIN / "fire-dist", "prepare", corpus, "--out", "data"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_python_m_jobs_beside_the_user_s_files(folder, corpus):
    (folder / "jobs.py").unlink()
    command = [sys.executable, "-m", "jobs", "prepare", corpus, "--out", "data"]
    assert "tokens: 22,000" in subprocess.check_output(command, cwd=folder, text=True)


def test_a_program_keeps_its_own_modules_unless_it_asks_for_ours(folder, run):
    (folder / "preprocessing.py").write_text("OWNER = 'the user'")
    program = f"""
import fire_dist
from fire_dist import plot
import preprocessing
model = fire_dist.load({run.folder.url!r})
plot.figure(model, "bank")
fire_dist.prefer_own_packages()
from eval.scorers import Scorer, scorers_of
print(preprocessing.OWNER, isinstance(scorers_of(model)[0], Scorer))
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True)
    assert printed == "the user True\n"
