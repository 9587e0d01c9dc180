import numpy as np
import pytest

from fire_dist.change.shares import likelihoods_of
from fire_dist.induction.contexts import MISLEADING
from fire_dist.kernels.cpu.group_sums import squared_sums
from fire_dist.kernels.cpu.mixture_shares import mixture_shares
from fire_dist.kernels.cpu.repeats import repeats
from fire_dist.kernels.cpu.set_distance import set_distance


def measure(old, new):
    return set_distance(
        np.vstack([old, new]), np.repeat(np.int8([0, 1]), [len(old), len(new)]), 0.01
    )


def topics(random, count, axis):
    return (0.1 * random.standard_normal((count, 48)) + 0.5 * np.eye(48)[axis]).astype(np.float32)


@pytest.mark.parametrize(("axis", "expected"), [(0, 0), (1, 0.25 / 0.26)])
def test_the_distance_is_nearly_unbiased_and_its_error_errs_on_the_safe_side(axis, expected):
    random = np.random.default_rng(0)
    found = np.array(
        [measure(topics(random, 12, 0), topics(random, 200, axis)) for _ in range(300)]
    )
    assert found[:, 0].mean() == pytest.approx(expected, abs=0.06)
    assert 0.9 < found[:, 1].mean() / found[:, 0].std() < 1.7


@pytest.mark.parametrize("is_cumulative", [False, True])
def test_the_first_split_is_the_true_one_and_the_others_are_uniform(is_cumulative):
    vectors = np.zeros((10, 48), np.float32)
    vectors[0, 47] = 2
    squares = squared_sums(vectors, np.array([2, 3]), is_cumulative, 4000, 1)
    assert squares[0].tolist() == [4, 4 * is_cumulative]
    assert squares.mean(0) / 4 == pytest.approx([0.2, 0.3 + 0.2 * is_cumulative], abs=0.025)


def test_repeats_are_whole_sentences_or_long_runs():
    sentences = [[1, 2], [*range(10)], [1, 2], [99, *range(8), 98], [97, *range(7)]]
    bounds = np.cumsum([0, *map(len, sentences)])
    found = repeats(np.concatenate(sentences).astype(np.int32), bounds[:-1], bounds[1:])
    assert np.flatnonzero(found).tolist() == [12, 13, *range(15, 23)]


def test_a_few_sure_uses_of_a_later_sense_keep_their_share():
    usual, senses = np.array([0.8, 0.2]), np.eye(2).repeat([20, 380], axis=0)
    likelihoods = likelihoods_of((1 - MISLEADING) * senses + MISLEADING * usual, usual)
    ((shares,),) = mixture_shares(likelihoods, np.ones((1, 400)), np.array([0, 400]))
    assert shares == pytest.approx([0.05, 0.95], abs=0.02)


def test_a_sense_that_only_mistaken_tags_show_gets_no_share():
    random = np.random.default_rng(0)
    is_second = np.concatenate([np.zeros(2000, bool), random.random(2000) < 0.7])
    seems_second = is_second ^ (random.random(4000) < 0.1)
    likelihoods = np.where(seems_second[:, None], [0.1, 0.9], [0.9, 0.1])
    (shares,) = mixture_shares(likelihoods, np.ones((1, 4000)), np.array([0, 2000, 2000, 4000]))
    assert shares == pytest.approx(np.array([[1, 0], [0, 0], [0.3, 0.7]]), abs=0.03)
