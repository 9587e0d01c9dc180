"""What the page shows for a typed query, as JSON. A sense is given by its index."""

from functools import cached_property

import numpy as np

from fire_dist.errors import UserError
from fire_dist.families.base import HasPeaks
from fire_dist.query.model import Model, parts_of
from fire_dist.query.neighbor_senses import NeighborSenses
from fire_dist.query.parsing import Reading, left_out, read_query, written
from fire_dist.query.sense import Sense
from fire_dist.text.quoting import citation
from fire_dist.viz.atlas import Atlas
from fire_dist.viz.explore.drawing import Json, drawing_of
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


def _share_of(model: Model, sense: Sense) -> str:
    """Return the caption that says what a sense's `share` measures."""
    parts = parts_of(model)
    if isinstance(parts.senses, NeighborSenses):
        return f"of the {parts.senses.neighbors} nearest words"
    return "of its uses in the corpus" if sense.id and parts.contents.senses else "of its mass"


def _card(model: Model, sense: Sense, index: int) -> Json:
    gloss = sense.words[:_GLOSS_WORDS]
    addable = [word for word in sense.words if "+" not in word]  # c++ would be read as a sum
    return {
        "name": sense.id or ", ".join(gloss),
        "query": sense.id or " + ".join(addable[:_GLOSS_WORDS]),
        "label": sense.label if sense.id else "",
        "share": sense.share,
        "shareOf": _share_of(model, sense),
        "words": sense.words[:_CARD_WORDS],
        "examples": sense.examples,
        "sources": list(map(citation, sense.sources)),
        "color": color(index),
    }


def _tagged(model: Model, sentence: str, guessed: list[str]) -> list[Json]:
    """Return each token, with its sense if it has several. One left out has no `query`."""
    (tags,) = model.tag_texts([sentence])
    tokens = []
    for token, tag in zip(model.tokens(sentence), tags, strict=True):
        gloss = model.senses(tag)[0].words[:_GLOSS_WORDS] if tag != token else []
        is_taken = token in model or token in guessed
        tokens.append({"text": tag, "query": tag if is_taken else None, "gloss": gloss})
    return tokens


def _description(model: Model, query: str, reading: Reading) -> Json:
    kind, blend = reading
    described = {"kind": kind, "guessed": blend.guessed, "unknown": [], "tokens": []}
    if kind == "sentence":
        tokens = _tagged(model, query, blend.guessed)
        return described | {"title": query, "unknown": left_out(blend, query), "tokens": tokens}
    if (
        kind == "word"
        and parts_of(model).split_id(query)
        and query not in parts_of(model).vocabulary
    ):
        return described | {"kind": "sense", "title": query}
    return described | {"title": written(blend)}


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

    def answer(self, query: str, over: str = "") -> Json:
        """Return all that the page shows for a query. `over` is a second query to overlay on it."""
        model, query, over = self.model, query.strip(), over.strip()
        reading = _read_nonempty(model, query)
        blend, senses = reading.blend, model.senses(reading.blend)
        cards = [_card(model, sense, index) for index, sense in enumerate(senses)]

        labelled: dict[str, int] = {}
        for word, index in interleaved([card["words"] for card in cards]):
            if len(labelled) < _LABELS:
                labelled.setdefault(word, index)

        def sense_of(word: str) -> int | None:
            ranks = [sense.words.index(word) if word in sense.words else np.inf for sense in senses]
            return int(np.argmin(ranks)) if min(ranks) < np.inf else None

        neighbors = [
            {"word": word, "similarity": similarity, "sense": sense_of(word)}
            for word, similarity in model.neighbors(blend, _RANKED, senses=False)
        ]
        other, compared = None, None
        if over:
            second = _read_nonempty(model, over)
            other = second.blend
            compared = _description(model, over, second) | {"cosine": model.cosine(blend, other)}
        return _description(model, query, reading) | {
            "senses": cards,
            "neighbors": neighbors,
            "over": compared,
            "map": drawing_of(model, self._atlas, blend, senses, labelled, other),
        }
