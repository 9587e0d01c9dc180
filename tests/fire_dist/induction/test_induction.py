"""The parts of sense induction, on contexts whose truth is known."""

import numpy as np
import pytest

from fire_dist.arrays import unit
from fire_dist.induction import clusters, uses
from fire_dist.induction.uses import Uses
from fire_dist.kernels.cpu.context_sums import context_sums

TOPICS = np.eye(20, 96, dtype=np.float32)


def contexts_of(topics, shared=0.0, seed=0):
    """Each near its topic. `shared` is a part that they all have."""
    noise = np.random.default_rng(seed).normal(0, 0.15, (len(topics), 96))
    noise[:, -1] += shared
    return unit(TOPICS[topics] + noise).astype(np.float32)


def senses_of(counts, shared=0.0):
    """The sorted shares of the senses of a word with so many uses in each topic."""
    contexts = contexts_of(np.repeat(np.arange(len(counts)), counts), shared)
    peaks = contexts_of([0, 0, *range(12)], seed=1)  # some double, and some with no use
    background = contexts_of(np.arange(4000) % 20, seed=2)
    members = clusters.merge(contexts, clusters.fit_mixture(contexts, peaks))
    return sorted(clusters.confirmed(contexts, members, background).mean(0), reverse=True) or [1]


@pytest.mark.parametrize(
    ("counts", "shared", "shares"),
    [
        ([1000], 0, [1]),
        ([500, 500], 0, [0.5, 0.5]),
        ([900, 100], 0, [0.9, 0.1]),
        ([600, 300, 100], 0, [0.6, 0.3, 0.1]),
        ([980, 20], 0, [1]),  # too small a share
        ([60, 15], 0, [1]),  # too few uses
        ([500, 500], 1, [1]),  # two topics, but related contexts
        ([80] * 12, 0, [1]),  # a word that goes with everything
    ],
)
def test_the_number_of_senses_is_found(counts, shared, shares):
    assert senses_of(counts, shared) == pytest.approx(shares, abs=0.03)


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
    sample = Uses.sample(text, text, 4, seed=0)
    assert (len(sample[0]), len(sample[3])) == (0, 0)
    assert sample[2].tolist() == list(range(0, 50_000, 1000))
    assert len(sample[1]) == pytest.approx(uses.MOST_USES, rel=0.1)
    assert np.median(sample[1]) == pytest.approx(25_000, rel=0.1)
    places = np.array([0, 150])
    assert sample.sentences_at(places, ["?", "a", "b"], reach=2).to_pylist() == [
        "b ? a",
        "a a a a a",
    ]
    short = tokens, np.isin(np.arange(50_000), [2, 120, 160, 49_999])
    assert Uses.sample(short, short, 4, seed=0).is_good_example(places).tolist() == [False, True]
