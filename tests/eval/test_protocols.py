import csv
import io
import json

import numpy as np
import pytest
from scipy import stats
from sklearn.cluster import DBSCAN
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from eval import clusters, statistics, suite, tasks
from eval.pair_files import Pairs
from eval.protocols import Comparison
from eval.results import Result
from eval.scorers import scorers_of
from eval.suite import evaluate, gather_benchmarks
from fire_dist import UserError
from fire_dist.interop import firelang
from fire_dist.storage.location import Location
from fire_dist.storage.table_files import as_csv
from tests.helpers import first_scorer, random_model


def word_pairs(*rows):
    left, right, gold = zip(*rows, strict=True)
    return Pairs("mine", list(left), list(right), np.array(gold, float))


def scores_of(shared, name, chosen):
    model = firelang.read(shared / "reference" / name)
    results = evaluate(
        first_scorer(model),
        gather_benchmarks(Location(shared / "data/benchmarks"), chosen),
        bootstrap=False,
    )
    expected = json.loads((shared / "reference" / name / "expected.json").read_text())
    return {
        (r.task, r.dataset, r.metric): r.score for r in results if r.protocol == "paper"
    }, expected


def test_the_authors_word_sentence_and_wic_scores(shared):
    scores, expected = scores_of(shared, "k10", ["words", "sts", "wic"])
    for name, score in expected["word_similarity_spearman"].items():
        assert scores["words", name, "spearman"] == pytest.approx(score, abs=0.1)
    for path, score in expected["sts_pearson"].items():
        name = path.replace("-en-test/STS.input.", "/").removesuffix(".txt")
        assert scores["sts", name, "pearson"] == pytest.approx(score, abs=0.1)
    for split, score in expected["wic_accuracy"].items():
        assert scores["wic", split, "accuracy"] == pytest.approx(score, abs=0.3)
    for name, metric, key in (
        ("words-12", "spearman", "word_similarity_spearman"),
        ("sts-24", "pearson", "sts_pearson"),
    ):
        assert scores["mean", name, metric] == pytest.approx(
            np.mean(list(expected[key].values())), abs=0.1
        )


def test_the_authors_sense_scores_and_the_controls(shared):
    scores, expected = scores_of(shared, "k1", ["senses"])
    scores = {metric: score for (_, _, metric), score in scores.items()}
    assert (
        scores["accuracy"]
        == scores["accuracy@0.4"]
        == pytest.approx(expected["senses"]["accuracy"], abs=0.3)
    )
    assert scores["pearson"] == pytest.approx(100 * expected["senses"]["pearson"], abs=0.3)
    assert scores["accuracy_of_frequency"] == pytest.approx(79, abs=0.5)
    assert scores["accuracy_of_majority"] == pytest.approx(100 * 276 / 542)


def test_the_word_protocols_written_out(model):
    pairs = word_pairs(("river", "bank", 1), ("river", "zebra", 2), ("song", "cake", 3))
    comparison = Comparison(first_scorer(model), pairs)
    occurrences = ["river", "river", "song", "bank", "<unk>", "cake"]
    for protocol, others in ("paper", occurrences), ("strict", model.words[1:]):
        song, cake = (
            [model.closeness(word, other) for other in others] for word in ("song", "cake")
        )
        centred = model.closeness("song", "cake") - np.mean(song) / 2 - np.mean(cake) / 2
        assert comparison.scores(protocol)[2] == pytest.approx(
            centred / (np.std(song) * np.std(cake)) ** 0.5, rel=1e-4
        )
    assert comparison.scored("paper").tolist() == [True, True, True]
    assert comparison.scored("strict").tolist() == [True, False, True]


