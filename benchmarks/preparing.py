"""`prepare` beside NLTK on one core and on one large file, and `tag` beside `prepare`."""

import math
import re
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from nltk.tokenize import NLTKWordTokenizer
from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer, PunktTokenizer

from benchmarks.measuring import FIRE_DIST, Target, seconds, table
from benchmarks.sections import Inputs
from fire_dist.storage.dataset import Dataset
from fire_dist.text import languages, tokenizer
from fire_dist.text.masks import unmasked
from preprocessing.inputs import find_files
from preprocessing.pieces import Reading
from preprocessing.prepare import prepare
from preprocessing.settings import Preparation
from preprocessing.survey import Survey
from preprocessing.tasks import rules_of

_SAMPLE_CHARS = 5_000_000
_LARGE_BYTES = 500_000_000


def _sample(inputs: Inputs, total_chars: int) -> list[str]:
    """Return the first lines of each file, without markup."""
    files = find_files([inputs.corpus], but=None)
    settings, chars = Preparation(), total_chars // len(files)
    reading = Reading(settings, rules_of(settings), 8 * chars, Survey())  # a block is an eighth
    texts = (unmasked(next(reading.of(file)).stretch.text) for file in files)
    return [line for text in texts for line in text.split("\n")]


def _plain_file(inputs: Inputs, name: str, lines: Iterable[str]) -> str:
    (inputs.scratch / name).write_text("\n".join(lines), "utf-8")
    return str(inputs.scratch / name)


def _splitters() -> dict[str, PunktSentenceTokenizer]:
    ours = PunktParameters()
    ours.abbrev_types = set(languages.abbreviations("en"))
    splitters = {
        "Punkt with our abbreviations": PunktSentenceTokenizer(ours),
        "Punkt, untrained": PunktSentenceTokenizer(),
    }
    with suppress(LookupError):  # only after nltk.download("punkt_tab")
        splitters["Punkt's English model"] = PunktTokenizer()
    return splitters


class _Nltk:
    """A tally of the tokens that NLTK finds, and of the seconds that it takes."""

    def __init__(self, splitter: PunktSentenceTokenizer) -> None:
        self.splitter = splitter
        self.tokens = Counter[str]()
        self.seconds = 0.0

    def read(self, lines: list[str]) -> None:
        began = time.process_time()
        words = NLTKWordTokenizer()
        for line in lines:
            for sentence in self.splitter.tokenize(line):
                self.tokens.update(words.tokenize(sentence.lower()))
        self.seconds += time.process_time() - began


def beside_nltk(inputs: Inputs) -> None:
    """Compare `prepare` with NLTK in CPU time, so that Arrow's threads count.

    Our time includes reading the corpus as plain text, counting, and writing it with its source.
    NLTK takes half of its sample before `prepare` and half after, since a machine's speed drifts.
    """
    plain = _plain_file(inputs, "plain.txt", _sample(inputs, _LARGE_BYTES))
    lines = _sample(inputs, _SAMPLE_CHARS)
    rivals = {name: _Nltk(splitter) for name, splitter in _splitters().items()}
    for nltk in rivals.values():
        nltk.read(lines[::2])
    began = time.process_time()
    dataset = prepare([plain], inputs.scratch / "from-plain")
    ours = dataset.tokens / (time.process_time() - began)
    for nltk in rivals.values():
        nltk.read(lines[1::2])

    our_tokens = Counter(tokenizer.split("\n".join(lines), rules_of(Preparation())))
    rows = [["`prepare`", f"{ours:,.0f}", "1.0", ""]]
    ratios = []
    for name, nltk in rivals.items():
        rate = nltk.tokens.total() / nltk.seconds
        same = (nltk.tokens & our_tokens).total() / nltk.tokens.total()
        figures = [f"{rate:,.0f}", f"{ours / rate:.1f}", f"{same:.2%}"]
        ratios.append(ours / rate)
        rows.append([f"`NLTKWordTokenizer` after {name}", *figures])
    header = (
        "What",
        "Tokens a second on a core",
        "`prepare` is this many times as fast",
        "Same tokens",
    )
    table(header, rows)
    inputs.targets.append(Target("`prepare` against NLTK, for each core", min(ratios), at_least=25))


def large_file(inputs: Inputs) -> None:
    """Time the whole command on the corpus as one plain file, repeated up to 500 MB."""
    text = "\n".join(_sample(inputs, _LARGE_BYTES)).encode()
    file, out = inputs.scratch / "large.txt", inputs.scratch / "large"
    file.write_bytes(text * math.ceil(_LARGE_BYTES / len(text)))
    times = []
    for cores in 1, 2:
        command = [*FIRE_DIST, "prepare", str(file), "--out", str(out), "--workers", str(cores)]
        times.append(seconds(partial(subprocess.run, command, check=True, capture_output=True)))
        shutil.rmtree(out)
    row = [f"{file.stat().st_size / 1e6:.0f} MB", *(f"{each:.1f} s" for each in times)]
    table(["`prepare` of one plain file", "One core", "Two cores"], [row])
    what = "`prepare` of one large plain file, two cores against one"
    inputs.targets.append(Target(what, times[0] / times[1], at_least=1.7))


def tagging(inputs: Inputs) -> None:
    """Time both whole commands on the corpus with a sentence on each line."""
    lines = (
        re.sub(r"(?<=[a-z]\.) (?=[A-Z])", "\n", line) for line in _sample(inputs, _LARGE_BYTES)
    )
    file, out = _plain_file(inputs, "short.txt", lines), inputs.scratch / "from-short"
    commands = {
        "prepare": ["prepare", file, "--out", out],
        "tag": ["tag", inputs.default_run, file, "--out", inputs.scratch / "tags.parquet"],
    }
    times = {
        name: seconds(
            partial(subprocess.run, [*FIRE_DIST, *map(str, line)], check=True, capture_output=True)
        )
        for name, line in commands.items()
    }
    tokens = Dataset(out).tokens
    rows = (
        [f"`{name}`", f"{taken:.0f} s", f"{tokens / taken:,.0f}"] for name, taken in times.items()
    )
    table(["Whole command", "Wall time", "Tokens a second"], rows)
    what = "`tag` on short lines, against `prepare`'s tokens a second"
    inputs.targets.append(Target(what, times["prepare"] / times["tag"], at_least=1 / 3))
