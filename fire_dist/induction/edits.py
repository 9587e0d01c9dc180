"""A user's corrections of a word's senses. Each is plain data, so that it can be made again.

    {"word": "hr", "name": {"1": "heart rate"}}
    {"word": "hr", "merge": [2, 3]}
    {"word": "hr", "split": 1}
    {"word": "hr", "drop": 4}
    {"word": "hr", "teach": {"hour": ["after 2 hr of rest"], "heart rate": ["a resting HR of 60"]}}
    {"word": "hr", "teach": {"2": ["HR fell"], "staff": ["the HR office"]}, "keep": true}

Numbers are those that the senses had just before the edit. With `shares`, their percentages then,
an edit is made on no other senses. In place of a sentence, whose first use of the word counts, may
stand the text before a use and the text after it.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter

import msgspec
import numpy as np
import pyarrow as pa

from fire_dist.arrays import unit
from fire_dist.errors import UserError
from fire_dist.induction import clusters, sampling, teaching
from fire_dist.induction.contexts import Contexts, Mixture
from fire_dist.induction.describing import Describer, WordUses, bare_senses
from fire_dist.storage.location import Location
from fire_dist.storage.sense_files import Inventory, StoredSense, senses_in, table_of
from fire_dist.storage.source import Source
from fire_dist.storage.stored import digest
from fire_dist.storage.text_files import read_text
from fire_dist.text import windows
from fire_dist.text.vocabulary import Use, Vocabulary

_MAX_FILE_BYTES = 100_000_000
_TRIES = 5  # at splitting a sense in two


class Edit(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, frozen=True):
    """One correction. In a model, `teach` has a checksum in place of each sense's sentences."""

    word: str
    name: dict[int, str] = {}
    merge: list[int] = []
    split: int | None = None
    drop: int | None = None
    teach: dict[str, list[Use] | str] = {}
    keep: bool = False
    shares: list[int] = []

    def without_sentences(self) -> "Edit":
        checksums: dict[str, list[Use] | str] = {
            name: f"{len(each)} sentences, {digest(each)[:8]}" if isinstance(each, list) else each
            for name, each in self.teach.items()
        }
        return msgspec.structs.replace(self, teach=checksums)


def shares_of(senses: list[StoredSense]) -> list[int]:
    return [round(100 * float(np.float32(sense.weight))) for sense in senses]


def edits_of(inventory: Inventory) -> list[Edit]:
    """Return the edits that some senses have had."""
    return msgspec.convert(inventory.facts.get("edits", []), list[Edit], str_keys=True)


def are_made(edits: Sequence[Edit], inventory: Inventory) -> bool:
    """Return whether some senses have had just these edits. Only each word's order counts."""
    plain, word = [edit.without_sentences() for edit in edits], attrgetter("word")
    return sorted(plain, key=word) == sorted(edits_of(inventory), key=word)


def read(file: Location) -> list[Edit]:
    """Read a run's edits. It has none if the file is missing or empty."""
    text = read_text(file, _MAX_FILE_BYTES).strip() if file.exists() else ""
    try:
        return msgspec.json.decode(text or "[]", type=list[Edit])
    except msgspec.DecodeError as error:
        raise UserError(
            f"{file} is no list of edits ({error}): mend it, or move it away"
        ) from error


def to_bytes(edits: Sequence[Edit]) -> bytes:
    return msgspec.json.format(msgspec.json.encode(edits)) + b"\n"


def _indices(numbers: Sequence[int], senses: list[StoredSense], word: str) -> list[int]:
    for number in numbers:
        if not 1 <= number <= len(senses):
            raise UserError(f"{word!r} has no sense {number}: it has {len(senses)}")
    if len(set(numbers)) < len(numbers):
        raise UserError(f"a sense of {word!r} is named twice")
    return sorted(number - 1 for number in numbers)


def _key_in(senses: list[StoredSense], name: str, word: str) -> int | str:
    """Return the index of the sense that has this number or name, or else the name."""
    if name.isdecimal():
        return _indices([int(name[:9])], senses, word)[0]
    names = [sense.name.casefold() for sense in senses]
    return names.index(name.casefold()) if name.casefold() in names else name


