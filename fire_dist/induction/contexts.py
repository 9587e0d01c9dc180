"""Contexts as vectors. A context is a sum of fields, and a field is its values at landmarks."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fire_dist.arrays import SparseRows, blocks, softmax, unit
from fire_dist.families.base import HasPeaks
from fire_dist.kernels import backends
from fire_dist.storage.dataset import Text
from fire_dist.storage.sense_files import Basis
from fire_dist.text.vocabulary import sif

SENTENCE_REACH, PASSAGE_REACH = 30, 50  # tokens on each side

_DIMENSIONS = 96
_LANDMARK_SPACING = 0.75  # about the width of a point's potential
_MOST_LANDMARKS_A_SIDE = 40
_BASIS_WORDS = 20_000
_WORDS_AT_ONCE = 8192
_SIF_CONSTANT = 3e-4
_TAG_CONCENTRATION = 30
_SMALLEST_VARIANCE = 5e-3  # of the largest. Whitening would turn smaller ones into noise


def weights_of(frequencies: np.ndarray) -> np.ndarray:
    """How much each word says of its context: [words] float32. Row 0 says nothing."""
    weights = sif(frequencies, _SIF_CONSTANT).astype(np.float32)
    weights[0] = 0
    return weights


def _landmarks(locations: np.ndarray) -> np.ndarray:
    """A grid [landmarks, 2] over nearly all the locations [n, 2]."""
    lows, highs = np.quantile(locations, [0.01, 0.99], axis=0)
    sides = np.clip((highs - lows) / _LANDMARK_SPACING + 2, 3, _MOST_LANDMARKS_A_SIDE).astype(int)
    axes = map(np.linspace, lows, highs, sides)
    return np.stack(np.meshgrid(*axes), -1).reshape(-1, 2).astype(np.float32)


def find_basis(family: HasPeaks, table: np.ndarray, frequencies: np.ndarray) -> Basis:
    """The principal components of the corpus's fields, whitened so that no broad topic rules."""
    rows = table[:_BASIS_WORDS]
    landmarks = _landmarks(family.measure(rows)[0].reshape(-1, 2))
    fields = backends.for_fields(family).field(rows, landmarks)
    shares = (frequencies * weights_of(frequencies))[:_BASIS_WORDS]
    shares = (shares / shares.sum()).astype(np.float32)
    centre = shares @ fields
    fields -= centre
    variances, directions = np.linalg.eigh(((fields.T * shares) @ fields).astype(np.float64))
    variances, directions = variances[-_DIMENSIONS:], directions[:, -_DIMENSIONS:]
    floor = _SMALLEST_VARIANCE * variances[-1] + 1e-12
    projection = directions / np.sqrt(np.maximum(variances, floor))
    padded = np.pad(projection, ((0, 0), (0, _DIMENSIONS - len(variances))))  # on a tiny map
    return Basis(landmarks, centre, padded.astype(np.float32))


@dataclass(frozen=True)
class ContextSpace:
    family: HasPeaks
    basis: Basis

    def of_rows(self, rows: np.ndarray) -> np.ndarray:
        """rows [n, width] -> vectors [n, dimensions]"""
        landmarks, centre, projection = self.basis
        field = backends.for_fields(self.family).field
        parts = blocks(rows, _WORDS_AT_ONCE)
        return np.concatenate([(field(part, landmarks) - centre) @ projection for part in parts])

    def of_measures(self, locations: np.ndarray, masses: np.ndarray) -> np.ndarray:
        """The directions in which parts of a word point, whatever their weight.

        Args:
            locations: [K, 2]
            masses: Of each part at each location [parts, K].

        Returns:
            Unit vectors [parts, dimensions].
        """
        landmarks, centre, projection = self.basis
        fields = masses @ self.family.kernel(locations, landmarks)
        # A word's field is about three times as strong as the mean field, which is its background.
        return unit((3 * np.linalg.norm(centre) * unit(fields) - centre) @ projection)


def contexts(text: Text, places: np.ndarray, vectors: np.ndarray, reach: int) -> np.ndarray:
    """Unit vectors [uses, D] for places [uses], from the words' weighted vectors [words, D].

    A place with no known word around it gets zeros.
    """
    from fire_dist.kernels.cpu.context_sums import context_sums  # loading a model needs no numba

    return context_sums(*text, places, vectors, reach)


def plain_contexts(text: Text, places: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Do what `contexts` does within sentences, in numpy alone, so that tagging needs no numba."""
    tokens, is_end = text
    bounds = np.append(0, np.flatnonzero(is_end) + 1)
    sums = []
    for some in blocks(places, _WORDS_AT_ONCE):
        after = bounds.searchsorted(some, "right")
        firsts = np.maximum(bounds[after - 1], some - SENTENCE_REACH)
        sizes = np.minimum(bounds[after], some + SENTENCE_REACH + 1) - firsts
        starts, centres = np.append(0, sizes.cumsum()), np.repeat(some, sizes)
        others = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], sizes)
        weights = (tokens[others] != tokens[centres]) / np.sqrt(abs(others - centres).clip(1))
        sums.append(SparseRows(weights, tokens[others], starts) @ vectors)
    return unit(np.concatenate(sums))


def probabilities(contexts: np.ndarray, centres: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Bayes's rule for senses whose contexts have von Mises-Fisher distributions.

    Args:
        contexts: [uses, D], unit or zero.
        centres: The senses' mean contexts [senses, D], unit.
        weights: Their shares of the word's uses [senses].

    Returns:
        [uses, senses]
    """
    return softmax(contexts @ (_TAG_CONCENTRATION * centres.T) + np.log(weights))


def probabilities_of_senses(contexts: np.ndarray, senses: pa.RecordBatch) -> np.ndarray:
    """As `probabilities`, for one word's lines of an inventory. With none, it has one sense."""
    if len(senses) < 2:
        return np.ones((len(contexts), 1))
    centres = senses["context"].flatten().to_numpy().reshape(len(senses), -1)
    return probabilities(contexts, centres, senses["weight"].to_numpy())
