"""Triton launches kernels through a small C module, which it compiles on first use."""

import torch
import triton


def build() -> None:
    """Compile the launcher at once, so that a missing compiler is reported before training."""
    if torch.cuda.is_available():
        triton.runtime.driver.active.get_current_target()
