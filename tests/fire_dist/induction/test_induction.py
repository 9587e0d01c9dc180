"""The parts of sense induction, on contexts whose truth is known."""

import json

import numpy as np
import pytest

from fire_dist.arrays import unit
from fire_dist.induction import clusters, fitting, sampling, uses
from fire_dist.induction.contexts import Features, LearnedContexts, centre_of
from fire_dist.induction.uses import Uses
from fire_dist.kernels.cpu.context_sums import context_sums
from fire_dist.storage.source import Source
from fire_dist.text import windows
from preprocessing.prepare import prepare

TOPICS = np.eye(20, 96, dtype=np.float32)


def contexts_of(topics, shared=0.0, seed=0):
    """Each near its topic. `shared` is a part that they all have."""
    noise = np.random.default_rng(seed).normal(0, 0.15, (len(topics), 96))
    noise[:, -1] += shared
    return unit(TOPICS[topics] + noise).astype(np.float32)


def senses_of(counts, shared=0.0, granularity=1):
    """The sorted shares of the senses of a word with so many documents in each topic."""
    contexts = contexts_of(np.repeat(np.arange(len(counts)), counts), shared)
    members = clusters.senses(contexts, granularity, np.random.default_rng(0))
    return sorted(members.mean(0), reverse=True)


@pytest.mark.parametrize(
    ("counts", "shared", "shares"),
    [
        ([1000], 0, [1]),
        ([500, 500], 0, [0.5, 0.5]),
        ([900, 100], 0, [0.9, 0.1]),
        ([600, 300, 100], 0, [0.6, 0.3, 0.1]),
        ([1940, 60], 0, [0.97, 0.03]),  # a small share, of enough documents
        ([60, 8], 0, [1]),  # a larger share, of too few
        ([500, 500], 2.5, [1]),  # two topics, but related contexts
    ],
)
def test_the_number_of_senses_is_found(counts, shared, shares):
    assert senses_of(counts, shared) == pytest.approx(shares, abs=0.02)


@pytest.mark.parametrize("documents", [40, 70, 200, 2000])
def test_noise_is_no_sense(documents):
    for seed in range(10):
        contexts = contexts_of(np.zeros(documents, int), seed=seed)
        assert clusters.senses(contexts, 1, np.random.default_rng(seed)).shape[1] == 1


def test_granularity_chooses_the_level():
    """Two far meanings, of which the first has two kinds."""
    centres = unit(np.array([[1, 0.6, 0, 0], [1, 0, 0.6, 0], [0, 0, 0, 1]]))
    noise = np.random.default_rng(0).normal(0, 0.1, (1500, 96))
    contexts = unit(np.pad(centres.repeat(500, 0), ((0, 0), (0, 92))) + noise).astype(np.float32)
    counts = [clusters.senses(contexts, g, np.random.default_rng(0)).shape[1] for g in (1, 8)]
    assert counts == [2, 3]


def test_a_document_is_one_use_however_often_it_has_the_word(tmp_path):
    rows = [{"text": "fig " * 50}, *({"text": "a fig b"} for _ in range(9))]
    (tmp_path / "text.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    dataset = prepare([tmp_path / "text.jsonl"], tmp_path / "dataset")
    row = dataset.vocabulary.row("fig")
    chances = sampling.chances(dataset.vocabulary.counts, np.array([row]))
    parts = [sampling.sample(Source(dataset), 0, chances, np.array([[53, 56]]), seed=0)]
    (sample,) = sampling.by_word(parts, seed=0).values()
    assert sorted(sample.stands_for) == [1] * 8 + [50]
    assert 54 not in sample.places  # it is held out


def test_contexts_learn_what_only_the_order_of_words_shows():
    """Words 1 and 2 have the same neighbours, 3 and 4, on opposite sides."""
    random, middle = np.random.default_rng(0), windows.REACH
    around = random.integers(5, 40, (6000, 2 * middle + 1), np.int32)
    around[:, middle - 1 : middle + 2] = [[3, 1, 4], [4, 2, 3]] * 3000
    vectors, frequencies = random.normal(size=(40, 8)).astype(np.float32), np.full(40, 1 / 40)
    centre = centre_of(vectors, frequencies)
    moments = fitting.Moments.of(Features(vectors, frequencies, centre), around)
    found = LearnedContexts(vectors, frequencies, fitting.fit(moments, centre)).of(around[:200])
    assert (found[::2] @ found[0]).min() > 0.9
    assert (found[1::2] @ found[0]).max() < 0


def test_a_window_ends_with_its_passage():
    tokens, bounds = np.arange(1, 9, dtype=np.int32), np.array([0, 3, 8])
    near = windows.windows_in(tokens, bounds, np.array([2, 3]))[:, windows.REACH - 2 :][:, :5]
    assert near.tolist() == [[1, 2, 3, -1, -1], [-1, -1, 4, 5, 6]]


def test_a_context_stops_at_an_end_and_at_its_reach_and_leaves_its_word_out():
    tokens = np.array([1, 2, 3, 4, 3, 5, 6, 7, 8], np.int32)
    is_end = np.isin(np.arange(9), [0, 8])
    vectors = np.eye(9, 48, dtype=np.float32)
    sums = context_sums(tokens, is_end, np.array([2, 0, 8]), vectors, 4)
    expected = unit(np.array([[0, 0, 1, 0, 1, 3**-0.5, 4**-0.5, 0, 0]]))
    np.testing.assert_allclose(sums[:1, :9], expected, rtol=1e-6)
    assert not sums[1].any()
    assert sums[2].nonzero()[0].tolist() == [3, 5, 6, 7]


def test_uses_are_capped_and_drawn_from_all_of_the_text(monkeypatch):
    monkeypatch.setattr(uses, "_TOKENS_AT_ONCE", 999)
    tokens = np.ones(50_000, np.int32)
    tokens[::1000], tokens[1::1000] = 2, 0
    text = tokens, np.arange(50_000) % 100 == 99
    sample = Uses.sample(text, 4, seed=0)
    assert (len(sample[0]), len(sample[3])) == (0, 0)
    assert sample[2].tolist() == list(range(0, 50_000, 1000))
    assert len(sample[1]) == pytest.approx(uses.MOST_USES, rel=0.1)
    assert np.median(sample[1]) == pytest.approx(25_000, rel=0.1)
    places = np.array([0, 150])
    assert sample.sentences_at(places, ["?", "a", "b"], reach=2).to_pylist() == [
        "b ? a",
        "a a a a a",
    ]
