"""Where profiles get their text and their words."""

import csv
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from fire_dist import stored, tokenizer
from fire_dist.dataset import Dataset
from fire_dist.errors import UserError
from fire_dist.location import Location, PathLike
from fire_dist.profiles.snippets import SearXNG, SnippetSource
from fire_dist.text_files import read_text
from fire_dist.vocabulary import normalize

log = logging.getLogger(__name__)

MAX_TOKENS = 200_000_000  # the counts of all pairs of terms are held in memory
MAX_SNIPPET_BYTES = 500_000_000
MAX_WORDS = 100_000
_HEADERS = ("word", "words", "term", "terms")


@dataclass(frozen=True)
class Corpus:
    words: list[str]
    counts: np.ndarray
    parts: Sequence[Callable[[], tuple[np.ndarray, np.ndarray]]]  # each gives ids, and whether a passage ends there


def _in_memory(ids: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return ids, ends


@dataclass(frozen=True)
class Source:
    """A prepared dataset, or a folder of snippet files that a search engine may fill."""

    folder: Location
    engine: SnippetSource | None = None

    @property
    def is_dataset(self) -> bool:
        return stored.looks_ours(self.folder / stored.MANIFEST)

    @property
    def identity(self) -> str:
        return Dataset(self.folder).fingerprint if self.is_dataset else "snippets"

    def corpus(self) -> Corpus:
        return self._dataset() if self.is_dataset else self._snippets()

    def _dataset(self) -> Corpus:
        dataset = Dataset(self.folder)
        if dataset.tokens > MAX_TOKENS:
            raise UserError(f"profiles take at most {MAX_TOKENS:,} tokens, and {self.folder} has {dataset.tokens:,}")
        bounds = zip(dataset.starts[:-1].tolist(), dataset.starts[1:].tolist(), strict=True)
        parts = [partial(dataset.read, start, stop, tokenizer.PASSAGE_END) for start, stop in bounds]
        return Corpus(dataset.vocabulary.words, dataset.vocabulary.counts, parts)

    def _snippets(self) -> Corpus:
        names = [name for name in self.folder.names() if not name.startswith(".")] if self.folder.is_folder() else []
        inner = [name for name in names if (self.folder / name).is_folder()]
        files = [self.folder / name for name in sorted(set(names) - set(inner))]
        if inner:
            log.warning("the folders in %s are not read: %.100s", self.folder, ", ".join(inner))
        if not files:
            raise UserError(f"{self.folder} is neither a dataset nor a folder of snippet files: see fire-dist prepare")
        if sum(file.size() for file in files) > MAX_SNIPPET_BYTES:
            raise UserError(f"{self.folder} holds over {MAX_SNIPPET_BYTES:,} bytes: run fire-dist prepare on it first")
        ids_of: dict[str, int] = {}
        ids, ends = [], []
        for file in files:
            tokens = tokenizer.tokenize(tokenizer.clean(read_text(file, MAX_SNIPPET_BYTES)) + "\n", "nltk")
            shared = np.array([ids_of.setdefault(word, len(ids_of)) for word in tokens.words.to_pylist()], np.int32)
            ids.append(shared[tokens.ids])
            ends.append(tokens.ends == tokenizer.PASSAGE_END)
        groups = [slice(start, start + 200) for start in range(0, len(files), 200)]
        parts = [partial(_in_memory, np.concatenate(ids[group]), np.concatenate(ends[group])) for group in groups]
        return Corpus(list(ids_of), np.bincount(np.concatenate(ids)), parts)


def open_source(path: PathLike, searxng: str | None = None) -> Source:
    source = Source(Location(path), SearXNG(searxng) if searxng else None)
    if searxng and source.is_dataset:
        raise UserError("--searxng fills a folder of snippets, and cannot add to a dataset")
    return source


def _listed(path: PathLike) -> Iterator[str]:
    for number, line in enumerate(read_text(Location(path), 10_000_000).split("\n"), 1):
        cells = next(csv.reader([re.sub(r"[;\t]", ",", line[:100_000])], skipinitialspace=True), [])
        for cell in () if line.lstrip().startswith("#") else filter(None, map(str.strip, cells)):
            if len(cell.split()) > 1 or len(cell) > tokenizer.MAX_TOKEN_LENGTH:
                raise UserError(f"{path}, line {number}: {cell[:60]!r} is not one word: remove it, or start it with #")
            yield normalize(cell)


def read_words(path: PathLike) -> list[str]:
    """One word a line, or several between commas, semicolons or tabs. Comments and a header `word` are left out."""
    listed = _listed(path)
    top = list(islice(listed, 2))
    words = dict.fromkeys(top[1:] if len(top) > 1 and top[0] in _HEADERS else top)
    for word in listed:
        words[word] = None
        if len(words) > MAX_WORDS:
            raise UserError(f"{path} has more than the limit of {MAX_WORDS:,} words")
    if not words:
        raise UserError(f"{path} holds no words")
    return list(words)
