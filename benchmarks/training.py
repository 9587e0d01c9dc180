"""The rate of the whole training loop, beside other ways to do the work, and beside the hardware's limits."""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from benchmarks.generated import make_dataset
from benchmarks.measuring import seconds, table
from fire_dist.dataset import Dataset
from fire_dist.kernels import cpu, reference
from fire_dist.run import Run
from fire_dist.settings import Execution, Settings, with_recipe
from fire_dist.training.loop import Job, Progress, train
from fire_dist.training.plan import make_plan
from fire_dist.training.sampler import LANES, READERS, Sampler
from jobs.cluster import local_cores
from jobs.commands.options import RECIPE_KEYS

LAYER_FLOPS = 111  # one layer at one point: 46 forward, 65 backward
ADAMW_PASSES = 8  # four arrays, read and written
WACKY_WORDS = 270_000
WACKY_TRIPLES_A_TOKEN = 9.83e9 / (3 * 3e9)  # the paper's triples, in three epochs of 3B tokens


def recipe(name: str, steps: int, **changes: Any) -> Settings:
    settings = Settings.pick(with_recipe(name, changes, RECIPE_KEYS))
    return replace(settings, triples=steps * (settings.batch or 0))


def whole_loop(dataset: Dataset, settings: Settings, device: str) -> tuple[float, dict[str, float]]:
    """Triples a second over a whole `train`, with set-up, checkpoints and model; and each phase's seconds."""
    phases = Counter[str]()

    def report(progress: Progress) -> bool:
        phases.update(progress.seconds)
        return False

    def run(length: Settings) -> float:
        with tempfile.TemporaryDirectory() as folder:
            job = Job(dataset, Run(folder), make_plan(dataset, length), Execution())
            job.begin()
            phases.clear()
            return job.plan.triples / seconds(lambda: train(job, device, report))

    run(replace(settings, triples=settings.batch))  # loads the compiled kernels
    return run(settings), dict(phases)


def _reference_rate(dataset: Dataset, settings: Settings, device: str, compiled: bool) -> float:
    """Gradient and torch's own AdamW, on a batch that is already drawn."""
    triples = next(Sampler(dataset, make_plan(dataset, settings), torch.device(device)).batches(0))
    rows = reference.initial_rows(settings, len(dataset.vocabulary)).to(device).requires_grad_()
    optimizer = torch.optim.AdamW([rows], fused=True)

    def loss(gathered: torch.Tensor) -> torch.Tensor:
        return reference.loss(settings, reference.similarity(settings, gathered[:, :1], gathered[:, 1:]))

    compute = torch.compile(loss) if compiled else loss

    def step() -> None:
        compute(rows[triples]).backward()
        optimizer.step()
        optimizer.zero_grad()

    return len(triples) / seconds(step, 3, warm=True)


def _yardstick_rates(script: Path | None) -> list[float]:
    """An outside script's rates, in the order that it prints them."""
    if not script or not script.exists():
        return []
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    if result.returncode:
        print(f"{script.name} did not run: {result.stderr.strip().splitlines()[-1]}\n")
    return [float(rate.replace(",", "")) for rate in re.findall(r"([\d,]+) triples/s", result.stdout)]


def _gensim_rate(dataset: Dataset, settings: Settings) -> float:
    """Pairs a second of one epoch of skip-gram on all cores, from text that is already in memory."""
    from gensim.models import Word2Vec

    from eval.baselines.text import Training

    passages = list(Training(dataset, settings, 1, 50).passages())
    model = Word2Vec(
        vector_size=50, sg=1, negative=1, window=10, sample=settings.subsample, min_count=1, workers=local_cores()
    )
    model.build_vocab(passages)
    pairs = make_plan(dataset, replace(settings, window_kind="shrunk")).triples_a_token * dataset.tokens
    return pairs / seconds(lambda: model.train(passages, total_examples=len(passages), epochs=1))


def _rates(ours: float, others: dict[str, float]) -> None:
    rows = [[name, f"{rate / 1e6:.3f}M", f"{ours / rate:.2f}"] for name, rate in {"whole loop": ours, **others}.items()]
    table(["What", "Triples a second", "The whole loop is this many times as fast"], rows)