def _merged(parts: list[StoredSense]) -> StoredSense:
    """Return one sense with the centres of all, so that its probability is the sum of theirs."""
    return replace(
        parts[0],
        weight=sum(part.weight for part in parts),
        name=next((part.name for part in parts if part.name), ""),
        context=np.concatenate([part.context for part in parts]),
        shares=np.concatenate([part.centre_shares for part in parts]),
        points=[point for part in parts for point in part.points],
    )


_Step = tuple[Edit, pa.RecordBatch]  # an edit that was made, and the lines that it replaced


def _common_length(done: list[_Step], wanted: list[Edit]) -> int:
    pairs = zip(done, wanted, strict=False)
    return [*(made == edit.without_sentences() for (made, _), edit in pairs), False].index(False)


class Editor:
    """Applies edits. Without a `source`, the corpus, nothing is measured on the word's uses."""

    def __init__(self, vocabulary: Vocabulary, contexts: Contexts, source: Source | None) -> None:
        self.vocabulary, self.contexts, self.source = vocabulary, contexts, source
        self._samples: dict[int, sampling.Sample | None] = {}
        self._uses = lru_cache(1)(self._read_uses)

    def draw(self, rows: Iterable[int]) -> None:
        """Sample the uses of some words, in one pass over the corpus."""
        if self.source and (new := sorted(set(rows) - self._samples.keys())):
            self._samples |= dict.fromkeys(new) | sampling.of_words(self.source, np.array(new))

    def _read_uses(self, row: int) -> WordUses | None:
        self.draw([row])
        if not self.source or not (sample := self._samples[row]):
            return None
        return WordUses.of(sample, self.source.dataset.windows(sample.places), self.contexts)

    def _halves(
        self, senses: list[StoredSense], index: int, uses: WordUses | None
    ) -> list[StoredSense]:
        """Split a sense's uses in two, in the way that best explains their contexts."""
        if not uses:
            raise UserError(
                "a sense is split by its uses: open the run with its dataset, or teach the word"
            )
        own = uses.contexts
        if len(senses) > 1:
            tags = self.contexts.probabilities(uses.windows, uses.contexts, Mixture.of(senses))
            own = own[tags.argmax(1) == index]
        random = np.random.default_rng(0)
        tries = [clusters.k_means(own, 2, random) for _ in range(_TRIES if len(own) > 1 else 0)]
        if not (tries := [members for members in tries if members.shape[1] == 2]):
            raise UserError("this sense has too few uses to be split")
        best = max(tries, key=lambda members: np.linalg.norm(members.T @ own, axis=1).sum())
        return bare_senses(unit(best.T @ own), senses[index].weight * best.mean(0))

    def _contexts_in(self, row: int, name: str, sentences: list[Use] | str) -> np.ndarray:
        if isinstance(sentences, str):
            raise UserError("a saved model has no sentences to teach again: open the run")
        (tokens, is_end), places, _ = self.vocabulary.uses_in(row, sentences)
        if not sentences or (places < 0).any():
            lacking = f": {sentences[places.argmin()]!r:.100} lacks it" if sentences else ""
            word = self.vocabulary.words[row]
            raise UserError(f"{name!r} needs sentences with {word!r} as a word of its own{lacking}")
        around = windows.windows_in(tokens, windows.bounds_of(is_end), places)
        if not ((around > 0) & (around != row)).any():
            raise UserError(f"the sentences of {name!r} have no other word that the model knows")
        return self.contexts.of(around)

    def _taught(self, row: int, senses: list[StoredSense], edit: Edit) -> list[StoredSense]:
        kept = senses if edit.keep else []
        keys = [_key_in(kept, name, edit.word) if kept else name for name in edit.teach]
        if len(set(keys)) < len(keys):
            raise UserError(f"a sense of {edit.word!r} is named twice")
        parts = [self._contexts_in(row, *each) for each in edit.teach.items()]
        others = uses.contexts if (uses := self._uses(row)) else parts[0][:0]
        if kept and not len(kept[0].context):  # a word's only sense has no centre yet
            if not uses:
                raise UserError("a word's only sense is kept by its uses: open the run")
            kept = [replace(kept[0], context=unit(others.sum(0, keepdims=True))[0])]
        return teaching.taught(kept, dict(zip(keys, parts, strict=True)), others)

    def _reshaped(self, row: int, senses: list[StoredSense], edit: Edit) -> list[StoredSense]:
        if edit.teach:
            return self._taught(row, senses, edit)
        numbers = [each for each in (*edit.merge, edit.split, edit.drop) if each is not None]
        chosen = _indices(numbers, senses, edit.word)
        others = [sense for index, sense in enumerate(senses) if index not in chosen]
        if edit.merge:
            return [*others, _merged([senses[index] for index in chosen])]
        if edit.split is not None:
            return others + self._halves(senses, chosen[0], self._uses(row))
        if not others:
            raise UserError(f"{edit.word!r} has only this sense, which cannot be dropped")
        total = sum(sense.weight for sense in others)
        return [
            replace(each, weight=each.weight / total, shares=np.divide(each.shares, total))
            for each in others
        ]

    def applied(self, row: int, senses: list[StoredSense], edit: Edit) -> list[StoredSense]:
        """Return a word's senses after one edit, the heaviest first."""
        if edit.shares and edit.shares != shares_of(senses):
            raise UserError(
                f"{edit.word!r} has other senses than an edit was made on: open the run again, or "
                "run find-senses for the word as you did before, or delete its edits"
            )
        _indices(list(edit.name), senses, edit.word)
        senses = [
            replace(each, name=edit.name.get(number, each.name).strip())
            for number, each in enumerate(senses, 1)
        ]
        changes = (
            bool(edit.merge) + bool(edit.teach) + (edit.split is not None) + (edit.drop is not None)
        )
        if changes > 1:
            raise UserError("one edit may merge, split, drop or teach, but not do two of these")
        if changes:
            senses = self._reshaped(row, senses, edit)
            if (uses := self._uses(row)) and len(senses[0].context):
                senses = Describer(self.vocabulary).described(senses, uses)
        names = [sense.name.casefold() for sense in senses if sense.name]
        if len(set(names)) < len(names) or any(name.isdecimal() or "#" in name for name in names):
            raise UserError(
                "each sense of a word needs a name of its own, which is no number and has no #"
            )
        return sorted(senses, key=lambda sense: -sense.weight)

    def updated(
        self, inventory: Inventory, edits: Sequence[Edit], on_error: Callable[[UserError], None]
    ) -> Inventory:
        """Return the senses after these edits, given those after any others.

        Each word goes back to where the two lists part, and on from there. If one of its edits
        cannot be made and `on_error` returns, it stays as it is by then.
        """
        done: dict[int, list[_Step]] = {}
        for step in zip(edits_of(inventory), inventory.replaced, strict=True):
            done.setdefault(self.vocabulary.row(step[0].word), []).append(step)
        wanted: dict[int, list[Edit]] = {row: [] for row in done}
        for edit in edits:
            wanted.setdefault(self.vocabulary.row(edit.word), []).append(edit)
        self.draw(
            row
            for row, its in wanted.items()
            if any(e.teach for e in its[len(done.get(row, ())) :])
        )

        steps, changed = [], {}
        for row, its in wanted.items():
            earlier = done.get(row, [])
            same = _common_length(earlier, its)
            senses = senses_in(earlier[same][1]) if same < len(earlier) else inventory[row]
            steps += earlier[:same]
            try:
                for edit in its[same:]:
                    before, senses = table_of({row: senses}), self.applied(row, senses, edit)
                    steps.append((edit.without_sentences(), before))
            except UserError as error:
                on_error(error)
            changed[row] = senses
        facts = {**inventory.facts, "edits": json.loads(to_bytes([edit for edit, _ in steps]))}
        replaced = tuple(before for _, before in steps)
        return replace(inventory.with_words(table_of(changed)), replaced=replaced, facts=facts)
