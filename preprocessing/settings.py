"""The settings of `prepare`."""

from dataclasses import dataclass
from typing import Any

from fire_dist.config.declaration import Declared, setting
from fire_dist.errors import UserError
from fire_dist.text import languages

FORMATS = (
    *(
        "text",
        "tokenized",
        "baskets",
        "numbered",
        "html",
        "wikiextractor",
        "subtitles",
        "gutenberg",
    ),
    *("vertical", "conll", "ukwac", "csv", "tsv", "jsonl", "parquet", "arrow"),
)
# These decide how words are spelled, so a model stores them.
TOKENIZER_SETTINGS = (
    *("tokenizer", "language", "keep_case", "lemmas"),
    *("phrases", "phrase_threshold", "phrase_list"),
)
SMALLEST_USUAL_COUNT = 5
_TOKENS_A_COUNT = 30_000_000
_ALWAYS_IN_THE_CHECKSUM = ("format", "encoding", "text_field", "min_count")


@dataclass(frozen=True)
class Preparation(Declared):
    format: str = setting(
        "auto", "Layout of the input. auto: recognised from each file.", choices=("auto", *FORMATS)
    )
    encoding: str | None = setting(
        None,
        "Of the input. Default: UTF-8, or UTF-16 by its mark; Latin-1 for WaCky's layouts.",
    )
    text_field: str = setting(
        "text", "The field or column that holds the text; in a table with no header, its number."
    )
    min_count: int | None = setting(
        None, "Words seen fewer times become <unk>. Default: 5, or more from 180M tokens.", low=1
    )
    column: str = setting(
        "word", "What to read where each line is a token: word, lemma, or a column's number."
    )
    paragraphs: bool | None = setting(
        None, "Read wrapped lines as paragraphs. Default: wherever the text is seen to be wrapped."
    )
    source: bool = setting(True, "Keep the text as it was written, and its documents' columns.")
    tokenizer: str = setting(
        "standard", "nltk: NLTK's tokens, as in FIRE's paper.", choices=("standard", "nltk")
    )
    language: str = setting("en", "A code such as de or tr, for sentences, lower case and lemmas.")
    keep_case: bool = setting(False, "Keep Apple and apple apart.")
    lemmas: bool = setting(False, "Count each word as its lemma: banks as bank.")
    phrases: bool = setting(False, "Join frequent collocations of two words, as in new_york.")
    phrase_threshold: float = setting(0.5, "The normalised PMI that a collocation needs.", high=1)
    phrase_list: str | None = setting(None, "A file of phrases to join, one on each line.")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "language", languages.code_of(self.language))
        object.__setattr__(self, "column", self.column.strip().lower())
        is_number = self.column.isdecimal() and 0 < int(self.column[:9]) < 1000
        if self.column not in ("word", "lemma") and not is_number:
            raise UserError(f"column must be word, lemma or a number from 1, not {self.column!r}")

    def min_count_for(self, tokens: int) -> int:
        """Return the `min_count`, which by default rises to the paper's 100 at 3B tokens."""
        return self.min_count or max(SMALLEST_USUAL_COUNT, tokens // _TOKENS_A_COUNT)

    def identity(self) -> dict[str, Any]:
        """Return the settings that identify a dataset. Most count only if they are changed."""
        usual = Preparation().to_dict()
        return {
            name: value
            for name, value in self.to_dict().items()
            if name in _ALWAYS_IN_THE_CHECKSUM or value != usual[name]
        }
