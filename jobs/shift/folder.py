"""The folder of a comparison: the run on all its text, and what was asked of it."""

import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec

from fire_dist.change.periods import Part, Periods
from fire_dist.change.shift import Shift
from fire_dist.errors import DamagedError, UserError
from fire_dist.families.base import HasPeaks
from fire_dist.loading import load_table_model
from fire_dist.query.model import parts_of
from fire_dist.storage import owned, stored
from fire_dist.storage.corpus import Files
from fire_dist.storage.dataset import Dataset, is_dataset
from fire_dist.storage.location import Location
from fire_dist.storage.run import Run
from fire_dist.storage.source import Source
from jobs import pipeline
from jobs.engines.choice import open_engine
from jobs.request import Request
from jobs.shift import corpora, results

log = logging.getLogger(f"fire_dist.{__name__}")

_QUESTION = "shift.json"


class Question(msgspec.Struct):
    """What a call asked, which the next need not repeat."""

    by: str | None = None
    every: str | None = None
    words: list[str] = []
    examples: bool | None = None  # whether the results may quote the text
    parts: list[Part] = []  # the corpora, if there were several
    run: str | None = None  # if it lies elsewhere

    def followed_by(self, later: "Question") -> "Question":
        """Return what a later call asks. One that names a column says anew how it is grouped."""
        by, every = (later.by, later.every) if later.by else (self.by, later.every or self.every)
        words = list(dict.fromkeys([*self.words, *later.words]))
        examples = self.examples if later.examples is None else later.examples
        return Question(by, every, words, examples, self.parts, self.run)

    def periods(self, source: Source) -> Periods:
        if self.by:
            return Periods.of_column(source, self.by, self.every)
        if self.every or not self.parts:
            columns = f", one of {list(source.types)!r:.300}" if source.types else ""
            raise UserError(f"give two or more corpora, or a column to compare --by{columns}")
        return Periods.of_corpora(source, self.parts)


