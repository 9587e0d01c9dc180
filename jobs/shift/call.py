"""One call of `shift`, from the command line or from Python."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from fire_dist.change.grouping import Every
from fire_dist.change.periods import short_names
from fire_dist.change.shift import Shift
from fire_dist.config.declaration import only_set
from fire_dist.config.settings import Execution
from fire_dist.errors import UserError
from fire_dist.storage.corpus import Files
from fire_dist.storage.location import Location
from fire_dist.storage.lock import exclusive
from jobs.request import Request
from jobs.shift import results
from jobs.shift.folder import Folder, Question, is_trained

log = logging.getLogger(f"fire_dist.{__name__}")

FORMATS = ("png", "pdf", "svg")


def usual_folder(paths: Sequence[str]) -> Location:
    """Return where the results go if no `--out` is given, which is the same for each call."""
    if len(paths) == 1 and Location(paths[0]).is_folder() and Folder(Location(paths[0])).exists:
        return Location(paths[0])
    first, last = (short_names([Location(path).name]) for path in (paths[0], paths[-1]))
    stems = dict.fromkeys(re.findall(r"\w+", " ".join(first + last)))
    return Location("-".join([*stems, "changes"]))


@dataclass(frozen=True)
class Call:
    """`top` is None if the folder is temporary. `given` has the settings of training."""

    asked: Question
    top: int | None
    pictures: str
    given: Mapping[str, Any]

    def check(self, out: Location, corpus_count: int) -> Request:
        """Refuse what is wrong before any corpus is read."""
        if self.asked.every is not None:
            Every.parse(self.asked.every)
        if self.pictures not in FORMATS:
            raise UserError(f"pictures are one of {FORMATS}, not {self.pictures!r}")
        return Folder(out).request(self.given, corpus_count)

    def run(self, texts: Mapping[str, Files], held: Location) -> tuple[Shift, results.Report]:
        folder, first = Folder(held), next(iter(texts.values()))
        request = self.check(held, len(texts))
        asked = msgspec.structs.replace(self.asked, examples=self.given.get("examples"))
        if len(texts) == len(first.paths) == 1 and is_trained(Location(first.paths[0])):
            if ignored := only_set(self.given).keys() - {*Execution.names(), "examples"}:
                log.warning("the model is already trained, so %s has no effect", min(ignored))
            found = folder.compare_again(Location(first.paths[0]), asked)
        else:
            found = folder.compare(texts, asked, request)
        if self.top is None:
            return found, {}
        question = folder.question
        has_examples = found.model.info()["settings"]["examples"] and question.examples is not False
        choice = results.Choice(self.top, asked.words, question.words, self.pictures, has_examples)
        return found, results.write(held, found, choice)


def run_shift(paths: Sequence[str], out: str | None, call: Call) -> results.Report:
    """Run the command, and return a report of the top words and then the named ones."""
    location = Location(out) if out else usual_folder(paths)
    texts = {name: Files([path]) for name, path in zip(short_names(paths), paths, strict=True)}
    if len(texts) < len(paths):
        raise UserError("two corpora are the same text")
    call.check(location, len(texts))
    with exclusive(location) as held:
        _, report = call.run(texts, held)
    log.info("the report is %s, beside the tables and the pictures", location / results.PAGE)
    return report
