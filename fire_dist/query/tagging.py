"""The senses of the words in new text, with each use's place in it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fire_dist.errors import UserError
from fire_dist.query.senses import Senses, Tags
from fire_dist.text import quoting
from fire_dist.text.documents import Types, common_types
from fire_dist.text.records import RecordReader
from fire_dist.text.stretch import Stretch
from fire_dist.text.tables import records_of
from fire_dist.text.tokenizer import PASSAGE_END, Tokens
from fire_dist.text.vocabulary import unknown_in


class _Tagged(NamedTuple):
    tokens: Tokens
    spans: np.ndarray
    tags: Tags


@dataclass(frozen=True)
class Tagger:
    """Tags stretches of text.

    Attributes:
        senses: A model's.
        rows: Of the words to tag. Without any, all that have several senses are.
        min_probability: Below it, a use gets no sense.
    """

    senses: Senses
    rows: Collection[int] = ()
    min_probability: float = 0

    def _tagged(self, stretch: Stretch) -> _Tagged:
        vocabulary = self.senses.vocabulary
        tokens = vocabulary.tokenize(stretch.text, stretch.kind)
        words = tokens.words.to_pylist()
        rows = vocabulary.rows_or_zero(words).astype(np.int32)[tokens.ids]
        is_end = tokens.ends == PASSAGE_END
        is_end[-1:] = True
        assert tokens.spans is not None
        unknown = unknown_in(rows, words, tokens.ids)
        tags = self.senses.likeliest((rows, is_end), unknown, self.rows, self.min_probability)
        return _Tagged(tokens, tokens.spans, tags)

    def table(self, stretch: Stretch, types: Types, with_context: bool) -> pa.Table:
        """Return a row for each use. `types` are those of the columns of the whole corpus."""
        tokens, spans, (places, *tags) = self._tagged(stretch)
        written = quoting.Written(stretch.written, spans)
        if with_context:
            columns = written.in_sentences(places, tokens.ends > 0)
        else:
            columns = {"word": written.words(places)}
        columns |= dict(zip(quoting.TAG, tags, strict=True))
        columns |= quoting.in_documents(stretch.documents, types, spans[places])
        return pa.table(columns, quoting.schema(types, with_context))

    def table_of(self, texts: Any, text_field: str, with_context: bool) -> pa.Table:
        """Return the `table` of all texts, in any form that Python has them."""
        if str(getattr(texts, "name", "")).lower().endswith((".csv", ".tsv", ".jsonl")) and hasattr(
            texts, "read"
        ):
            raise UserError(
                "this is an open table: read it with pandas, or run fire-dist tag on it"
            )
        stretches = list(RecordReader(text_field, "nltk").stretches(records_of(texts, text_field)))
        types = common_types(stretch.types for stretch in stretches)
        tables = [self.table(each.of_file(None), types, with_context) for each in stretches]
        return pa.concat_tables([quoting.schema(types, with_context).empty_table(), *tables])

    def lines(self, stretch: Stretch) -> str:
        """Return the tokens with senses' ids among them, and a newline before each document."""
        tokens, spans, tags = self._tagged(stretch)
        words = np.array(tokens.words.to_pylist(), object)[tokens.ids]
        tags.put_into(words)
        starts = np.unique(stretch.documents["start"].to_numpy())
        bounds = pairwise([*spans[:, 0].searchsorted(starts), len(words)])
        lines = "\n".join(" ".join(words[first:stop]) for first, stop in bounds)
        return ("\n" if starts[0] == 0 else " ") + lines


def whole_passages(pieces: Iterable[Stretch]) -> Iterator[Stretch]:
    """Where a piece ends inside a passage, move that part to the next, to keep its context."""
    rest = None
    for piece in pieces:
        piece = Stretch.joined([rest, piece]) if rest else piece
        edge = piece.text.rfind("\n") + 1 or len(piece)
        rest = piece.between(edge, len(piece))
        yield piece.between(0, edge)
    if rest:
        yield rest
