"""Letter case, phrases and the tokeniser's version, from `prepare` to queries and scores."""

import json
import os
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import fire_dist
from fire_dist.errors import UserError
from fire_dist.executor import in_process
from fire_dist.query.model import parts_of
from fire_dist.storage import stored
from fire_dist.storage.dataset import Dataset
from fire_dist.text.rules import Rules
from preprocessing.inputs import find_files
from preprocessing.prepare import PIECE_CHARS, prepare
from preprocessing.settings import Preparation
from tests.helpers import QUICK, TOPICS, all_words, first_scorer, toy_text

STORED = Path(__file__).parents[1] / "stored"
VECTORS = QUICK | {"recipe": "vectors", "learning_rate": 0.1}
# Apple is a band, and Los Angeles a lake. `downtown` only ever stands before it.
TEXT = (
    toy_text()
    .replace("opera", "Apple")
    .replace("mud reed", "downtown Los Angeles")
    .replace("mud", "Los Angeles")
)


@pytest.fixture(scope="module")
def text_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("real") / "text.txt"
    file.write_text(TEXT)
    return file


@pytest.fixture(scope="module")
def cased(text_file):
    out = text_file.parent / "run"
    return fire_dist.train(text_file, out, keep_case=True, phrases=True, **VECTORS)


def test_case_is_kept_through_queries_and_scoring(cased):
    assert cased.neighbors("Apple", 1)[0][0] in TOPICS["music"]
    assert cased.neighbors("apple", 1)[0][0] in TOPICS["food"]
    assert cased.sentence("An Apple, an apple, a Song.").words == ["Apple", "apple", "song", "."]
    scorer = first_scorer(cased)
    for encode in scorer.words, scorer.sentences:
        similarities = scorer.cross(encode(["Apple", "apple"]), encode(["song", "bread"]))
        assert similarities.argmax(1).tolist() == [0, 1]


def test_a_collocation_is_found_as_it_is_typed(cased):
    assert [word for word in cased if "_" in word] == ["Los_Angeles"]
    assert cased.neighbors("Los Angeles", 1)[0][0] in [*TOPICS["river"], "downtown"]
    assert cased.parse("los angeles + 2*song").words == ["Los_Angeles", "song"]
    assert cased.tokens("In Los Angeles.") == ["In", "Los_Angeles", "."]
    assert cased.tag("Los Angeles", ["A boat in Los Angeles"]).sum() == pytest.approx(1)
    scorer = first_scorer(cased)
    assert scorer.sentences(["To Los Angeles"]) == pytest.approx(
        scorer.words(["Los Angeles"]), abs=1e-6
    )


def test_extend_reads_new_text_as_the_model_s_corpus_was(command, cased, text_file, tmp_path):
    (tmp_path / "more.txt").write_text("Los Angeles has a Kayak.\n" * 9)
    arguments = tmp_path / "more.txt", "--out", tmp_path / "new", "--triples=1000"
    assert command("extend", text_file.parent / "run", *arguments)[0] == 0
    new = fire_dist.load(tmp_path / "new")
    assert set(new) - set(cased) == {"has", "a", "Kayak"}
    assert parts_of(new).vocabulary.rules == parts_of(cased).vocabulary.rules


def test_phrases_do_not_depend_on_the_tasks(text_file, tmp_path, monkeypatch):
    tasks = Counter()

    def counted(work, items, label):
        tasks[label] += len(items)
        return in_process(work, items, label)

    settings = Preparation(phrases=True)
    whole = prepare([text_file], tmp_path / "whole", settings)
    monkeypatch.setattr("preprocessing.stages._COUNTS_A_MERGE", 300)
    parts = prepare([text_file], tmp_path / "parts", settings, counted, piece_chars=30_000)
    assert min(tasks["pair"], tasks["score"], tasks["join"]) > 3
    assert all_words(parts) == all_words(whole)
    assert whole.vocabulary.counts_by_word()["los_angeles"] == TEXT.count("Los Angeles")


def test_phrases_from_a_list(tmp_path):
    (tmp_path / "list.csv").write_text(
        '\ufeff# mine\n"Washington, D.C.",3\nnew_york\n\nNEW YORK CITY\tx\nRome\n'
    )
    texts = ["From New York City to Washington, D.C. and New York. New\nYork"] * 50
    model = fire_dist.train(texts, phrase_list=tmp_path / "list.csv", recipe="vectors", triples=999)
    assert [word for word in model if "_" in word] == [
        "new_york",
        "new_york_city",
        "washington_,_d.c",
    ]
    assert model["Washington, D.C."].words == ["washington_,_d.c"]
    (tmp_path / "list.csv").write_text("Rome\n")
    with pytest.raises(UserError, match="has no phrase"):
        fire_dist.train(texts, phrase_list=tmp_path / "list.csv")


def test_turkish_is_folded_in_queries_too():
    model = fire_dist.train(["IRMAK ırmak İNCİ inci"] * 50, language="Turkish", **VECTORS)
    assert set(model.words[1:]) == {"ırmak", "inci"}
    assert model["IRMAK"].words + model.sentence("İnci!").words == ["ırmak", "inci"]
    assert first_scorer(model).knows(["IRMAK uzun", "irmak"], are_sentences=True).tolist() == [
        True,
        False,
    ]


