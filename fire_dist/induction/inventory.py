"""The senses of all words of a model, ready to be stored with it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from fire_dist.arrays import blocks, unit
from fire_dist.induction import clusters
from fire_dist.induction.contexts import (
    PASSAGE_REACH,
    SENTENCE_REACH,
    ContextSpace,
    context_weights,
    contexts,
    probabilities,
)
from fire_dist.induction.peaks import find_peaks
from fire_dist.induction.uses import Uses
from fire_dist.storage.sense_files import SCHEMA, Inventory
from fire_dist.text.vocabulary import Vocabulary

_EXAMPLES = 3
_WORDS_AT_ONCE = 64
_PEAK_RADIUS = 1.0  # less than the atoms' spacing: the contexts decide what belongs together
_MOST_PEAKS = 15
_BACKGROUND_USES = 4000


class _Sense(NamedTuple):
    """One sense of a word."""

    row: int
    weight: float
    points: np.ndarray  # the indices of the word's points that belong to it
    context: np.ndarray  # the mean context of its uses. Empty if the word has no other sense
    places: np.ndarray  # where some of its uses are in the text, the best examples first


def _assign_points(similarities: np.ndarray) -> np.ndarray:
    """Assign each point to a sense [K], given their similarities [K, senses]."""
    owners = similarities.argmax(1)
    for sense in range(similarities.shape[1]):
        if sense not in owners:  # it takes its likeliest point from a sense that can spare one
            can_be_spared = np.bincount(owners)[owners] > 1
            owners[np.where(can_be_spared, similarities[:, sense], -np.inf).argmax()] = sense
    return owners


@dataclass(frozen=True)
class _Finder:
    space: ContextSpace
    table: np.ndarray
    words: list[str]
    vectors: np.ndarray  # each word's weighted contribution to a context [words, D]
    uses: Uses
    background: np.ndarray

    def _one_sense(self, row: int) -> list[_Sense]:
        points = np.arange(self.space.family.locations)
        places = self.uses[row]
        spread = places[:: max(len(places) // (2 * _EXAMPLES), 1)]
        return [_Sense(row, 1.0, points, np.zeros(0, np.float32), spread)]

    def senses(self, row: int) -> list[_Sense]:
        """Return the senses of one word, the heaviest first."""
        places = self.uses[row]
        locations, masses = self.space.family.measure(self.table[row])
        (live,) = masses.nonzero()
        is_punctuation = not any(map(str.isalnum, self.words[row]))
        if len(places) < 2 * clusters.FEWEST_USES or len(live) < 2 or is_punctuation:
            return self._one_sense(row)
        locations, masses = locations[live], masses[live]
        peaks = find_peaks(locations, masses, _PEAK_RADIUS)[:_MOST_PEAKS]

        # A passage shows its topic more surely than a sentence, but a sentence is what is tagged.
        passages = contexts(self.uses.passages, places, self.vectors, PASSAGE_REACH)
        sentences = contexts(self.uses.sentences, places, self.vectors, SENTENCE_REACH)
        # The mean context is a cluster too, or the commonest uses would swamp a small peak.
        usual = unit(passages.mean(0, keepdims=True))
        starts = np.vstack([usual, self.space.of_measures(locations, peaks * masses)])
        members = clusters.fit_mixture(passages, starts)
        members = clusters.confirmed(sentences, clusters.merge(sentences, members), self.background)
        members = members[:, : len(live)]  # each sense needs a point
        if members.shape[1] < 2:
            return self._one_sense(row)

        centres = unit(members.T @ sentences)
        tags = probabilities(sentences, centres, members.mean(0))
        weights = tags.mean(0)
        owners = _assign_points(self.space.of_measures(locations, np.diag(masses)) @ centres.T)
        found = []
        for sense in np.argsort(-weights, kind="stable"):
            typical = np.argsort(-tags[:, sense] * (sentences @ centres[sense]), kind="stable")
            # Sample across the more typical half, since the very top ones are often near copies.
            half = typical[: int(weights[sense] * len(places)) // 2 + 1]
            spread = places[half[:: max(len(half) // (2 * _EXAMPLES), 1)]]
            found.append(_Sense(row, weights[sense], live[owners == sense], centres[sense], spread))
        return found

    def all_senses(self, rows: np.ndarray) -> list[_Sense]:
        return [sense for row in rows.tolist() for sense in self.senses(row)]


def _best_examples(found: list[_Sense], uses: Uses) -> tuple[np.ndarray, np.ndarray]:
    """Return the places of all senses' examples, and how many each sense has."""
    sizes = np.array([len(sense.places) for sense in found], int)
    places = np.concatenate([np.zeros(0, int), *(sense.places for sense in found)])
    senses = np.repeat(np.arange(len(found)), sizes)
    order = np.lexsort([~uses.is_good_example(places), senses])
    ranks = np.arange(len(places)) - (sizes.cumsum() - sizes)[senses]
    return places[order[ranks < _EXAMPLES]], np.minimum(sizes, _EXAMPLES)


def _background_places(uses: Uses, weights: np.ndarray) -> np.ndarray:
    """Sample places in the text, each in proportion to its word's weight [words]."""
    tokens, _ = uses.sentences
    random = np.random.default_rng(0)
    places = random.integers(len(tokens), size=10 * _BACKGROUND_USES)
    chances = weights[tokens[places]].astype(np.float64) + 1e-12
    return random.choice(places, _BACKGROUND_USES, p=chances / chances.sum())


def find_inventory(
    space: ContextSpace,
    table: np.ndarray,
    vocabulary: Vocabulary,
    uses: Uses,
    rows: np.ndarray,
    threads: int,
) -> Inventory:
    """Find the senses of the words in these `rows` of the table. Places are those of `uses`."""
    weights = context_weights(vocabulary.frequencies)
    vectors = weights[:, None] * space.of_rows(table)
    background = contexts(
        uses.sentences, _background_places(uses, weights), vectors, SENTENCE_REACH
    )
    finder = _Finder(space, table, vocabulary.words, vectors, uses, background)
    # One word's matrix products are too small to parallelise, so each thread takes whole words.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        parts = blocks(rows, _WORDS_AT_ONCE)
        found = list(chain.from_iterable(pool.map(finder.all_senses, parts)))
    places, counts = _best_examples(found, uses)
    columns = {name: [getattr(sense, name) for sense in found] for name in SCHEMA.names[:-1]}
    senses = pa.record_batch(columns | {"examples": [[]] * len(found)}, SCHEMA)
    return Inventory(
        space.basis, senses, pa.ListArray.from_arrays(np.append(0, counts.cumsum()), places)
    )
