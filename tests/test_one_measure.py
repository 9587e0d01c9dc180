"""Every route to a potential model's cosine gives one figure: that of its teacher's vectors."""

import json
import pickle

import numpy as np
import pyarrow.parquet as pq
import pytest
from gensim.models import KeyedVectors

import fire_dist
from fire_dist.arrays import unit
from fire_dist.explore.answers import Answers
from fire_dist.explore.scenes import scene_json
from tests.helpers import toy_text

PAIRS = [("river", "lake"), ("bank", "loan"), ("song", "bread")]
SENTENCE = "A boat on the lake"


def cosine(a, b):
    return float(np.prod(unit(np.array([a, b])), axis=0).sum())


@pytest.fixture
def routes(command, potential, potential_run):
    """Those that take any query, as it is typed."""
    model, answers = potential, Answers(potential)

    def printed(*arguments):
        return json.loads(command(arguments[0], potential_run.folder, *arguments[1:], "--json")[1])

    def among(records, word):
        return next(each["similarity"] for each in records if each["word"] == word)

    def figures(typed, word):
        query = model.parse(typed)
        return {
            "similarity": model.similarity(query, word),
            "paired": model.paired_similarity([query, "mud"], [word, "cake"])[0],
            "crossed": model.cross_similarity(["mud", word], [query])[1, 0],
            "cosine": model.cosine(query, word),
            "vector": model.vector(query) @ model.vector(word),
            "neighbors": dict(model.neighbors(query, 99))[word],
            "most_similar": dict(model.most_similar(query, topn=99))[word],
            "all cosines": model.most_similar(query, topn=None)[model.words.index(word)],
            "command": printed("similarity", typed, word)["similarity"],
            "listed": among(printed("neighbors", typed, "-n", 99)["neighbors"], word),
            "explorer": answers.answer(typed, word)["over"]["cosine"],
        }

    return figures


@pytest.mark.parametrize(("a", "b"), PAIRS)
def test_two_words(command, routes, potential, potential_run, tmp_path, a, b):
    model, (i, j) = potential, map(potential.words.index, (a, b))
    for format, name in ("word2vec", "v.txt"), ("parquet", "v.parquet"), ("zip", "v.zip"):
        command("export", potential_run.folder, "--format", format, "--out", tmp_path / name)
    table = pq.read_table(tmp_path / "v.parquet")
    columns = np.array([table[name] for name in table.column_names if name.startswith("vector")])
    figures = routes(a, b) | {
        "vectors": cosine(*model.vectors[[i, j]]),
        "encode": np.dot(*model.encode([a, b])),
        "search": model.search(a, [b])[0].cosine,
        "as texts": model.cosine(f"{a}.", f"{b}, {b}!"),
        "wv": model.wv.similarity(a, b),
        "word2vec": KeyedVectors.load_word2vec_format(tmp_path / "v.txt").similarity(a, b),
        "parquet": cosine(*columns.T[[i, j]]),
        "zip": fire_dist.load(tmp_path / "v.zip").similarity(a, b),
        "pickle": pickle.loads(pickle.dumps(model)).similarity(a, b),
    }
    teacher = fire_dist.load(potential_run.teacher).vectors
    assert figures == pytest.approx(dict.fromkeys(figures, cosine(*teacher[[i, j]])), abs=1e-5)


@pytest.mark.parametrize("typed", ["bank#2", "river + 0.5*bank#1 - money", SENTENCE])
def test_a_sense_a_sum_and_a_sentence(routes, potential, typed):
    figures = routes(typed, "fish")
    if typed == SENTENCE:
        sentence = potential.sentence(typed)
        figures["in a sum"] = potential.similarity(sentence + 0 * potential["mud"], "fish")
        figures["negated"] = -potential.similarity(-sentence, "fish")
        figures["text"] = potential.cosine(typed, "fish")
        figures["encode"] = np.dot(*potential.encode([typed, "fish"]))
    assert figures == pytest.approx(dict.fromkeys(figures, figures["cosine"]), abs=1e-5)


def test_the_explorer_s_lists(potential):
    answer, scene = Answers(potential).answer("bank"), scene_json(potential, "bank")
    for each in answer["neighbors"] + scene["neighbors"]:
        assert each["similarity"] == pytest.approx(potential.cosine("bank", each["word"]), abs=1e-5)


def test_the_field_keeps_the_paper_s_formulas(potential, model):
    places, masses = potential.measure("lake")
    assert potential.overlap("river", "lake") == pytest.approx(
        2 * masses @ potential.field("river", places), rel=1e-5
    )
    own = potential.overlap("river", "river") + potential.overlap("lake", "lake")
    assert potential.closeness("river", "lake") == pytest.approx(
        potential.overlap("river", "lake") - own / 2
    )
    assert model.similarity("river", "lake") == pytest.approx(model.overlap("river", "lake"))


def test_another_family_stores_its_vectors_when_it_is_trained(run, monkeypatch):
    monkeypatch.delattr("fire_dist.query.parts.approximate_vectors")
    assert fire_dist.load(run.folder).most_similar("river", topn=1)[0][1] > 0.5


def test_extend_trains_the_vectors_of_new_words(command, potential_run, potential, tmp_path):
    (tmp_path / "more.txt").write_text(toy_text(seed=1).replace("lake", "pond"))
    arguments = tmp_path / "more.txt", "--out", tmp_path / "new", "--triples=100k"
    assert command("extend", potential_run.folder, *arguments)[0] == 0
    new = fire_dist.load(tmp_path / "new")
    assert np.array_equal(new.vector("river"), potential.vector("river"))
    assert new.similarity("pond", "lake") > 0.8


def test_eval_scores_the_vectors_and_the_field_apart(command, potential_run, potential, pairs_file):
    arguments = "eval", potential_run.folder, "--pairs", pairs_file
    results = json.loads(command(*arguments, "--json")[1])["results"]
    rows = {(each["part"], each["parameters"]) for each in results}
    assert rows == {("vectors", potential.vectors.shape[1]), ("field", 49)}
    of_teacher = json.loads(command("eval", potential_run.teacher, *arguments[2:], "--json")[1])
    scores = [each["score"] for each in results if each["part"] == "vectors"]
    assert scores == pytest.approx([each["score"] for each in of_teacher["results"]])
    assert "field 49" in command(*arguments)[1]