def test_the_report_and_the_preview_show_each_layout(command, tmp_path, caplog):
    (tmp_path / "in").mkdir()
    files = {
        "a.csv": "id,text\n1,Hi\n2,The owl isn't here.\n",
        "b.txt": "今天的天气很好，我们去公园散步。",
        "c.xml": '<text id="x">\n<s>\nOwls\tN\towl\n',
        "README": "Junk",
    }
    for name, text in files.items():
        (tmp_path / "in" / name).write_text(text)
    preview = json.loads(command("prepare", tmp_path / "in", "--preview", "--json")[1])
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
    assert [(each["format"], each["encoding"], each["sample"]) for each in preview["layouts"]] == [
        ("csv", "utf-8", "the owl is n't here ."),
        ("text", "utf-8", "今天 的 天气 很好 , 我们 去 公园 散步 。"),
        ("vertical", "latin-1", "owls"),
    ]

    printed = command("prepare", tmp_path / "in", "--out", tmp_path / "out", "--min-count=1")[1]
    assert "format csv, encoding utf-8, files 1" in printed and "README, reason a note" in printed
    assert "segmented True" in printed
    assert Dataset(tmp_path / "out").report["layouts"] == preview["layouts"]

    (tmp_path / "in/d.csv").write_text("id,body\n1,Hi\n")
    status, printed, error = command("prepare", tmp_path / "in", "--preview")
    assert (status, "format vertical" in printed, "d.csv: it is a table" in error) == (
        2,
        True,
        True,
    )
    assert "Missing option '--out'" in command("prepare", tmp_path / "in")[2]


OLD_TEXT = "Fuß\u00adball im Heim.“ İzmir🙂\n" * 5
OLD_WORDS = ["fuß\u00adball", "im", "heim.", "“", "i\u0307zmir🙂"]


def test_a_model_of_the_first_release_keeps_its_tokeniser(command, tmp_path):
    assert fire_dist.load(STORED / "v1/model").tokens(OLD_TEXT)[:5] == OLD_WORDS
    (tmp_path / "more.txt").write_text(OLD_TEXT)
    arguments = tmp_path / "more.txt", "--out", tmp_path / "new", "--triples=1000"
    assert command("extend", STORED / "v1/model", *arguments)[0] == 0
    new = fire_dist.load(tmp_path / "new")
    assert set(OLD_WORDS) <= set(new.words)
    assert parts_of(new).vocabulary.rules.version == 1


def test_a_dataset_of_the_first_release_is_left_alone_and_mended_as_it_was(tmp_path):
    (tmp_path / "in").mkdir()
    for name in "a.txt", "README":
        (tmp_path / "in" / name).write_text(OLD_TEXT)
    names = [tmp_path / "in/README", tmp_path / "in/a.txt"]  # it read both
    made = prepare(names, tmp_path / "out", rules=Rules()).stored
    settings = {"format": "auto", "encoding": None, "text_field": "text", "min_count": 5}
    listing = [vars(file) for file in find_files([tmp_path / "in"], None)]
    facts = {
        key: made[key]
        for key in json.loads((STORED / "v1/dataset/manifest.json").read_text())
        if key in made.facts
    }
    facts["source"] = stored.digest([listing, settings, [], PIECE_CHARS])
    stored.commit(made.folder, "dataset", made["files"], **facts)

    before = os.stat(tmp_path / "out/manifest.json")
    assert all_words(prepare([tmp_path / "in"], tmp_path / "out")) == OLD_WORDS * 10
    assert os.stat(tmp_path / "out/manifest.json").st_mtime_ns == before.st_mtime_ns
    shutil.rmtree(tmp_path / "out/shards")
    assert prepare([tmp_path / "in"], tmp_path / "out").fingerprint == made["fingerprint"]


def test_version_4_opens_whole():
    expected = json.loads((STORED / "v4/expected.json").read_text())
    assert all_words(Dataset(STORED / "v4/dataset"))[:20] == expected["tokens"]
    for name in "model.zip", "run":
        model = fire_dist.load(STORED / "v4" / name)
        assert model.words == expected["words"]
        assert model.tokens("Los Angeles, Apple🙂") == ["Los_Angeles", ",", "Apple", "🙂"]
        assert np.allclose(model.similarity("river", "bank"), expected[name], rtol=1e-4)


def test_extend_takes_another_letter_case_for_a_new_word(command, tmp_path):
    old = fire_dist.train(toy_text().splitlines(), keep_case=True, triples=50_000, batch=500)
    old.save(tmp_path / "old")
    (tmp_path / "more.txt").write_text(toy_text(seed=1).replace("piano", "Apple"))
    arguments = tmp_path / "more.txt", "--out", tmp_path / "new", "--triples=100k"
    assert command("extend", tmp_path / "old", *arguments)[0] == 0
    new = fire_dist.load(tmp_path / "new")
    assert new.similarity("Apple", "song") > new.similarity("Apple", "apple")
