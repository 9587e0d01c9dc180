import json
from dataclasses import replace

import numpy as np
import pytest

from eval import unknown_words
from eval.pair_files import Pairs
from fire_dist.query.model import Model, parts_of
from tests.helpers import INFLECTED, STEMS, first_scorer, toy_text


def unseen_pairs():
    rows = [(stem + "teds", b, a == b) for a in STEMS for stem in STEMS[a][:3] for b in STEMS]
    rows += [("bread", "cheese", True), ("bread", "tax", False), ("zzqxv", "tax", False)]
    left, right, gold = zip(*rows, strict=True)
    return Pairs("unseen", list(left), list(right), np.array(gold, float), are_sentences=False)


def test_all_pairs_count_whether_they_can_be_guessed_or_not(inflected):
    plain = Model(replace(parts_of(inflected).contents, subwords=None))
    with_them, without = (
        unknown_words.all_pairs(first_scorer(model), "pairs", unseen_pairs())
        for model in (inflected, plain)
    )
    assert (with_them.pairs, with_them.covered, without.covered) == (51, 50, 2)
    assert with_them.score > 70
    assert 0 < without.score < 30
    assert unknown_words.misspellings(first_scorer(plain))[0].score == 0


def test_misspellings_are_scored_by_the_model_s_own_neighbours(inflected):
    slips = unknown_words.misspelt(parts_of(inflected).vocabulary)
    assert len(slips) > 200
    assert not any(slip in inflected for slip in slips)
    found = [inflected.words[row] in dict(inflected.neighbors(slip)) for slip, row in slips.items()]
    (result,) = unknown_words.misspellings(first_scorer(inflected))
    assert result.score == pytest.approx(100 * np.mean(found))


def test_compare_sets_fasttext_beside_us_at_one_dimension(command, tmp_path):
    pairs, text = unseen_pairs(), tmp_path / "text.txt"
    rows = zip(pairs.left, pairs.right, pairs.gold, strict=True)
    (tmp_path / "unseen.csv").write_text("".join(f"{a},{b},{score}\n" for a, b, score in rows))
    text.write_text(toy_text(3000, topics=INFLECTED))
    command("prepare", text, "--out", tmp_path / "data")
    flags = ["--models=potential,vectors,fasttext-cpp,skipgram-defaults", "--dimensions=8"]
    flags += ["--triples=500K", "--sweep=subsample=1", "--pairs", tmp_path / "unseen.csv"]
    assert (
        command("compare", tmp_path / "data", "--out", tmp_path / "out", *flags, "--workers=1")[0]
        == 0
    )
    entries = json.loads((tmp_path / "out/report.json").read_text())["models"]
    assert [entry["parameters"] for entry in entries] == [8, 49, 9, 8, 8]
    scores = [
        next(result["score"] for result in entry["results"] if result["metric"] == "spearman_all")
        for entry in entries
    ]
    assert [score > 60 for score in scores] == [True, False, False, True, False]
