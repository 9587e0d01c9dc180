import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fire_dist import UnknownWordError, UserError
from fire_dist.query.model import parts_of
from fire_dist.query.parsing import read_query, written
from tests.helpers import STEMS, TOPICS, random_model

WORDS = [f"w{i}" for i in range(12)]
SHAPES = [{}, {"dim": 3}, {"field": "mlp"}, {"model": "word2gm"}, {"model": "vectors"}]


def test_a_model_is_a_collection_of_words(model):
    assert "River" in model
    assert "zebra" not in model
    assert 3 not in model
    assert len(model) == len(model.table) == len(list(model)) == 43
    assert model.table.dtype == np.float32


def test_an_unknown_word_suggests_near_spellings(model):
    with pytest.raises(
        UnknownWordError, match=r"^'rivr' is not in the vocabulary; did you mean 'river'"
    ):
        model.similarity("rivr", "bank")
    with pytest.raises(KeyError):
        model["rivr"]


@pytest.mark.parametrize("shape", SHAPES[:-1], ids=str)
@given(words=st.lists(st.sampled_from(WORDS), min_size=3, max_size=3), weight=st.floats(-3, 3))
def test_similarity_is_symmetric_and_additive(shape, words, weight):
    model, (a, b, c) = random_model(WORDS, **shape), words
    blend = model[a] + weight * model[b]
    expected = model.similarity(a, c) + weight * model.similarity(b, c)
    assert model.similarity(blend, c) == pytest.approx(expected, abs=1e-3)
    assert model.similarity(c, blend) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_batches_and_neighbors_agree_with_similarity(shape):
    model = random_model(WORDS, **shape)
    left, right = ["w1", model["w2"] - model["w3"] / 2, "w1"], [model["w4"] + "w4", "w10", "w0"]
    expected = np.array([[model.similarity(a, b) for b in right] for a in left])
    np.testing.assert_allclose(model.cross_similarity(left, right), expected, atol=1e-3)
    np.testing.assert_allclose(model.paired_similarity(left, right), expected.diagonal(), atol=1e-3)
    ranked = sorted(
        ((w, model.similarity("w10", w)) for w in WORDS if w != "w10"), key=lambda pair: -pair[1]
    )
    assert model.neighbors("w10", 99) == [
        (word, pytest.approx(score, abs=1e-4)) for word, score in ranked
    ]
    assert model.paired_similarity([], []).shape == (0,)


def test_neighbors_leave_out_rare_words_unless_asked():
    model = random_model([f"w{i}" for i in range(3000)])
    common = {word for word, count in zip(model.words, model.counts, strict=True) if count >= 40}
    assert {word for word, _ in model.neighbors("w1", 9999)} == common - {"w1"}
    assert len(model.neighbors("w1", 9999, among=len(model))) == 2999


def test_fields_and_measures_add_up_to_the_similarity(model):
    a, b = model["river"] + 0.5 * model["money"], model["bank"]
    (places_a, masses_a), (places_b, masses_b) = model.measure(a), model.measure(b)
    assert masses_b @ model.field(a, places_b) + masses_a @ model.field(
        b, places_a
    ) == pytest.approx(model.similarity(a, b), abs=1e-4)


def test_sentences_have_sif_weights(model):
    blend = model.sentence("River, zebra; BANK.")
    weights = 1e-3 / (1e-3 + model.counts[blend.rows] / model.counts.sum())
    assert blend.words == ["river", "bank", "."]
    assert blend.weights == pytest.approx(weights / weights.sum())
    assert model.sentence_similarity("fish boat", "Fish boat") == pytest.approx(0, abs=1e-5)
    assert model.sentence_similarity("fish boat", "water lake") > model.sentence_similarity(
        "fish boat", "loan tax"
    )
    with pytest.raises(UserError, match="no word"):
        model.sentence("zebra")


def test_queries_as_typed(model):
    assert repr(model.parse(" River + 0.5*bank+-2 * mud")) == "river + 0.5*bank + -2*mud"
    assert repr(model.parse("river - 2*bank - mud + lake")) == "river + -2*bank + -1*mud + lake"
    for typed in "river -mud +lake", "river −mud+lake":
        assert repr(model.parse(typed)) == "river + -1*mud + lake"
    assert repr(model.parse("river + -2*mud - -0.5*lake")) == "river + -2*mud + 0.5*lake"
    assert model.parse("a fish in the lake").words == ["fish", "lake"]
    assert repr(random_model(["c++", "c"]).parse("C++")) == "c++"
    with pytest.raises(UserError, match="a sum of another model"):
        model["river"] + random_model(WORDS)["w1"]


def test_a_query_read_as_a_sentence_says_what_it_lost(model, caplog):
    with caplog.at_level("INFO", "fire_dist"):
        assert model.parse("river + bnak bnak bnak bnak").words == ["river"]
    assert "is read as a sentence" in caplog.messages[0]
    assert caplog.messages[1].endswith("bnak")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.paired_similarity("mud", "lake"), "a list of words"),
        (lambda model: model.cross_similarity(["mud"], "lake"), "a list of words"),
        (lambda model: model.odd_one_out("mud lake song"), "a list of words"),
        (lambda model: model.to_torch().ids("mud"), "a list of words"),
        (lambda model: model.sentence(["mud", "lake"]), "one string"),
        (
            lambda _: random_model(WORDS, model="word2gm").to_torch().field(0, torch.zeros(1, 2)),
            "only FIRE models",
        ),
        (lambda model: model[5], "a word is a string"),
        (lambda model: model.neighbors("mud", among=["lake"]), "among is how many"),
        (lambda model: model.neighbors("mud", among=-5), "among is how many"),
    ],
)
def test_the_wrong_kind_of_argument_is_named(model, call, message):
    with pytest.raises(UserError, match=message):
        call(model)


