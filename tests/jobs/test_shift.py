import csv
import json
import re

import pytest

import fire_dist
from fire_dist.errors import UnknownWordError, UserError
from tests.helpers import QUICK, TOPICS, toy_text

SETTINGS = QUICK | {"learning_rate": 0.1}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in SETTINGS.items()]
# In the new text `@drum` is a food too. A spreadsheet would take that word for a formula.
OLD = toy_text(seed=1).replace("drum", "@drum")
NEW = toy_text(seed=2).replace("drum", "@drum").replace("cheese", "@drum")


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("periods")
    (folder / "old.txt").write_text(OLD)
    (folder / "new.txt").write_text(NEW)
    return folder / "old.txt", folder / "new.txt", folder / "out"


@pytest.fixture(scope="module")
def found(texts):
    return fire_dist.shift(*texts, top=0, **SETTINGS)


def test_the_planted_word_leads_with_its_new_sense(found):
    change = found.changes[0]
    assert change == found["@DRUM"] == found[change.sense]
    assert (change.word, change.is_significant) == ("@drum", True)
    assert (change.old_count, change.new_count) == (OLD.count("@drum"), NEW.count("@drum"))
    assert change.old_share < 0.05 and change.new_share == pytest.approx(0.5, abs=0.1)
    assert found.model.senses(change.sense)[0].words[0] in TOPICS["food"]
    assert not found["bank"].is_significant


def test_each_side_has_its_own_neighbours_and_examples(found):
    before, after = found.usage("@drum")
    assert set(before.words[:5]) <= set(TOPICS["music"])
    assert set(after.words[:5]) & set(TOPICS["food"])
    assert after.shares[found["@drum"].sense] == pytest.approx(found["@drum"].new_share)
    for usage, text, topic in (before, OLD, "music"), (after, NEW, "food"):
        assert len(usage.examples) == 3
        for example in usage.examples:
            assert example.removesuffix(" .") in text
            assert set(example.removesuffix(".").split()) <= {*TOPICS[topic], "@drum"}


def test_the_picture_names_the_senses_and_their_shares(found):
    old, new, _ = found.figure("@drum").axes
    sense = found["@drum"].sense
    for axes, share in (old, found["@drum"].old_share), (new, found["@drum"].new_share):
        names = [text.get_text() for text in axes.get_legend().get_texts()]
        assert any(name.startswith(f"{share:.0%} {sense}:") for name in names)
    assert (old.get_xlim(), old.get_ylim()) == (new.get_xlim(), new.get_ylim())


def test_a_word_that_was_not_compared_says_why(found):
    with pytest.raises(UserError, match=r"not compared \(\d+ old uses, hardly any new\)"):
        found["cheese"]
    with pytest.raises(UnknownWordError):
        found["zebra"]


def test_the_command_takes_up_the_folder_and_writes_the_results(command, texts, found, caplog):
    old, new, out = texts
    trained_at = (out / "run/model/manifest.json").stat().st_mtime_ns
    (out / "pictures").mkdir(exist_ok=True)
    for name in "00009-earlier.png", "mine.png":
        (out / "pictures" / name).touch()
    words = "--top=1", "--word=Bank", "--word=cheese"
    status, printed, _ = command("shift", old, new, "--out", out, *words, *FLAGS)
    assert status == 0
    assert re.search(r"1 +@drum .* @drum#\d \(.*\) grew from \d% to \d\d%", printed)
    assert "'cheese' was not compared" in caplog.text
    assert (out / "run/model/manifest.json").stat().st_mtime_ns == trained_at

    report = json.loads((out / "changes.json").read_text())
    assert [entry["word"] for entry in report["words"]] == ["@drum", "bank"]
    assert report["words"][0]["new"]["examples"] == found.usage("@drum")[1].examples
    assert (out / report["words"][0]["picture"]).read_bytes().startswith(b"\x89PNG")
    assert (out / "pictures/mine.png").exists()
    assert (out / "pictures/00009-earlier.png").exists()
    with (out / "changes.csv").open() as file:
        ranking = list(csv.DictReader(file))
    assert [line["word"] for line in ranking[1:]] == [change.word for change in found.changes[1:]]
    assert ranking[0]["word"] == "'@drum"


def test_two_streams_of_one_language_have_no_significant_word():
    old, new = (iter(toy_text(lines, seed).splitlines()) for lines, seed in [(2000, 3), (500, 4)])
    found = fire_dist.shift(old, new, **SETTINGS)
    assert len(found.changes) == 41
    assert found.significant == []


@pytest.mark.parametrize(
    ("new", "settings", "message"),
    [
        (OLD.splitlines(), {}, "the same text"),
        ([line.split() for line in NEW.splitlines()], {}, "give both in one form"),
        (NEW.splitlines(), {"field": "planar"}, "leave out --model and --field"),
        ("missing/", {}, "no file matches"),
    ],
    ids=["same", "tokens", "planar", "missing"],
)
def test_mistakes_are_found_before_training(new, settings, message, tmp_path):
    with pytest.raises(UserError, match=message):
        fire_dist.shift(OLD.splitlines(), new, tmp_path / "out", **settings)
    assert not (tmp_path / "out/run").exists()


def test_the_results_go_neither_among_other_files_nor_into_a_corpus(command, texts, tmp_path):
    old, new, _ = texts
    (tmp_path / "changes.csv").write_text("mine")
    assert "already holds other files" in command("shift", old, new, "--out", tmp_path)[2]
    assert "would become part of" in command("shift", tmp_path, new, "--out", tmp_path / "out")[2]
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_ranking_can_be_gone_through(found):
    assert list(found) == found.changes
    assert ("BANK" in found, "zzz" in found) == (True, False)


def test_the_rare_words_that_a_small_corpus_loses_are_no_change():
    lines = toy_text(3000).splitlines()
    with_rare_words = [f"of rare{number % 200} {line}" for number, line in enumerate(lines)]
    found = fire_dist.shift(with_rare_words[:500], with_rare_words[500:], **SETTINGS)
    assert not found["of"].is_significant
