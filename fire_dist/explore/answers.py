"""What the page shows for a typed query, as JSON. A sense is given by its index."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fire_dist.errors import UserError
from fire_dist.explore.atlas import Atlas
from fire_dist.explore.drawing import Json, drawing_of
from fire_dist.explore.meetings import meetings
from fire_dist.families.base import HasPeaks
from fire_dist.query.blend import Blend
from fire_dist.query.model import Model, parts_of
from fire_dist.query.neighbor_senses import NeighborSenses
from fire_dist.query.parsing import Reading, left_out, read_query, senses_named_in, written
from fire_dist.query.sense import Sense
from fire_dist.query.stored_senses import StoredSenses
from fire_dist.text.quoting import citation
from fire_dist.viz.scene import color, interleaved, is_drawable

MAX_QUERY_CHARS = 1000
_RANKED = 20
_CARD_WORDS = 12
_LABELS = 24
_GLOSS_WORDS = 3


def read(model: Model, query: str) -> Reading:
    """Parse a typed query, and refuse one that is too long."""
    if len(query) > MAX_QUERY_CHARS:
        raise UserError(f"a query may have at most {MAX_QUERY_CHARS} characters")
    return read_query(model, query.strip())


def _read_nonempty(model: Model, query: str) -> Reading:
    reading = read(model, query)
    _, terms = np.unique(reading.blend.words, return_inverse=True)
    if np.allclose(np.bincount(terms, reading.blend.weights), 0):
        raise UserError("this sum is empty, since its terms cancel: there is nothing to show")
    return reading


def example(model: Model) -> str:
    """Return the word that the page shows first."""
    return "bank" if "bank" in model else model.words[min(200, len(model) - 1)]


class _Subject(NamedTuple):
    """A query with its senses. `row` is that of its word, if it is a known word or its sense."""

    text: str
    reading: Reading
    senses: list[Sense]
    row: int | None = None
    sense: int | None = None  # its index among its word's senses, if it is one

    @classmethod
    def of(cls, model: Model, text: str) -> "_Subject":
        reading = _read_nonempty(model, text)
        if text not in model:
            return cls(text, reading, model.senses(reading.blend))
        row, index = parts_of(model).row_and_sense(text)
        senses = model.senses(model.words[row])
        return cls(text, reading, senses if index is None else [senses[index]], row, index)

    def blends(self, model: Model) -> list[Blend]:
        """Return what stands for each of its senses."""
        is_one = len(self.senses) == 1
        return [self.reading.blend] if is_one else [model[sense] for sense in self.senses]


def _share_of(model: Model, sense: Sense) -> str:
    """Return the caption that says what a sense's `share` measures."""
    senses = parts_of(model).senses
    if sense.id and isinstance(senses, StoredSenses):
        return "of its uses in the corpus"
    if isinstance(senses, NeighborSenses):
        return f"of the {senses.neighbors} nearest words"
    return "of its mass"


def _card(model: Model, sense: Sense, index: int, with_text: bool) -> Json:
    gloss = sense.words[:_GLOSS_WORDS]
    addable = [word for word in sense.words if "+" not in word]  # c++ would be read as a sum
    return {
        "number": index + 1,
        "color": color(index),
        "name": sense.id or ", ".join(gloss),
        "query": sense.id or " + ".join(addable[:_GLOSS_WORDS]),
        "label": sense.label if sense.id else "",
        "share": sense.share,
        "shareOf": _share_of(model, sense),
        "words": sense.words[:_CARD_WORDS],
        "examples": sense.examples if with_text else [],
        "sources": list(map(citation, sense.sources)) if with_text else [],
    }


def _tagged(model: Model, sentence: str, guessed: list[str]) -> list[Json]:
    """Return each token, with its sense if it has several. One left out has no `query`."""
    bare, named = senses_named_in(model, sentence)
    (tags,) = model.tag_texts([bare])
    tokens = []
    for index, token in enumerate(model.tokens(bare)):
        tag = named[index][0] if index in named else tags[index]
        gloss = _Subject.of(model, tag).senses[0].words[:_GLOSS_WORDS] if tag != token else []
        is_taken = token in model or token in guessed
        tokens.append({"text": tag, "query": tag if is_taken else None, "gloss": gloss})
    return tokens


def _description(model: Model, subject: _Subject, with_text: bool) -> Json:
    kind, blend = subject.reading
    described = {
        "kind": kind,
        "title": written(blend),
        "word": None if subject.row is None else model.words[subject.row],
        "guessed": blend.guessed,
        "unknown": [],
        "tokens": [],
        "senses": [
            _card(model, sense, index, with_text)
            for index, sense in enumerate(subject.senses, subject.sense or 0)
        ],
    }
    if kind == "sentence":
        text, tokens = subject.text, _tagged(model, subject.text, blend.guessed)
        return described | {"title": text, "unknown": left_out(blend, text), "tokens": tokens}
    if subject.sense is not None:
        return described | {"kind": "sense", "title": subject.senses[0].id}
    return described


def _neighbors(model: Model, subject: _Subject) -> list[Json]:
    def sense_of(word: str) -> int | None:
        ranks = [
            each.words.index(word) if word in each.words else np.inf for each in subject.senses
        ]
        return int(np.argmin(ranks)) if min(ranks) < np.inf else None

    return [
        {"word": word, "similarity": similarity, "sense": sense_of(word)}
        for word, similarity in model.neighbors(subject.reading.blend, _RANKED, senses=False)
    ]


def _labelled(senses: list[Sense]) -> dict[str, int]:
    """Choose the words on the map, each with the index of its sense."""
    labelled: dict[str, int] = {}
    for word, index in interleaved([sense.words[:_CARD_WORDS] for sense in senses]):
        if len(labelled) < _LABELS:
            labelled.setdefault(word, index)
    return labelled


class Answers:
    def __init__(self, model: Model) -> None:
        self.model = model

    @cached_property
    def _atlas(self) -> Atlas | None:
        has_atlas = isinstance(parts_of(self.model).family, HasPeaks) and is_drawable(self.model)
        return Atlas.of(self.model) if has_atlas else None

    def about_the_model(self) -> Json:
        return {
            "example": example(self.model),
            "longestQuery": MAX_QUERY_CHARS,
            "measure": "cosine" if parts_of(self.model).has_cosine else "similarity",
        }

    def _compared(self, first: _Subject, second: _Subject, with_text: bool) -> Json:
        model = self.model
        weights = np.outer([s.weight for s in first.senses], [s.weight for s in second.senses])
        found = meetings(model, first.blends(model), second.blends(model), weights)
        return _description(model, second, with_text) | {
            "cosine": model.cosine(first.reading.blend, second.reading.blend),
            "meetings": [meeting._asdict() for meeting in found],
        }

    def answer(self, query: str, over: str = "", with_text: bool = True) -> Json:
        """Return all that the page shows for a query.

        Args:
            over: A second query, to compare with it.
            with_text: Whether the senses may quote the corpus.
        """
        model, first = self.model, _Subject.of(self.model, query.strip())
        second = _Subject.of(model, over.strip()) if over.strip() else None
        drawing = drawing_of(
            model,
            self._atlas,
            first.reading.blend,
            first.senses,
            _labelled(first.senses),
            second.reading.blend if second else None,
            second.senses if second else [],
        )
        return _description(model, first, with_text) | {
            "neighbors": _neighbors(model, first),
            "over": second and self._compared(first, second, with_text),
            "map": drawing,
        }