def test_odd_one_out(model):
    assert model.odd_one_out(["song", "drum", "bread", "piano"]) == "bread"


def test_senses_and_the_one_that_a_sentence_uses(model):
    senses = model.senses("bank")
    topics = [
        {name for name, words in TOPICS.items() if word in words}
        for sense in senses[:2]
        for word in sense.words
    ]
    assert len(senses) >= 2
    assert set.union(*topics) == {"money", "river"}
    assert sum(sense.weight for sense in senses) == pytest.approx(1)
    assert set(model.sense_in("bank", "A boat by the bank of the lake").words) <= set(
        TOPICS["river"]
    )
    assert set(model.sense_in("bank", "The bank gave a loan of cash").words) <= set(TOPICS["money"])


def test_the_rows_train_inside_another_network(model):
    module = model.to_torch()
    a, b = module.ids(["river"]), module.ids(["cake"])
    before = module.similarity(a, b)
    assert before.item() == pytest.approx(model.similarity("river", "cake"), abs=1e-3)
    (-before).backward()
    torch.optim.SGD(module.parameters(), 0.001).step()
    assert module.similarity(a, b) > before
    assert (module.table != torch.tensor(model.table)).any(1).sum() == 2
    assert torch.equal(
        module.field(a, torch.zeros(1, 1, 2)),
        parts_of(model).family.field(module(a), torch.zeros(1, 1, 2)),
    )


def test_queries_import_neither_ray_nor_torch(run):
    code = "import sys, fire_dist; fire_dist.load(sys.argv[1]).senses('bank'); print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-c", code, run.folder.url], text=True
    ).split()
    assert "numba" in modules
    assert not {"ray", "torch"} & set(modules)


@pytest.mark.parametrize(
    ("typed", "kind", "expected"),
    [
        ("River", "word", "river"),
        ("river + 0.5 bank", "sum", "river + 0.5*bank"),
        ("river + 0,5×bank", "sum", "river + 0.5*bank"),
        ("river – bank — mud", "sum", "river - bank - mud"),
        ("bank + -1*money", "sum", "bank - money"),
        ("-2*bank + mud", "sum", "-2*bank + mud"),
        ("river - mud + lake lake", "sum", "river - mud + 0.5*lake + 0.5*lake"),
        ("river - lake lake", "sum", "river - 0.5*lake - 0.5*lake"),
        ("0.5 bank - money", "sum", "0.5*bank - money"),
        ("river + bank * 2", "sum", "river + 2*bank"),
        ("bank / 2", "sum", "0.5*bank"),
        ("river - 3*bank/2", "sum", "river - 1.5*bank"),
        ("bank-0.5*money+river", "sum", "bank - 0.5*money + river"),
        ("river - a lake full of mud", "sentence", "river"),
        ("2 fish", "sentence", "fish"),
        ("river, lake - mud!", "sentence", "river"),
    ],
)
def test_a_query_says_how_it_was_read(model, typed, kind, expected):
    reading = read_query(model, typed)
    assert reading.kind == kind
    assert expected in written(reading.blend)
    assert (
        kind == "sentence" or written(model.parse(expected)) == written(reading.blend) == expected
    )


def test_a_weight_is_written_as_it_is_read_and_never_guessed(model):
    for typed in "150*bank", "1.04*bank + river", "0.0012*bank - 2*river":
        assert written(model.parse(typed)) == typed
    assert model.parse("0,125*bank").weights.tolist() == [0.125]
    with pytest.raises(UserError, match="1,000"):
        model.parse("1,000*bank + river")


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("river * bank", "written like"),
        ("1 / 2 * bank", "written like"),
        ("bank / 0", "by zero"),
        ("river - 0.5 bankk", "did you mean 'bank'"),
        ("river-mud + lake", "written like"),
        ("river bank#1-money", "part of a longer word"),
    ],
)
def test_arithmetic_that_means_nothing_is_refused(model, typed, message):
    with pytest.raises(UserError, match=message):
        model.parse(typed)


def test_a_word_with_a_sign_in_it_stays_whole():
    model = random_model(["24/7", "24", "x-ray", "x", "ray"])
    assert written(model.parse("x-ray+24/7")) == "x-ray + 24/7"
    with pytest.raises(UserError, match="24/12"):
        model.parse("24/12")


def test_a_guessed_word_is_subtracted_like_any_other(inflected):
    unseen = STEMS["food"][0] + "teds"
    assert written(inflected.parse(f"0.5 bank - {unseen}")) == f"0.5*bank - {unseen}"


def test_a_sentence_may_name_a_sense(potential):
    for sense in potential.senses("bank"):
        blend = potential.parse(f"the ({sense.id}), a song")
        assert blend.words[0] == sense.id and "bank" not in blend.words
        assert blend.weights.sum() == pytest.approx(1)
        assert potential.cosine(blend, sense) > potential.cosine("the bank, a song", sense)
    with pytest.raises(UserError, match="no sense 9"):
        potential.parse("the bank#9 of the river")