def _limits(dataset: Dataset, settings: Settings, device: str, rate: float, phases: dict[str, float]) -> None:
    """The peaks are measured here too: a float32 matrix product, and a pass in place over AdamW's bytes."""
    side, triples = 8192 if device == "cuda" else 2048, settings.triples or 0
    square = torch.rand(side, side, device=device)
    arrays = torch.rand(ADAMW_PASSES // 2, len(dataset.vocabulary), settings.width, device=device)
    peak_flops = 2 * side**3 / seconds(lambda: square @ square, 5, warm=True)
    peak_bytes = 2 * arrays.nbytes / seconds(arrays.neg_, 51, warm=True)
    flops = triples * 4 * settings.locations * settings.layers * LAYER_FLOPS / phases["kernel"]
    moved = triples / (settings.batch or 1) * 2 * arrays.nbytes / phases["optimizer"]
    limits = {
        "kernel": f"{flops / 1e9:.0f} GFLOP/s, {flops / peak_flops:.0%} of a matrix product's {peak_flops / 1e9:.0f}",
        "optimizer": f"{moved / 1e9:.0f} GB/s, {moved / peak_bytes:.0%} of a bare pass's {peak_bytes / 1e9:.0f}",
    }
    shares = {phase: time * rate / triples for phase, time in phases.items() if time}
    shares["set-up, logs, checkpoints"] = 1 - sum(shares.values())
    rows = [[phase, f"{share:.0%}", limits.get(phase, "")] for phase, share in shares.items()]
    table(["Phase", "Share of the time", "Against the limit"], rows)


def on_cpu(dataset: Dataset, scratch: Path, yardsticks: Path | None) -> None:
    """The yardstick runs for a second only, so it is tried before and after the loop, and its best rate counts."""
    cpu.use_threads(local_cores())
    settings, script = recipe("text8", 2000), yardsticks and yardsticks / "fire_cpu.py"
    yardstick = _yardstick_rates(script)[:1] + _yardstick_rates(script)[:1]
    ours, phases = whole_loop(dataset, settings, "cpu")
    yardstick += _yardstick_rates(script)[:1]
    others = {"yardstick: gradient only, one core": max(yardstick)} if yardstick else {}
    others["eager reference"] = _reference_rate(dataset, settings, "cpu", compiled=False)
    others["gensim skip-gram, 50 dimensions (pairs)"] = _gensim_rate(dataset, settings)
    larger = make_dataset(scratch / "tenfold", 40_000_000, 10 * len(dataset.vocabulary))
    others["whole loop, ten times the vocabulary"] = whole_loop(larger, recipe("text8", 400), "cpu")[0]
    wacky = make_dataset(scratch / "wacky-sized", 40_000_000, WACKY_WORDS)
    others["whole loop, `wacky` shape"] = whole_loop(wacky, recipe("wacky", 300), "cpu")[0]
    _rates(ours, others)
    _limits(dataset, settings, "cpu", ours, phases)


def beside_torch(dataset: Dataset, larger: Dataset, settings: Settings, device: str, yardstick: list[float]) -> None:
    """The tables of one shape. `larger` has ten times the words."""
    ours, phases = whole_loop(dataset, settings, device)
    others = {"CUDA yardstick: gradient and AdamW": yardstick[0]} if yardstick else {}
    others["eager reference"] = _reference_rate(dataset, settings, device, compiled=False)
    others["reference under torch.compile"] = _reference_rate(dataset, settings, device, compiled=True)
    shorter = replace(settings, triples=(settings.triples or 0) // 10)
    others["whole loop, ten times the vocabulary"] = whole_loop(larger, shorter, device)[0]
    _rates(ours, others)
    _limits(dataset, settings, device, ours, phases)


def on_gpu(scratch: Path, yardsticks: Path | None) -> None:
    dataset = make_dataset(scratch / "wacky-shaped", 400_000_000, WACKY_WORDS)
    larger = make_dataset(scratch / "wacky-tenfold", 400_000_000, 10 * WACKY_WORDS)
    yardstick = _yardstick_rates(yardsticks and yardsticks / "fire_cuda.py")
    for index, (layers, locations, steps) in enumerate([(4, 10, 60_000), (8, 20, 20_000)]):
        print(f"L = {layers}, K = {locations}, 270,000 words, 163,840 triples a step\n")
        settings = recipe("wacky", steps, layers=layers, locations=locations)
        beside_torch(dataset, larger, settings, "cuda", yardstick[index : index + 1])


def feeding(scratch: Path) -> None:
    """The host's part of training on a GPU: how many triples' worth of text the readers deliver. It needs no GPU."""
    dataset = make_dataset(scratch / "fed", 200_000_000, WACKY_WORDS)
    plan = make_plan(dataset, recipe("wacky", 60_000))
    sampler = Sampler(Dataset(dataset.folder), plan, torch.device("cpu"))  # opened afresh: the plan has checked shards
    round_tokens = LANES * sampler.lane_blocks * sampler.blocks.size

    def epoch() -> None:
        for index in range(rounds):
            for text in sampler.read_ahead(index, readers).values():
                text.result()

    rounds, rows = round(dataset.tokens / round_tokens), []
    with ThreadPoolExecutor(READERS) as readers:
        for name in "first epoch, with the shards' checksums", "later epochs":
            rate = rounds * round_tokens / seconds(epoch)
            rows.append([name, f"{rate / 1e6:.0f}M", f"{rate * WACKY_TRIPLES_A_TOKEN / 1e6:.0f}M"])
    table(["Reading text for a GPU", "Tokens a second", "Enough for triples a second"], rows)
