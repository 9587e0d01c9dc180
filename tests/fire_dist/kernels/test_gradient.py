"""Every path against the reference, and the reference against independent values."""

import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fire_dist import firelang, rows
from fire_dist.kernels import contract, cpu, fire, reference
from fire_dist.settings import Settings
from fire_dist.shape import Shape

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"  # without a GPU, Triton's interpreter runs the GPU kernels


def kernels(path, settings):
    if path == "gpu":
        pytest.importorskip("triton")
    return contract.choose(settings, "cuda" if path == "gpu" else "cpu", reference=path == "reference")


def loss_and_gradient(path, settings, table, triples, scale=1.0):
    device = DEVICE if path == "gpu" else "cpu"
    gradient = torch.ones_like(table, device=device)  # a kernel adds to what is there
    loss = kernels(path, settings).gradient(table.to(device), triples.to(device), gradient, scale)
    return loss.item(), gradient.cpu() - 1


def assert_equals_reference(path, settings, count, negatives, seed):
    random = torch.Generator().manual_seed(seed)
    table = torch.randn(7, settings.width, generator=random) * 0.6  # few words, so that they repeat within a tile
    triples = torch.randint(7, (count, 2 + negatives), generator=random, dtype=torch.int32)
    loss, gradient = loss_and_gradient(path, settings, table, triples, 0.5)
    expected_loss, expected = loss_and_gradient("reference", settings, table.double(), triples, 0.5)
    assert loss == pytest.approx(expected_loss, rel=1e-4)
    assert (gradient - expected).norm() <= 1e-4 * expected.norm() + 1e-6


shapes = st.builds(
    Settings, layers=st.integers(1, 9), locations=st.integers(1, 21), fixed_mass=st.booleans(), negate=st.booleans()
)


@given(shapes, st.integers(1, 70), st.integers(1, 3), st.integers(0, 99))
def test_cpu_kernel_at_odd_shapes(settings, count, negatives, seed):
    assert_equals_reference("cpu", settings, count, negatives, seed)


@pytest.mark.parametrize(
    ("shape", "count", "negatives"),
    [
        ({}, 33, 1),
        ({"layers": 1, "locations": 1}, 1, 3),
        ({"layers": 3, "locations": 3, "fixed_mass": True, "negate": False}, 70, 2),
    ],
)
def test_gpu_kernel_at_odd_shapes(shape, count, negatives):
    assert_equals_reference("gpu", Settings(**shape), count, negatives, seed=0)


