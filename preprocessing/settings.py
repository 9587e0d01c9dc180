"""The settings of `prepare`."""

from dataclasses import dataclass

from fire_dist.config.declaration import Declared, setting

FORMATS = ("text", "tokenized", "wikiextractor", "vertical", "ukwac", "jsonl", "parquet")


@dataclass(frozen=True)
class Preparation(Declared):
    format: str = setting(
        "auto", "Layout of the input. auto: recognised from each file.", choices=("auto", *FORMATS)
    )
    encoding: str | None = setting(
        None, "Encoding of the input. Default: Latin-1 for WaCky's formats, else UTF-8."
    )
    text_field: str = setting("text", "The field of JSON Lines or Parquet that holds the text.")
    min_count: int = setting(5, "Words seen fewer times become <unk>.", low=1)
