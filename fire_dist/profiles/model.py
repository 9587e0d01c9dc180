"""Stored profiles, and queries on them. Needs neither Ray nor torch."""

import logging
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from fire_dist import stored
from fire_dist.errors import UserError, unknown_word
from fire_dist.location import Location
from fire_dist.profiles.settings import ProfileSettings
from fire_dist.profiles.terms import stems
from fire_dist.senses import Sense
from fire_dist.tokenizer import split
from fire_dist.vocabulary import normalize

log = logging.getLogger(__name__)

KIND = "profile set"


@dataclass(frozen=True)
class Category:
    """A group of a word's terms, heaviest first. A DPW is one category with an affinity of 1."""

    affinity: float
    stems: list[str]
    forms: list[str]  # a readable spelling of each stem
    weights: list[float]

    @cached_property
    def unit(self) -> dict[str, float]:
        norm = math.hypot(*self.weights) or 1
        return {stem: weight / norm for stem, weight in zip(self.stems, self.weights, strict=True)}

    def cosine(self, other: "Category") -> float:
        return math.fsum(self.unit[stem] * other.unit[stem] for stem in self.unit.keys() & other.unit.keys())


@dataclass(frozen=True)
class Profile:
    count: int  # matches of the word's stem
    categories: list[Category]  # none if the text says too little about the word


class Profiles:
    def __init__(self, profiles: dict[str, Profile], settings: ProfileSettings, source: str) -> None:
        self.profiles, self.settings, self.source = profiles, settings, source

    @classmethod
    def read(cls, folder: stored.Stored) -> "Profiles":
        (name,) = folder["files"]
        records = stored.arrow_batch(folder.read(name)).to_pylist()
        profiles = {r["word"]: Profile(r["count"], [Category(**c) for c in r["categories"]]) for r in records}
        return cls(profiles, ProfileSettings.pick(folder["settings"]), folder["source"])

    def save(self, folder: Location) -> None:
        """The file has a new name each time, so the set is sound at every moment of being replaced."""
        records = [{"word": word, **asdict(profile)} for word, profile in self.profiles.items()]
        data = stored.arrow_bytes(pa.RecordBatch.from_pylist(records), compression="zstd")
        name = f"profiles-{len(records)}.arrow"
        receipts = {name: stored.put(folder / name, data)}
        stored.commit(folder, KIND, receipts, settings=self.settings.to_dict(), source=self.source)
        for old in folder.names():
            if old.startswith("profiles-") and old != name:
                (folder / old).remove()

    def info(self) -> dict[str, Any]:
        empty = sum(not profile.categories for profile in self.profiles.values())
        return {"kind": KIND, "vocab_size": len(self), "empty_profiles": empty, **self.settings.to_dict()}

    @property
    def words(self) -> list[str]:
        return list(self.profiles)

    def __len__(self) -> int:
        return len(self.profiles)

    def __iter__(self) -> Iterator[str]:
        return iter(self.profiles)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and normalize(word) in self.profiles

    def __getitem__(self, word: str) -> Profile:
        if word not in self:
            raise unknown_word(word, self.words)
        return self.profiles[normalize(word)]

    def parse(self, text: str) -> str:
        """Profiles do not add up, so a query is one word."""
        if not self[word := text.strip()].categories:
            log.warning("the text said too little about %r, so its profile is empty", word)
        return word

    def similarity(self, a: str, b: str) -> float:
        """The best pair of categories, by cosine(u, v) (affinity_u + affinity_v) / 2; 0 for an empty profile."""
        left, right = self[a].categories, self[b].categories
        return max((u.cosine(v) * (u.affinity + v.affinity) / 2 for u in left for v in right), default=0.0)

    def neighbors(self, word: str, count: int = 10, among: int | None = None) -> list[tuple[str, float]]:
        others = [(other, self.similarity(word, other)) for other in self.words[:among] if other != normalize(word)]
        return sorted(others, key=lambda pair: -pair[1])[:count]

    def senses(self, word: str) -> list[Sense]:
        return [Sense(category.forms, category.affinity, ()) for category in self[word].categories]

    def sense_in(self, word: str, sentence: str) -> Sense:
        """The category that weighs the sentence's other words most."""
        context = set(stems(split(sentence, "nltk"))) - set(stems([normalize(word)]))
        overlaps = [sum(category.unit.get(stem, 0) for stem in context) for category in self[word].categories]
        if not any(overlaps):
            raise UserError(f"no other word of the sentence is in the profile of {word!r}")
        return self.senses(word)[overlaps.index(max(overlaps))]
