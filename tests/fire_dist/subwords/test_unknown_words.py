"""A word that the model lacks, in every kind of query."""

import json
import logging
import pickle
from dataclasses import replace

import numpy as np
import pytest

import fire_dist
from fire_dist import UnknownWordError
from fire_dist.explore.answers import Answers
from fire_dist.query.model import Model, parts_of
from tests.helpers import INFLECTED, POTENTIAL, QUICK, STEMS, topic_of, toy_text

NEW = {topic: stems[0] + "ted" + "s" for topic, stems in STEMS.items()}
UNSEEN = {topic: stems[1] + "lering" for topic, stems in STEMS.items()}


@pytest.fixture(scope="module")
def without_subwords(inflected):
    return Model(replace(parts_of(inflected).contents, subwords=None))


@pytest.mark.parametrize("topic", STEMS)
def test_it_gets_a_vector_neighbours_and_a_place(inflected, topic):
    word = UNSEEN[topic]
    assert word not in inflected
    assert inflected[word.upper()].guessed == [word]
    assert topic_of(inflected.neighbors(word, 5)) == topic
    assert inflected.most_similar(word) == inflected.neighbors(word)
    assert inflected.vector(word) @ inflected.vector(topic) == pytest.approx(
        inflected.cosine(word, topic), abs=1e-5
    )
    assert max(STEMS, key=lambda other: inflected.overlap(word, other)) == topic
    assert inflected.senses(word)[0].place is not None


@pytest.mark.parametrize("slip", ["guitr", "guiitar", "gutiar", "guipar"])
def test_a_slip_of_the_hand_finds_its_word(inflected, slip):
    assert "guitar" in dict(inflected.neighbors(slip))


@pytest.mark.parametrize("word", ["zzqxv", "sku002", "", "?", "two words", "bank#x", "a" * 10**6])
def test_what_has_no_spelling_is_still_unknown(inflected, word):
    with pytest.raises(UnknownWordError):
        inflected[word]


def test_known_words_are_not_guessed(inflected):
    assert (inflected["bank"] + "<unk>" + "bank#1").guessed == []
    assert (inflected["bank"] - NEW["food"]).guessed == [NEW["food"]]


def test_it_counts_in_texts(inflected, without_subwords):
    texts = [f"{NEW[topic]} {UNSEEN[topic]}" for topic in STEMS]
    assert [inflected.search(topic, texts, 1)[0].text for topic in STEMS] == texts
    assert inflected.search(NEW["food"], ["a loan", "some bread"], 1)[0].text == "some bread"
    assert inflected.sentence(f"river {NEW['river']} zzqxv").words == ["river", NEW["river"]]
    assert not without_subwords.encode(texts).any()


def test_it_counts_in_contexts(inflected, without_subwords):
    known = ["loan credit bank cash debt", "boat water bank lake fish"]
    texts = [
        " ".join([*(stem + "teds" for stem in STEMS[topic][:6]), "bank"])
        for topic in ("money", "river")
    ]
    senses = inflected.tag("bank", known).argmax(1).tolist()
    assert len(set(senses)) == 2
    assert inflected.tag("bank", texts).argmax(1).tolist() == senses
    ids = [f"bank#{index + 1}" for index in senses]
    assert [tokens[-1] for tokens in inflected.tag_texts(texts)] == ids
    assert inflected.tag_table(texts, "bank")["sense"].to_pylist() == ids
    np.testing.assert_allclose(*without_subwords.tag("bank", texts))
    with_gibberish = [f"{text} zzqxv" for text in known]
    np.testing.assert_allclose(
        *(model.tag("bank", with_gibberish) for model in (inflected, without_subwords)), atol=1e-5
    )


def test_infer_joins_spelling_and_sentences(inflected):
    word = UNSEEN["music"]
    assert topic_of(inflected.neighbors(inflected.infer(word, [word]), 3)) == "music"
    of_food = [f"bread cheese {word} soup rice"] * 30
    assert topic_of(inflected.neighbors(inflected.infer(word, of_food), 3)) == "food"
    plain = inflected.infer("zzqxv", [text.replace(word, "zzqxv") for text in of_food])
    assert inflected.cosine(inflected.infer(word, of_food), "music") > inflected.cosine(
        plain, "music"
    )


def test_the_commands_and_the_explorer_say_that_it_was_guessed(
    inflected, inflected_run, command, caplog
):
    word = NEW["river"]
    with caplog.at_level(logging.INFO, "fire_dist"):
        assert json.loads(command("neighbors", inflected_run, word, "--json")[1])["guessed"] == [
            word
        ]
    assert f"guessed from spelling: {word}" in caplog.text
    assert "guessed" not in json.loads(
        command("similarity", inflected_run, "mud", "tax", "--json")[1]
    )
    assert json.loads(command("senses", inflected_run, word, "--json")[1])["guessed"] == [word]
    answer = Answers(inflected).answer(word, f"{word} zzqxv boat")
    assert (answer["kind"], answer["guessed"]) == ("word", [word])
    assert answer["map"]
    assert (answer["over"]["guessed"], answer["over"]["unknown"]) == ([word], ["zzqxv"])


def test_every_stored_form_guesses_alike(inflected, inflected_run, tmp_path):
    inflected.save(tmp_path / "model.zip")
    checkpoint = max((inflected_run / "checkpoints").glob("step-*"))
    others = (
        *map(fire_dist.load, (tmp_path / "model.zip", checkpoint)),
        pickle.loads(pickle.dumps(inflected)),
    )
    for other in others:
        assert other.most_similar(NEW["food"]) == inflected.most_similar(NEW["food"])


def test_subwords_can_be_left_out():
    lines = toy_text(topics=INFLECTED).splitlines()
    model = fire_dist.train(lines, **QUICK | POTENTIAL, subwords=False)
    with pytest.raises(UnknownWordError):
        model[NEW["food"]]


@pytest.mark.parametrize("part", ["model", "teacher"])
def test_extend_keeps_the_old_vectors_and_learns_a_new_stem(
    inflected, inflected_run, command, tmp_path, part
):
    forms = [f"zuxowa{ending}" for ending in ("", "s", "ted", "ring", "ler")]
    text = tmp_path / "more.txt"
    text.write_text(toy_text(500, topics=INFLECTED | {"food": INFLECTED["food"] + forms * 4}))
    flags = "--out", tmp_path / "new", "--triples=200K", "--batch=500"
    assert command("extend", inflected_run / part, text, *flags)[0] == 0
    new = fire_dist.load(tmp_path / "new")
    assert np.array_equal(new.vector("bread"), inflected.vector("bread"))
    for word in "zuxowa", "zuxowalering":
        found = [each for each in new.neighbors(word) if each[0] not in forms]
        assert topic_of(found[:3]) == "food"
