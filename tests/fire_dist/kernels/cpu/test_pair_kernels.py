import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fire_dist.families.settings import Settings
from fire_dist.kernels import backends
from tests.fire_dist.kernels import checks

gaussians = st.builds(
    Settings,
    model=st.sampled_from(["word2gauss", "word2gauss-diagonal", "word2gm", "word2gm-diagonal"]),
    dim=st.integers(1, 30),
    locations=st.integers(1, 4),
    margin=st.sampled_from([0.3, 4]),
)
clouds = st.builds(Settings, model=st.just("word2cloud"), locations=st.integers(1, 27))
mlps = st.builds(
    Settings,
    field=st.just("mlp"),
    layers=st.integers(1, 6),
    locations=st.integers(1, 12),
    fixed_mass=st.booleans(),
)
each_kernel = pytest.mark.parametrize(
    "shapes", [gaussians, clouds, mlps], ids=["gaussians", "cloud", "mlp"]
)


@each_kernel
@given(st.data(), st.integers(1, 70), st.integers(1, 3), st.integers(0, 99))
def test_the_gradient_at_odd_shapes(shapes, data, count, negatives, seed):
    checks.assert_equals_reference("cpu", data.draw(shapes), count, negatives, seed)


@each_kernel
@given(st.data(), st.integers(0, 5), st.integers(1, 150))
def test_the_queries_at_odd_shapes(shapes, data, n, m):
    family, random = data.draw(shapes).family, np.random.default_rng(0)
    fused = backends.for_queries(family)
    a, b = (random.normal(0, 1.5, (count, family.width)) for count in (n, m))
    expected = family.similarity(torch.tensor(a)[:, None], torch.tensor(b)).numpy()
    close = {"rtol": 1e-4, "atol": 1e-3}
    np.testing.assert_allclose(fused.cross(a, b), expected, **close)
    np.testing.assert_allclose(fused.paired(a[:m], b[:n]), expected.diagonal(), **close)


def test_a_variance_past_its_limit_has_no_gradient():
    settings = Settings(model="word2gauss", dim=2, margin=100)
    table = torch.tensor([[0, 0, -4], [1, 0, 4], [0, 2, 0.5]])
    triple = torch.tensor([[0, 1, 2]], dtype=torch.int32)
    _, gradient = checks.loss_and_gradient("cpu", settings, table, triple)
    assert (gradient[:, 2] != 0).tolist() == [False, False, True]


@pytest.mark.parametrize("shape", [{"model": "word2gm"}, {"model": "word2cloud"}, {"field": "mlp"}])
def test_a_nan_reaches_the_loss(shape):
    checks.assert_a_nan_reaches_the_loss("cpu", shape)
