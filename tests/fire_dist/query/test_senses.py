"""Senses as people use them: ids, queries, tags and examples, for every family."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch

import fire_dist
from fire_dist import UnknownWordError, UserError
from fire_dist.query.model import parts_of
from fire_dist.training.loop import train
from tests.helpers import POTENTIAL, TOPICS, VECTORS, finish, make_job, toy_text

RIVER, MONEY = "A boat by the Bank of the lake", "The bank gave a loan of cash."


@pytest.fixture(scope="module")
def models(dataset, model, potential, potential_run, tmp_path_factory):
    job = make_job(dataset, tmp_path_factory.mktemp("vectors"), **VECTORS)
    train(job)
    checkpoint, vectors = map(fire_dist.load, [potential_run.checkpoint(400), job.run.model])
    return {"potential": potential, "checkpoint": checkpoint, "planar": model, "vectors": vectors}


@pytest.fixture(params=["potential", "checkpoint", "planar", "vectors"])
def any_model(request, models):
    return models[request.param]


def topic_of(sense):
    (name,) = [name for name, words in TOPICS.items() if set(sense.words[:4]) <= set(words)]
    return name


def test_tags_are_probabilities_of_the_right_senses(any_model):
    senses = any_model.senses("bank")
    assert [sense.id for sense in senses] == [f"bank#{n + 1}" for n in range(len(senses))]
    tags = any_model.tag("Bank", iter([RIVER, MONEY, "Bank!"]))
    assert tags.shape == (3, len(senses))
    np.testing.assert_allclose(tags.sum(1), 1, rtol=1e-6)
    assert [topic_of(senses[index]) for index in tags[:2].argmax(1)] == ["river", "money"]
    np.testing.assert_allclose(tags[2], [sense.weight for sense in senses], rtol=1e-5)
    assert any_model.sense_in("bank", MONEY) == senses[tags[1].argmax()]
    assert any_model.tag("bank", []).shape == (0, len(senses))


def test_a_sentence_s_tags_do_not_depend_on_the_others(any_model):
    sentences = [RIVER, "cash\nbank", MONEY + " " + RIVER, "bank"]
    alone = np.concatenate([any_model.tag("bank", [sentence]) for sentence in sentences])
    np.testing.assert_allclose(any_model.tag("bank", sentences), alone, atol=1e-5)


@pytest.mark.parametrize(
    ("word", "sentences", "message"),
    [
        ("bank", RIVER, "a list of sentences"),
        ("bank", [["the", "bank"]], "one string"),
        ("bnak", [RIVER], "did you mean 'bank'"),
    ],
)
def test_what_cannot_be_tagged_is_refused(any_model, word, sentences, message):
    with pytest.raises(UserError, match=message):
        any_model.tag(word, sentences)


def test_sense_in_needs_the_word(any_model):
    with pytest.raises(UserError, match="lacks the word"):
        any_model.sense_in("bank", "A boat on the lake")


def test_a_sense_stands_wherever_a_word_can(any_model):
    river = any_model.sense_in("bank", RIVER)
    assert river.id in any_model and "bank#9" not in any_model and "bank#0" not in any_model
    for query in river, river.id, river.id.upper(), any_model.parse(f"2*{river.id} + 0.1*song"):
        assert any_model.neighbors(query, 1)[0][0] in TOPICS["river"]
        assert any_model.similarity(query, "lake") > any_model.similarity(query, "loan")
    across = any_model.cross_similarity([river, "bank"], ["lake"])[:, 0]
    paired = any_model.paired_similarity([river.id, "bank"], ["lake", "lake"])
    np.testing.assert_allclose(across, paired, rtol=1e-4)
    assert across[0] == pytest.approx(any_model.similarity(river, "lake"), rel=1e-4)
    with pytest.raises(UnknownWordError, match="no sense 9: it has bank#1, bank#2"):
        any_model["bank#9"]


def test_texts_are_tagged_line_for_line(any_model):
    river, money = (any_model.sense_in("bank", sentence).id for sentence in (RIVER, MONEY))
    tagged = any_model.tag_texts([RIVER, "", MONEY])
    assert [len(tokens) for tokens in tagged] == [8, 0, 8]
    assert (tagged[0][:5:2], tagged[2][1]) == (["a", "by", river], money)


def test_only_the_ambiguous_word_has_two_senses_with_its_true_shares(potential):
    assert [word for word in potential if potential.count_senses(word) > 1] == ["bank"]
    lines = [line[:-1].split() for line in toy_text().splitlines()]
    uses = [line.count("bank") for line in lines if set(line) <= set(TOPICS["river"])]
    share = sum(uses) / potential.counts[potential.words.index("bank")]
    river = potential.sense_in("bank", RIVER)
    assert river.weight == pytest.approx(share, abs=0.02)
    assert len(river.examples) == 3
    for example in river.examples:
        assert "bank" in example and set(example.removesuffix(".").split()) <= set(TOPICS["river"])


def test_senses_are_peaks_that_add_up_to_their_word(potential):
    first, second = potential.senses("bank")
    grid = np.random.default_rng(0).uniform(-6, 6, (200, 2))
    whole = potential.field("bank", grid)
    np.testing.assert_allclose(potential.field(potential[first] + second, grid), whole, atol=1e-5)
    assert potential.field("bank", [first.place, second.place]).min() > np.quantile(whole, 0.9)
    assert repr(potential[second] - "river") == "bank#2 + -1*river"
    assert potential.senses("bank#2") == [second]
    assert [word for word, _ in potential.neighbors(second, 5)] == second.words[:5]
    assert potential.neighbors("river", 1)[0][1] <= 1


def test_a_sum_has_the_peaks_of_its_terms(potential):
    senses = potential.senses(potential["song"] + potential["bread"])
    assert {topic_of(sense) for sense in senses} == {"music", "food"}
    assert potential.senses(potential["song"] - "song")[0].weight == 1


def test_senses_need_no_corpus_and_survive_saving_and_pickling(potential, tmp_path):
    potential.save(tmp_path)
    for copy in fire_dist.load(tmp_path), pickle.loads(pickle.dumps(potential)):
        assert copy.senses("bank") == [replace(s, examples=[]) for s in potential.senses("bank")]
        assert copy.tag("bank", [RIVER]) == pytest.approx(potential.tag("bank", [RIVER]))


def test_no_examples_stores_no_text(dataset, potential, tmp_path):
    finish(make_job(dataset, tmp_path, **POTENTIAL, examples=False))
    bare = parts_of(fire_dist.load(tmp_path)).contents.senses
    assert bare.senses == parts_of(potential).contents.senses.without_examples().senses
    assert len(bare.senses["examples"].flatten()) == 0


@pytest.mark.parametrize("name", ["potential", "vectors"])
def test_the_torch_module_has_the_model_s_similarity(models, name):
    rows = models[name].to_torch()
    own = models[name].overlap if name == "potential" else models[name].similarity
    similarity = rows.similarity(rows.ids(["river"]), rows.ids(["bank"]))
    assert similarity.item() == pytest.approx(own("river", "bank"), rel=1e-4)
    similarity.backward()
    assert torch.count_nonzero(rows.table.grad.any(1)) == 2


def test_the_shares_of_a_difference_follow_its_weights(potential):
    senses = potential.senses(potential["bank"] + 2 * potential["song"] - 0.7 * potential["river"])
    whole = sum(sense.share for sense in senses)
    assert len(senses) > 1 and whole <= 1 + 1e-6
    assert [sense.share / whole for sense in senses] == pytest.approx([s.weight for s in senses])
