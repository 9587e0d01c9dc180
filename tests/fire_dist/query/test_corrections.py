"""Naming, merging, splitting, dropping and teaching senses."""

import json
import pickle
import zipfile

import numpy as np
import pytest

import fire_dist
from fire_dist import UserError
from fire_dist.induction import clusters
from tests.helpers import TOPICS

RIVER, MONEY, MUSIC = "boat bank lake mud", "loan bank cash tax", "song bank drum tune"
ALL = [RIVER, MONEY, MUSIC]
LESSON = {"Place": ["the shore bank at Zyxwv", ("flood", "reed")], "other": [MONEY, MUSIC]}


@pytest.fixture
def model(banks):
    return fire_dist.load(banks)


def ids(model):
    return [model.sense_in("bank", sentence).id for sentence in ALL]


def labels(model):
    return [model.sense_in("bank", sentence).label for sentence in ALL]


def test_a_name_is_a_label_an_id_and_a_column(model, banks):
    river = ids(model)[0]
    model.name_sense(river, "river side")
    for each in model, fire_dist.load(banks), fire_dist.load(banks / "model"):
        assert each.senses("bank#River Side") == each.senses(river)
        assert each.tag_table([RIVER], "bank")["sense_label"].to_pylist() == ["river side"]
    assert model.uses("bank#river side", limit=1)["sense_label"].to_pylist() == ["river side"]


def test_a_merged_sense_has_the_sum_of_the_probabilities(model):
    texts = [*ALL, "bank", "boat bank loan"]
    before = model.tag("bank", texts)
    merged, other = model.merge_senses("bank#2", "bank#3")
    assert merged.weight + other.weight == pytest.approx(1)
    np.testing.assert_allclose(model.tag("bank", texts)[:, 0], before[:, 1:].sum(1), atol=0.01)
    assert len(model.merge_senses(merged, other)) == model.count_senses("bank") == 1
    assert model.tag_texts([RIVER]) == [RIVER.split()]


def test_a_split_parts_what_was_merged(model):
    model.merge_senses("bank#1", "bank#2")
    assert len(set(ids(model))) == 2
    senses = model.split_sense("bank#1")
    assert len(set(ids(model))) == 3
    assert [sense.weight for sense in senses] == pytest.approx([1 / 3] * 3, abs=0.05)
    assert len(model.split_sense("river#1")) == 2


def test_a_dropped_sense_s_uses_go_to_the_others(model):
    senses = model.drop_sense(ids(model)[2])
    assert sum(sense.weight for sense in senses) == pytest.approx(1)
    assert len(senses) == len(set(ids(model)[:2])) == 2


def test_what_is_taught_spreads_to_the_corpus(model):
    other, place = model.teach("Bank", LESSON)
    assert labels(model) == ["Place", "other", "other"]
    assert (place.weight, other.weight) == pytest.approx((1 / 3, 2 / 3), abs=0.05)
    assert model.sense_in("bank", "fish bank water stream").label == "Place"
    assert all("loan" not in example and "song" not in example for example in place.examples)


def test_a_right_mark_leaves_a_merged_sense_as_it_is(model):
    river, money, music = ids(model)
    model.name_sense(river, "shore")
    before, texts = model.merge_senses(money, music), [*ALL, "bank", "boat bank loan"]
    tags = model.tag("bank", texts)
    after = model.teach("bank", {"Shore": [RIVER], before[0].id: [MUSIC]}, keep=True)
    assert [sense.label for sense in after] == [sense.label for sense in before]
    np.testing.assert_allclose(model.tag("bank", texts), tags, atol=0.02)


