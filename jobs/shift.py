"""`shift`: train one model on two corpora, and report the words that they use differently."""

import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from rich.table import Table
from rich.text import Text

from fire_dist.change.shift import ERROR_RATE, Change, Shift
from fire_dist.errors import UserError
from fire_dist.families.base import HasPeaks
from fire_dist.loading import load_table_model
from fire_dist.storage import owned, stored
from fire_dist.storage.corpus import Files
from fire_dist.storage.dataset import Dataset, is_dataset
from fire_dist.storage.location import Location
from fire_dist.storage.lock import exclusive
from fire_dist.storage.renumbering import joined
from fire_dist.storage.run import Run
from fire_dist.storage.table_files import as_csv
from jobs import display, pipeline
from jobs.engines.choice import open_engine
from jobs.request import Request

log = logging.getLogger(f"fire_dist.{__name__}")

Report = dict[str, Any]

_RANKING, _REPORT = "changes.csv", "changes.json"
_OWN_PHRASES = "with --phrases each corpus has its own, which looks like change: use --phrase-list"


def _require_comparable(old: Dataset, new: Dataset) -> None:
    if old.fingerprint == new.fingerprint:
        raise UserError("the two corpora are the same text")
    if old.vocabulary.rules != new.vocabulary.rules:
        raise UserError(
            f"the corpora were split into words in different ways ({old.tokenizer} and "
            f"{new.tokenizer}), so they would differ by that alone: give both in one form"
        )
    if "collocations" in old.report | new.report:
        raise UserError(_OWN_PHRASES)


def _explained(found: Shift, change: Change, with_examples: bool) -> Report:
    sense_words = found.model.senses(change.sense)[0].words if change.sense else []
    sides = {
        name: {
            "shares": usage.shares,
            "words": usage.words,
            "examples": usage.examples * with_examples,
        }
        for name, usage in zip(("old", "new"), found.usage(change.word), strict=True)
    }
    return vars(change) | {"sense_words": sense_words} | sides


