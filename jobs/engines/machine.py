"""What this machine has."""

import logging
import os
import shutil
import subprocess
from pathlib import Path

import loky

log = logging.getLogger(f"fire_dist.{__name__}")

_PCI_DEVICES = Path("/sys/bus/pci/devices")
_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"


def local_cores() -> int:
    return loky.cpu_count()  # it heeds affinity and a container's quota


def usable_gpus() -> int:
    """Count the GPUs that this torch can use."""
    import torch  # slow to import, and only training asks

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def _has_nvidia_gpu() -> bool:
    """Look on the PCI bus, which needs no driver, and then ask nvidia-smi, as WSL requires."""
    for device in _PCI_DEVICES.glob("*"):
        vendor, kind = ((device / name).read_text() for name in ("vendor", "class"))
        if vendor.startswith(_NVIDIA) and kind.startswith(_DISPLAY_CLASS):
            return True
    program = shutil.which("nvidia-smi")
    return bool(program and subprocess.run([program, "-L"], capture_output=True).returncode == 0)


def explain_unusable_gpu(device: str) -> None:
    """Warn if the machine has a GPU that the user may want and torch cannot use, and say why."""
    from fire_dist.kernels.backends import why_no_gpu

    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if device == "cpu" or is_hidden or not _has_nvidia_gpu():
        return
    log.warning(
        f"this machine has a GPU, which {why_no_gpu()}; "
        "--device cpu trains without it, and without this line"
    )
