"""What this machine has."""

import joblib


def local_cores() -> int:
    return joblib.cpu_count()  # it heeds affinity and a container's quota


def usable_gpus() -> int:
    """Those that this torch can use."""
    import torch  # slow to import, and only training asks

    return torch.cuda.device_count() if torch.cuda.is_available() else 0
