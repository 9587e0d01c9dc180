"""The speed tables for one size of row, from a shorter run than `make bench` takes."""

import tempfile
from pathlib import Path

import click
import torch

from benchmarks.on_gpu import RowSize, Scale, print_speed

_ON_A_GPU = Scale(steps=10_000, tokens=100_000_000)
_REHEARSAL = Scale(steps=4, tokens=20_000, words=100, batch=64, device="cpu", compiler="eager")


@click.command()
@click.argument("layers", type=int)
@click.argument("locations", type=int)
@click.option("--yardsticks", type=click.Path(path_type=Path))
def main(layers: int, locations: int, yardsticks: Path | None) -> None:
    scale = _ON_A_GPU if torch.cuda.is_available() else _REHEARSAL
    with tempfile.TemporaryDirectory() as scratch:
        print_speed(RowSize(layers, locations), scale, Path(scratch), yardsticks)


if __name__ == "__main__":
    main()
