import logging
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from logging.handlers import BufferingHandler
from pathlib import Path

import psutil
import pytest
import torch

import fire_dist
from fire_dist.errors import UserError
from fire_dist.training import loop
from tests.helpers import QUICK, assert_same, separation, toy_text

VECTORS = QUICK | {"recipe": "vectors", "learning_rate": 0.1}


def lines(seed=0):
    yield from toy_text(seed=seed).splitlines()


def state_of_the_process():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    logger = logging.getLogger("fire_dist")
    log = list(logger.handlers), logger.level, logger.propagate
    children = {
        child.pid
        for child in psutil.Process().children(recursive=True)
        if "resource_tracker" not in " ".join(child.cmdline())
    }
    return handlers, log, children, torch.get_num_threads(), list(sys.meta_path)


def test_a_stream_gives_a_model_with_senses_and_leaves_nothing_behind(
    capsys, tmp_path, monkeypatch
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    before = state_of_the_process()
    model = fire_dist.train(lines(), **QUICK | {"learning_rate": 0.1}, threads=1)
    assert state_of_the_process() == before
    assert not list(tmp_path.glob("fire-dist*"))
    assert separation(model.similarity) > 0.95
    assert model.count_senses("bank") == 2
    assert "200,000 triples in 400 steps" in capsys.readouterr().err


def test_a_stopped_run_resumes_from_a_new_stream(dataset, corpus, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        signal_at_step_100(patch, signal.SIGINT)
        fire_dist.train(lines(), tmp_path / "run", **VECTORS)
    assert fire_dist.load(tmp_path / "run").info()["step"] == 100
    assert_same(
        fire_dist.train(lines(), tmp_path / "run", **VECTORS), fire_dist.train(corpus, **VECTORS)
    )
    with pytest.raises(UserError, match=r"other files or settings .* use a new --out"):
        fire_dist.train(lines(seed=1), tmp_path / "run", **VECTORS)
    assert fire_dist.load(tmp_path / "run").info()["step"] == 400


def test_token_lists_are_not_split_again_and_any_thread_may_train():
    tokens = ([*line.split(), "u.s.a./c++"] for line in lines())
    with ThreadPoolExecutor(1) as thread:
        model = thread.submit(fire_dist.train, tokens, **VECTORS).result()
    assert model.tokens("River U.S.A./C++") == ["river", "u.s.a./c++"]
    assert "u.s.a./c++" in model


def test_scores_are_shown_if_they_are_asked_for(dataset, pairs_file, capsys):
    fire_dist.train(dataset, **VECTORS, pairs=pairs_file, tasks=["heldout"], min_count=3)
    printed, logged = capsys.readouterr()
    assert "spearman" in printed and "loss" in printed
    assert "so --min-count has no effect" in logged


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vector_size": 50}, "no setting 'vector_size'; did you mean 'dimensions'"),
        ({"window": 0}, "window must be"),
        ({"dim": 3}, "leave out --dim and --fixed-mass"),
        ({"recipe": "skipgram"}, "no recipe 'skipgram'"),
        ({"out": Path(__file__).parent}, "already holds other files"),
    ],
)
def test_a_mistake_is_found_before_the_stream_is_touched(settings, message):
    stream = iter(["a b", "c d"])
    with pytest.raises(UserError, match=message):
        fire_dist.train(stream, **settings)
    assert next(stream) == "a b"


def test_a_message_that_names_a_flag_says_how_python_spells_it():
    with pytest.raises(UserError, match="lower --min-count") as caught:
        fire_dist.train(["a b", "c d"])
    assert "min_count=2" in caught.value.__notes__[0]


def test_a_user_s_handler_gets_the_messages(capsys):
    handler, logger = BufferingHandler(1000), logging.getLogger("fire_dist")
    logger.addHandler(handler)
    try:
        fire_dist.train(lines(), **VECTORS | {"triples": 1000})
    finally:
        logger.removeHandler(handler)
    messages = "\n".join(record.getMessage() for record in handler.buffer)
    assert "dataset: 22,000 tokens" in messages and "the first step is done" in messages
    assert "the first step" not in capsys.readouterr().err


def signal_at_step_100(monkeypatch, number):
    run_steps = loop._run_steps

    def interrupted(job, table, first_step, report, tensorboard):
        def send(progress):
            if progress.step == 100:
                signal.raise_signal(number)
            return report(progress)

        return run_steps(job, table, first_step, send, tensorboard)

    monkeypatch.setattr(loop, "_run_steps", interrupted)


def test_an_ignored_signal_stops_nothing(dataset, monkeypatch):
    signal_at_step_100(monkeypatch, signal.SIGINT)
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        assert fire_dist.train(dataset, **VECTORS).info()["step"] == 400
    finally:
        signal.signal(signal.SIGINT, before)


KILLED = """
import os, sys, fire_dist

def texts():
    yield from ["a secret line"] * 100_000
    os.kill(os.getpid(), int(sys.argv[1]))

fire_dist.train(texts())
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_text_in_the_temporary_folder(tmp_path, number):
    command = [sys.executable, "-c", KILLED, str(int(number))]
    ended = subprocess.run(command, env=os.environ | {"TMPDIR": str(tmp_path)}, capture_output=True)
    assert ended.returncode == -number
    assert not list(tmp_path.glob("fire-dist*"))


SCRIPT = """
import preprocessing
import fire_dist

def texts():
    from jobs import LINES
    yield from map(preprocessing.clean, LINES)

for _ in range(2):
    model = fire_dist.train(texts(), recipe="vectors", triples=1000)
import eval, jobs, preprocessing
print(len(model), eval.MINE, len(jobs.LINES), preprocessing.clean("A"))
"""


def test_a_script_needs_no_guard_and_keeps_its_own_modules(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "preprocessing.py").write_text("clean = str.lower")
    (tmp_path / "jobs.py").write_text("LINES = ['A b c'] * 100")
    (tmp_path / "eval.py").write_text("MINE = 1")
    printed = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    assert printed == "4 1 100 a\n"
