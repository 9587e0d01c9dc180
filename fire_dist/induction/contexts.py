"""A use's context as a unit vector: what its surroundings say of the word that stands there.

A use has five features of D numbers each. The first, the weighted sum of the vectors of the words
around it, shows the topic. The others are the vectors of the two words on each side, in their
order, and show the grammar. One linear map, which `fitting` learns, turns them into the context.
"""

from copy import copy
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from fire_dist.arrays import blocks, softmax, unit
from fire_dist.storage.sense_files import Basis, StoredSense
from fire_dist.text.vocabulary import sif
from fire_dist.text.windows import OFFSETS, REACH

CONCENTRATION = 55  # of the von Mises-Fisher distribution of a sense's contexts
SLOTS = REACH + np.array([-1, 1, -2, 2])
_SIF_CONSTANT = 3e-4
_BY_DISTANCE = (abs(OFFSETS).clip(1) ** -0.5).astype(np.float32)
_HALF_EVIDENCE = 1  # a context with this much weight counts half. A long sentence has about five
MISLEADING = 0.1  # the share of uses whose context says nothing of their sense
_SUMS_AT_ONCE, _USES_AT_ONCE = 32, 4096  # whose vectors fit the caches


def context_weights(frequencies: np.ndarray) -> np.ndarray:
    """Return each word's weight in a context: [words] float32. Row 0, <unk>, gets 0."""
    weights = sif(frequencies, _SIF_CONSTANT).astype(np.float32)
    weights[0] = 0
    return weights


