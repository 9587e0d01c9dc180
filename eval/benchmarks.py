"""The public benchmarks: their files, under one folder, and their readers."""

import json
import re
from pathlib import Path

import numpy as np

from eval.pair_files import MAX_BYTES, Pairs
from fire_dist.errors import UserError
from fire_dist.location import Location
from fire_dist.text_files import read_text

CHECKSUMS: dict[str, str] = json.loads(Path(__file__).with_name("checksums.json").read_text())  # path: SHA-256

PAPER_WORD_SETS = [path for path in CHECKSUMS if path.startswith("word-similarity/")]
WORD_SETS = [*PAPER_WORD_SETS, "iot/en-mc-30.csv", "iot/en-iot-30.csv"]
STS_SETS = [path for path in CHECKSUMS if "/STS.input." in path]
WIC_TRAIN, WIC_DEV = "WiC/train/train.data.txt", "WiC/dev/dev.data.txt"
SENSES = "wordnet-542.txt"


def _lines(file: Location) -> list[str]:
    return read_text(file, MAX_BYTES).removesuffix("\n").split("\n")


def _unreadable(file: Location) -> UserError:
    return UserError(f"{file} or its gold file is not as published: fetch it again with fire-dist download")


def read_sts(file: Location) -> Pairs:
    """Lines with no gold score are left out."""
    year, name = file.parent.name[:5], re.sub(r"^STS\.input\.|\.txt$", "", file.name)
    try:
        lines = zip(_lines(file), _lines(file.parent / f"STS.gs.{name}.txt"), strict=True)
        scored = [(*line.split("\t")[:2], float(gold)) for line, gold in lines if gold.strip()]
        left, right, scores = zip(*scored, strict=True)
    except ValueError as error:
        raise _unreadable(file) from error
    return Pairs(f"{year}/{name}", list(left), list(right), np.array(scores), are_sentences=True)


def read_wic(file: Location) -> Pairs:
    split = file.name.partition(".")[0]
    try:
        lines = zip(_lines(file), _lines(file.parent / f"{split}.gold.txt"), strict=True)
        _, _, places, left, right, same = zip(*((*line.split("\t"), gold) for line, gold in lines), strict=True)
        focus = [int(place.split("-")[side]) for side in (0, 1) for place in places]
    except (ValueError, IndexError) as error:
        raise _unreadable(file) from error
    return Pairs(split, list(left), list(right), np.array(same) == "T", are_sentences=True, focus=focus)


def read_senses(file: Location) -> dict[str, int]:
    """Words with their number of senses."""
    try:
        return {word: int(count) for word, count in (line.split() for line in _lines(file) if line.strip())}
    except ValueError as error:
        raise _unreadable(file) from error
