"""The manual's walk-throughs, as they are written, on parts of the corpora that they name."""

import bz2
import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from gensim.models import KeyedVectors

import fire_dist

SHORT = "25M"  # triples
DOCS = Path("docs").resolve()


@pytest.fixture
def follow(command, tmp_path, monkeypatch):
    """Does all that a page says, in order. Gives its Python's names, and what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fire_dist, "train", partial(fire_dist.train, triples=SHORT))

    def run(page):
        printed = []
        names = {"print": lambda *values: printed.append(values)}
        steps = re.findall(r"(?:`(\S+)`[^`]*)?```(\w+)\n(.*?)```", (DOCS / page).read_text(), re.S)
        for file, language, code in steps:
            if language == "python":
                exec(code, names)
            elif language == "csv":
                Path(file).write_text(code)
            for line in code.splitlines() if language == "sh" else []:
                _, name, *arguments = shlex.split(line)
                shorter = ["--triples", SHORT] * (name in ("train", "shift"))
                status, _, error = command(
                    name, *arguments, *shorter, *["--top=1"] * (name == "shift")
                )
                assert status == 0, error
        return names, printed

    return run


def words(found):
    return {word for word, _ in found}


def test_from_gensim(follow, shared, tmp_path):
    (tmp_path / "corpus").mkdir()
    shutil.copy(min((shared / "data/wiki17").glob("*.bz2")), tmp_path / "corpus")
    _, printed = follow("from-gensim.md")
    (river,), (analogy,), (army, music), (is_known,), (guessed,), *_, (hits,), (odd,) = printed
    assert words(river) & {"rivers", "tributaries", "valley"}
    assert words(analogy) & {"queen", "daughter", "wife", "throne"}
    assert army > music and not is_known and "government" in words(guessed)
    assert (hits[0].position, odd) == (1, "water")
    exported = KeyedVectors.load_word2vec_format("vectors.txt")
    assert exported.similarity("war", "army") == pytest.approx(army, abs=1e-4)


def test_the_senses_of_a_domain_s_terms(follow, shared, tmp_path):
    lines = (
        bz2.decompress((shared / "data/domains/trials.txt.bz2").read_bytes()).decode().splitlines()
    )
    has_term = re.compile(r"\b(hr|arm|ms)\b", re.IGNORECASE).search
    (tmp_path / "trials.txt").write_text("\n".join(filter(has_term, lines)))
    follow("domain-terms.md")
    labels = pd.read_csv("tagged.csv")["sense_label"]
    assert f"reads: {', '.join(labels)}." in (DOCS / "domain-terms.md").read_text()


def test_change_over_time(follow, shared, tmp_path):
    speeches = pd.read_csv(shared / "data/domains/un-speeches.csv.bz2")
    speeches[::4].to_csv(tmp_path / "un-speeches.csv", index=False)
    names, _ = follow("change-over-time.md")
    found, change = names["found"], names["change"]
    assert change in found.changes[:10] and change.kind == "sense gained"
    assert change.turn[:4] in ("1990", "2000")
    shares = [period.shares.get(change.sense, 0) for period in found.timeline("climate")]
    assert max(shares[:4]) < 0.1 and min(shares[-2:]) > 0.9
    assert "sustainable" in [each.word for each in found.new_words[:20]]
    assert all(2000 <= year < 2010 for year in names["uses"]["year"].to_pylist())
    assert (tmp_path / "changes/report.html").exists()
