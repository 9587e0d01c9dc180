"""The public benchmarks: their files, under one folder, and their readers."""

import json
import re
from pathlib import Path

import numpy as np

from eval.pair_files import MAX_BYTES, Pairs
from fire_dist.errors import UserError, require
from fire_dist.storage.location import Location
from fire_dist.storage.text_files import read_text

# The SHA-256 of each file, by its path.
CHECKSUMS: dict[str, str] = json.loads(Path(__file__).with_name("checksums.json").read_text())

PAPER_WORD_SETS = [path for path in CHECKSUMS if path.startswith("word-similarity/")]
WORD_SETS = [*PAPER_WORD_SETS, "iot/en-mc-30.csv", "iot/en-iot-30.csv"]
RARE_WORDS = [path for path in PAPER_WORD_SETS if path.endswith("/rw.csv")]
STS_SETS = [path for path in CHECKSUMS if "/STS.input." in path]
WIC_SPLITS = ["WiC/train/train.data.txt", "WiC/dev/dev.data.txt"]
SENSES = "wordnet-542.txt"


def _lines(file: Location) -> list[str]:
    return read_text(file, MAX_BYTES).removesuffix("\n").split("\n")


def _with_gold(file: Location, gold_name: str) -> list[tuple[list[str], str]]:
    """Return each line's cells, together with the same line of the gold file."""
    lines = zip(_lines(file), _lines(file.parent / gold_name), strict=True)
    return [(line.split("\t"), gold) for line, gold in lines]


def _unreadable(file: Location) -> UserError:
    return UserError(
        f"{file} or its gold file is not as published: fetch it again with fire-dist download"
    )


def read_sts(file: Location) -> Pairs:
    """Read an STS set, without the lines that have no gold score."""
    year = file.parent.name[:5]
    name = re.sub(r"^STS\.input\.|\.txt$", "", file.name)
    try:
        lines = _with_gold(file, f"STS.gs.{name}.txt")
        scored = [(*cells[:2], float(gold)) for cells, gold in lines if gold.strip()]
        left, right, scores = zip(*scored, strict=True)
    except ValueError as error:
        raise _unreadable(file) from error
    return Pairs(f"{year}/{name}", list(left), list(right), np.array(scores), are_sentences=True)


def read_wic(file: Location) -> Pairs:
    """Read a WiC split. A line has a word, its part of speech, indices like 3-0, and two texts."""
    split = file.name.partition(".")[0]
    try:
        lines = [(*cells, gold) for cells, gold in _with_gold(file, f"{split}.gold.txt")]
        _, _, places, left, right, answers = zip(*lines, strict=True)
        focus = [int(place.split("-")[side]) for side in (0, 1) for place in places]
    except (ValueError, IndexError) as error:
        raise _unreadable(file) from error
    is_same = np.array(answers) == "T"
    return Pairs(split, list(left), list(right), is_same, are_sentences=True, focus=focus)


def read_analogies() -> dict[str, list[list[str]]]:
    """Return Google's analogies (from gensim) by section. In each, a is to b as c is to d."""
    file = require("gensim.test.utils", "baselines").datapath("questions-words.txt")
    sections: dict[str, list[list[str]]] = {}
    for line in _lines(Location(file)):
        if line.startswith(":"):
            questions = sections[line[1:].strip()] = []
        else:
            questions.append(line.split())
    return sections


def read_senses(file: Location) -> dict[str, int]:
    """Read each word's number of senses."""
    try:
        entries = [line.split() for line in _lines(file) if line.strip()]
        return {word: int(count) for word, count in entries}
    except ValueError as error:
        raise _unreadable(file) from error
