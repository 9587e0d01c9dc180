"""A corpus as Python has it: paths, a dataset, or any stream of texts. Workers need it in files."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from fire_dist.errors import UserError
from fire_dist.storage import owned
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location, PathLike
from fire_dist.text import segmenting
from fire_dist.text.records import field_among, no_such_field
from fire_dist.text.tables import is_series, is_table, records_of

Corpus = PathLike | Dataset | Iterable[Any]
SPOOL = ".fire-dist-corpus"  # begins the name of the file into which a stream is written

_ITEMS_LOOKED_AT = 100  # to tell paths from texts
_OF_RECORDS = ("auto", "text", "tokenized")  # the formats that can be said of a record's text
_LONGEST_PATH = 1024
FILE_ENDINGS = (".txt", ".csv", ".tsv", ".jsonl", ".parquet", ".gz", ".bz2", ".xz", ".zst", ".zip")


@dataclass(frozen=True)
class Files:
    paths: list[str]
    checksum: str | None = None  # of a stream's text, whose file is new each time


def _is_path(item: object) -> bool:
    """Tell a path from a text. One with spaces needs a file's ending, or a folder that exists."""
    if not isinstance(item, str):
        return isinstance(item, os.PathLike | Location)
    if "\n" in item or len(item) > _LONGEST_PATH:
        return False
    is_one_word = item.split() == [item] and not segmenting.is_needed(segmenting.measure(item))
    looks_so = is_one_word or item.endswith(FILE_ENDINGS)
    return looks_so or os.path.exists(item) or os.path.isdir(os.path.dirname(item))


def _is_line(item: object) -> bool:
    return isinstance(item, str) and item.find("\n") == len(item) - 1 >= 0


def _as_line(value: Any, number: int) -> str:
    """Return a text, or tokens with spaces between them. A space in a token becomes _."""
    if isinstance(value, str):
        return value
    if not isinstance(value, list) or not all(isinstance(item, str | list) for item in value):
        raise UserError(
            f"item {number} of the corpus is neither a string nor a list of strings: {value!r:.100}"
        )
    return " ".join(["_".join(_as_line(token, number).split()) for token in value])


def _encoded(text: str) -> bytes:
    return text.replace("\0", " ").encode(errors="replace")


def _json(value: Any) -> bytes:
    def plain(other: Any) -> str | None:
        is_opaque = isinstance(other, bytes) or type(other).__str__ is object.__str__  # a picture
        return None if is_opaque else str(other)

    return json.dumps(value, default=plain, skipkeys=True).encode() + b"\n"


def _write(records: Iterable[dict[str, Any]], field: str, file: Location, as_lines: bool) -> str:
    """Write records as JSON Lines, or their texts as the lines of a file. Return their checksum."""
    checksum, is_empty = hashlib.sha256(), True
    with file.fs.open(file.url, "wb") as out:
        for number, record in enumerate(records, 1):
            if not (name := field_among(list(record), field)) and number == 1:
                raise UserError(f"the corpus: {no_such_field(list(record), field)}")
            value, line = record.pop(name, None) if name else None, ""
            if value is not None:
                line, is_empty = _as_line(value, number), False
                checksum.update(_encoded(f"{line}\n") + (_json(record) if record else b""))
            if as_lines:
                out.write(_encoded(line.removesuffix("\n") + "\n"))
            else:
                out.write(_json(record | {field: value}))
    if is_empty:
        raise UserError(
            "the corpus is empty: is it a generator that was read before, or a column of NaN?"
        )
    return checksum.hexdigest()


@contextmanager
def as_files(
    corpus: Corpus, spool: Location, text_field: str = "text", format: str = "auto"
) -> Iterator[Files]:
    """Yield a corpus as files, so that the same readers get it whatever its form.

    Args:
        corpus: The lines of a file, or its whole text, are read as that file would be. Other texts
            and the rows of a table are read as records.
        spool: Takes a stream, and is gone after the block.
        text_field, format: The settings of `prepare`.
    """
    if isinstance(corpus, Dataset):
        corpus = corpus.folder
    if isinstance(corpus, str) and ("\n" in corpus or len(corpus) > _LONGEST_PATH):
        corpus, as_lines = [corpus], True
    elif isinstance(corpus, str | os.PathLike | Location):
        yield Files([str(corpus)])
        return
    elif is_table(corpus):
        as_lines = False
    elif isinstance(corpus, Iterable) or hasattr(corpus, "__getitem__"):
        rest = iter(corpus)
        first = list(islice(rest, _ITEMS_LOOKED_AT))
        corpus = corpus if is_series(corpus) else chain(first, rest)
        if first and all(map(_is_path, first)):
            yield Files(list(map(str, corpus)))
            return
        as_lines = all(map(_is_line, first[:-1] or first)) or format not in _OF_RECORDS
    else:
        raise UserError(f"a corpus is paths, a dataset or an iterable of texts: {corpus!r:.100}")
    spool = spool.parent / f"{spool.name}{'' if as_lines else '.jsonl'}"
    owned.claim(spool.parent, [spool.name])
    try:
        yield Files(
            [spool.url], _write(records_of(corpus, text_field), text_field, spool, as_lines)
        )
    finally:
        owned.remove(spool.parent, [spool.name])
