"""Training on a GPU at WaCky's shape, on generated text; and how fast the host can feed it."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from benchmarks import limits, training
from benchmarks.generated import WACKY_WORDS, make_dataset
from benchmarks.measuring import seconds, table
from benchmarks.sections import Inputs
from benchmarks.training import Rate, recipe, whole_loop
from fire_dist.families.settings import Settings
from fire_dist.storage.dataset import Dataset
from fire_dist.training.blocks import Blocks
from fire_dist.training.texts import Texts
from jobs.engines.placement import MOST_THREADS

_STRIPE_BLOCKS = 16
_WACKY_TRIPLES_A_TOKEN = 9.83e9 / (3 * 3e9)  # the paper's triples, in three epochs of 3B tokens


class RowSize(NamedTuple):
    layers: int
    locations: int


PAPER_SIZES = [RowSize(4, 10), RowSize(8, 20)]  # in the order in which the yardstick times them


@dataclass(frozen=True)
class Scale:
    """How large a measurement is. The defaults are the paper's run on WaCky."""

    steps: int = 60_000
    tokens: int = 400_000_000
    words: int = WACKY_WORDS
    batch: int = 163_840
    device: str = "cuda"
    compiler: str = "inductor"  # torch.compile's back end


def _others(
    dataset: Dataset, settings: Settings, scale: Scale, scratch: Path, yardsticks: Path | None
) -> Iterator[Rate]:
    which = PAPER_SIZES.index(RowSize(settings.layers, settings.locations))
    reference_rate = partial(training.reference_rate, dataset, settings, scale.device)
    yield "eager reference", reference_rate()
    if scale.device == "cuda" and (rates := training.yardstick_rates(yardsticks, "fire_cuda.py")):
        yield "CUDA yardstick: gradient and AdamW", rates[which]
    if which == 0:  # with larger rows it is mostly the writing of a 3 GB checkpoint
        larger = make_dataset(scratch / "tenfold", scale.tokens, 10 * scale.words)
        shorter = replace(settings, triples=max(scale.steps // 10, 1) * scale.batch)
        yield "whole loop, ten times the vocabulary", whole_loop(larger, shorter, scale.device).rate
    yield "reference under torch.compile", reference_rate(scale.compiler)


def print_speed(size: RowSize, scale: Scale, scratch: Path, yardsticks: Path | None) -> None:
    """Print the speed tables for one size of row, the most important first."""
    print(
        f"L = {size.layers}, K = {size.locations}, {scale.words:,} words, {scale.steps:,} steps "
        f"of {scale.batch:,} triples, on {scale.device}\n",
        flush=True,
    )
    dataset = make_dataset(scratch / "wacky-shaped", scale.tokens, scale.words)
    settings = recipe("wacky", scale.steps, batch=scale.batch, **size._asdict())
    ours = whole_loop(dataset, settings, scale.device, warm=True)
    table(limits.HEADER, limits.phases(ours, scale.device))
    training.print_rates(ours, _others(dataset, settings, scale, scratch, yardsticks))


def _print_feeding(scratch: Path) -> None:
    """Time the host's work in the first epoch: checksums, reading and packing. It needs no GPU."""
    dataset = make_dataset(scratch / "fed", 200_000_000, WACKY_WORDS)
    blocks = Blocks(dataset, holdout=0)
    texts = Texts(blocks, torch.device("cpu"), room=dataset.tokens)
    stripes = np.array_split(blocks.training, len(blocks.training) // _STRIPE_BLOCKS)
    with ThreadPoolExecutor(MOST_THREADS["cuda"]) as threads:
        taken = seconds(lambda: deque(threads.map(texts.read, stripes), maxlen=0))
    millions = dataset.tokens / taken / 1e6
    figures = f"{millions:.0f}M", f"{millions * _WACKY_TRIPLES_A_TOKEN:.0f}M"
    header = "Reading text for a GPU", "Tokens a second", "Enough for triples a second"
    table(header, [["first epoch", *figures]])


def rates(inputs: Inputs) -> None:
    """Print the host's reading speed and, if there is a GPU, its training speed."""
    _print_feeding(inputs.scratch)
    if not torch.cuda.is_available():
        print("No GPU: not measured.\n")
        return
    for size, steps in zip(PAPER_SIZES, [Scale.steps, Scale.steps // 3], strict=True):
        print_speed(size, Scale(steps), inputs.scratch, inputs.yardsticks)
