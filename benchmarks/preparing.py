"""`prepare` beside NLTK on one core; and its time and memory, and a worker's memory, at size."""

import shutil
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from nltk.tokenize import NLTKWordTokenizer
from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer, PunktTokenizer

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


def _splitters() -> dict[str, PunktSentenceTokenizer]:
    ours = PunktParameters()
    ours.abbrev_types = set(tokenizer.ABBREVIATIONS)
    splitters = {
        "Punkt with our abbreviations": PunktSentenceTokenizer(ours),
        "Punkt, untrained": PunktSentenceTokenizer(),
    }
    with suppress(LookupError):  # only after nltk.download("punkt_tab")
        splitters["Punkt's English model"] = PunktTokenizer()
    return splitters


def _nltk(lines: list[str], splitter: PunktSentenceTokenizer) -> tuple[Counter[str], float]:
    """The tokens, and the seconds that they took."""
    began, words = time.process_time(), NLTKWordTokenizer()
    sentences = (sentence for line in lines for sentence in splitter.tokenize(line))
    tokens = Counter(token for sentence in sentences for token in words.tokenize(sentence.lower()))
    return tokens, time.process_time() - began


def beside_nltk(corpus: str, scratch: Path) -> Dataset:
    """Processor time, so that Arrow's threads count. Ours includes decompressing, counting and writing.

    NLTK takes half of its sample before `prepare` and half after, since a shared machine's speed drifts.
    """
    lines, splitters = _sample(corpus, scratch), _splitters()
    before = [_nltk(lines[::2], splitter) for splitter in splitters.values()]
    began = time.process_time()
    dataset = prepare([corpus], scratch / "dataset")
    ours = dataset.tokens / (time.process_time() - began)
    after = [_nltk(lines[1::2], splitter) for splitter in splitters.values()]

    our_tokens, rows = Counter(tokenizer.split("\n".join(lines), "nltk")), [["`prepare`", f"{ours:,.0f}", "1.0", ""]]
    for name, (first, first_time), (second, second_time) in zip(splitters, before, after, strict=True):
        tokens = first + second
        rate, same = tokens.total() / (first_time + second_time), (tokens & our_tokens).total() / tokens.total()
        rows.append([f"`NLTKWordTokenizer` after {name}", f"{rate:,.0f}", f"{ours / rate:.1f}", f"{same:.2%}"])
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
