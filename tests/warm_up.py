"""Compiles, once, what the tests' many processes would otherwise all compile at their start."""

import compileall
import re

import ray
import ray.train.torch
import torch

from fire_dist.families.settings import Settings
from fire_dist.kernels import backends
from fire_dist.kernels.contract import AdamStep

if __name__ == "__main__":
    compileall.compile_dir(ray.__path__[0], rx=re.compile("/(rllib|serve|llm|tests)/"), quiet=2)
    triples = torch.tensor([[0, 1, 2]], dtype=torch.int32)
    for settings in Settings(), Settings(model="vectors"), Settings(field="potential"):
        table, gradient, first, second = torch.ones(4, 3, settings.width)
        kernels = backends.for_training(settings, "cpu")
        kernels.gradient(table, triples, gradient, 1.0)
        backends.for_queries(settings.family).cross(table.numpy(), table.numpy())
    kernels.adamw(table, gradient, first, second, AdamStep.at(1, 0.1, 0.9, 0.9, 0))
    kernels.adagrad(table, gradient, first, triples, 0.1, second)
    kernels.gradient.adagrad(table, first, 0.1, second)