class Folder:
    """The datasets of both corpora, the run on the two together, and the results."""

    def __init__(self, location: Location, is_temporary: bool = False) -> None:
        self.location, self.is_temporary = location, is_temporary
        self.datasets = location / "old-dataset", location / "new-dataset"
        self.run = Run(location / "run")

    def request(self, given: Mapping[str, Any]) -> Request:
        """Check the settings, and that the folder is new or a comparison's."""
        request = Request.for_run(self.run, given)
        if not isinstance(request.settings.family, HasPeaks):
            raise UserError(
                "shift needs the senses of potential fields: leave out --model and --field, and "
                "use an --out that holds no other run"
            )
        if request.preparation.phrases:
            raise UserError(_OWN_PHRASES)
        if not self.run.fingerprint:
            ours = *self.datasets, self.run.folder
            stored.require_empty(self.location, but=tuple(each.name for each in ours))
        return request

    def _require_own(self, inputs: list[str]) -> None:
        """Refuse a folder that holds another's run, or a user's file where a result will be."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            # A report that is in no ledger lists its own files.
            earlier = json.loads((self.location / _REPORT).read())
            if "error_rate" in earlier and _REPORT not in owned.listed(self.location):
                pictures = [entry["picture"] for entry in earlier["words"]]
                owned.record(self.location, [_RANKING, _REPORT, *pictures])
        # From two datasets it keeps only its run. `joined` then sees whether that is its own.
        may_be_own = (
            all(is_dataset(Location(name)) for name in inputs) and self.run.dataset.exists()
        )
        if not (may_be_own or any(map(is_dataset, self.datasets))):
            stored.require_empty(self.run.folder)
        owned.require_free(self.location, [_RANKING, _REPORT])

    def _check(self, inputs: list[str]) -> None:
        for name in inputs:
            if f"{self.location}/".startswith(f"{Location(name)}/"):
                raise UserError(f"the results would become part of {name}: choose another --out")
        pipeline.check_inputs(inputs, self.run, [])

    def compare(self, old: Files, new: Files, request: Request) -> Shift:
        """Do whatever is left of the training. The caller holds the folder."""
        for text in old, new:
            if not text.checksum:  # a stream's file lies in the folder
                self._check(text.paths)
        self._require_own([*old.paths, *new.paths])
        with open_engine(request.execution) as engine:
            before, after = (
                pipeline.dataset_of(text.paths, folder, request, engine, text.checksum)
                for text, folder in zip((old, new), self.datasets, strict=True)
            )
            _require_comparable(before, after)
            both = joined([before, after], before.vocabulary + after.vocabulary, self.run.dataset)
            pipeline.train_unscored(both, self.run, request, engine)
        for dataset in (before, after) if self.is_temporary else ():
            dataset.hold()
        log.info("comparing each word's contexts")
        found = Shift(load_table_model(self.run.folder), before, after, request.settings.seed)
        log.info(f"{len(found.significant):,} of {len(found.changes):,} words moved beyond chance")
        return found

    def write(self, found: Shift, chosen: Sequence[Change], with_examples: bool) -> Report:
        """Write the whole ranking, and the chosen words' report and pictures. Earlier ones stay."""
        from fire_dist.viz import plot  # matplotlib is slow to import

        ranks = [found.changes.index(change) + 1 for change in chosen]
        words: list[Report] = [
            {"rank": rank}
            | _explained(found, change, with_examples)
            | {"picture": f"pictures/{rank:05d}-{plot.file_name(change.word)}"}
            for rank, change in zip(ranks, chosen, strict=True)
        ]
        owned.claim(self.location, [entry["picture"] for entry in words])
        for entry in display.with_bar(iter(words), len(words), "draw"):
            (self.location / entry["picture"]).write(
                plot.to_bytes(found.figure(entry["word"]), "png")
            )
        counts = {"compared": len(found.changes), "significant": len(found.significant)}
        report = counts | {"error_rate": ERROR_RATE, "words": words}
        ranking = as_csv([vars(change) for change in found.changes])
        files = {_RANKING: ranking.encode(), _REPORT: json.dumps(report, indent=1).encode()}
        owned.put(self.location, files)
        return report


def run_shift(
    old: str, new: str, out: str, top: int, words: Sequence[str], given: Mapping[str, Any]
) -> Report:
    """Run the command, and return a report of the `top` words and then the named ones."""
    request = Folder(Location(out)).request(given)
    with exclusive(Location(out)) as location:
        folder = Folder(location)
        found = folder.compare(Files([old]), Files([new]), request)
        chosen = found.changes[:top]
        for word in words:
            try:
                chosen.append(found[word])
            except UserError as error:  # one word must not cost the report
                log.warning("%s", error)
        return folder.write(found, list(dict.fromkeys(chosen)), request.settings.examples)


def _what_moved(entry: Report) -> str:
    if not entry["sense"]:
        before, after = entry["old"]["words"], entry["new"]["words"]
        gained = [word for word in after if word not in before]
        return f"one sense{', now nearer to ' if gained else ''}{', '.join(gained[:3])}"
    verb = "grew" if entry["new_share"] > entry["old_share"] else "shrank"
    shares = f"from {entry['old_share']:.0%} to {entry['new_share']:.0%}"
    return f"{entry['sense']} ({', '.join(entry['sense_words'][:3])}) {verb} {shares}"


def as_table(report: Report) -> Table:
    header = "rank", "word", "score", "p", "uses", "what moved"
    table = Table(*header, box=None, pad_edge=False)
    for entry in report["words"]:
        score, p_value = f"{entry['score']:.1f}", f"{entry['p_value']:.3f}"
        uses = f"{entry['old_count']:,} -> {entry['new_count']:,}"
        cells = str(entry["rank"]), entry["word"], score, p_value, uses, _what_moved(entry)
        table.add_row(*map(Text, cells), style=None if entry["is_significant"] else "dim")
    return table
