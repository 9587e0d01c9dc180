"""A model in a service: forked workers, and an install without the trainer's libraries."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SMALL = Path(".venv/small").absolute()
FORKING = """
import multiprocessing, sys, fire_dist
from tests.helpers import random_model, toy_text

def answer(word):
    found = [model.neighbors(word, 1)[0][0] for model in models]
    return [*found, *models[0].tag_texts([f"{word} bank"])[0], len(models[1].senses(word))]

def train(seed):
    lines = toy_text(200).splitlines()
    return fire_dist.train(lines, recipe="vectors", triples=5000, seed=seed).table.sum()

words = ["<filler>%d" % number for number in range(3000)]
models = [fire_dist.train(sys.argv[1], triples=20_000), fire_dist.load(sys.argv[2])]
models.append(random_model(["river", "song", *words], dim=3))  # its kernel is torch
expected = [list(map(answer, ["river", "song"])), [train(0)]]
with multiprocessing.get_context("fork").Pool(2) as pool:
    tasks = pool.map_async(answer, ["river", "song"]), pool.map_async(train, [0])
    assert [task.get(300) for task in tasks] == expected
"""


def test_forked_workers_answer_and_train_after_the_parent_has(dataset, run):
    subprocess.run([sys.executable, "-c", FORKING, dataset.folder.url, run.folder.url], check=True)


QUERIES = """
import json, sys, fire_dist

model = fire_dist.load(sys.argv[1])
texts = ["Dr. Lee's boat isn't by the bank of the lake, café.", "The bank gave a loan."]
answers = {
    "neighbors": [word for word, _ in model.neighbors(model["bank#2"] + "song")],
    "senses": [sense.words for sense in model.senses("bank")],
    "tagged": model.tag_texts(texts),
    "found": model.search("fish in a river", texts)[0].position,
}
figures = [*model.tag("bank", texts).ravel(), *model.encode(texts)[0], model.overlap("mud", "lake")]
heavy = list({"torch", "ray", "numba", "sklearn", "scipy", "nltk"} & set(sys.modules))
print(json.dumps([answers, list(map(float, figures)), heavy]))
"""


@pytest.fixture
def python():
    if not SMALL.exists():
        pytest.skip("there is no small install: run make .venv/small/installed")
    return SMALL / "bin/python"


def test_the_small_install_answers_as_the_whole_one(python, potential, tmp_path):
    for absent in "torch", "ray", "numba", "sklearn", "scipy":
        assert subprocess.run([python, "-c", f"import {absent}"], capture_output=True).returncode
    potential.save(tmp_path / "model.zip")
    small, whole = (
        json.loads(subprocess.check_output([each, "-c", QUERIES, tmp_path / "model.zip"]))
        for each in (python, sys.executable)
    )
    assert small[0] == whole[0]
    assert small[1] == pytest.approx(whole[1], abs=1e-5)
    assert whole[2] == []

    command = [python, "-m", "fire_dist"]
    tagged = subprocess.check_output(
        [*command, "tag", tmp_path / "model.zip", "-"], input=b"a bank"
    )
    assert tagged.startswith(b"a bank#")
    refused = subprocess.run(
        [*command, "train", "x", "--out", tmp_path / "run"], capture_output=True
    )
    assert (refused.returncode, b"is not installed" in refused.stderr) == (2, True)


def test_the_small_install_is_under_300_mb(python):
    files = [file for file in SMALL.rglob("*") if file.is_file() and not file.is_symlink()]
    assert 100e6 < sum(file.stat().st_size for file in files) < 295e6  # and 1 MB is ours