@given(shapes, st.integers(0, 20), st.integers(1, 600))
def test_similarity_kernels_at_odd_shapes(shape, n, m):
    random = np.random.default_rng(0)
    a, b = (random.normal(0, 0.6, (count, shape.width)).astype(np.float32) for count in (n, m))
    expected = fire.similarity(shape, torch.tensor(a)[:, None], torch.tensor(b)).numpy()
    np.testing.assert_allclose(rows.cross(shape, a, b), expected, rtol=1e-4, atol=1e-3)
    np.testing.assert_allclose(rows.paired(shape, a[:m], b[:n]), expected.diagonal(), rtol=1e-4, atol=1e-3)
    field = fire.field(shape, torch.tensor(a), torch.tensor(b[:, :2])).numpy()
    np.testing.assert_allclose(rows.field(shape, a, b[:, :2]), field, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("path", ["reference", "cpu", "gpu"])
@pytest.mark.parametrize("name", ["k10", "k1"])
def test_the_authors_answers(shared, name, path):
    model = firelang.read(shared / "reference" / name)
    expected = json.loads((shared / "reference" / name / "expected.json").read_text())
    settings, table = Settings.pick(model.shape.to_dict()), torch.tensor(model.table)
    for a, b, similarity in expected["similarity"]:
        i, j = model.vocabulary.rows([a, b])
        assert model.similarity(a, b) == pytest.approx(similarity, rel=1e-4)
        assert fire.similarity(settings, table[i], table[j]).item() == pytest.approx(similarity, rel=1e-4)

    triples = torch.tensor(np.array([model.vocabulary.rows(t) for t in expected["loss"]["triples"]]), dtype=torch.int32)
    loss, gradient = loss_and_gradient(path, settings, table, triples)
    *field, locations, masses = expected["loss"]["gradient_of_bank"].values()
    row = np.hstack([*field, np.column_stack([locations, masses]).ravel()])
    assert loss == pytest.approx(expected["loss"]["sum"], rel=1e-4)
    assert np.linalg.norm(gradient[model.vocabulary.row("bank")].numpy() - row) < 1e-4 * np.linalg.norm(row)


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_the_field_is_minus_the_mean_divergence_of_the_flow(dim):
    shape, random = Shape(dim=dim, layers=3), torch.Generator().manual_seed(0)
    row, point = (torch.randn(size, generator=random, dtype=torch.float64) for size in (shape.width, dim))

    def flow(x):
        for layer in row[: shape.field_width].view(3, -1):
            x = x + torch.tanh(layer[:dim] @ x + layer[dim]) * layer[dim + 1 :]
        return x

    trace = torch.autograd.functional.jacobian(flow, point).trace()
    assert fire.field(shape, row, point[None]).item() == pytest.approx(-trace / dim)


def test_the_plain_mlp_field():
    shape = Shape(field="mlp", layers=2, locations=1)
    row = torch.tensor([1, 0, 0.5, 0, 2, 0, 3, -1, 0.25, 0, 0, 1])
    expected = 3 * math.tanh(0.1 + 0.5) - math.tanh(2 * 0.2) + 0.25
    assert fire.field(shape, row, torch.tensor([[0.1, 0.2]])).item() == pytest.approx(expected)


@pytest.mark.parametrize("path", ["reference", "cpu", "gpu"])
def test_adamw_is_torch_s(path):
    device, random = DEVICE if path == "gpu" else "cpu", torch.Generator().manual_seed(0)
    theirs = torch.randn(41, 50, generator=random).to(device).requires_grad_()
    ours, first, second = theirs.detach().clone(), torch.zeros_like(theirs), torch.zeros_like(theirs)
    optimizer = torch.optim.AdamW([theirs], weight_decay=0.1)
    for step, (rate, beta1) in enumerate([(0.1, 0.95), (0.05, 0.85), (0.02, 0.9)], 1):
        gradient = (torch.randn(41, 50, generator=random) * 10.0 ** -torch.arange(50).remainder(10)).to(device)
        theirs.grad = gradient.clone()
        optimizer.param_groups[0].update(lr=rate, betas=(beta1, 0.999))
        optimizer.step()
        kernels(path, Settings()).adamw(
            ours, gradient, first, second, contract.AdamStep.at(step, rate, beta1, 0.999, 0.1)
        )
        assert not gradient.any()
    torch.testing.assert_close(ours, theirs.detach())


@pytest.mark.parametrize("path", ["cpu", "gpu"])
def test_a_nan_reaches_the_loss(path):
    table = torch.zeros(3, 50)
    table[1, 2] = math.nan
    assert math.isnan(loss_and_gradient(path, Settings(), table, torch.tensor([[0, 1, 2]], dtype=torch.int32))[0])


def test_rows_past_two_to_the_31_numbers(tmp_path):
    """Sparse files stand for two tables of 8 GB."""
    words, small = 2**31 // 50 + 3, torch.randn(3, 50, generator=torch.Generator().manual_seed(0))
    table, gradient = (np.memmap(tmp_path / name, np.float32, "w+", shape=(words, 50)) for name in "tg")
    table[-3:] = small
    triple = torch.tensor([[0, 1, 2]], dtype=torch.int32)
    cpu.use_threads(1)
    cpu.gradient_of(Shape())(torch.from_numpy(table), triple + words - 3, torch.from_numpy(gradient), 1.0)
    cpu.use_threads(2)
    np.testing.assert_allclose(gradient[-3:], loss_and_gradient("reference", Settings(), small, triple)[1], atol=1e-3)


def test_other_shapes_take_the_reference():
    assert "fused CPU" in contract.choose(Settings(layers=7), "cpu").name
    assert all("reference" in contract.choose(Settings(**s), "cpu").name for s in ({"dim": 3}, {"field": "mlp"}))
    assert reference.initial_rows(Settings(start="paper"), 5000).std(0)[[0, 20, 22]].tolist() == pytest.approx(
        [0.1 / 2**0.5, 1, 0], abs=0.03
    )


def test_the_gpu_kernels_compile_and_stay_in_registers():
    pytest.importorskip("triton")
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    printed = subprocess.check_output([sys.executable, "-m", "benchmarks.gpu_compile"], env=environment, text=True)
    builds = json.loads(printed)
    assert [(build["architecture"], build["spilled_bytes"]) for build in builds] == [(75, 0), (80, 0), (90, 0), (90, 0)]
