"""Stored profiles, and queries on them. Needs neither Ray nor torch."""

import logging
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from fire_dist.errors import UserError, unknown_word
from fire_dist.profiles.settings import ProfileSettings
from fire_dist.profiles.terms import stems
from fire_dist.query.sense import Sense
from fire_dist.storage import arrow_files, owned, stored
from fire_dist.storage.location import Location
from fire_dist.text.rules import Rules, normalize
from fire_dist.text.tokenizer import split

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
        """The weight of each stem, scaled so that the weights have length 1."""
        norm = math.hypot(*self.weights) or 1
        return {stem: weight / norm for stem, weight in zip(self.stems, self.weights, strict=True)}

    def cosine(self, other: "Category") -> float:
        shared = self.unit.keys() & other.unit.keys()
        return math.fsum(self.unit[stem] * other.unit[stem] for stem in shared)


@dataclass(frozen=True)
class Profile:
    count: int  # matches of the word's stem
    categories: list[Category]  # none if the text says too little about the word


@dataclass(eq=False, repr=False)
class Profiles:
    """DPW or DPWC profiles, as `fire_dist.load` returns them. Letter case does not matter."""

    profiles: dict[str, Profile]
    settings: ProfileSettings
    source: str  # the `Source.identity` of the text

    @classmethod
    def read(cls, folder: stored.Stored) -> "Profiles":
        (name,) = folder["files"]
        profiles = {}
        for record in arrow_files.first_batch(folder.read(name)).to_pylist():
            categories = [Category(**category) for category in record["categories"]]
            profiles[record["word"]] = Profile(record["count"], categories)
        return cls(profiles, ProfileSettings.pick(folder["settings"]), folder["source"])

    def save(self, folder: Location) -> None:
        """Write the set. Each version has a new file name, so a crash leaves the old one whole."""
        records = [{"word": word, **asdict(profile)} for word, profile in self.profiles.items()]
        data = arrow_files.to_bytes(pa.RecordBatch.from_pylist(records), compression="zstd")
        name = f"profiles-{len(records)}.arrow"
        earlier = owned.listed(folder) - {stored.MANIFEST, name}
        owned.record(folder, earlier)
        owned.store(
            folder, KIND, {name: data}, settings=self.settings.to_dict(), source=self.source
        )
        owned.remove(folder, earlier)

    def info(self) -> dict[str, Any]:
        empty = sum(not profile.categories for profile in self.profiles.values())
        sizes = {"vocab_size": len(self), "empty_profiles": empty}
        return {"kind": KIND, **sizes, **self.settings.to_dict()}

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
        """Return the one word of a query: profiles cannot be summed as fields can."""
        word = text.strip()
        if not self[word].categories:
            log.warning("the text said too little about %r, so its profile is empty", word)
        return word

    def similarity(self, a: str, b: str) -> float:
        """Return the similarity of two profiled words: from 0 to 1, and 0 if a profile is empty.

        It is the highest cosine(u, v) (affinity_u + affinity_v) / 2 over the categories u of `a`
        and v of `b`.
        """
        left, right = self[a].categories, self[b].categories
        scores = (u.cosine(v) * (u.affinity + v.affinity) / 2 for u in left for v in right)
        return max(scores, default=0.0)

    def neighbors(
        self, word: str, count: int = 10, among: int | None = None
    ) -> list[tuple[str, float]]:
        """Return up to `count` other words as (word, similarity), the most similar first.

        `among` limits the search to that many of the first words. The default is all.
        """
        others = [other for other in self.words[:among] if other != normalize(word)]
        scored = [(other, self.similarity(word, other)) for other in others]
        return sorted(scored, key=lambda pair: -pair[1])[:count]

    def senses(self, word: str) -> list[Sense]:
        """Return a word's categories as senses, weighted by their affinities, heaviest first."""
        categories = self[word].categories
        return [Sense(each.forms, each.affinity, (), share=each.affinity) for each in categories]

    def sense_in(self, word: str, sentence: str) -> Sense:
        """Return the one of `senses(word)` that gives the sentence's other words most weight."""
        context = set(stems(split(sentence, Rules()))) - set(stems([normalize(word)]))
        overlaps = [
            sum(category.unit.get(stem, 0) for stem in context)
            for category in self[word].categories
        ]
        if not any(overlaps):
            raise UserError(f"no other word of the sentence is in the profile of {word!r}")
        return self.senses(word)[overlaps.index(max(overlaps))]
