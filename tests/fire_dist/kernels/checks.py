"""What every back end must satisfy. `gpu-check` runs this too, with only torch and pytest."""

import math

import pytest
import torch

from fire_dist.families.settings import Settings
from fire_dist.kernels import backends
from fire_dist.kernels.contract import AdamStep

# Without a GPU, Triton's interpreter runs the GPU kernels on the CPU.
GPU = "cuda" if torch.cuda.is_available() else "cpu"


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


def assert_a_nan_reaches_the_loss(path):
    table = torch.zeros(3, 50)
    table[1, 2] = math.nan
    triple = torch.tensor([[0, 1, 2]], dtype=torch.int32)
    assert math.isnan(loss_and_gradient(path, Settings(), table, triple)[0])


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