@pytest.mark.parametrize("are_sentences", [False, True])
def test_strict_never_looks_at_other_items(model, are_sentences):
    texts = (
        ["river fish", "bank", "song drum", "cake"]
        if are_sentences
        else ["river", "bank", "song", "cake"]
    )
    alone, together = (
        Comparison(
            first_scorer(model),
            Pairs("mine", texts[0:n:2], texts[1:n:2], np.zeros(n // 2), are_sentences),
        )
        for n in (2, 4)
    )
    assert alone.scores("strict")[0] == pytest.approx(together.scores("strict")[0], rel=1e-5)
    assert alone.scores("paper")[0] != pytest.approx(together.scores("paper")[0], rel=1e-2)


def test_strict_takes_wic_s_threshold_from_the_training_split(model):
    def split(name, right, same):
        return Pairs(
            name, ["river bank"] * len(same), right, np.array(same), True, [0] * 2 * len(same)
        )

    train = split("train", ["lake bank", "loan bank"], [True, False])
    dev = split("dev", ["fish bank", "boat bank", "mud bank", "reed bank"], [True] * 4)
    results = [r for r in tasks.wic(first_scorer(model), train, dev) if r.metric == "accuracy"]
    scores = {(r.dataset, r.protocol): r.score for r in results}
    assert scores == {("train", "paper"): 100, ("dev", "paper"): 50, ("dev", "strict"): 100}


def test_wic_s_contexts_leave_the_word_in_question_out(potential):
    left, right = ["river song song", "song song river"], ["river bread", "song lake"]
    split = Pairs("any", left, right, np.array([False, True]), True, [0, 0, 0, 0])
    contexts = tasks._contexts(split)
    assert (contexts.left, contexts.right) == (["song song", "song river"], ["bread", "lake"])
    results = tasks.wic(first_scorer(potential), split, split)
    assert {r.score for r in results if r.metric == "accuracy_of_context"} == {100}


def test_potential_fields_are_scored_by_their_cosine_and_their_own_senses(potential):
    _, scorer = scorers_of(potential)
    texts = scorer.sentences(["river bank", "a loan", "nothing known"])
    np.testing.assert_allclose(scorer.cross(texts, texts).diagonal(), [1, 1, 0], atol=1e-5)
    results = tasks.senses(scorer, "any", {"bank": 3, "river": 1, "song": 2, "loan": 1})
    scores = {r.metric: r.score for r in results if r.protocol == "strict"}
    assert (scores["accuracy"], scores["accuracy_on_one_sense"]) == (75, 100)


@pytest.mark.parametrize("shape", [{}, {"model": "vectors"}, {"model": "word2gauss"}], ids=str)
def test_nothing_known_gives_no_score(shape):
    scorer = first_scorer(random_model(["a", "b"], **shape))
    sentences = Pairs("s", ["x y", "y"], ["z", "x z"], np.array([0, 1]), True, [0] * 4)
    results = [
        *tasks.similarity(
            scorer, "words", word_pairs(("x", "y", 1), ("z", "<unk>", 2), ("y", "z", 3))
        ),
        *tasks.similarity(
            scorer, "sts", Pairs("s", sentences.left, sentences.right, sentences.gold, True)
        ),
        *tasks.wic(scorer, sentences, sentences),
        *tasks.senses(scorer, "senses", {"x": 1, "y": 2}),
    ]
    assert {(result.score, result.covered) for result in results} == {(None, 0)}


def test_a_file_too_large_for_paper_is_scored_under_strict(model, monkeypatch):
    monkeypatch.setattr(tasks, "MAX_PAPER_TEXTS", 3)
    results = tasks.similarity(
        first_scorer(model), "pairs", word_pairs(("river", "lake", 1), ("song", "cake", 0))
    )
    assert {(result.protocol, round(result.score)) for result in results} == {("strict", 100)}


def test_held_out_loss_is_near_the_training_loss(model, run):
    (result,) = evaluate(first_scorer(model), gather_benchmarks(None, ["heldout"]))
    assert (result.task, result.metric) == ("heldout", "loss")
    late = EventAccumulator(run.training_events.url).Reload().Scalars("train/loss")[-20:]
    assert result.score == pytest.approx(np.mean([event.value for event in late]), abs=0.02)
    assert evaluate(first_scorer(random_model(["a"])), gather_benchmarks(None, ["heldout"])) == []


def test_a_folder_without_benchmarks_is_refused(tmp_path):
    with pytest.raises(UserError, match="holds no benchmarks"):
        gather_benchmarks(Location(tmp_path), ["words"])


@pytest.mark.parametrize("seed", range(3))
def test_cluster_counts_are_dbscan_s(seed):
    points = np.random.default_rng(seed).normal(size=(300, 2))
    expected = [DBSCAN(eps, min_samples=5).fit_predict(points).max() + 1 for eps in tasks.RADII]
    assert clusters.dbscan_counts(points, tasks.RADII).tolist() == expected


def test_the_statistics_are_scipy_s():
    random = np.random.default_rng(0)
    fixed = random.normal(size=400)
    a, b = (fixed + random.normal(size=400)).round(), fixed + random.normal(size=400)
    assert statistics.spearman(a, b) == pytest.approx(stats.spearmanr(a, b).statistic)
    assert statistics.interval(statistics.pearson, a, b) == pytest.approx(
        stats.pearsonr(a, b).confidence_interval(), abs=0.02
    )
    residuals = [x - np.polyval(np.polyfit(fixed, x, 1), fixed) for x in (a, b)]
    assert statistics.partial_pearson(a, b, fixed) == pytest.approx(
        stats.pearsonr(*residuals).statistic
    )


def test_names_stay_text_in_a_spreadsheet():
    rows = list(csv.reader(io.StringIO(as_csv([{"dataset": '=cmd("a,b")', "score": -1.5}]))))
    assert rows == [["dataset", "score"], ['\'=cmd("a,b")', "-1.5"]]


def test_the_interval_of_a_mean_is_that_of_independent_sets():
    sets = [Result("sts", str(n), "paper", "pearson", 50, 9, 9, 44, 56) for n in range(4)]
    (mean,) = suite._mean("four", "pearson", 4, sets)
    assert (mean.low, mean.high) == pytest.approx((47, 53))
