"""Where profiles get their text."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from fire_dist.errors import UserError
from fire_dist.profiles.snippets import SearXNG
from fire_dist.storage.dataset import Dataset, is_dataset
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.text_files import read_text
from fire_dist.text import masks, tokenizer
from fire_dist.text.rules import Rules

log = logging.getLogger(__name__)

MAX_TOKENS = 200_000_000  # the counts of all pairs of terms are held in memory
MAX_SNIPPET_BYTES = 500_000_000
_FILES_A_PART = 200


@dataclass(frozen=True)
class Corpus:
    """A text in parts. Each returns ids [n] into `words`, and whether a passage ends there [n]."""

    words: list[str]
    counts: np.ndarray
    parts: Sequence[Callable[[], tuple[np.ndarray, np.ndarray]]]


def _dataset_corpus(folder: Location) -> Corpus:
    dataset = Dataset(folder)
    if dataset.tokens > MAX_TOKENS:
        raise UserError(
            f"profiles take at most {MAX_TOKENS:,} tokens, and {folder} has {dataset.tokens:,}"
        )
    parts = [
        partial(dataset.read, start, stop, tokenizer.PASSAGE_END)
        for start, stop in pairwise(dataset.starts.tolist())
    ]
    return Corpus(dataset.vocabulary.words, dataset.vocabulary.counts, parts)


def _snippet_files(folder: Location) -> list[Location]:
    names = folder.names() if folder.is_folder() else []
    is_folder = {name: (folder / name).is_folder() for name in names if not name.startswith(".")}
    files = [folder / name for name in is_folder if not is_folder[name]]
    if inner := [name for name in is_folder if is_folder[name]]:
        log.warning("the folders in %s are not read: %.100s", folder, ", ".join(inner))
    if not files:
        raise UserError(
            f"{folder} is neither a dataset nor a folder of snippet files: see fire-dist prepare"
        )
    if sum(file.size() for file in files) > MAX_SNIPPET_BYTES:
        raise UserError(
            f"{folder} holds over {MAX_SNIPPET_BYTES:,} bytes: run fire-dist prepare on it first"
        )
    return files


def _in_memory(ids: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return ids, ends


def _snippet_corpus(folder: Location) -> Corpus:
    numbers: dict[str, int] = {}
    ids, ends = [], []
    for file in _snippet_files(folder):
        text = masks.clean(read_text(file, MAX_SNIPPET_BYTES))
        tokens = tokenizer.tokenize(text + "\n", Rules())
        renumbered = [numbers.setdefault(word, len(numbers)) for word in tokens.words.to_pylist()]
        ids.append(np.array(renumbered, np.int32)[tokens.ids])
        ends.append(tokens.ends == tokenizer.PASSAGE_END)
    parts = []
    for start in range(0, len(ids), _FILES_A_PART):
        files = slice(start, start + _FILES_A_PART)
        parts.append(partial(_in_memory, np.concatenate(ids[files]), np.concatenate(ends[files])))
    return Corpus(list(numbers), np.bincount(np.concatenate(ids)), parts)


@dataclass(frozen=True)
class Source:
    """A prepared dataset, or a folder of snippet files that a search engine may fill."""

    folder: Location
    search_engine: SearXNG | None = None

    @property
    def is_dataset(self) -> bool:
        return is_dataset(self.folder)

    @property
    def identity(self) -> str:
        return Dataset(self.folder).fingerprint if self.is_dataset else "snippets"

    def corpus(self) -> Corpus:
        return _dataset_corpus(self.folder) if self.is_dataset else _snippet_corpus(self.folder)


def open_source(path: PathLike, searxng: str | None = None) -> Source:
    """Open a dataset, or a folder of snippets that the SearXNG server at `searxng` may fill."""
    source = Source(Location(path), SearXNG(searxng) if searxng else None)
    if searxng and source.is_dataset:
        raise UserError("--searxng fills a folder of snippets, and cannot add to a dataset")
    return source