def test_kept_senses_are_corrected_and_added_to(model, banks):
    river, money, _ = ids(model)
    doubtful = "boat bank loan cash"
    assert model.sense_in("bank", doubtful).id == money
    model.teach("bank", {river: [doubtful]}, keep=True)
    assert model.sense_in("bank", doubtful).id == ids(model)[0] and len(set(ids(model))) == 3

    model.drop_sense(ids(model)[2])
    senses = model.teach("bank", {"music": [MUSIC]}, keep=True)
    assert [sense.weight for sense in senses] == pytest.approx([1 / 3] * 3, abs=0.05)
    assert labels(fire_dist.load(banks))[2] == "music" and len(set(ids(model))) == 3
    assert len(model.teach("boat", {"other": ["loan boat cash"]}, keep=True)) == 2
    for lesson, message in ({"bank#4": [RIVER]}, "no sense 4"), ({"bank#0": [RIVER]}, "no sense 0"):
        with pytest.raises(UserError, match=message):
            model.teach("bank", lesson, keep=True)


def test_undo_goes_back_step_by_step(model, banks):
    states = [model.senses("bank"), model.name_sense("bank#3", "third")]
    model.name_sense("river#1", "stream")
    model.teach("bank", LESSON)
    assert [model.undo("bank"), model.undo("bank")] == states[::-1]
    assert fire_dist.load(banks).senses("bank") == states[0]
    assert model.senses("river")[0].label == "stream"
    with pytest.raises(UserError, match="not been corrected"):
        model.undo("bank")


def test_edits_are_a_file_that_may_be_written_by_hand(model, banks):
    shares = [round(100 * sense.weight) for sense in model.name_sense("bank#1", "first")]
    assert json.loads((banks / "edits.json").read_text()) == [
        {"word": "bank", "name": {"1": "first"}, "shares": shares}
    ]
    (banks / "edits.json").write_text(json.dumps([{"word": "Bank", "teach": LESSON}]), "utf-8-sig")
    assert labels(fire_dist.load(banks)) == ["Place", "other", "other"]
    (banks / "edits.json").unlink()
    assert "first" not in labels(fire_dist.load(banks))
    for text in '[{"word": "bank", "drop": 7}]', '[{"word": "bank", "marge": [1]}]', "[{":
        (banks / "edits.json").write_text(text)
        with pytest.raises(UserError, match=r"edits\.json"):
            fire_dist.load(banks).senses("bank")


def test_edits_survive_the_stage_and_travel_without_their_sentences(model, banks, tmp_path):
    model.teach("bank", LESSON)
    tags = model.tag("bank", ALL)
    again = fire_dist.find_senses(banks, granularity=2)
    again.save(tmp_path / "model.zip")
    copies = fire_dist.load(tmp_path / "model.zip"), pickle.loads(pickle.dumps(again))
    for each in again, fire_dist.find_senses(banks, "bank"), *copies:
        assert labels(each) == ["Place", "other", "other"]
        np.testing.assert_allclose(each.tag("bank", ALL), tags, atol=1e-6)
    with zipfile.ZipFile(tmp_path / "model.zip") as archive:
        files = [archive.read(name) for name in archive.namelist()]
    files += [pickle.dumps(again), *(file.read_bytes() for file in (banks / "model").iterdir())]
    assert not any(b"Zyxwv" in file for file in files)
    assert len(copies[0].undo("bank")) == 3


def test_a_saved_model_is_corrected_in_memory(model, tmp_path):
    model.save(tmp_path / "saved")
    saved = fire_dist.load(tmp_path / "saved")
    with pytest.raises(UserError, match="open the run"):
        saved.split_sense("bank#1")
    saved.teach("bank", LESSON)
    saved.name_sense("bank#place", "shore")
    assert labels(saved) == ["shore", "other", "other"]
    assert {sense.label for sense in saved.undo("bank")} == {"other", "Place"}
    assert saved.undo("bank") == fire_dist.load(tmp_path / "saved").senses("bank")


