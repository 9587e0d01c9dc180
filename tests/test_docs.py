"""The manual says what the product does."""

import re
import shlex
from functools import partial
from pathlib import Path

import msgspec
import pytest
import torch

import fire_dist
from fire_dist.families.settings import Settings
from fire_dist.induction.edits import Edit
from fire_dist.storage.run import Run
from jobs.cli import commands
from tests import oldest, reference
from tests.helpers import INFLECTED, QUICK, STEMS, TOPICS, blocks, toy_text

PAGES = [Path("README.md"), Path("CHANGELOG.md"), *sorted(Path("docs").glob("*.md"))]


@pytest.mark.parametrize("file", reference.PAGES, ids=str)
def test_the_pages_that_come_from_the_code_are_current(file):
    assert file.read_text() == reference.page(file), "run python -m tests.reference"


@pytest.fixture
def run_examples(tmp_path, monkeypatch):
    """Runs a page's Python among the files that it names. Training is cut short."""

    def run(page, trained=None, topics=TOPICS):
        source = "\n".join(blocks(Path(page), "python"))
        new_text = toy_text(seed=1).replace("cheese", "rock").replace("drum", "rock")
        texts = {
            "corpus": toy_text(topics=topics),
            "1995": toy_text().replace("drum", "rock"),
            "2020": new_text,
        }
        for name, text in texts.items():
            (tmp_path / name).mkdir()
            (tmp_path / name / "text.txt").write_text(text)
        if trained:
            (tmp_path / "runs").mkdir()
            (tmp_path / "runs/mine").symlink_to(trained.folder.url)
        monkeypatch.chdir(tmp_path)
        for name in "train", "shift":
            monkeypatch.setattr(fire_dist, name, partial(getattr(fire_dist, name), **QUICK))
        names = {}
        exec(source, names)
        return names

    return run


@pytest.mark.parametrize("trained", ["run", "potential_run"])
def test_the_examples_of_queries_run(run_examples, trained, request):
    names = run_examples("docs/using-a-model.md", request.getfixturevalue(trained))
    assert "bank" in names["model"]


def test_the_examples_of_training_run(run_examples):
    assert "bank" in run_examples("docs/training.md")["model"]


def test_the_readme_s_example_guesses_a_word(run_examples):
    topics = INFLECTED | {"music": INFLECTED["music"] + ["guitarist"] * 4}
    model = run_examples("README.md", topics=topics)["model"]
    assert "guitarrist" not in model
    assert "guitarist" in dict(model.most_similar("guitarrist"))


def test_the_examples_of_senses_run(run_examples, potential_run):
    (edits,) = blocks(Path("docs/senses.md"), "json")
    names = run_examples("docs/senses.md", potential_run)
    assert names["tagged"]["id"].to_pylist() == ["A-1", "A-1"]
    assert len(msgspec.json.decode(edits, type=list[Edit])) == 6


def test_the_examples_of_spacy_run(run_examples, inflected_run):
    names = run_examples("docs/spacy.md", Run(inflected_run))
    model, doc, unseen = names["model"], names["doc"], STEMS["food"][0] + "teds"
    assert (doc.spans["senses"][0].text, doc.spans["senses"][0].label_) == (
        "Bank",
        model.sense_in("bank", doc.text).id,
    )
    assert names["nlp"](unseen)[0].vector @ model.vector("bread") > 0.5
    bank, loan = names["spacy"].load("pipeline")("Bank loan")
    assert bank.similarity(loan) == pytest.approx(model.cosine("bank", "loan"), abs=1e-5)


def test_the_example_of_two_corpora_runs(run_examples):
    assert run_examples("docs/change.md")["found"].changes[0].word == "rock"


def test_the_architecture_s_example_is_a_family():
    names = {}
    exec(*blocks(Path("docs/architecture.md"), "python"), names)
    family = names["Biased"](**names["Biased"].sizes_for(50))
    rows = family.initial_rows(3, Settings(), torch.Generator())
    assert (rows.shape, family.similarity(rows[:, None], rows).shape) == ((3, 50), (3, 3))


def test_every_command_in_the_docs_parses():
    lines = [
        line
        for page in PAGES
        for block in blocks(page, "sh")
        for line in block.replace("\\\n", " ").splitlines()
    ]
    calls = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("fire-dist ")
    ]
    for name, *arguments in calls:
        commands.commands[name].make_context(name, arguments)
    assert {name for name, *_ in calls} == set(commands.commands)


def test_the_lower_bounds_are_constraints_that_pip_reads():
    pins = list(oldest.constraints())
    assert all(re.fullmatch(r"[\w.-]+==[\d.]+", pin) for pin in pins)
    assert {"numba", "ray", "gensim"} <= {pin.partition("==")[0] for pin in pins}


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert anchor in [
                title.lower().replace(" ", "-").replace("'", "").replace(".", "").replace(",", "")
                for title in re.findall(r"(?m)^#+ (.*)", target.read_text())
            ]
