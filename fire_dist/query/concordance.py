"""A word's uses in the corpus that a model was trained on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fire_dist import arrays
from fire_dist.errors import UserError
from fire_dist.query.conditions import Conditions
from fire_dist.query.sense import sense_id
from fire_dist.query.senses import Senses
from fire_dist.storage.source import Source
from fire_dist.text.quoting import TAG
from fire_dist.text.tokenizer import PASSAGE_END

_USES_AT_ONCE = 2000


@dataclass(frozen=True)
class Concordance:
    """The uses of the word in `row`. A place is the index of a token in the dataset."""

    source: Source
    senses: Senses
    row: int

    def _by_shard(self, where: Mapping[str, Any]) -> Iterator[np.ndarray]:
        """Yield the places in the documents that meet the conditions."""
        dataset, conditions = self.source.dataset, Conditions(where, self.source.types)
        if where and not dataset.has_source:
            raise UserError(
                "the dataset keeps no documents: prepare its text again, with its source"
            )
        unseen = self.senses.vocabulary.counts[self.row]
        for shard in range(dataset.shard_count):
            places = np.flatnonzero(dataset.shard(shard).tokens == self.row) + dataset.starts[shard]
            unseen -= len(places)
            if where and len(places):
                documents = self.source.documents(shard)
                which = documents["token"].to_numpy().searchsorted(places, "right") - 1
                places = places[conditions.hold_for(documents)[which]]
            yield places
            if not unseen:
                break

    def _tags(self, places: np.ndarray) -> np.ndarray:
        """Return the senses' probabilities [uses, senses], each from the use's own passage."""
        dataset, reach, count = self.source.dataset, self.senses.reach, self.senses.count(self.row)
        if count == 1 or not len(places):
            return np.ones((len(places), count))
        tags = []
        for some in arrays.blocks(places, _USES_AT_ONCE):
            starts, stops = (some - reach).clip(0), (some + reach + 1).clip(max=dataset.tokens)
            windows = (dataset.read(*span, PASSAGE_END) for span in zip(starts, stops, strict=True))
            tokens, is_end = map(np.concatenate, zip(*windows, strict=True))
            inside = np.cumsum(stops - starts) - (stops - some)
            tags.append(self.senses.tag((tokens, is_end), {self.row: inside}, {})[self.row])
        return np.concatenate(tags)

    def places(
        self, where: Mapping[str, Any], sense: int | None, count: int | None, seed: int | None
    ) -> np.ndarray:
        """Return the places of the chosen uses, in the order of the corpus.

        Args:
            where: Conditions on their documents.
            sense: The index of the sense that must be their likeliest, if any.
            count: How many at most.
            seed: Draws them at random. Without one, the first are taken.
        """
        random = np.random.default_rng(seed)
        found: list[np.ndarray] = [np.zeros((2, 0))]  # keys and places; the lowest keys win
        bar = np.inf
        for places in self._by_shard(where):
            keys = places if seed is None else random.random(len(places))
            candidates = np.stack([keys, places])[:, np.argsort(keys)]
            for some in arrays.blocks(candidates.T, _USES_AT_ONCE):
                some = some[some[:, 0] < bar]
                if sense is not None:
                    some = some[self._tags(some[:, 1].astype(np.int64)).argmax(1) == sense]
                found.append(some.T)
                if count is not None and sum(each.shape[1] for each in found) >= count:
                    merged = np.hstack(found)
                    found = [merged[:, np.argsort(merged[0])[:count]]]
                    bar = found[0][0].max(initial=-1)
            if seed is None and bar < np.inf:
                break
        return np.sort(np.hstack(found)[1].astype(np.int64))

    def table(self, places: np.ndarray) -> pa.Table:
        """Return the uses at these places, each with its likeliest sense."""
        word, tags = self.senses.vocabulary.words[self.row], self._tags(places)
        ids = pa.array([sense_id(word, index) for index in range(tags.shape[1])])
        table = self.source.quoted(places)
        labels = pa.array(self.senses.labels(self.row))
        columns = ids.take(tags.argmax(1)), labels.take(tags.argmax(1)), tags.max(1)
        for name, column in zip(TAG, columns, strict=True):
            field = table.schema.field(name)
            table = table.set_column(
                table.column_names.index(name), field, pa.array(column, field.type)
            )
        return table
