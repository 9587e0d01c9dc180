"""The tokeniser's rules. Datasets and models store them, so that queries are read the same way."""

import unicodedata
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from fire_dist.text import languages, marks

Kind = Literal["nltk", "whitespace"]

VERSION = 2  # the latest. Version 1 knows only NLTK's marks, and keeps invisible characters


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def normalize(text: str) -> str:
    """Lower the case and compose accents: the spelling of version 1, and of the benchmarks."""
    return composed(text.lower())


@dataclass(frozen=True)
class Rules:
    """The tokeniser's settings. The defaults are those of version 1, which has only the first two.

    Attributes:
        kind: Whether marks are split off, or words are split at spaces alone.
        lowercase: Whether capitals are folded.
        version: The tokeniser's version.
        language: A code, for abbreviations and for folding.
        phrases: Whether some neighbouring words were joined into one token.
    """

    kind: Kind = "nltk"
    lowercase: bool = True
    version: int = 1
    language: str = "en"
    phrases: bool = False

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Rules":
        """Build the rules from a stored mapping, ignoring its other keys."""
        return cls(**{name: stored[name] for name in cls.__dataclass_fields__ if name in stored})

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def abbreviations(self) -> frozenset[str]:
        return languages.abbreviations(self.language)

    @property
    def has_dotless_i(self) -> bool:
        return self.language in languages.WITH_DOTLESS_I

    @property
    def finds_phrases(self) -> bool:
        """Whether new_york stands for two words, as it does in a corpus that came as tokens."""
        return self.phrases or (self.version > 1 and self.kind == "whitespace")

    def lower(self, text: str) -> str:
        """Lower-case composed text. Python alone would leave İ's dot as a separate character."""
        if self.has_dotless_i:
            text = text.replace("I", "ı")
        return composed(text.lower().replace("i\u0307", "i"))

    def spelled(self, text: str, set_marks_apart: bool = False) -> str:
        """Return the spelling under which text is counted and looked up."""
        if self.version == 1:
            return normalize(text)
        text = composed(marks.visible(text))
        if set_marks_apart:
            text = marks.set_apart(text, self.abbreviations)
        return self.lower(text) if self.lowercase else text
