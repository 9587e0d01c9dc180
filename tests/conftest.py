import os
import shutil
import signal
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
from hypothesis import settings

import fire_dist
from fire_dist.kernels.cpu.threads import use_threads
from fire_dist.query.model import parts_of
from fire_dist.text.vocabulary import Vocabulary
from fire_dist.training.loop import train
from jobs import cli
from preprocessing.prepare import prepare
from tests.fetch_models import FILES, SMALL_BERT
from tests.helpers import (
    INFLECTED,
    MARKUP,
    MATHEMATICS,
    POTENTIAL,
    QUICK,
    THREE_BANKS,
    finish,
    make_job,
    model_of,
    toy_pairs,
    toy_text,
)

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job begins without it
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


def pytest_collection_modifyitems(items):
    """The longest file first, so that a second process does all the others meanwhile."""
    items.sort(key=lambda item: item.path.name != "test_on_ray.py")


@pytest.fixture(scope="session", autouse=True)
def _own_cache_and_threads(tmp_path_factory):
    os.environ["FIRE_DIST_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    use_threads(2)


@pytest.fixture(autouse=True)
def _threads_restored():
    """A comparison trains on one thread, and the number of threads decides a table's last bits."""
    yield
    use_threads(2)


@pytest.fixture(scope="session")
def shared():
    if not os.environ.get("FIRE_DIST_TEST_DATA"):
        pytest.skip(
            "FIRE_DIST_TEST_DATA does not name the folder of reference checkpoints and benchmarks"
        )
    return Path(os.environ["FIRE_DIST_TEST_DATA"])


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "toy.txt"
    path.write_text(toy_text())
    return path


@pytest.fixture(scope="session")
def pairs_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("pairs") / "toy.csv"
    path.write_text("".join(f"{a},{b},{score}\n" for a, b, score in toy_pairs()))
    return path


@pytest.fixture(scope="session")
def dataset(corpus, tmp_path_factory):
    return prepare([corpus], tmp_path_factory.mktemp("dataset"), piece_chars=40_000)


@pytest.fixture(scope="session")
def run(dataset, tmp_path_factory):
    job = make_job(dataset, tmp_path_factory.mktemp("run"), {"checkpoint_steps": 100})
    train(job)
    return job.run


@pytest.fixture(scope="session")
def model(run):
    return fire_dist.load(run.folder)


@pytest.fixture(scope="session")
def potential_run(dataset, tmp_path_factory):
    folder = tmp_path_factory.mktemp("potential")
    job = make_job(dataset, folder, {"checkpoint_steps": 100}, **POTENTIAL)
    return finish(job)


@pytest.fixture(scope="session")
def potential(potential_run):
    return fire_dist.load(potential_run.folder)


@pytest.fixture(scope="session")
def inflected_run(tmp_path_factory):
    """A potential model's run, in whose language spelling says something."""
    folder = tmp_path_factory.mktemp("inflected")
    lines = toy_text(4000, topics=INFLECTED).splitlines()
    fire_dist.train(lines, folder, **QUICK | POTENTIAL | {"triples": 600_000, "dimensions": 16})
    return folder


@pytest.fixture(scope="session")
def inflected(inflected_run):
    return fire_dist.load(inflected_run)


@pytest.fixture(scope="session")
def _three_banks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("three-banks")
    fire_dist.train(toy_text(topics=THREE_BANKS).splitlines(), folder, **QUICK)
    return folder


@pytest.fixture
def banks(_three_banks, tmp_path):
    """A run of one's own, in which `bank` has three senses."""
    return shutil.copytree(_three_banks, tmp_path / "run")


@pytest.fixture(scope="session", params=["potential", "planar", "vectors"])
def _with_found_senses(request, tmp_path_factory):
    folder, lines = (
        tmp_path_factory.mktemp(request.param),
        toy_text(topics=THREE_BANKS).splitlines(),
    )
    records = [{"text": line, "year": 2000 + ("song" in line)} for line in lines]
    rate = 0.02 if request.param == "planar" else 0.1
    fire_dist.train(records, folder, request.param, **QUICK | {"learning_rate": rate})
    fire_dist.find_senses(folder)
    return folder


@pytest.fixture
def any_banks(_with_found_senses, tmp_path):
    """As `banks`, of each recipe. Its lines with `song` are of the year 2001, the rest of 2000."""
    return shutil.copytree(_with_found_senses, tmp_path / "run")


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs fire-dist in this process: (exit status, standard output, standard error)."""
    monkeypatch.setattr(cli.display, "start_log", lambda: None)

    def run_command(*arguments):
        try:
            cli.run(cli.commands, list(map(str, arguments)))
            status = 0
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return run_command


@pytest.fixture
def serve():
    """Starts a local HTTP server with a handler class, and gives its address."""
    servers = []

    def start(handler):
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="session")
def hostile(model):
    """With words that a page or a plot might take for more than text."""
    words = [{"water": MARKUP, "loan": MATHEMATICS}.get(word, word) for word in model.words]
    return model_of(model.table, Vocabulary(words, model.counts), parts_of(model).shape)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not shutil.which("chromium"):
        pytest.skip("chromium is not on the PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="session")
def bert():
    from huggingface_hub import snapshot_download

    try:
        return snapshot_download(SMALL_BERT, allow_patterns=FILES, local_files_only=True)
    except OSError:
        pytest.skip(f"{SMALL_BERT} is not in the cache: run python -m tests.fetch_models")
