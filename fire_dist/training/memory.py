"""Memory for the large tensors of training."""

import numpy as np
import torch
from torch import Tensor

_CACHE_LINE = 64  # bytes


def empty(shape: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    """Allocate like `torch.empty`, but on a CPU through numpy, which asks Linux for huge pages.

    With small pages, nearly every row that a step touches would miss the TLB.
    """
    if device.type != "cpu":
        return torch.empty(shape, dtype=dtype, device=device)
    size = torch.Size(shape).numel() * dtype.itemsize
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    skip = -memory.ctypes.data % _CACHE_LINE
    return torch.from_numpy(memory)[skip : skip + size].view(dtype).view(shape)
