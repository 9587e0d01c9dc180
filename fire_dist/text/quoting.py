"""Uses of words as a table: each in its sentence as it was written, and with its document."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fire_dist.text.documents import Types, typed_columns

SENTENCE_REACH = 200  # tokens on each side, at which a sentence is cut off
CONTEXT = ("left", "word", "right")
TAG = ("sense", "sense_label", "probability")
PLACE = ("file", "record", "start", "end")


class Written(NamedTuple):
    """Some tokens in their text."""

    text: str
    spans: np.ndarray  # [tokens, 2] where each starts and stops in it
    origin: int = 0  # where the text starts in that of a whole dataset

    def between(self, starts: np.ndarray, stops: np.ndarray) -> pa.Array:
        bounds = zip(starts.tolist(), stops.tolist(), strict=True)
        return pa.array([self.text[start:stop] for start, stop in bounds], pa.string())

    def words(self, places: np.ndarray) -> pa.Array:
        return self.between(*self.spans[places].T)

    def in_sentences(self, places: np.ndarray, is_end: np.ndarray) -> dict[str, pa.Array]:
        """Return the columns of `CONTEXT`, given whether a sentence ends after each token."""
        bounds = np.concatenate([[0], np.flatnonzero(is_end) + 1, [len(is_end)]])
        after = bounds.searchsorted(places, "right")
        firsts = np.maximum(bounds[after - 1], places - SENTENCE_REACH)
        lasts = np.minimum(bounds[after] - 1, places + SENTENCE_REACH)
        starts, stops = self.spans[places].T
        left, right = (
            self.between(self.spans[firsts, 0], starts),
            self.between(stops, self.spans[lasts, 1]),
        )
        return {"left": left, "word": self.words(places), "right": right}


def in_documents(documents: pa.Table, types: Types, spans: np.ndarray) -> dict[str, pa.Array]:
    """Return the columns of `PLACE` and the documents' own, for spans [uses, 2] of their text."""
    starts = documents["start"].to_numpy()
    which = starts.searchsorted(spans[:, 0], "right") - 1
    own, offsets = documents.take(which), (spans - starts[which, None]).astype(np.int64)
    place = own["file"], own["record"], pa.array(offsets[:, 0]), pa.array(offsets[:, 1])
    return dict(zip(PLACE, place, strict=True)) | typed_columns(own, types)


def schema(types: Types, with_context: bool = True) -> pa.Schema:
    """Return the columns of a table of uses, given the types of its documents' own."""
    fields = dict.fromkeys(CONTEXT if with_context else ["word"], "string")
    fields |= {
        "sense": "string",
        "sense_label": "string",
        "probability": "double",
        "file": "string",
    }
    fields |= dict.fromkeys(PLACE[1:], "int64")
    return pa.schema(
        fields | {name: kind.replace("null", "string") for name, kind in types.items()}
    )


def citation(use: Mapping[str, Any]) -> str:
    """Say in a few words where a use is from: by its document's columns, or else by its file."""
    ours = {*CONTEXT, *TAG, *PLACE}
    own = [
        f"{name} {value!s:.40}"
        for name, value in use.items()
        if name not in ours and value is not None
    ]
    file = (use["file"] or "").rpartition("/")[2]
    record = "" if use["record"] is None else f"record {use['record']}"
    return ", ".join(own[:4] or filter(None, [file, record]))
