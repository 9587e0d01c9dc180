"""Making and undoing a user's corrections. A model that was opened from a run writes them there."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from fire_dist.errors import UserError, refuse_one_text
from fire_dist.induction import edits
from fire_dist.induction.edits import Edit
from fire_dist.query.parts import Parts
from fire_dist.query.sense import MARK, Sense
from fire_dist.query.stored_senses import StoredSenses
from fire_dist.storage import model_folder
from fire_dist.storage.lock import exclusive
from fire_dist.storage.model_folder import Contents
from fire_dist.storage.run import Run
from fire_dist.storage.sense_files import Basis, Inventory
from fire_dist.text.vocabulary import Use

Change = Callable[[list[Edit]], list[Edit]]


def _uses(uses: Iterable[Use]) -> list[Use]:
    refuse_one_text(uses, "sentences")
    try:
        return msgspec.convert([str(u) if isinstance(u, str) else u for u in uses], list[Use])
    except (msgspec.ValidationError, TypeError) as error:
        raise UserError(f"a sense needs sentences, or pairs of texts: {error}") from error


@dataclass(frozen=True)
class Corrections:
    """Each correction returns the word's senses as they are afterwards."""

    parts: Parts

    def _in_run(self, path: str, change: Change) -> Contents:
        with exclusive(Run(path).folder) as held:
            run = Run(held)
            wanted = change(edits.read(run.edits))
            contents = self.parts.edited(model_folder.read_path(path), wanted)
            run.edits.write(edits.to_bytes(wanted))
            model_folder.put_senses(contents, run)
            return contents

    @property
    def _inventory(self) -> Inventory:
        if not isinstance(senses := self.parts.senses, StoredSenses):
            raise UserError(
                "only senses that were found in a corpus can be corrected: run fire-dist "
                "find-senses on the finished run"
            )
        return senses.inventory

    @property
    def _run(self) -> str | None:
        path = self.parts.contents.run
        return path if path and Run(path).folder.exists() else None

    def _make(self, rows: Iterable[int], change: Change) -> list[Sense]:
        parts, inventory = self.parts, self._inventory
        if not (path := self._run):
            alone = replace(parts.contents, run=None)
            parts.contents = parts.edited(alone, change(edits.edits_of(inventory)))
        elif isinstance(inventory.basis, Basis):
            parts.contents = self._in_run(path, change)
        else:
            raise UserError(f"these senses are of an earlier release: run find-senses on {path}")
        del parts.senses
        return [sense for row in rows for sense in parts.senses.of_word(row)]

    def _add(self, row: int, **how: Any) -> list[Sense]:
        """Add an edit of the senses that the user has seen, which the run may no longer have."""
        shares = edits.shares_of(self._inventory[row])
        edit = Edit(self.parts.vocabulary.words[row], shares=shares, **how)
        return self._make([row], lambda done: [*done, edit])

    def _numbers(self, *senses: str | Sense) -> tuple[int, list[int]]:
        """Return the row of some senses' one word, and their numbers."""
        rows, indices = zip(*map(self.parts.row_and_sense, senses), strict=True)
        if len(set(rows)) > 1 or None in indices:
            raise UserError(f"senses of one word are needed, such as 'bank#2', not {senses!r:.100}")
        return rows[0], [index + 1 for index in indices]

    def name(self, sense: str | Sense, name: str) -> list[Sense]:
        row, (number,) = self._numbers(sense)
        return self._add(row, name={number: name})

    def merge(self, senses: Sequence[str | Sense]) -> list[Sense]:
        row, numbers = self._numbers(*senses)
        return self._add(row, merge=numbers)

    def split(self, sense: str | Sense) -> list[Sense]:
        row, (number,) = self._numbers(sense)
        return self._add(row, split=number)

    def drop(self, sense: str | Sense) -> list[Sense]:
        row, (number,) = self._numbers(sense)
        return self._add(row, drop=number)

    def _name_for(self, label: str, row: int) -> str:
        """Make a name of a label that is a number, or the id of one of the word's senses."""
        number = label.rpartition(MARK)[2]
        is_id = (named := self.parts.split_id(label)) and named[0] == row
        return f"sense {number}" if number.isdecimal() and (is_id or label == number) else label

    def _number_or_name(self, label: str, row: int) -> str:
        """Return the number of the word's sense that has this id, or else the label."""
        named = self.parts.split_id(label)
        return str(named[1] + 1) if named and named[0] == row else label

    def _lesson(
        self, row: int, senses: Mapping[str, Iterable[Use]], key: Callable[[str, int], str]
    ) -> Edit:
        if self._run:
            _ = self.parts.source  # a run that lacks its dataset would keep a lesson half learnt
        if not isinstance(senses, Mapping) or not senses:
            raise UserError("give a dict from each sense's name to a list of sentences")
        labelled = {key(str(k).strip(), row): _uses(each) for k, each in senses.items()}
        if len(labelled) < len(senses) or "" in labelled:
            raise UserError("each sense of a word needs a name of its own")
        return Edit(self.parts.vocabulary.words[row], teach={**labelled})

    def amend(self, row: int, senses: Mapping[str, Iterable[Use]]) -> list[Sense]:
        """Teach some of a word's senses, or new ones, and keep the others."""
        lesson = self._lesson(row, senses, self._number_or_name)
        return self._add(row, teach=lesson.teach, keep=True)

    def teach(self, by_row: Mapping[int, Mapping[str, Iterable[Use]]]) -> list[Sense]:
        """Teach some words, all or none."""
        lessons = [self._lesson(*each, self._name_for) for each in by_row.items()]
        return self._make(by_row, lambda done: [*done, *lessons])

    def _of_word(self, row: int, made: list[Edit]) -> list[int]:
        return [i for i, edit in enumerate(made) if self.parts.vocabulary.row(edit.word) == row]

    def history(self, row: int) -> list[Edit]:
        """Return the edits that a word's senses have had in this model."""
        made = edits.edits_of(self._inventory)
        return [made[index] for index in self._of_word(row, made)]

    def undo(self, word: str) -> list[Sense]:
        row = self.parts.vocabulary.row(word)
        known = self.history(row)

        def without_last(done: list[Edit]) -> list[Edit]:
            own = self._of_word(row, done)
            if [done[index].without_sentences() for index in own] != known:
                raise UserError(f"{word!r} has since been corrected elsewhere: open the run again")
            if not own:
                raise UserError(f"the senses of {word!r} have not been corrected")
            return done[: own[-1]] + done[own[-1] + 1 :]

        return self._make([row], without_last)
