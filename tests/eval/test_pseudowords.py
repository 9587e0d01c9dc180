import json

import numpy as np
import pytest

from eval.pseudowords import scoring
from eval.pseudowords.choice import KINDS, choose_pairs
from eval.pseudowords.merging import merged_dataset, name_of
from eval.pseudowords.scoring import Case, Sentences, Tags
from fire_dist import UserError
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location
from preprocessing.prepare import prepare
from tests.helpers import all_words

LETTERS = "abcdefgh"


@pytest.fixture(scope="module")
def articles(tmp_path_factory):
    """Eight topics in long articles. A word's first letter is its topic, and three are scarce."""
    folder, random = tmp_path_factory.mktemp("articles"), np.random.default_rng(0)
    chances = np.array([9.0] * 5 + [1] * 3)
    lines = []
    for topic in LETTERS * 12:
        words = [f"{topic}x{letter}" for letter in LETTERS]
        lines += [" ".join(random.choice(words, 10, p=chances / 48)) for _ in range(200)]
    (folder / "text").write_text("\n".join(lines))
    return prepare([folder / "text"], folder / "dataset", piece_chars=300_000)


@pytest.fixture(autouse=True)
def _fit_for_a_small_corpus(monkeypatch):
    monkeypatch.setattr("eval.pseudowords.choice._FEWEST_STRETCHES", 10)
    monkeypatch.setattr("eval.pseudowords.choice._TOPICAL_SHARE", 1)


def test_pairs_are_unrelated_and_in_ratio_and_merging_keeps_every_place(articles, tmp_path):
    pairs, vocabulary = choose_pairs(articles, 2, seed=0), articles.vocabulary
    assert [pair.kind for pair in pairs[:4]] == ["nine to one"] * 2 + ["even"] * 2
    assert pairs != choose_pairs(articles, 2, seed=1)
    names = {}
    for pair in pairs:
        common, rare = vocabulary.words[pair.common], vocabulary.words[pair.rare]
        assert common[0] != rare[0]
        ratio = vocabulary.counts[pair.common] / vocabulary.counts[pair.rare]
        assert ratio == pytest.approx(KINDS[pair.kind].ratio, rel=0.15)
        names |= dict.fromkeys([common, rare], name_of(pair, vocabulary))
    merged = merged_dataset(articles, pairs, Location(tmp_path))
    assert all_words(merged) == [names.get(word, word) for word in all_words(articles)]
    assert len(merged.vocabulary) == len(vocabulary) - len(pairs)
    assert np.array_equal(*(data.read(0, data.tokens, 2)[1] for data in (merged, articles)))
    with pytest.raises(UserError, match="other text or words"):
        merged_dataset(articles, pairs[1:], Location(tmp_path))


def test_senses_are_named_on_training_text_and_scored_on_the_rest():
    training = Sentences([""] * 5, np.array([0, 0, 1, 1, 0], bool))
    held_out = Sentences([""] * 4, np.array([1, 1, 0, 0], bool))
    tags = Tags(3, np.array([0, 0, 1, 1, 1]), np.array([1, 2, 0, 0]))
    results = scoring.score(
        "any", lambda case: tags, [Case("nine to one", "w", training, held_out)]
    )
    scores = {result.metric: result.score for result in results}
    assert scores == {"senses": 3, "both_found": 100, "accuracy": 75, "accuracy_of_rare": 50}


def test_the_command(command, articles, dataset, tmp_path):
    arguments = "--out", tmp_path / "out", "--count", 2, "--triples", "300k", "--subsample", 1
    results = json.loads(command("pseudowords", articles.folder, *arguments, "--json")[1])[
        "results"
    ]
    scores = {(r["protocol"], r["dataset"], r["metric"]): r["score"] for r in results}
    assert scores["potential", "nine to one", "accuracy_of_rare"] > 95
    assert scores["potential", "even", "senses"] == 2
    assert scores["majority", "nine to one", "accuracy_of_rare"] == 0
    assert scores["k-means, k = 2", "even", "accuracy"] > 95
    assert ("planar", "even", "accuracy") in scores
    assert Dataset(tmp_path / "out/dataset").tokens == articles.tokens
    status, _, error = command("pseudowords", tmp_path / "none", "--out", tmp_path / "new")
    assert (status, (tmp_path / "new").exists()) == (2, False), error


def test_too_small_a_corpus_is_refused(dataset, monkeypatch):
    monkeypatch.undo()
    with pytest.raises(UserError, match="a few million tokens"):
        choose_pairs(dataset, 3, seed=0)
