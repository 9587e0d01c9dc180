"""Reading a table of labelled uses, in any layout of records that `prepare` reads."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

from fire_dist.errors import UserError
from fire_dist.text.labelled import TEXTS, Labelled, from_records
from fire_dist.text.records import NoSuchFieldError
from preprocessing.inputs import Member, find_files, members
from preprocessing.pieces import naming_errors
from preprocessing.readers import formats
from preprocessing.readers.base import Records
from preprocessing.readers.head import HEAD_BYTES, Head, NoCorpusError
from preprocessing.settings import Preparation
from preprocessing.survey import Survey

_BLOCK_CHARS = 2**20


def _records(member: Member, settings: Preparation) -> Iterator[Mapping[str, Any]]:
    with member.open() as stream:
        head = Head(stream.read(HEAD_BYTES), member.name, settings)
    with member.open() as stream:
        reader = formats.READERS[formats.recognize(head)](
            stream, head, _BLOCK_CHARS, Counter(), False
        )
        if isinstance(reader, Records):
            yield from reader.records()


def _table(member: Member, encoding: str | None) -> Iterator[Mapping[str, Any]]:
    """Return the rows. The readers find a header by its column of text, which has several names."""
    for name in TEXTS:
        records = _records(member, Preparation(text_field=name, encoding=encoding))
        with suppress(NoSuchFieldError, NoCorpusError, StopIteration):
            return chain([next(records)], records)
    raise UserError(
        "it is no table of uses: it needs a header with `label`, and `text` or `before` and `after`"
    )


def read_labelled(
    path: str, word: str = "", encoding: str | None = None
) -> dict[str, list[Labelled]]:
    """Read a file, or a folder's files. Return each one's words, by its name without endings."""
    tables: dict[str, list[Labelled]] = {}
    for file in find_files([path], but=None):
        for member in members(file, Survey()):
            with naming_errors(member.name):
                name = member.name.rpartition("/")[2].partition(".")[0]
                tables[member.name if name in tables else name] = from_records(
                    _table(member, encoding), word
                )
    if not tables:
        raise UserError(f"{path} is empty")
    return tables
