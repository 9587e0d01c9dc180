"""The first bytes of a file, from which its layout is detected."""

import re
from dataclasses import dataclass
from functools import cached_property

from fire_dist.storage.text_files import codec, encoding_of
from preprocessing.settings import Preparation

HEAD_BYTES = 2**19  # that are searched for a signature of which there is no doubt
_SAMPLE_BYTES = 16_384


class NoCorpusError(Exception):
    """The file holds no corpus, and is to be skipped. The message says what it is."""


@dataclass(frozen=True)
class Head:
    data: bytes
    name: str
    settings: Preparation

    @property
    def is_whole(self) -> bool:
        return len(self.data) < _SAMPLE_BYTES

    @cached_property
    def encoding(self) -> str:
        return self.settings.encoding or encoding_of(self.data)

    @cached_property
    def text(self) -> str:
        decoded = self.data[:_SAMPLE_BYTES].decode(codec(self.encoding), "replace")
        return re.sub("\r\n?", "\n", decoded)

    @cached_property
    def lines(self) -> list[str]:
        """The lines, without empty ones and without a last one that is cut off."""
        lines = [line for line in self.text.split("\n") if line.strip()]
        return lines if self.is_whole else lines[:-1] or lines

    def has_ending(self, endings: str) -> bool:
        """Return whether the name has one of these extensions, perhaps followed by one like .gz."""
        return bool(re.search(rf"\.({endings})(\.\w+)?$", self.name, re.IGNORECASE))


def most(verdicts: list[bool], share: float = 0.9) -> bool:
    """Return whether there are verdicts, and at least `share` of them are true."""
    return bool(verdicts) and sum(verdicts) >= share * len(verdicts)
