import gzip
import json

import numpy as np
import pyarrow as pa
import pytest

import fire_dist
from fire_dist.errors import UnknownWordError, UserError
from fire_dist.query import vectors
from fire_dist.text import tokenizer
from fire_dist.text.rules import Rules
from tests.helpers import TOPICS, random_model, separation, toy_text

LINES = ["The band played a song.", "Zzz!", "", "A boat on the lake.", "Bread and cheese."]


@pytest.fixture(params=["planar", "potential", "vectors"])
def any_model(request):
    if request.param == "vectors":
        return fire_dist.load(request.getfixturevalue("potential_run").teacher)
    return request.getfixturevalue({"planar": "model"}.get(request.param, request.param))


def test_cosines_are_bounded_and_one_for_equals(any_model):
    queries = ["river", "bank#1", any_model["river"] - "money", "A boat on the lake."]
    cosines = np.array([[any_model.cosine(a, b) for b in queries] for a in queries])
    assert cosines.diagonal() == pytest.approx(1, abs=1e-5)
    assert cosines == pytest.approx(cosines.T, abs=1e-6)
    assert abs(cosines).max() <= 1
    assert separation(any_model.cosine) > 0.95


def test_a_sense_points_to_its_own_topic(potential):
    for sense in potential.senses("bank"):
        other = "money" if sense.words[0] in TOPICS["river"] else "river"
        assert potential.cosine(sense, sense.words[0]) > potential.cosine(sense, other) + 0.3


def test_what_the_model_lacks_is_an_error(model):
    with pytest.raises(UnknownWordError, match="did you mean 'river'"):
        model.cosine("rivver", "lake")
    with pytest.raises(UserError, match="no word of 'Zzz, zzz"):
        model.cosine("Zzz, zzz.", "A lake.")
    with pytest.raises(UserError, match="at least one positive"):
        model.most_similar()


@pytest.mark.parametrize(
    "arguments",
    [
        {"positive": "w1"},
        {"positive": ["w1", "w2"], "negative": ["w3"], "topn": 4},
        {"positive": [("w1", 0.3), "w2"], "negative": [("w3", -2.0)]},
        {"negative": "w3", "restrict_vocab": 12},
        {"positive": [np.arange(1, 9, dtype=np.float32), "w2"]},
        {"positive": "w1", "topn": 100},
    ],
    ids=str,
)
def test_most_similar_is_gensim_s(arguments):
    model = random_model([f"w{i}" for i in range(30)], model="vectors", dim=8)
    ours, theirs = model.most_similar(**arguments), model.to_gensim().most_similar(**arguments)
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    assert dict(ours) == pytest.approx(dict(theirs), abs=1e-5)


def test_gensim_gets_the_words_and_their_counts(any_model):
    keyed = any_model.to_gensim()
    assert keyed.index_to_key == any_model.words[1:]
    assert keyed.get_vecattr("bank", "count") == any_model.counts[any_model.words.index("bank")]
    all_cosines = any_model.most_similar("bank", topn=None)
    assert all_cosines[any_model.words.index("bank")] == pytest.approx(1)
    assert all_cosines[1:] == pytest.approx(keyed.most_similar("bank", topn=None), abs=1e-5)


def test_encoded_rows_are_unit_or_zero_whatever_stands_beside_them(any_model, monkeypatch):
    rows = any_model.encode(LINES)
    assert (rows.dtype, rows.flags.c_contiguous) == (np.float32, True)
    assert np.linalg.norm(rows, axis=1) == pytest.approx([1, 0, 0, 1, 1], abs=1e-5)
    assert rows[0] @ rows[3] == pytest.approx(any_model.cosine(LINES[0], LINES[3]), abs=1e-5)
    monkeypatch.setattr(vectors, "_TEXTS_AT_ONCE", 1)
    assert any_model.encode(iter(LINES)) == pytest.approx(rows, abs=1e-6)
    assert any_model.encode([]).shape == (0, rows.shape[1])


@pytest.mark.parametrize("kind", [Rules(), Rules(version=2), Rules("whitespace")], ids=str)
def test_many_texts_are_split_as_one_is(kind):
    texts = [*LINES, "Two\nlines. Isn't it?", " ", 'He said "Mr. Ed".', "É́ İ\0x", "a" * 200]
    words, ids, starts = tokenizer.tokenize_each(texts, kind)
    tokens = np.split(np.array(words.to_pylist(), object)[ids], starts[1:-1])
    assert [list(some) for some in tokens] == [tokenizer.split(text, kind) for text in texts]


