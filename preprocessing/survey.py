"""What reading found: how each kind of file was read, and what was left out."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from fire_dist.text import marks, tokenizer
from fire_dist.text.rules import Rules
from preprocessing.readers.base import Reader
from preprocessing.settings import Preparation

log = logging.getLogger(f"fire_dist.{__name__}")

_SAMPLE_CHARS = 2000
_SHOWN_TOKENS = 24
_MAX_LISTED = 50  # skipped files that the report names


def _sample(text: str, rules: Rules) -> str:
    """Return the tokens of the first line that is longer than a heading."""
    lines = [tokenizer.split(line, rules) for line in text.strip().split("\n")[:5]]
    tokens = next((tokens for tokens in lines if len(tokens) > 4), max(lines, key=len))
    return " ".join(tokens[:_SHOWN_TOKENS])


@dataclass
class Survey:
    """The findings from reading some files. Its `vars` are plain JSON."""

    dropped: Counter[str] = field(default_factory=Counter)
    layouts: dict[str, dict[str, Any]] = field(default_factory=dict)  # by format and encoding
    passed_over: list[dict[str, str]] = field(default_factory=list)
    unsegmented: str | None = None  # a file whose words have no spaces between them

    def pass_over(self, name: str, reason: str) -> None:
        """Record that a file was skipped, and why."""
        self.dropped["files with no corpus"] += 1
        if len(self.passed_over) < _MAX_LISTED:
            self.passed_over.append({"file": name, "reason": reason})

    def add_file(self, format: str, reader: Reader, text: str, rules: Rules) -> None:
        """Record a file's format and encoding. `text` is the first block that its reader gave."""
        text, key = text.lstrip()[:_SAMPLE_CHARS], f"{format} {reader.encoding}"
        if key not in self.layouts:
            sample = _sample(text, replace(rules, kind=reader.kind))
            facts = {"format": format, "encoding": reader.encoding, "files": 0}
            self.layouts[key] = facts | {"first": reader.head.name, "sample": sample}
        self.layouts[key]["files"] += 1
        if not self.unsegmented and not reader.is_tokenized and marks.needs_segmenting(text):
            self.unsegmented = reader.head.name

    @classmethod
    def joined(cls, parts: Iterable[dict[str, Any]]) -> "Survey":
        """Merge the `vars` of several surveys into one survey."""
        whole = cls()
        for part in parts:
            whole.dropped.update(part["dropped"])
            for key, layout in part["layouts"].items():
                whole.layouts.setdefault(key, layout | {"files": 0})["files"] += layout["files"]
            whole.passed_over = [*whole.passed_over, *part["passed_over"]][:_MAX_LISTED]
            whole.unsegmented = whole.unsegmented or part["unsegmented"]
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
        if self.unsegmented:
            log.warning(
                "%s needs segmenting: Chinese, Japanese and Thai have no spaces between words, so "
                "whole clauses become tokens. Put spaces in first, as jieba, MeCab or PyThaiNLP do",
                self.unsegmented,
            )
        if settings.column != "word" and not {"vertical", "conll"} & set(self.formats):
            log.warning("no file has a token on each line, so --column has no effect")
