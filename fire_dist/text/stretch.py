"""A stretch of a corpus: as it was written, as it is read, and the documents in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

import pyarrow as pa

from fire_dist.text.documents import Types, common_types, shifted
from fire_dist.text.rules import Kind


@dataclass(frozen=True)
class Stretch:
    """Some text on its way to the tokeniser.

    Attributes:
        written: The text as its owner has it.
        text: The same, masked and of equal length. A newline ends a passage.
        kind: Whether `text` is to be split at spaces alone.
        documents: A row for each, by its `start` in the text. The first may have begun before it.
        types: Of the documents' columns.
    """

    written: str
    text: str
    kind: Kind
    documents: pa.Table
    types: Types = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.text)

    def between(self, start: int, stop: int) -> "Stretch":
        """Return the characters [start, stop), with their documents."""
        starts = self.documents["start"].to_numpy()
        first = starts.searchsorted(start, "right") - 1
        documents = self.documents[first : max(starts.searchsorted(stop), first + 1)]
        written, text = self.written[start:stop], self.text[start:stop]
        return Stretch(written, text, self.kind, shifted(documents, "start", -start), self.types)

    def of_file(self, name: str | None) -> "Stretch":
        """Return a copy whose documents name their file."""
        files = pa.repeat(pa.scalar(name, pa.string()), len(self.documents))
        return replace(self, documents=self.documents.append_column("file", files))

    @classmethod
    def joined(cls, parts: Sequence["Stretch"]) -> "Stretch":
        """Join stretches of one kind."""
        written = "".join(part.written for part in parts)
        text = "".join(part.text for part in parts)
        return cls(written, text, parts[0].kind, *documents_of(parts))


def documents_of(parts: Sequence[Stretch]) -> tuple[pa.Table, Types]:
    """Return the documents of stretches that follow each other. One in two is listed twice."""
    types = common_types(part.types for part in parts)
    starts = accumulate(map(len, parts), initial=0)
    tables = [shifted(part.documents, "start", at) for part, at in zip(parts, starts, strict=False)]
    return pa.concat_tables(tables, promote_options="default").combine_chunks(), types
