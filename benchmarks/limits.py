"""Where the time of a run goes, and how near each kernel comes to what the hardware can do."""

import torch

from benchmarks.measuring import seconds
from benchmarks.training import Timing
from fire_dist.families.planar import Planar
from fire_dist.families.potential import Potential
from fire_dist.training.sampler import Sampler

_LAYER_FLOPS = 111  # one planar layer at one point: 46 forward, 65 backward
_POINT_PAIR_FLOPS = 20  # two points of potential fields, forward and backward

HEADER = "Phase", "Share of the time", "Against the limit"


def _flop_rate(operations: float, taken: float, device: str) -> str:
    side = 8192 if device == "cuda" else 2048
    square = torch.rand(side, side, device=device)
    peak = 2 * side**3 / seconds(lambda: square @ square, 5, warm=True) / 1e9
    ours = operations / taken / 1e9
    return f"Arithmetic: {ours:.0f} GFLOP/s, {ours / peak:.0%} of a matrix product's {peak:.0f}"


def _bandwidth(rows: float, taken: float, timing: Timing, device: str) -> str:
    """Compare reading or writing so many `rows` with a bare pass over four table-sized arrays."""
    width = timing.plan.settings.width
    arrays = torch.rand(4, len(timing.dataset.vocabulary), width, device=device)
    peak = 2 * arrays.nbytes / seconds(arrays.neg_, 51, warm=True) / 1e9
    ours = rows * width * 4 / taken / 1e9
    return f"Memory: {ours:.0f} GB/s, {ours / peak:.0%} of a bare pass's {peak:.0f}"


def _gradient(timing: Timing, device: str) -> str:
    settings, taken = timing.plan.settings, timing.phases["kernel"]
    pairs = timing.plan.triples * (1 + settings.negatives)
    if isinstance(settings.family, Planar):  # both ways
        flops = 2 * settings.locations * settings.layers * _LAYER_FLOPS
    elif isinstance(settings.family, Potential):
        flops = settings.locations**2 * _POINT_PAIR_FLOPS
    else:  # each of a triple's rows is read, and its gradient is read and written
        return _bandwidth(3 * (timing.plan.triples + pairs), taken, timing, device)
    return _flop_rate(pairs * flops, taken, device)


def _optimizer(timing: Timing, device: str) -> str:
    """Return the optimiser's bandwidth. It reads and writes rows, gradients and moments."""
    if timing.plan.settings.optimizer == "adamw":
        rows = 4 * len(timing.dataset.vocabulary)
    else:
        batch = next(Sampler(timing.dataset, timing.plan, torch.device(device)).rounds(0))[0]
        rows = 3 * len(batch.unique())
    return _bandwidth(2 * rows * timing.plan.steps, timing.phases["optimizer"], timing, device)


def phases(timing: Timing, device: str) -> list[list[str]]:
    """Return the rows under `HEADER` for a run of one stage, with measured hardware limits."""
    limits = {"kernel": _gradient(timing, device), "optimizer": _optimizer(timing, device)}
    shares = {phase: spent / timing.seconds for phase, spent in timing.phases.items() if spent}
    shares["set-up, logs, checkpoints"] = 1 - sum(shares.values())
    return [[phase, f"{share:.0%}", limits.get(phase, "")] for phase, share in shares.items()]
