"""Each family's torch definition against independent values, and that it learns."""

import math

import numpy as np
import pytest
import torch
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal, norm

import fire_dist
from fire_dist.families.mlp import Mlp
from fire_dist.families.planar import Planar
from fire_dist.families.settings import Settings, Shape
from fire_dist.training.job import initial_rows
from fire_dist.training.loop import train
from tests.helpers import make_job, separation


def similarity(a, b, **shape):
    rows = [torch.tensor(row, dtype=torch.float64) for row in (a, b)]
    return Shape(**shape).family.similarity(*rows).item()


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_the_field_is_minus_the_mean_divergence_of_the_flow(dim):
    family, random = Planar(dim=dim, layers=3), torch.Generator().manual_seed(0)
    row, point = (
        torch.randn(size, generator=random, dtype=torch.float64) for size in (family.width, dim)
    )

    def flow(x):
        for layer in row[: family.field_width].view(3, -1):
            x = x + torch.tanh(layer[:dim] @ x + layer[dim]) * layer[dim + 1 :]
        return x

    trace = torch.autograd.functional.jacobian(flow, point).trace()
    assert family.field(row, point[None]).item() == pytest.approx(-trace / dim)


def test_the_plain_mlp_field():
    family = Mlp(layers=2, locations=1)
    row = torch.tensor([1, 0, 0.5, 0, 2, 0, 3, -1, 0.25, 0, 0, 1])
    expected = 3 * math.tanh(0.1 + 0.5) - math.tanh(2 * 0.2) + 0.25
    assert family.field(row, torch.tensor([[0.1, 0.2]])).item() == pytest.approx(expected)


def test_a_potential_field_by_hand():
    a, b = [0, 0, 2, 3, 4, 1, 0.5], [1, 0, 3, 9, 9, 0, -0.25]
    overlap = 2 * 3 / 2**2 + 1 * 3 / 21**2
    assert similarity(a, b, field="potential", locations=2) == pytest.approx(2 * overlap)
    family = Settings(field="potential", locations=2).family
    assert family.logit(torch.tensor(a), torch.tensor(b)) == pytest.approx(overlap + 0.25)


def test_the_similarity_of_potential_fields_is_an_inner_product():
    settings = Settings(field="potential", atoms=9)
    rows = initial_rows(settings, 200).double()
    assert torch.linalg.eigvalsh(settings.family.similarity(rows[:, None], rows)).min() > -1e-9


def test_the_bias_of_vectors_counts_only_in_training():
    a, b = [3, 4, 0.5], [4, 3, 0.25]
    assert similarity(a, b, model="vectors", dim=2, bias=True) == pytest.approx(24 / 25)
    family = Settings(model="vectors", dim=2).family
    assert family.logit(torch.tensor(a), torch.tensor(b)) == 24.75


def test_the_paper_s_initialisation():
    deviations = initial_rows(Settings(start="paper"), 5000).std(0)
    assert deviations[[0, 20, 22]].tolist() == pytest.approx([0.1 / 2**0.5, 1, 0], abs=0.03)


def test_word2gauss_is_the_log_of_the_integral_of_two_densities():
    x = np.linspace(-20, 20, 40_001)
    integral = np.trapezoid(norm.pdf(x, 0.3, 2**0.5) * norm.pdf(x, -1, 0.5**0.5), x)
    found = similarity([0.3, math.log(2)], [-1, math.log(0.5)], model="word2gauss", dim=1)
    assert found == pytest.approx(math.log(integral))


def test_diagonal_variances():
    found = similarity([1, 2, 0, 1], [0, 0, 1, -1], model="word2gauss-diagonal", dim=2)
    assert found == pytest.approx(
        multivariate_normal.logpdf([1, 2], cov=np.diag([1 + math.e, math.e + 1 / math.e]))
    )


@pytest.mark.parametrize("model", ["word2gm", "word2gm-diagonal"])
def test_word2gm_is_the_log_of_the_integral_of_two_mixtures(model):
    x = np.linspace(-20, 20, 40_001)
    a, b = (
        0.25 * norm.pdf(x, 0) + 0.75 * norm.pdf(x, 2, 2),
        0.5 * norm.pdf(x, 1) + 0.5 * norm.pdf(x, -3),
    )
    found = similarity(
        [0, 0, 0, 2, math.log(4), math.log(3)], [1, 0, 5, -3, 0, 5], model=model, dim=1
    )
    assert found == pytest.approx(math.log(np.trapezoid(a * b, x)))


def test_word2cloud_is_near_the_exact_transport_cost_and_symmetric():
    a = np.array([[0, 0], [4, 0], [0, 4], [4, 4]], float)
    b = (a + np.array([[0.5, 0], [0, 0.7], [-0.3, 0], [0.2, 0.2]]))[[2, 0, 3, 1]]
    exact = cdist(a, b)[linear_sum_assignment(cdist(a, b))].mean()
    assert similarity(a.ravel(), b.ravel(), model="word2cloud", locations=4) == pytest.approx(
        -exact, rel=1e-3
    )
    c, d = np.random.default_rng(0).normal(size=(2, 128))
    assert similarity(c, d, model="word2cloud") == pytest.approx(
        similarity(d, c, model="word2cloud")
    )


def test_the_margin_loss():
    settings = Settings(model="word2gauss", margin=1)
    loss = settings.family.loss(torch.tensor([[2.0, 1.5, -4], [0, 1, 0]]), settings)
    assert loss.item() == 0.5 + 0 + 2 + 1


@pytest.mark.parametrize(
    "shape",
    [
        {"model": "word2gauss"},
        {"model": "word2gauss-diagonal"},
        {"model": "word2gm"},
        {"model": "word2gm-diagonal"},
        {"model": "word2cloud", "locations": 6},
        {"dim": 3, "locations": 3},
        {"field": "mlp", "locations": 4},
        {"fixed_mass": True},
        {"start": "paper"},
        {"negatives": 3},
        {"window_kind": "fixed"},
    ],
    ids=str,
)
def test_it_learns(dataset, tmp_path, shape):
    train(make_job(dataset, tmp_path, triples=40_000, batch=200, learning_rate=0.05, **shape))
    assert separation(fire_dist.load(tmp_path).similarity) > 0.95
