import csv
import json
import re
import shutil

import pytest

import fire_dist
from fire_dist.errors import UnknownWordError, UserError
from preprocessing.prepare import prepare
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
    assert (change.kind, change.turn) == ("sense gained", "new")
    assert 0 < change.low < change.score < change.high
    assert [each.word for each in found.significant] == ["@drum"]
    assert [each.word for each in found.vanished_words] == ["cheese"] and not found.new_words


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
    assert re.search(r"1 +@drum .* sense gained .* @drum#\d \(.*\) grew from \d% to \d\d%", printed)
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


def test_a_small_corpus_keeps_the_rare_words_that_a_large_one_has():
    lines = [f"of rare{n % 200} {line}" for n, line in enumerate(toy_text(3000).splitlines())]
    found = fire_dist.shift(lines[:500], lines[500:], **SETTINGS)
    assert (found.significant, found.new_words) == ([], [])
    assert [each.count for each in found.usage("rare7")] == [3, 12]


def test_the_rare_words_that_a_small_dataset_lost_are_no_change(tmp_path):
    lines = [f"of rare{n % 200} {line}\n" for n, line in enumerate(toy_text(3000).splitlines())]
    for name, part in {"a": lines[:500], "b": lines[500:]}.items():
        (tmp_path / f"{name}.txt").write_text("".join(part))
        prepare([str(tmp_path / f"{name}.txt")], tmp_path / name)
    found = fire_dist.shift(tmp_path / "a", tmp_path / "b", **SETTINGS)
    assert (found.significant, found.new_words) == ([], [])


def test_ten_sentences_are_refused_before_training(tmp_path):
    lines = toy_text(3000).splitlines()
    with pytest.raises(UserError, match="too little text to compare: old has 110 tokens"):
        fire_dist.shift(lines[:10], lines[10:], tmp_path, **SETTINGS)
    assert not (tmp_path / "run/checkpoints").exists()


def test_a_footer_and_a_copied_document_are_no_change():
    footer = "song tax mud soup flute cash reed cake opera"
    copied = "piano river water stream boat. fish piano flood lake shore mud."
    new = [f"{line} {footer} page {n}" for n, line in enumerate(toy_text(1500, 2).splitlines())]
    found = fire_dist.shift(toy_text(1500, 1).splitlines(), new + 300 * [copied], **SETTINGS)
    assert found.significant == []
    assert {found[word].kind for word in ["piano", *footer.split()]} == {"stable"}


def test_several_corpora_are_periods_in_their_order(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["spring", "summer", "autumn"]):
        text = toy_text(700, seed)
        (tmp_path / f"{name}.txt").write_text(text.replace("cheese", "drum") if seed == 2 else text)
    _, printed, _ = command(
        "shift", "spring.txt", "summer.txt", "autumn.txt", "--top=1", "--json", *FLAGS
    )
    report = json.loads(printed)
    assert report["periods"] == ["spring", "summer", "autumn"]
    assert [(each["word"], each["turn"]) for each in report["words"]] == [("drum", "autumn")]
    assert json.loads(command("shift", "spring-autumn-changes", "--top=1", "--json")[1]) == report


def test_a_ranking_is_scored_against_graded_change(command, texts, found, tmp_path):
    graded = {change.word.upper(): -rank for rank, change in enumerate(found.changes[:9])}
    (tmp_path / "graded.txt").write_text(
        "".join(f"{w}_nn\t{n}\n" for w, n in (graded | {"zebra": -4.5}).items())
    )
    _, printed, _ = command("eval", texts[2], "--change", tmp_path / "graded.txt", "--json")
    with_all, strict = json.loads(printed)["results"]
    assert (strict["score"], strict["covered"], strict["pairs"]) == (pytest.approx(100), 9, 10)
    assert 95 < with_all["score"] < 100


def test_a_folder_that_remembers_nothing_opens_by_its_datasets(found, texts, tmp_path):
    out = shutil.copytree(texts[2], tmp_path / "out")
    (out / "shift.json").unlink()
    assert fire_dist.shift(out).changes == found.changes
