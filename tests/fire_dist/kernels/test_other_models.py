import math

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal, norm

import fire_dist
from fire_dist.kernels import reference
from fire_dist.settings import Settings
from fire_dist.shape import Shape
from fire_dist.training.loop import train
from tests.helpers import make_job, separation


def similarity(a, b, **shape):
    return reference.similarity(Shape(**shape), *(torch.tensor(row, dtype=torch.float64) for row in (a, b))).item()


def test_word2gauss_is_the_log_of_the_integral_of_two_densities():
    x = np.linspace(-20, 20, 40_001)
    integral = np.trapezoid(norm.pdf(x, 0.3, 2**0.5) * norm.pdf(x, -1, 0.5**0.5), x)
    found = similarity([0.3, math.log(2)], [-1, math.log(0.5)], model="word2gauss", dim=1)
    assert found == pytest.approx(math.log(integral))


def test_diagonal_variances():
    found = similarity([1, 2, 0, 1], [0, 0, 1, -1], model="word2gauss-diagonal", dim=2)
    assert found == pytest.approx(multivariate_normal.logpdf([1, 2], cov=np.diag([1 + math.e, math.e + 1 / math.e])))


@pytest.mark.parametrize("model", ["word2gm", "word2gm-diagonal"])
def test_word2gm_is_the_log_of_the_integral_of_two_mixtures(model):
    x = np.linspace(-20, 20, 40_001)
    a, b = 0.25 * norm.pdf(x, 0) + 0.75 * norm.pdf(x, 2, 2), 0.5 * norm.pdf(x, 1) + 0.5 * norm.pdf(x, -3)
    found = similarity([0, 0, 0, 2, math.log(4), math.log(3)], [1, 0, 5, -3, 0, 5], model=model, dim=1)
    assert found == pytest.approx(math.log(np.trapezoid(a * b, x)))


def test_word2cloud_is_near_the_exact_transport_cost_and_symmetric():
    a = np.array([[0, 0], [4, 0], [0, 4], [4, 4]], float)
    b = (a + np.array([[0.5, 0], [0, 0.7], [-0.3, 0], [0.2, 0.2]]))[[2, 0, 3, 1]]
    exact = cdist(a, b)[linear_sum_assignment(cdist(a, b))].mean()
    assert similarity(a.ravel(), b.ravel(), model="word2cloud", locations=4) == pytest.approx(-exact, rel=1e-3)
    c, d = np.random.default_rng(0).normal(size=(2, 128))
    assert similarity(c, d, model="word2cloud") == pytest.approx(similarity(d, c, model="word2cloud"))


def test_the_margin_loss():
    loss = reference.loss(Settings(model="word2gauss", margin=1), torch.tensor([[2.0, 1.5, -4], [0, 1, 0]]))
    assert loss.item() == 0.5 + 0 + 2 + 1


@pytest.mark.parametrize(
    "shape",
    [{"model": "word2gauss"}, {"model": "word2gauss-diagonal"}, {"model": "word2gm"}, {"model": "word2gm-diagonal"},
     {"model": "word2cloud", "locations": 6}, {"dim": 3, "locations": 3}, {"field": "mlp", "locations": 4},
     {"fixed_mass": True}, {"start": "paper"}, {"negatives": 3}, {"window_kind": "fixed"}],
    ids=str,
)  # fmt: skip
def test_it_learns(dataset, tmp_path, shape):
    train(make_job(dataset, tmp_path, triples=40_000, batch=200, learning_rate=0.05, **shape))
    assert separation(fire_dist.load(tmp_path).similarity) > 0.95
