"""What every back end must satisfy. `gpu-check` runs this too, with only torch and pytest."""

import math

import pytest
import torch

from fire_dist.families.settings import Settings
from fire_dist.kernels import backends
from fire_dist.kernels.contract import AdamStep

# Without a GPU, Triton's interpreter runs the GPU kernels on the CPU.
GPU = "cuda" if torch.cuda.is_available() else "cpu"
FUSED = [{}, {"model": "vectors"}, {"field": "potential"}]


def kernels(path, settings):
    """`path` is reference, cpu or gpu."""
    if path == "gpu":
        return backends.for_training(settings, "cuda")
    return backends.for_training(settings, "cpu", reference=path == "reference")


def device_of(path):
    return GPU if path == "gpu" else "cpu"


def loss_and_gradient(path, settings, table, triples, scale=1.0):
    table, triples = table.to(device_of(path)), triples.to(device_of(path))
    gradient = torch.ones_like(table)  # a kernel adds to what is there
    loss = kernels(path, settings).gradient(table, triples, gradient, scale)
    return loss.item(), gradient.cpu() - 1


def assert_equals_reference(path, settings, count, negatives, seed, words=7):
    """There are few words, so that they repeat within a tile."""
    random = torch.Generator().manual_seed(seed)
    table = torch.randn(words, settings.width, generator=random) * 0.6
    triples = torch.randint(words, (count, 2 + negatives), generator=random, dtype=torch.int32)
    loss, gradient = loss_and_gradient(path, settings, table, triples, 0.5)
    expected_loss, expected = loss_and_gradient("reference", settings, table.double(), triples, 0.5)
    assert loss == pytest.approx(expected_loss, rel=1e-4)
    assert (gradient - expected).norm() <= 1e-4 * expected.norm() + 1e-6


def assert_a_nan_reaches_the_loss(path, shape):
    settings = Settings(**shape)
    table = torch.zeros(3, settings.width)
    table[1, 2] = math.nan
    triple = torch.tensor([[0, 1, 2]], dtype=torch.int32)
    assert math.isnan(loss_and_gradient(path, settings, table, triple)[0])


def assert_adagrad_is_torch_s_on_the_touched_rows(path, words=600, width=49):
    device, random = device_of(path), torch.Generator().manual_seed(0)
    first = torch.randn(words, width, generator=random).to(device)
    theirs, ours, squares = first.clone().requires_grad_(), first.clone(), torch.zeros_like(first)
    optimizer = torch.optim.Adagrad([theirs], initial_accumulator_value=1, eps=0)
    columns = torch.tensor([[0.1], [-math.inf], [math.inf]], device=device).repeat(1, width)
    columns[:, 0] = torch.tensor([0, -0.5, 0.25])
    for rate in 0.3, 0.2, 0.1:
        ids = torch.randint(5, words, (200, 3), generator=random, dtype=torch.int32).to(device)
        is_touched = torch.zeros(words, 1, device=device).index_fill(0, ids.flatten().long(), 1)
        gradient = torch.randn(words, width, generator=random).to(device) * is_touched
        theirs.grad = gradient + is_touched * columns[0] * theirs.detach()
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
        bounded = theirs.data.clamp(columns[1], columns[2])
        theirs.data = torch.where(is_touched > 0, bounded, theirs.data)
        kernels(path, Settings()).adagrad(ours, gradient, squares, ids, rate, columns)
        assert not gradient.any()
    torch.testing.assert_close(ours, theirs.detach())
    assert torch.equal(ours[:5], first[:5])

    gradient[7, 0] = math.nan  # a bound must not hide it
    kernels(path, Settings()).adagrad(ours, gradient, squares, ids[:1, :1] * 0 + 7, 0.1, columns)
    assert ours[7, 0].isnan()


def assert_adagrad_shares_a_sum(path, alike, others):
    device, random = device_of(path), torch.Generator().manual_seed(0)
    first, gradient = torch.randn(2, 9, alike + others, generator=random)
    squares = torch.rand(9, 1 + others, generator=random)
    columns = torch.tensor([[0.1], [-1.5], [math.inf]]).repeat(1, alike + others)
    g = gradient + 0.1 * first
    summed = squares + torch.cat([g[:, :alike].square().mean(1, True), g[:, alike:].square()], 1)
    each = summed.repeat_interleave(torch.tensor([alike] + [1] * others), 1)
    expected = (first - 0.3 * g / (1 + each).sqrt()).clamp(min=-1.5)

    rows, gradient, squares = (each.to(device) for each in (first, gradient, squares))
    ids = torch.arange(9, dtype=torch.int32, device=device)
    kernels(path, Settings()).adagrad(rows, gradient, squares, ids, 0.3, columns.to(device))
    torch.testing.assert_close((rows.cpu(), squares.cpu()), (expected, summed))
    assert not gradient.any()


def assert_adamw_is_torch_s(path):
    device, random = device_of(path), torch.Generator().manual_seed(0)
    theirs = torch.randn(41, 50, generator=random).to(device).requires_grad_()
    ours = theirs.detach().clone()
    first, second = torch.zeros_like(ours), torch.zeros_like(ours)
    optimizer = torch.optim.AdamW([theirs], weight_decay=0.1)
    magnitudes = 10.0 ** -torch.arange(50).remainder(10)
    for step, (rate, beta1) in enumerate([(0.1, 0.95), (0.05, 0.85), (0.02, 0.9)], 1):
        gradient = (torch.randn(41, 50, generator=random) * magnitudes).to(device)
        theirs.grad = gradient.clone()
        optimizer.param_groups[0].update(lr=rate, betas=(beta1, 0.999))
        optimizer.step()
        adam = AdamStep.at(step, rate, beta1, 0.999, 0.1)
        kernels(path, Settings()).adamw(ours, gradient, first, second, adam)
        assert not gradient.any()
    torch.testing.assert_close(ours, theirs.detach())