def centre_of(vectors: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Return the mean vector [D] of the words in contexts."""
    shares = frequencies * context_weights(frequencies)
    return (shares / shares.sum()).astype(np.float32) @ vectors


class Mixture(NamedTuple):
    """A word's senses, each as one or more centres of contexts."""

    centres: np.ndarray  # [centres, dimensions]
    shares: np.ndarray  # [centres]
    owners: np.ndarray  # [centres, senses] 1 where the centre is the sense's

    @classmethod
    def of(cls, senses: list[StoredSense]) -> "Mixture":
        shares = [sense.centre_shares for sense in senses]
        owners = np.eye(len(senses), dtype=np.float32).repeat(list(map(len, shares)), axis=0)
        return cls(np.vstack([sense.centres for sense in senses]), np.concatenate(shares), owners)

    def posterior(
        self, contexts: np.ndarray, concentration: float, power: ArrayLike = 1
    ) -> np.ndarray:
        """Return each sense's probability [uses, senses], by Bayes's rule to some `power`."""
        logits = contexts @ (concentration * self.centres.T) + np.log(self.shares.clip(1e-9))
        return softmax(logits * power) @ self.owners


class Surroundings:
    """Sums over the words around uses, given each word's share of the corpus [words]."""

    def __init__(self, frequencies: np.ndarray) -> None:
        weights = context_weights(frequencies)
        self._unseen = 1 / np.float32(max(np.sqrt(frequencies @ weights**2), 1e-9))
        self._weights = np.append(weights * self._unseen, np.float32(0))  # the last is of OUTSIDE

    def among(self, rows: np.ndarray, new_words: int) -> "Surroundings":
        """Return a copy for the words in some rows, followed by some that the corpus lacks."""
        few = copy(self)
        few._weights = np.concatenate(
            [self._weights[rows], [self._unseen] * new_words, [0]], dtype="f"
        )
        return few

    def weights(self, windows: np.ndarray) -> np.ndarray:
        """Return the weight of each token of some windows. Rare and near words count most."""
        weights = self._weights.take(windows) * _BY_DISTANCE
        weights[windows == windows[:, REACH, None]] = 0
        return weights

    def sums(self, vectors: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """Return the weighted sum of the words' `vectors` in each window, at length 1 or 0."""
        weights = self.weights(windows)[:, None]
        parts = zip(blocks(weights, _SUMS_AT_ONCE), blocks(windows, _SUMS_AT_ONCE), strict=True)
        sums = np.concatenate([some @ vectors.take(rows, axis=0) for some, rows in parts])
        return unit(sums[:, 0])


class Features:
    """The features of uses, from the words' vectors [words, D] and their `centre_of`."""

    def __init__(self, vectors: np.ndarray, frequencies: np.ndarray, centre: np.ndarray) -> None:
        self.frequencies, self.surroundings = frequencies, Surroundings(frequencies)
        self.units = unit(np.vstack([vectors - centre, np.zeros_like(centre)]))

    def among(self, rows: np.ndarray, new_units: np.ndarray) -> "Features":
        """Return a copy for the words in some rows, followed by new ones with these vectors."""
        few = copy(self)
        few.surroundings = self.surroundings.among(rows, len(new_units))
        few.units = np.vstack([self.units[rows], new_units, self.units[-1]])
        return few

    def topics(self, windows: np.ndarray) -> np.ndarray:
        """Return the first feature: [uses, D]"""
        return self.surroundings.sums(self.units, windows)

    def of(self, windows: np.ndarray) -> np.ndarray:
        """Return all five: [uses, 5 D]"""
        return np.hstack([self.topics(windows), *self.units[windows[:, SLOTS].T]])

    def projected(self, windows: np.ndarray, projection: np.ndarray) -> np.ndarray:
        """Return `of(windows) @ projection`. A word that fills a slot often is projected once."""
        of_topic, *of_slots = np.split(projection, 1 + len(SLOTS))
        sums = self.topics(windows) @ of_topic
        for slot, of_slot in zip(SLOTS, of_slots, strict=True):
            rows, places = np.unique(windows[:, slot], return_inverse=True)
            sums += (self.units[rows] @ of_slot).take(places, axis=0)
        return sums


class Contexts(Protocol):
    """Turns windows [uses, 2 REACH + 1] into contexts, and those into the senses' probabilities."""

    def of(self, windows: np.ndarray) -> np.ndarray:
        """Return the contexts: [uses, dimensions], each of length 1 or 0."""

    def probabilities(
        self, windows: np.ndarray, contexts: np.ndarray, senses: Mixture
    ) -> np.ndarray:
        """Return each sense's probability [uses, senses], given some uses of one word."""


class LearnedContexts:
    """The `Contexts` of a basis that `fitting` made."""

    def __init__(self, vectors: np.ndarray, frequencies: np.ndarray, basis: Basis) -> None:
        self.features = Features(vectors, frequencies, basis.centre)
        self.vectors, self.basis = vectors, basis

    def among(self, rows: np.ndarray, new_units: np.ndarray) -> Contexts:
        """Return the contexts of a text whose tokens number these rows, and then these vectors."""
        few = copy(self)
        few.features = self.features.among(rows, new_units)
        return few

    def of(self, windows: np.ndarray) -> np.ndarray:
        projection = self.basis.projection
        contexts = np.empty((len(windows), projection.shape[1]), np.float32)
        of_mean = self.basis.mean @ projection
        for some, out in zip(*(blocks(a, _USES_AT_ONCE) for a in (windows, contexts)), strict=True):
            out[:] = unit(self.features.projected(some, projection) - of_mean)
        return contexts

    def probabilities(
        self, windows: np.ndarray, contexts: np.ndarray, senses: Mixture
    ) -> np.ndarray:
        """The less a context holds, the nearer they are to the senses' shares.

        With a full context, Bayes's rule chooses well but is too sure, so its root is taken.
        """
        weight = np.square(self.features.surroundings.weights(windows)).sum(1, keepdims=True)
        evidence = weight / (weight + _HALF_EVIDENCE)
        posterior = senses.posterior(evidence * contexts, CONCENTRATION, 1 - evidence / 2)
        return (1 - MISLEADING) * posterior + MISLEADING * (senses.shares @ senses.owners)

    def vectors_of(self, rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """Return the vectors [n, D] of senses, from their words' rows [n] and their mean contexts.

        Each lies between its word and the word that such a context predicts, nearer to the latter.
        """
        directions = unit(unit(centres @ self.basis.to_vector) + 0.5 * self.features.units[rows])
        lengths = np.linalg.norm(self.vectors[rows] - self.basis.centre, axis=1, keepdims=True)
        return self.basis.centre + lengths * directions
