"""A step of vectors and of potential fields at WaCky's shape, on a batch that is already drawn."""

from typing import Any

import numpy as np
import torch

from benchmarks.generated import WACKY_WORDS, zipf_ids
from benchmarks.measuring import seconds, table
from fire_dist.families.settings import Settings
from fire_dist.kernels import backends
from fire_dist.training.group import Group
from fire_dist.training.job import initial_rows
from fire_dist.training.optimizers import AdaGrad
from fire_dist.training.plan import Stage
from fire_dist.training.table import ReplicatedTable

_SHAPES: dict[str, dict[str, Any]] = {
    "vectors, 50 parameters": {"model": "vectors"},
    "a teacher, 129 parameters": {"model": "vectors", "dim": 128},
    "potential fields, 49 parameters": {"field": "potential", "atoms": 100},
}


def _rate(settings: Settings, triples: torch.Tensor, words: int, reference: bool) -> float:
    kernels = backends.for_training(settings, triples.device.type, reference)
    state = AdaGrad.initial_state(initial_rows(settings, words), settings.family)
    rows = ReplicatedTable(state, None, Stage(settings, range(1)), kernels, Group(triples.device))
    return len(triples) / seconds(lambda: rows.step(triples, 0), 5, warm=True)


def main() -> None:
    has_gpu = torch.cuda.is_available()
    words, batch = (WACKY_WORDS, 163_840) if has_gpu else (100, 64)
    ids = zipf_ids(np.random.default_rng(0), 3 * batch, words)
    triples = torch.from_numpy(ids).view(batch, 3).to("cuda" if has_gpu else "cpu")
    rows = []
    for name, shape in _SHAPES.items():
        settings = Settings.pick(shape)
        fused, plain = (_rate(settings, triples, words, reference) for reference in (False, True))
        rows.append([name, f"{fused / 1e6:.3f}M", f"{fused / plain:.1f}"])
    table(["Gradient and AdaGrad", "Triples a second", "Times the torch reference"], rows)


if __name__ == "__main__":
    main()