def test_two_openings_lose_no_edit_and_hit_no_other_sense(model, banks):
    other = fire_dist.load(banks)
    other.senses("bank")
    model.merge_senses("bank#2", "bank#3")
    with pytest.raises(UserError, match="open the run again"):
        other.drop_sense("bank#1")
    other.name_sense("river#1", "stream")
    assert fire_dist.load(banks).count_senses("bank") == 2


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("name_sense", ["bank", "x"], "senses of one word"),
        ("name_sense", ["bank#4", "x"], "no sense 4"),
        ("name_sense", ["bank#1", "2"], "no number"),
        ("merge_senses", ["bank#1", "river#1"], "senses of one word"),
        ("merge_senses", ["bank#1", "bank#1"], "named twice"),
        ("tag_texts", [[RIVER], 60], "from 0 to 1"),
        ("drop_sense", ["river#1"], "only this sense"),
        ("teach", ["bank", {"a": [RIVER], "b": ["no such word"]}], "'no such word' lacks it"),
        ("teach", ["bank", {"a": [RIVER], "b": []}], "needs sentences"),
        ("teach", ["bank", {"a": [RIVER], "b": ["Bank!"]}], "no other word"),
        ("teach", ["bank", {"a": RIVER}], "list of sentences"),
        ("teach", ["bank", {"a": [RIVER, None]}], "needs sentences"),
        ("teach", ["bank", {"a": [RIVER], "A": [MONEY]}], "name of its own"),
        ("teach", ["bank", {"a": [RIVER], "a ": [MONEY]}], "name of its own"),
        ("teach", ["bank", [RIVER]], "give a dict"),
    ],
)
def test_a_bad_correction_changes_nothing(model, banks, method, arguments, message):
    before = model.senses("bank")
    with pytest.raises(UserError, match=message):
        getattr(model, method)(*arguments)
    assert model.senses("bank") == before
    assert not (banks / "edits.json").exists()


def test_little_context_is_not_sure(model):
    weights = [sense.weight for sense in model.senses("bank")]
    np.testing.assert_allclose(model.tag("bank", ["The bank."]), [weights], atol=0.05)
    table = model.tag_table(["The bank.", RIVER], "bank", min_probability=0.7)
    assert table["sense"].to_pylist() == [None, ids(model)[0]]
    assert model.tag_texts(["bank"], min_probability=0.7) == [["bank"]]


def test_a_sense_has_a_label_and_other_words_senses_for_neighbours(model):
    river = model.sense_in("bank", RIVER)
    assert set(river.label.split(", ")) < {*river.words, "bank"}
    model.teach("120", {"wet": ["boat 120 lake mud"], "dry": ["soup 120 rice"]})
    model.teach("song", {"loud": ["song drum opera"], "sweet": ["cake song honey"]})
    near = [word for word, _ in model.neighbors(model.sense_in("120", "soup 120 rice"), 15)]
    assert model.senses("song#sweet")[0].id in near
    assert not any("#" in word for word, _ in model.neighbors("soup", 15))


def test_an_edit_is_never_made_on_other_senses(banks, monkeypatch):
    def find_two():
        with monkeypatch.context() as patch:
            patch.setattr(clusters, "_MOST_CLUSTERS", 2)
            return fire_dist.find_senses(banks, "bank")

    named = find_two().name_sense("bank#2", "mine")
    (banks / "model/table.safetensors").unlink()
    with pytest.raises(UserError, match="other senses than an edit was made on"):
        fire_dist.train(banks / "dataset", banks).senses("bank")
    assert find_two().senses("bank") == named


def test_any_recipe_s_senses_can_be_found_corrected_and_saved(any_banks, tmp_path):
    model = fire_dist.load(any_banks)
    assert len(set(ids(model))) == 3
    model.name_sense(ids(model)[0], "shore")
    model.merge_senses(*ids(model)[1:])
    model.save(tmp_path / "saved.zip")
    for each in fire_dist.load(any_banks), fire_dist.load(tmp_path / "saved.zip"):
        assert [label == "shore" for label in labels(each)] == [True, False, False]
        assert each.senses("bank#shore")[0].words[0] in TOPICS["river"]
        assert each.similarity("bank#shore", "lake") > each.similarity("bank#shore", "loan")
