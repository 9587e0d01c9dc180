"""Senses against labels."""

import json
import lzma

import numpy as np
import pytest

from eval import wsi
from tests.helpers import TOPICS


def test_paired_f_counts_pairs():
    """Two pairs share a label, three a tag, and one both."""
    assert wsi.paired_f(np.array(list("aabb")), np.array([0, 0, 0, 1])) == pytest.approx(2 / 5)


def test_calibration_compares_probabilities_with_outcomes():
    labels = np.array(list("aaab") + list("bbbb"))
    probabilities = np.array([[0.75, 0.25]] * 4 + [[0.4, 0.6]] * 4)
    assert wsi.calibration_error(labels, probabilities) == pytest.approx((0 + 0.4) / 2)


@pytest.fixture
def labelled(tmp_path):
    random, lines = np.random.default_rng(0), ["word\tlabel\tbefore\tuse\tafter"]
    for word, label, topic in [
        *[("bank.n", "1", "river"), ("bank.n", "2", "money"), ("bank.n", "-", "money")] * 20,
        *[("unseen", "1", "river"), ("unseen", "2", "money"), ("song", "1", "music")],
    ]:
        before, after = (" ".join(random.choice(TOPICS[topic][:10], 4)) for _ in range(2))
        lines.append(f"{word}\t{label}\t{before}\t{word}s\t{after}")
    (tmp_path / "toy.tsv.xz").write_bytes(lzma.compress("\n".join(lines).encode()))
    return tmp_path / "toy.tsv.xz"


def scores(command, model, *arguments):
    results = json.loads(command("eval", model, *arguments, "--json")[1])["results"]
    assert {(each["task"], each["dataset"], each["pairs"]) for each in results} == {
        ("wsi", "toy", 2)
    }
    return {each["metric"]: each["score"] for each in results if each["covered"] == 1}


def test_true_senses_score_100_beside_the_controls(command, potential_run, labelled):
    found = scores(command, potential_run.folder, "--tasks=wsi", "--uses", labelled)
    for metric in "ari", "v_measure", "paired_f", "accuracy_if_taught":
        assert found[metric] == pytest.approx(100)
    assert (found["senses"], found["ari_of_one_sense"]) == (2, 0)
    assert found["paired_f_of_one_sense"] == pytest.approx(100 * 2 * 380 / (380 + 780))
    assert 50 < found["ari_of_k_means"] < 100  # it has a cluster too many
    assert found["ari_of_told_k_means"] == pytest.approx(100)
    assert not potential_run.edits.exists()


def test_any_model_is_scored(command, run, labelled, dataset, tmp_path):
    assert scores(command, run.folder, "--uses", labelled.parent)["ari"] > 50
    (tmp_path / "words").write_text("bank\n")
    command(
        "profile", dataset.folder, "--words", tmp_path / "words", "--out", tmp_path / "profiles"
    )
    assert scores(command, tmp_path / "profiles", "--uses", labelled)["paired_f"] > 50
