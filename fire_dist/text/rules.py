"""The tokeniser's rules. Datasets and models store them, so that queries are read the same way."""

import unicodedata
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from fire_dist.text import languages, lemmas, marks, typography

Kind = Literal["nltk", "whitespace"]

# Versions 1 and 2 give NLTK's tokens, as the paper needs. Version 1 knows no marks but NLTK's.
NLTK_VERSION, VERSION = 2, 3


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
        lemmas: Whether each word is read as its lemma.
        segmented: Whether Chinese, Japanese and Thai are split into words.
    """

    kind: Kind = "nltk"
    lowercase: bool = True
    version: int = 1
    language: str = "en"
    phrases: bool = False
    lemmas: bool = False
    segmented: bool = False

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

    def plain(self, text: str) -> str:
        """Remove invisible characters, and even out the typography."""
        if self.version <= NLTK_VERSION:
            return composed(marks.visible(text))
        return composed(typography.plain(typography.visible(text), self.language))

    def spelled(self, text: str, set_marks_apart: bool = False) -> str:
        """Return the spelling under which text is counted and looked up."""
        if self.version == 1:
            return normalize(text)
        text = self.plain(text)
        if set_marks_apart:
            text = marks.set_apart(text, self.abbreviations)
        return self.lower(text) if self.lowercase else text

    def lemma(self, word: str) -> str:
        """Return the spelling of a word's lemma. The word should still have its capitals."""
        keeps_case = self.language in languages.WITH_CAPITAL_NOUNS
        word = self.plain(word) if keeps_case else self.spelled(word)
        return self.spelled(lemmas.lemma(word, self.language))
