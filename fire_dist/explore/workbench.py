"""Reading a word's uses and correcting its senses, as the page asks for it."""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from fire_dist.errors import UserError
from fire_dist.explore.drawing import Json
from fire_dist.query.concordance import Concordance
from fire_dist.query.conditions import parse
from fire_dist.query.corrections import Corrections
from fire_dist.query.model import Model, parts_of
from fire_dist.query.sense import MARK, Sense
from fire_dist.query.stored_senses import StoredSenses
from fire_dist.storage.stored import digest
from fire_dist.text.quoting import citation
from fire_dist.text.vocabulary import Use
from fire_dist.viz.scene import color

MOST_USES = 2000  # on the page


class Correction(msgspec.Struct, forbid_unknown_fields=True):
    """What the page posts.

    Attributes:
        seen: The version of the senses that it showed, since each correction changes them.
        senses: The ids of those to correct.
        marks: For `teach`: the places of uses, by a sense's id or by a new sense's name.
    """

    word: str
    seen: str
    action: Literal["name", "merge", "split", "drop", "teach", "undo"]
    senses: list[str] = []
    name: str = ""
    marks: dict[str, list[Annotated[int, msgspec.Meta(ge=0)]]] = {}


class Workbench:
    def __init__(self, model: Model) -> None:
        self.model, self.parts = model, parts_of(model)

    def _concordance(self, row: int) -> Concordance:
        return Concordance(self.parts.source, self.parts.senses, row)

    def _obstacle(self) -> str:
        """Say why senses cannot be corrected here, if they cannot."""
        if not self.parts.contents.run:
            return "To correct senses, explore the finished run, which keeps the corrections."
        if not isinstance(self.parts.senses, StoredSenses):
            return "To correct senses, first find them in the corpus with fire-dist find-senses."
        return ""

    def state(self, word: str) -> Json:
        """Return what the page needs to offer corrections of a word."""
        senses, obstacle = self.model.senses(word), self._obstacle()
        row = self.parts.vocabulary.row(word)
        history = [] if obstacle else Corrections(self.parts).history(row)
        return {
            "obstacle": obstacle,
            "senses": [
                {"id": sense.id, "label": sense.label, "color": color(index)}
                for index, sense in enumerate(senses)
            ],
            "seen": digest([row, [sense.share for sense in senses], msgspec.to_builtins(history)]),
            "canUndo": bool(history),
        }

    def uses(self, query: str, conditions: list[str], count: int) -> list[Json]:
        """Return a random sample of the uses of a word or a sense. A larger holds each smaller."""
        row, sense = self.parts.row_and_sense(query)
        concordance = self._concordance(row)
        places = concordance.places(parse(conditions), sense, min(count, MOST_USES), seed=0)
        return [
            {name: use[name] for name in ("left", "word", "right", "probability")}
            | {"place": place, "number": int(use["sense"].rpartition(MARK)[2])}
            | {"source": citation(use)}
            for place, use in zip(
                places.tolist(), concordance.table(places).to_pylist(), strict=True
            )
        ]

    def _texts_around(self, row: int, places: list[int]) -> list[Use]:
        dataset = self.parts.source.dataset
        if any(at >= dataset.tokens or dataset.read(at, at + 1, 0)[0][0] != row for at in places):
            raise UserError("a marked use is not of this word")
        quoted = self.parts.source.quoted(np.array(places, np.int64))
        return list(zip(quoted["left"].to_pylist(), quoted["right"].to_pylist(), strict=True))

    def _teach(self, word: str, marks: dict[str, list[int]]) -> list[Sense]:
        row = self.parts.vocabulary.row(word)
        if not any(marks.values()):
            raise UserError("mark some uses first")
        lesson = {name: self._texts_around(row, at) for name, at in marks.items() if at}
        return self.model.teach(word, lesson, keep=True)

    def correct(self, body: bytes) -> list[Sense]:
        """Make a `Correction`, given as JSON, just as Python would."""
        try:
            asked = msgspec.json.decode(body, type=Correction)
        except msgspec.DecodeError as error:
            raise UserError(f"this is no correction: {error}") from error
        if obstacle := self._obstacle():
            raise UserError(obstacle)
        model = self.model
        self.parts.follow_edits()
        if asked.seen != self.state(asked.word)["seen"]:
            raise UserError("these senses have changed since the page showed them: load it again")
        if asked.action == "teach":
            return self._teach(asked.word, asked.marks)
        if asked.action == "undo":
            return model.undo(asked.word)
        if len(asked.senses) != (2 if asked.action == "merge" else 1):
            raise UserError(f"{asked.action} does not take {len(asked.senses)} senses")
        if asked.action == "name":
            return model.name_sense(asked.senses[0], asked.name)
        methods: dict[str, Any] = {
            "merge": model.merge_senses,
            "split": model.split_sense,
            "drop": model.drop_sense,
        }
        return methods[asked.action](*asked.senses)
