"""`make soak`: runs that are killed again and again, on a disk that fails and fills up."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest

import fire_dist
from benchmarks.generated import spelled
from fire_dist.query.model import parts_of
from fire_dist.storage.run import Run
from tests.helpers import POTENTIAL, assert_same, flags, wait_for

KILLS = 100
STEPS = 1500
STAGES = ("preparing", "teacher", "map and tuning", "senses", "scoring")
LONGEST_LIFE = 0.12  # of an unbroken run's time

# Python runs this in the command's process and in those of its tasks.
FAILING_DISK = """
import errno, os, random, sys

chance, disk = random.Random(os.environ["SOAK_SEED"]), os.environ["SOAK_DISK"]
EVENTS = "open", "os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.scandir", "os.listdir"


def fail(event, arguments):
    if event in EVENTS and str(arguments[0]).startswith(disk) and chance.random() < 0.01:
        raise OSError(errno.EIO, "Input/output error", arguments[0])


sys.addaudithook(fail)
"""


@pytest.fixture
def disk(tmp_path):
    (tmp_path / "disk").mkdir()
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=400m", "disk", tmp_path / "disk"], check=True
    )
    yield tmp_path / "disk"
    subprocess.run(["umount", "--lazy", tmp_path / "disk"], check=True)


def write_text(folder):
    """Each line keeps to one of 100 topics, and neighbouring topics share words and stems."""
    folder.mkdir()
    spellings = np.array([spelled(1 + row // 50 + 101 * (row % 50), 101) for row in range(5020)])
    chance = np.random.default_rng(0)
    for name in "abcd":
        words = chance.integers(100, size=(40_000, 1)) * 50 + chance.integers(70, size=(40_000, 12))
        np.savetxt(folder / f"{name}.txt", spellings[words], "%s")


def stage_of(run):
    if run.is_finished and not run.awaits_senses:
        return "scoring"
    if STEPS in run.checkpoint_steps():
        return "senses"
    if (run.teacher / "manifest.json").exists():
        return "map and tuning"
    return "teacher" if (run.dataset / "manifest.json").exists() else "preparing"


def fill(disk):
    with suppress(OSError), open(disk / "ballast", "wb", buffering=0) as ballast:
        while True:
            ballast.write(bytes(2**20))


class Soak:
    def __init__(self, folder, disk, pairs_file):
        self.folder, self.disk, self.chance = folder, disk, random.Random(0)
        self.kills, self.faults = Counter(), Counter()
        settings = {"triples": STEPS * 8000, "batch": 8000, "checkpoint_seconds": 0.3}
        self.flags = flags(**POTENTIAL, **settings, pairs=pairs_file)
        write_text(folder / "text")
        (folder / "sitecustomize.py").write_text(FAILING_DISK)

    def start(self, run, **variables):
        command = [
            sys.executable,
            "-m",
            "jobs",
            "train",
            self.folder / "text",
            "--out",
            run.folder.url,
        ]
        with open(self.folder / "log", "w") as log:
            output = {"stdout": log, "stderr": log, "start_new_session": True}
            return subprocess.Popen([*command, *self.flags], env=os.environ | variables, **output)

    def live(self, run, seconds):
        """One life of the command. Returns whether it came to its end."""
        fault = self.chance.choice(["none", "none", "storage errors", "full disk"])
        self.faults[fault] += 1
        variables = {}
        if fault == "storage errors":
            path = f"{self.folder}:{os.environ.get('PYTHONPATH', '')}"
            seed = str(self.chance.random())
            variables = {"PYTHONPATH": path, "SOAK_DISK": str(self.disk), "SOAK_SEED": seed}
        process = self.start(run, **variables)
        log = self.folder / "log"
        wait_for(lambda: log.read_text() or (run.folder / "dataset/work").exists())
        for is_last in False, True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(self.chance.uniform(0, seconds / 2))
            if fault == "full disk" and not is_last:
                fill(self.disk)
        if process.poll() is None:  # alone, or with its tasks' processes
            self.chance.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
            process.wait()
            self.kills[stage_of(run)] += 1
        (self.disk / "ballast").unlink(missing_ok=True)
        expected = (0, -9) if fault == "none" else (0, -9, 2)
        assert process.returncode in expected, log.read_text()
        return process.returncode == 0


def test_every_broken_run_ends_on_the_model_of_an_unbroken_one(disk, pairs_file, tmp_path):
    soak, unbroken = Soak(tmp_path, disk, pairs_file), Run(tmp_path / "unbroken")
    assert soak.start(Run(tmp_path / "compiling")).wait() == 0
    began = time.monotonic()
    assert soak.start(unbroken).wait() == 0
    life, expected = LONGEST_LIFE * (time.monotonic() - began), fire_dist.load(unbroken.folder)

    runs = 0
    while soak.kills.total() < KILLS:
        runs += 1
        run, seconds = Run(disk / "run"), life
        while not soak.live(run, seconds):
            seconds *= 1.1  # so that a long stage ends too
        model = fire_dist.load(run.folder)
        assert_same(model, expected)
        assert parts_of(model).contents.senses.senses.equals(
            parts_of(expected).contents.senses.senses
        )
        unseen = spelled(1 + 101 * 77, 101)
        assert np.array_equal(model.vectors, expected.vectors)
        assert np.array_equal(model.vector(unseen), expected.vector(unseen))
        assert (run.scores / "model.json").read() == (unbroken.scores / "model.json").read()
        shutil.rmtree(run.folder.url)
        print(f"run {runs}: kills {dict(soak.kills)}, lives {dict(soak.faults)}", flush=True)
    assert set(soak.kills) == set(STAGES)
