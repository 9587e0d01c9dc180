import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fire_dist.families.settings import Settings
from fire_dist.kernels import backends
from fire_dist.kernels.cpu.threads import use_threads
from tests.fire_dist.kernels import checks

planar = st.builds(
    Settings,
    layers=st.integers(1, 9),
    locations=st.integers(1, 21),
    fixed_mass=st.booleans(),
    negate=st.booleans(),
)
potential = st.builds(Settings, field=st.just("potential"), locations=st.integers(1, 21))
vectors = st.builds(Settings, model=st.just("vectors"), dim=st.integers(1, 70), bias=st.booleans())


@pytest.mark.parametrize("shapes", [planar, potential, vectors], ids=lambda _: "")
@given(st.data(), st.integers(1, 70), st.integers(1, 3), st.integers(0, 99))
def test_the_gradient_at_odd_shapes(shapes, data, count, negatives, seed):
    checks.assert_equals_reference("cpu", data.draw(shapes), count, negatives, seed)


@pytest.mark.parametrize("shape", checks.FUSED)
def test_the_gradient_of_many_triples_and_words(shape):
    checks.assert_equals_reference("cpu", Settings(**shape), 3000, 1, seed=0, words=9000)


@given(planar | potential, st.integers(0, 20), st.integers(1, 600))
def test_the_queries_at_odd_shapes(shape, n, m):
    family, random = shape.family, np.random.default_rng(0)
    fused = backends.for_queries(family)
    a, b = (random.normal(0, 0.6, (count, shape.width)).astype(np.float32) for count in (n, m))
    close = {"rtol": 1e-4, "atol": 1e-3}
    expected = family.similarity(torch.tensor(a)[:, None], torch.tensor(b)).numpy()
    np.testing.assert_allclose(fused.cross(a, b), expected, **close)
    np.testing.assert_allclose(fused.paired(a[:m], b[:n]), expected.diagonal(), **close)
    field = family.field(torch.tensor(a), torch.tensor(b[:, :2])).numpy()
    np.testing.assert_allclose(fused.field(a, b[:, :2]), field, **close)


@pytest.mark.parametrize("shape", checks.FUSED)
def test_a_nan_reaches_the_loss(shape):
    checks.assert_a_nan_reaches_the_loss("cpu", shape)


@pytest.mark.parametrize("path", ["cpu", "reference"])
def test_adagrad_is_torch_s(path):
    checks.assert_adagrad_is_torch_s_on_the_touched_rows(path)


def test_adamw_is_torch_s():
    checks.assert_adamw_is_torch_s("cpu")


@pytest.mark.parametrize("shape", checks.FUSED)
def test_rows_past_two_to_the_31_numbers(tmp_path, shape):
    """Sparse files stand for two tables of 8 GB."""
    settings = Settings(**shape)
    words = 2**31 // settings.width + 3
    small = torch.randn(3, settings.width, generator=torch.Generator().manual_seed(0))
    table, gradient = (
        np.memmap(tmp_path / n, np.float32, "w+", shape=(words, settings.width)) for n in "tg"
    )
    table[-3:] = small
    triple = torch.tensor([[0, 1, 2]], dtype=torch.int32)
    use_threads(1)
    fused = checks.kernels("cpu", settings).gradient
    fused(torch.from_numpy(table), triple + words - 3, torch.from_numpy(gradient), 1.0)
    _, expected = checks.loss_and_gradient("reference", settings, small, triple)
    np.testing.assert_allclose(gradient[-3:], expected, atol=1e-3)


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("shape", checks.FUSED)
def test_a_held_gradient_gives_the_reference_s_step(monkeypatch, shape, threads):
    monkeypatch.setattr("numba.get_num_threads", lambda: threads)
    settings, random = Settings(**shape), torch.Generator().manual_seed(0)
    fused, plain = (checks.kernels(path, settings) for path in ("cpu", "reference"))
    ours = torch.randn(300, settings.width, generator=random) * 0.3
    theirs, squares = ours.clone(), torch.zeros(2, *ours.shape)
    columns = torch.tensor([[0.1], [-0.8], [0.9]]).repeat(1, settings.width)
    for count in 3, 200, 50:
        triples = torch.randint(300, (count, 4), generator=random, dtype=torch.int32)
        gradient = torch.zeros_like(theirs)
        loss = plain.gradient(theirs, triples, gradient, 0.5)
        plain.adagrad(theirs, gradient, squares[0], triples, 0.1, columns)
        assert fused.gradient.hold(ours, triples, 0.5).item() == pytest.approx(loss.item(), 1e-4)
        fused.gradient.adagrad(ours, squares[1], 0.1, columns)
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("path", ["cpu", "reference"])
@pytest.mark.parametrize(("alike", "others"), [(2, 0), (49, 1), (32, 1), (5, 20)])
def test_adagrad_with_a_shared_sum(path, alike, others):
    checks.assert_adagrad_shares_a_sum(path, alike, others)
