"""What reading found: how each kind of file was read, and what was left out."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from fire_dist.text import segmenting, tokenizer
from fire_dist.text.masks import unmasked
from fire_dist.text.rules import Rules
from fire_dist.text.stretch import Stretch
from preprocessing.readers.base import Reader, Records
from preprocessing.settings import Preparation

log = logging.getLogger(f"fire_dist.{__name__}")

_SAMPLE_CHARS = 2000
_SHOWN_TOKENS = 24
_MAX_LISTED = 50  # skipped files that the report names


def _sample(text: str, rules: Rules) -> str:
    """Return the tokens of the first line that is longer than a heading."""
    lines = [tokenizer.split(line, rules) for line in text.split("\n")[:5]]
    tokens = next((tokens for tokens in lines if len(tokens) > 4), max(lines, key=len))
    return " ".join(tokens[:_SHOWN_TOKENS])


@dataclass
class Survey:
    """The findings from reading some files. Its `vars` are plain JSON."""

    dropped: Counter[str] = field(default_factory=Counter)
    layouts: dict[str, dict[str, Any]] = field(default_factory=dict)  # by format and encoding
    passed_over: list[dict[str, str]] = field(default_factory=list)
    scripts: Counter[str] = field(default_factory=Counter)  # see `segmenting.measure`
    mostly_unread: dict[str, str] = field(default_factory=dict)  # a file, by its guessed format

    def pass_over(self, name: str, reason: str) -> None:
        """Record that a file was skipped, and why."""
        self.dropped["files with no corpus"] += 1
        if len(self.passed_over) < _MAX_LISTED:
            self.passed_over.append({"file": name, "reason": reason})

    def add_file(self, format: str, reader: Reader, first: Stretch, rules: Rules) -> None:
        """Record a file's format and encoding, given the first stretch that has words."""
        key = f"{format} {reader.encoding}{' wrapped' * reader.is_wrapped}"
        if key not in self.layouts:
            text = unmasked(first.text).lstrip()[:_SAMPLE_CHARS]
            is_unspaced = first.kind == "nltk" and segmenting.is_needed(segmenting.measure(text))
            rules = replace(rules, kind=first.kind, segmented=rules.segmented or is_unspaced)
            facts = {"format": format, "encoding": reader.encoding, "files": 0}
            facts |= {"wrapped": True} if reader.is_wrapped else {}
            self.layouts[key] = facts | {"first": reader.head.name, "sample": _sample(text, rules)}
        self.layouts[key]["files"] += 1

    def add_stretch(self, stretch: Stretch) -> None:
        if stretch.kind == "nltk":
            self.scripts.update(segmenting.measure(stretch.text))

    def add_share_read(self, format: str, reader: Reader, characters: int) -> None:
        """Note a file of which a guess leaves most unread. A record's other fields are kept."""
        is_guessed = (
            reader.settings.format == "auto"
            and not isinstance(reader, Records)
            and format != "text"
        )
        if is_guessed and characters < reader.characters / 2:
            self.mostly_unread.setdefault(format, reader.head.name)

    @classmethod
    def joined(cls, parts: Iterable[dict[str, Any]]) -> "Survey":
        """Merge the `vars` of several surveys into one survey."""
        whole = cls()
        for part in parts:
            whole.dropped.update(part["dropped"])
            for key, layout in part["layouts"].items():
                whole.layouts.setdefault(key, layout | {"files": 0})["files"] += layout["files"]
            whole.passed_over = [*whole.passed_over, *part["passed_over"]][:_MAX_LISTED]
            whole.scripts.update(part["scripts"])
            whole.mostly_unread = part["mostly_unread"] | whole.mostly_unread
        return whole

    @property
    def formats(self) -> list[str]:
        return sorted({layout["format"] for layout in self.layouts.values()})

    @property
    def has_treebank_tokens(self) -> bool:
        return bool({"vertical", "conll", "ukwac"}.intersection(self.formats))

    def report(self) -> dict[str, Any]:
        return {"layouts": list(self.layouts.values()), "passed_over": self.passed_over}

    def warn(self, settings: Preparation) -> None:
        for format, name in self.mostly_unread.items():
            log.warning(
                "%s is taken for %s, so most of it is not read as words. If all of it is text, "
                "pass --format text or tokenized",
                name,
                format,
            )
        if settings.column != "word" and not {"vertical", "conll"} & set(self.formats):
            log.warning("no file has a token on each line, so --column has no effect")
