"""A corpus as Python has it: paths, a dataset, or any stream of texts. Workers need it in files."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from fire_dist.errors import UserError
from fire_dist.storage import owned
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location, PathLike
from fire_dist.text.columns import cell_value, refuse_table

Corpus = PathLike | Dataset | Iterable[PathLike] | Iterable[str] | Iterable[Iterable[str]]

_ITEMS_LOOKED_AT = 100  # to tell paths from texts
_FILE_ENDINGS = (".txt", ".csv", ".tsv", ".jsonl", ".parquet", ".gz", ".bz2", ".xz", ".zst", ".zip")


@dataclass(frozen=True)
class Files:
    paths: list[str]
    settings: dict[str, str] = field(default_factory=dict)  # that say how to read them
    checksum: str | None = None  # of a stream's text, whose file is new each time


def _is_path(item: object) -> bool:
    """Tell a path from a text. One with spaces needs a file's ending, or a folder that exists."""
    if not isinstance(item, str):
        return isinstance(item, os.PathLike | Location)
    looks_so = item.split() == [item] or item.endswith(_FILE_ENDINGS)
    return looks_so or os.path.exists(item) or os.path.isdir(os.path.dirname(item))


def _line(item: Any, number: int) -> tuple[str, str] | None:
    """Return an item's format and its text, or None if empty. A space in a token becomes _."""
    if (item := cell_value(item)) is None:
        return None
    if isinstance(item, str):
        return "text", item
    if isinstance(item, Mapping):
        raise UserError(f"the corpus has records: give their text, one of {list(item)!r:.100}")
    try:
        return "tokenized", " ".join(["_".join(str.split(token)) for token in item])
    except TypeError:
        raise UserError(
            f"item {number} of the corpus is neither a string nor a list of strings: {item!r:.100}"
        ) from None


def _write(items: Iterable[Any], file: Location) -> Files:
    """Write each item as a line of the file."""
    formats, checksum = set(), hashlib.sha256()
    with file.fs.open(file.url, "wb") as out:
        for number, item in enumerate(items, 1):
            if not (line := _line(item, number)):
                continue
            format, text = line
            formats.add(format)
            if len(formats) > 1:
                raise UserError(f"the corpus mixes strings with lists of tokens, at item {number}")
            data = f"{text}\n".replace("\0", " ").encode(errors="replace")
            checksum.update(data)
            out.write(data)
    if not formats:
        raise UserError(
            "the corpus is empty: is it a generator that was read before, or a column of NaN?"
        )
    return Files([file.url], {"format": formats.pop(), "encoding": "utf-8"}, checksum.hexdigest())


@contextmanager
def as_files(corpus: Corpus, spool: Location) -> Iterator[Files]:
    """Yield a corpus as files. Texts are streamed into `spool`, which is gone after the block."""
    if isinstance(corpus, Dataset):
        corpus = corpus.folder
    if isinstance(corpus, str | os.PathLike | Location):
        yield Files([str(corpus)])
        return
    refuse_table(corpus, "the corpus")
    if not isinstance(corpus, Iterable):
        raise UserError(f"a corpus is paths, a dataset or an iterable of texts: {corpus!r:.100}")
    rest = iter(corpus)
    first = list(islice(rest, _ITEMS_LOOKED_AT))
    if first and all(map(_is_path, first)):
        yield Files([str(path) for path in chain(first, rest)])
        return
    owned.claim(spool.parent, [spool.name])
    try:
        yield _write(chain(first, rest), spool)
    finally:
        owned.remove(spool.parent, [spool.name])
