"""`shift`: train one model on two corpora, and report the words that they use differently."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any

from rich.table import Table
from rich.text import Text

from eval.results import as_csv
from fire_dist.change.shift import ERROR_RATE, Change, Shift
from fire_dist.config.recipes import with_recipe
from fire_dist.errors import UserError
from fire_dist.families.base import HasPeaks
from fire_dist.loading import load_table_model
from fire_dist.storage import stored
from fire_dist.storage.corpus import Files
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location
from fire_dist.storage.lock import exclusive
from fire_dist.storage.renumbering import joined
from fire_dist.storage.run import Run
from jobs import display, pipeline
from jobs.engines.choice import open_engine
from jobs.request import RECIPE_KEYS, Request

log = logging.getLogger(__name__)

Report = dict[str, Any]

_OWN_PHRASES = "with --phrases each corpus has its own, which looks like change: use --phrase-list"


def shift_request(given: Mapping[str, Any]) -> Request:
    request = Request.pick(with_recipe("potential", given, RECIPE_KEYS))
    if not isinstance(request.settings.family, HasPeaks):
        raise UserError("shift needs the senses of potential fields: leave out --model and --field")
    if request.preparation.phrases:
        raise UserError(_OWN_PHRASES)
    return request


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


def _explained(found: Shift, change: Change) -> Report:
    sense_words = found.model.senses(change.sense)[0].words if change.sense else []
    sides = {
        name: {"shares": usage.shares, "words": usage.words, "examples": usage.examples}
        for name, usage in zip(("old", "new"), found.usage(change.word), strict=True)
    }
    return vars(change) | {"sense_words": sense_words} | sides


class Folder:
    """The datasets of both corpora, the run on the two together, and the results."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self.datasets = location / "old-dataset", location / "new-dataset"
        self.run = Run(location / "run")

    def require_usable(self) -> None:
        self.run.require_usable()
        if not self.run.fingerprint:
            ours = *self.datasets, self.run.folder
            stored.require_empty(self.location, but=tuple(each.name for each in ours))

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
        with open_engine(request.execution) as engine:
            before, after = (
                pipeline.dataset_of(
                    text.paths, folder, request.for_stream(text.settings), engine, text.checksum
                )
                for text, folder in zip((old, new), self.datasets, strict=True)
            )
            _require_comparable(before, after)
            both = joined([before, after], before.vocabulary + after.vocabulary, self.run.dataset)
            pipeline.train_unscored(both, self.run, request, engine)
        log.info("comparing each word's contexts")
        found = Shift(load_table_model(self.run.model), before, after, request.settings.seed)
        log.info(f"{len(found.significant):,} of {len(found.changes):,} words moved beyond chance")
        return found

    def _remove_pictures(self) -> None:
        """Those of an earlier call, and no file that the user has put beside them."""
        pictures = self.location / "pictures"
        for name in pictures.names():
            if re.fullmatch(r"\d{5,}-.+\.png", name):
                (pictures / name).remove()

    def write(self, found: Shift, chosen: Sequence[Change]) -> Report:
        """The whole ranking, and the examples and pictures of the chosen words."""
        from fire_dist.viz import plot  # matplotlib is slow to import

        ranking = as_csv([vars(change) for change in found.changes])
        (self.location / "changes.csv").write(ranking.encode())
        words = []
        self._remove_pictures()
        for change in display.with_bar(iter(chosen), len(chosen), "draw"):
            rank = found.changes.index(change) + 1
            picture = f"pictures/{rank:05d}-{plot.file_name(change.word)}"
            plot.save(found.figure(change.word), self.location / picture)
            words.append({"rank": rank} | _explained(found, change) | {"picture": picture})
        counts = {"compared": len(found.changes), "significant": len(found.significant)}
        report = counts | {"error_rate": ERROR_RATE, "words": words}
        (self.location / "changes.json").write(json.dumps(report, indent=1).encode())
        return report


def run_shift(
    old: str, new: str, out: str, top: int, words: Sequence[str], given: Mapping[str, Any]
) -> Report:
    """The command. The report has the `top` words, and then the named ones."""
    request, folder = shift_request(given), Folder(Location(out))
    folder.require_usable()
    with exclusive(folder.location, remove_if_empty=True) as location:
        folder = Folder(location)
        found = folder.compare(Files([old]), Files([new]), request)
        chosen = found.changes[:top]
        for word in words:
            try:
                chosen.append(found[word])
            except UserError as error:  # one word must not cost the report
                log.warning("%s", error)
        return folder.write(found, list(dict.fromkeys(chosen)))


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