@pytest.mark.parametrize("texts", ["one text", [7], [["a", "boat"]]], ids=str)
def test_encode_takes_only_a_list_of_strings(model, texts):
    with pytest.raises(UserError, match="string"):
        model.encode(texts)


def test_search_goes_by_meaning_and_by_unknown_names(any_model, monkeypatch):
    monkeypatch.setattr(vectors, "_TEXTS_AT_ONCE", 2)
    hits = any_model.search("fish in a river", iter(LINES))
    assert (hits[0].position, hits[0].text, len(hits)) == (3, LINES[3], 3)
    texts = ["The boat Calypso", "The boat Argo", "The boat Nautilus"]
    assert any_model.search("Argo is a boat", texts, count=1)[0].position == 1


def test_the_command_gives_line_numbers(command, run, tmp_path):
    (tmp_path / "lines.gz").write_bytes(gzip.compress("\r\n".join(LINES).encode()))
    arguments = "search", run.folder, tmp_path / "lines.gz", "fish in a river"
    assert command(*arguments, "-n", 1)[1].split("\t")[1:] == ["4", "A boat on the lake.\n"]
    assert len(json.loads(command(*arguments, "--json")[1])["lines"]) == 3


@pytest.mark.parametrize("topic", ["music", "food"])
def test_a_new_word_is_placed_among_its_topic(any_model, topic):
    hidden = TOPICS[topic][3]
    sentences = [line for line in toy_text(100, seed=5).splitlines() if hidden in line][:10]
    placed = any_model.infer("Blick", [line.replace(hidden, "blick") for line in sentences])
    assert {word for word, _ in any_model.most_similar(placed, topn=5)} <= set(TOPICS[topic])
    assert any_model.neighbors(placed, 1)[0][0] in TOPICS[topic]
    assert "blick" not in any_model
    assert hidden not in any_model.infer(hidden, sentences).words


@pytest.mark.parametrize(
    ("sentences", "message"),
    [(["A boat."], "no sentence has"), (["Zzz blick"], "no known word"), ("A blick", "a list")],
)
def test_a_word_needs_a_context_to_be_placed(model, sentences, message):
    with pytest.raises(UserError, match=message):
        model.infer("blick", sentences)


def test_columns_may_have_empty_cells_and_tables_are_refused(model):
    expected = model.encode([LINES[0], "", ""])
    for column in [LINES[0], None, np.nan], pa.array([LINES[0], None, None]):
        assert np.array_equal(model.encode(column), expected)
    with pytest.raises(UserError, match="give its column"):
        model.encode(pa.table({"text": LINES}))
    with pytest.raises(UserError, match="topn=5"):
        model.most_similar("bank", 5)


def test_a_sense_s_id_is_no_text(potential):
    sense = potential.senses("bank")[1]
    assert potential.cosine(sense.id, LINES[3]) == potential.cosine(sense, LINES[3])
    with pytest.raises(UserError, match="no sense 9"):
        potential.cosine("bank#9", "river")
    assert potential.cosine("river,lake#9", "river") > 0  # no word is spelled so: it is a text


def test_wv_is_gensim_s_view(any_model):
    assert any_model.wv.key_to_index["bank"] == any_model.words.index("bank") - 1
    assert any_model.wv.doesnt_match(["song", "drum", "bread", "piano"]) == "bread"
    assert any_model.wv is any_model.wv


def test_most_similar_passes_over_rare_words_as_neighbors_does():
    model = random_model([f"w{i}" for i in range(3000)], model="vectors", dim=8)
    assert model.most_similar("w1", topn=9999) == model.neighbors("w1", 9999)
    assert len(model.most_similar("w1", topn=9999)) < 2999
    assert len(model.most_similar("w1", topn=9999, restrict_vocab=len(model))) == 2999
    assert len(model.most_similar("w1", topn=None)) == len(model.words)


def test_a_search_for_one_word_puts_the_texts_that_have_it_first(potential):
    having = "A loan, a song, bread, tax, a drum and a reed"
    hits = potential.search("Reed!", ["lake", "river water", having])
    assert hits[0].text == having
    assert hits[0].cosine < hits[2].cosine <= hits[1].cosine


@pytest.mark.parametrize("method", ["encode", "tag_texts"])
def test_a_lone_surrogate_is_named(potential, method):
    with pytest.raises(UserError, match=r"lone surrogate '\\udce9'"):
        getattr(potential, method)(["A boat.", "caf\udce9 bank"])
    assert "caf\udce9" not in potential
