"""`tag`: the senses of the words in any corpus that `prepare` reads."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import chain, islice
from uuid import uuid4

import pyarrow as pa

from fire_dist.executor import Output
from fire_dist.loading import load_table_model
from fire_dist.query.model import parts_of
from fire_dist.query.parts import Parts
from fire_dist.query.tagging import Tagger, whole_passages
from fire_dist.storage import table_files
from fire_dist.storage.location import Location
from fire_dist.text import quoting
from fire_dist.text.documents import Types, common_types
from fire_dist.text.stretch import Stretch
from jobs import display
from jobs.engines.choice import engine_for_tasks
from preprocessing import pieces
from preprocessing.inputs import find_files, without_clutter
from preprocessing.settings import Preparation
from preprocessing.survey import Survey

log = logging.getLogger(f"fire_dist.{__name__}")

PIECE_CHARS = 4_000_000  # a task pays for each distinct word, so long ones are faster
_PIECES_AT_ONCE = 64  # that are read ahead of the tasks


@lru_cache(1)
def _loaded(path: str, call: str) -> Parts:
    """Load a model once in each process, for all the tasks of one call."""
    return parts_of(load_table_model(path))


@dataclass(frozen=True)
class Tagging:
    """One call of `tag`. The command reads the text, and sends its pieces to the tasks."""

    model: str
    inputs: Sequence[str]
    settings: Preparation
    words: Sequence[str] = ()
    min_probability: float = 0
    engine: str | None = None
    workers: int | None = None
    call: str = field(default_factory=lambda: uuid4().hex)

    @property
    def _tagger(self) -> Tagger:
        parts = _loaded(self.model, self.call)
        return Tagger(
            parts.senses, parts.vocabulary.rows(self.words).tolist(), self.min_probability
        )

    def _pieces(self, survey: Survey) -> Iterator[Stretch]:
        rules = self._tagger.senses.vocabulary.rules
        reading = pieces.Reading(self.settings, rules, PIECE_CHARS, survey)
        files = without_clutter(find_files(self.inputs, but=None), self.inputs, survey)
        blocks = chain.from_iterable(map(reading.of, files))
        return whole_passages(map(Stretch.joined, pieces.join(blocks, PIECE_CHARS)))

    def _outputs(self, work: Callable[[Stretch], Output], survey: Survey) -> Iterator[Output]:
        rest = self._pieces(survey)
        some = list(islice(rest, _PIECES_AT_ONCE))
        if len(some) == 1 and not self.engine:  # it is done before a worker could start
            yield work(some[0])
            return
        with engine_for_tasks(self.engine) as engine:
            while some:
                yield from engine.execute(work, some, "tag", self.workers)
                some = list(islice(rest, _PIECES_AT_ONCE))

    def _table(self, piece: Stretch, types: Types, with_context: bool) -> pa.Table:
        return self._tagger.table(piece, types, with_context)

    def _lines(self, piece: Stretch) -> str:
        return self._tagger.lines(piece)

    def write(self, out: Location, with_context: bool) -> None:
        """Write a row for each use. A first reading finds the columns, and any fault in a file."""
        table_files.require_new(out)
        survey = Survey()
        types = common_types(piece.types for piece in self._pieces(survey))
        for line in display.lines_of(survey.report()):
            log.info("%s", line)
        survey.warn(self.settings)
        work = partial(self._table, types=types, with_context=with_context)
        table_files.write(out, quoting.schema(types, with_context), self._outputs(work, Survey()))

    def text(self) -> Iterator[str]:
        """Yield the tagged tokens in parts, with a line for each line of a text, or each record."""
        settings = replace(self.settings, paragraphs=bool(self.settings.paragraphs), source=False)
        by_line, survey = replace(self, settings=settings), Survey()
        parts = by_line._outputs(by_line._lines, survey)
        if first := next(parts, ""):
            yield from chain([first[1:]], parts, ["\n"])
        survey.warn(settings)
