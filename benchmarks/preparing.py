"""`prepare` beside NLTK on one core; and its time and memory, and a worker's memory, at size."""

import shutil
import time
from collections import Counter
from pathlib import Path

from nltk.tokenize import NLTKWordTokenizer
from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

from benchmarks.generated import make_dataset, make_text
from benchmarks.measuring import FIRE_DIST, table, watched
from fire_dist import tokenizer
from fire_dist.dataset import Dataset
from fire_dist.location import Location
from preprocessing import formats
from preprocessing.inputs import find_files, streams
from preprocessing.prepare import prepare
from preprocessing.settings import Preparation

_SAMPLE_CHARS = 5_000_000


def _sample(corpus: str, scratch: Path) -> list[str]:
    """The first lines of each file, without markup."""
    files, lines = find_files([corpus], Location(scratch)), []
    for file in files:
        heads, bodies = streams(file), streams(file)
        reader = formats.Reader(next(bodies), Preparation(), _SAMPLE_CHARS // len(files), Counter())
        format = formats.recognize(next(heads).read(formats.HEAD_BYTES), file.url, Preparation())
        lines += next(getattr(reader, format)()).split("\n")
    return lines


def _nltk(lines: list[str], abbreviations: frozenset[str]) -> Counter[str]:
    parameters, words = PunktParameters(), NLTKWordTokenizer()
    parameters.abbrev_types = set(abbreviations)
    sentences = PunktSentenceTokenizer(parameters).tokenize
    return Counter(
        token for line in lines for sentence in sentences(line) for token in words.tokenize(sentence.lower())
    )


def beside_nltk(corpus: str, scratch: Path) -> Dataset:
    """Processor time, so that Arrow's threads count. Ours includes decompressing, counting and writing."""
    began = time.process_time()
    dataset = prepare([corpus], scratch / "dataset")
    ours = dataset.tokens / (time.process_time() - began)
    lines = _sample(corpus, scratch)
    our_tokens, rows = Counter(tokenizer.split("\n".join(lines), "nltk")), [["`prepare`", f"{ours:,.0f}", "1.0", ""]]
    for name, known in ("our abbreviations", tokenizer.ABBREVIATIONS), ("no abbreviations", frozenset[str]()):
        began = time.process_time()
        tokens = _nltk(lines, known)
        rate, same = tokens.total() / (time.process_time() - began), (tokens & our_tokens).total() / tokens.total()
        rows.append(
            [f"Punkt with {name}, then `NLTKWordTokenizer`", f"{rate:,.0f}", f"{ours / rate:.1f}", f"{same:.2%}"]
        )
    table(["What", "Tokens a second on a core", "`prepare` is this many times as fast", "Same tokens"], rows)
    return dataset


def at_size(scratch: Path) -> None:
    """Needs 15 GB of disk."""
    figures = []
    for size in 10**8, 10**9:
        make_text(scratch / "text", size)
        figures.append(watched([*FIRE_DIST, "prepare", scratch / "text", "--out", scratch / "prepared"]))
        shutil.rmtree(scratch / "prepared")
    (short, small), (long, large) = figures
    rows = [
        ["`prepare`, one line of 100 MB", f"{short:.0f} s", f"{small:.0f} MB"],
        [
            "`prepare`, one line of 1 GB",
            f"{long:.0f} s ({long / short:.1f} times)",
            f"{large:.0f} MB ({large / small:.2f} times)",
        ],
    ]
    huge = make_dataset(scratch / "huge", 3 * 10**9, 270_000).folder
    length = ["--recipe", "wacky", "--batch", 16_384, "--triples", 2000 * 16_384, "--tasks", ""]
    command = [*FIRE_DIST, "train", huge, "--out", scratch / "huge-run", "--workers", 2, *length]
    time_taken, memory = watched(command, "RayTrainWorker")
    rows.append(
        ["`train`, 2,000 steps on 3B tokens and 270,000 words, two workers", f"{time_taken:.0f} s", f"{memory:.0f} MB"]
    )
    table(["What", "Time", "Peak private memory of one process"], rows)
