"""Compiles, once, what the tests' many processes would otherwise all compile at their start."""

import compileall
import re

import ray
import ray.train.torch
import torch

from fire_dist import rows
from fire_dist.kernels import contract
from fire_dist.settings import Settings

if __name__ == "__main__":
    compileall.compile_dir(ray.__path__[0], rx=re.compile("/(rllib|serve|llm|tests)/"), quiet=2)
    settings, table, gradient, first, second = Settings(), *torch.ones(4, 3, 50)
    kernels = contract.choose(settings, "cpu")
    kernels.gradient(table, torch.tensor([[0, 1, 2]], dtype=torch.int32), gradient, 1.0)
    kernels.adamw(table, gradient, first, second, contract.AdamStep.at(1, 0.1, 0.9, 0.9, 0))
    rows.cross(settings, table.numpy(), table.numpy())