class Folder:
    """Each corpus's dataset, the run on all together, and the results."""

    def __init__(self, location: Location) -> None:
        self.location, self.run = location, Run(location / "run")

    @classmethod
    def around(cls, path: Location) -> "Folder | None":
        """Return the comparison that is at a path, or whose own run is."""
        folder = cls(path.parent if path.name == "run" else path)
        return folder if path.is_folder() and folder.exists else None

    @property
    def exists(self) -> bool:
        return bool({_QUESTION, results.RANKING} & owned.listed(self.location)) or (
            (self.location / results.REPORT).exists() and bool(self.run.fingerprint)
        )

    @property
    def question(self) -> Question:
        file = self.location / _QUESTION
        if _QUESTION not in owned.listed(self.location) or not file.exists():
            folders = corpora.dataset_folders(self.location, 2)
            datasets = map(Dataset, folders) if all(map(stored.is_committed, folders)) else []
            return Question(parts=list(map(corpora.part_of, ["old", "new"], datasets)))
        try:
            return msgspec.json.decode(file.read(), type=Question)
        except msgspec.DecodeError as error:
            raise DamagedError(
                f"{file} is damaged: delete it, and give the corpora again"
            ) from error

    def request(self, given: Mapping[str, Any], corpus_count: int) -> Request:
        """Check the settings, and that the folder is new or a comparison's."""
        request = Request.for_run(self.run, given)
        if not isinstance(request.settings.family, HasPeaks):
            raise UserError(
                "shift needs the senses of potential fields: leave out --model and --field, and "
                "use an --out that holds no other run"
            )
        if not self.run.fingerprint and not self.exists:
            ours = *corpora.dataset_folders(self.location, corpus_count), self.run.folder
            stored.require_empty(self.location, but=tuple(each.name for each in ours))
        return request

    def _require_free(self) -> None:
        """Refuse a folder that has a user's file where a result will be."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            # A report that is in no ledger lists its own files.
            earlier = json.loads((self.location / results.REPORT).read())
            if "error_rate" in earlier and results.REPORT not in owned.listed(self.location):
                pictures = [entry["picture"] for entry in earlier["words"]]
                owned.record(self.location, [results.RANKING, results.REPORT, *pictures])
        owned.require_free(self.location, [_QUESTION, *results.FILES])

    def _check(self, texts: list[Files]) -> None:
        """Refuse inputs that are missing or hold this folder, and a folder with another's run."""
        on_disk = [text.paths for text in texts if not text.checksum]  # a stream lies in the folder
        for name in chain(*on_disk):
            if f"{self.location}/".startswith(f"{Location(name)}/"):
                raise UserError(f"the results would become part of {name}: choose another --out")
        for paths in on_disk:
            pipeline.check_inputs(paths, self.run, [])
        if self.question.run:
            raise self._is_another_s()
        # From datasets it keeps only its run. Joining then sees whether that is its own.
        are_datasets = on_disk and all(is_dataset(Location(name)) for name in chain(*on_disk))
        has_datasets = any(map(is_dataset, corpora.dataset_folders(self.location, 2)))
        if not (self.exists or has_datasets or (are_datasets and self.run.dataset.exists())):
            stored.require_empty(self.run.folder)
        self._require_free()

    def _is_another_s(self) -> UserError:
        return UserError(f"{self.location} has the results of another run: use a new --out")

    def _remember(self, question: Question) -> None:
        owned.put(self.location, {_QUESTION: msgspec.json.encode(question)})

    def _answer(self, run: Run, question: Question) -> Shift:
        model = load_table_model(run.folder)
        periods = question.periods(parts_of(model).source)
        log.info(f"comparing each word's contexts in {len(periods.names)} periods")
        found = Shift(model, periods, run.settings["seed"])
        log.info(f"{len(found.significant):,} of {len(found.changes):,} words moved")
        self._remember(question)
        return found

    def compare(self, texts: Mapping[str, Files], asked: Question, request: Request) -> Shift:
        """Do whatever is left of the training on some named texts. The caller holds the folder."""
        question, all_files = self.question.followed_by(asked), list(texts.values())
        if question.parts:
            question.by, question.every, question.parts = asked.by, asked.every, []
        elif question.by and all(map(_is_text_on_disk, all_files)):  # as from a shell's glob
            all_files = [Files([path for each in all_files for path in each.paths])]
        if len(all_files) > 1 and request.preparation.phrases:
            raise UserError(corpora.OWN_PHRASES)
        self._check(all_files)
        with open_engine(request.execution) as engine:
            if len(all_files) > 1:
                dataset, question.parts = corpora.join(
                    texts, self.location, self.run.dataset, request, engine
                )
            else:
                (text,) = all_files
                if not self.run.fingerprint:
                    self._remember(self.question)  # so that the dataset is known to be ours
                dataset = pipeline.dataset_of(
                    text.paths, self.run.dataset, request, engine, text.checksum
                )
            question.periods(Source(dataset))  # a mistake must not wait for the training
            pipeline.train_unscored(dataset, self.run, request, engine)
        return self._answer(self.run, question)

    @property
    def compared_run(self) -> Run:
        return Run(self.question.run or self.run.folder)

    def compare_again(self, trained: Location, asked: Question) -> Shift:
        """Compare the periods of a run, or of a comparison's folder, and train nothing."""
        origin = Folder(trained)
        run = origin.compared_run if origin.exists else Run(trained)
        if not run.folder.exists():
            raise UserError(f"the run {run.folder} is gone: name it anew, with --out {trained}")
        if not run.is_whole:
            raise UserError(f"{run.folder} is not finished: run the command that began it again")
        if not self.exists:
            stored.require_empty(self.location)
        elif self.compared_run.fingerprint not in (None, run.fingerprint):
            raise self._is_another_s()
        self._require_free()
        question = (self if self.exists else origin).question.followed_by(asked)
        question.run = None if run.folder.url == self.run.folder.url else run.folder.url
        return self._answer(run, question)


def _is_text_on_disk(text: Files) -> bool:
    return not text.checksum and not is_dataset(Location(text.paths[0]))


def is_trained(location: Location) -> bool:
    """Return whether a path is a run, or the folder of a comparison."""
    if location.is_folder() and stored.looks_ours(location / stored.MANIFEST):
        return stored.Stored.open(location)["kind"] == "run"
    return location.is_folder() and Folder(location).exists
