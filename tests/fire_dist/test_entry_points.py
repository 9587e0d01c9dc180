import logging
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
import torch

import fire_dist
from fire_dist.errors import UserError, in_python
from fire_dist.training import loop
from tests.helpers import QUICK, assert_same, separation, toy_text

VECTORS = QUICK | {"recipe": "vectors", "learning_rate": 0.1}


def lines(seed=0):
    yield from toy_text(seed=seed).splitlines()


def state_of_the_process():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    logger = logging.getLogger("fire_dist")
    log = list(logger.handlers), logger.level, logger.propagate
    children = {child.pid for child in psutil.Process().children(recursive=True)}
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
    run_steps = loop._run_steps

    def interrupted(job, table, first_step, report, tensorboard):
        def press_ctrl_c(progress):
            if progress.step == 100:
                signal.raise_signal(signal.SIGINT)
            return report(progress)

        return run_steps(job, table, first_step, press_ctrl_c, tensorboard)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "_run_steps", interrupted)
        fire_dist.train(lines(), tmp_path / "run", **VECTORS)
    assert fire_dist.load(tmp_path / "run").history["step"] == 100
    assert_same(
        fire_dist.train(lines(), tmp_path / "run", **VECTORS), fire_dist.train(corpus, **VECTORS)
    )
    with pytest.raises(UserError, match=r"other files or settings .* use a new `out`"):
        fire_dist.train(lines(seed=1), tmp_path / "run", **VECTORS)
    assert fire_dist.load(tmp_path / "run").history["step"] == 400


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
    assert "so `min_count` has no effect" in logged


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vector_size": 50}, "no setting 'vector_size'; did you mean 'parameters'"),
        ({"window": 0}, "window must be"),
        ({"dim": 3}, "leave out `dim` and `fixed_mass`"),
        ({"recipe": "skipgram"}, "no recipe 'skipgram'"),
        ({"out": Path(__file__).parent}, "already holds other files"),
    ],
)
def test_a_mistake_is_found_before_the_stream_is_touched(settings, message):
    stream = iter(["a b", "c d"])
    with pytest.raises(UserError, match=message):
        fire_dist.train(stream, **settings)
    assert next(stream) == "a b"


def test_flags_become_arguments():
    assert in_python("a--b.txt: lower --min-count, or pass --format text to read it") == (
        "a--b.txt: lower `min_count`, or pass `format='text'` to read it"
    )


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
