"""Contexts as vectors. A context is the sum of its words' fields, sampled at landmark points."""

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
_SMALLEST_VARIANCE = 5e-3  # relative to the largest: whitening would amplify noise below it


def context_weights(frequencies: np.ndarray) -> np.ndarray:
    """Return each word's weight in a context: [words] float32. Row 0, <unk>, gets 0."""
    weights = sif(frequencies, _SIF_CONSTANT).astype(np.float32)
    weights[0] = 0
    return weights


def _landmarks(locations: np.ndarray) -> np.ndarray:
    """Return a grid [landmarks, 2] that covers nearly all the locations [n, 2]."""
    lows, highs = np.quantile(locations, [0.01, 0.99], axis=0)
    sides = np.clip((highs - lows) / _LANDMARK_SPACING + 2, 3, _MOST_LANDMARKS_A_SIDE).astype(int)
    axes = map(np.linspace, lows, highs, sides)
    return np.stack(np.meshgrid(*axes), -1).reshape(-1, 2).astype(np.float32)


def find_basis(family: HasPeaks, table: np.ndarray, frequencies: np.ndarray) -> Basis:
    """Return the principal components of the fields, whitened so that no broad topic dominates."""
    rows = table[:_BASIS_WORDS]
    landmarks = _landmarks(family.measure(rows)[0].reshape(-1, 2))
    fields = backends.for_queries(family).field(rows, landmarks)
    shares = (frequencies * context_weights(frequencies))[:_BASIS_WORDS]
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
    """Projects fields onto a basis, where they can be compared with contexts."""

    family: HasPeaks
    basis: Basis

    def of_rows(self, rows: np.ndarray) -> np.ndarray:
        """Return the vectors [n, dimensions] of rows [n, width]."""
        landmarks, centre, projection = self.basis
        field = backends.for_queries(self.family).field
        parts = blocks(rows, _WORDS_AT_ONCE)
        return np.concatenate([(field(part, landmarks) - centre) @ projection for part in parts])

    def of_measures(self, locations: np.ndarray, masses: np.ndarray) -> np.ndarray:
        """Return a unit vector [parts, dimensions] for each part of a word, whatever its weight.

        `masses` [parts, K] gives each part's mass at each of the `locations` [K, 2].
        """
        landmarks, centre, projection = self.basis
        fields = masses @ self.family.kernel(locations, landmarks)
        # A word's field is about three times as strong as the mean field, which is its background.
        return unit((3 * np.linalg.norm(centre) * unit(fields) - centre) @ projection)


def contexts(text: Text, places: np.ndarray, vectors: np.ndarray, reach: int) -> np.ndarray:
    """Return the unit context vectors [uses, D] at places [uses], from word vectors [words, D].

    The word vectors come weighted. A place with no known word around it gets zeros.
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
    """Return each sense's probability in each context [uses, senses], by Bayes's rule.

    The contexts [uses, D] are unit vectors or zero. Those of a sense have a von Mises-Fisher
    distribution around its unit centre [senses, D]. `weights` [senses] are the senses' shares of
    the word's uses.
    """
    return softmax(contexts @ (_TAG_CONCENTRATION * centres.T) + np.log(weights))


def probabilities_of_senses(contexts: np.ndarray, senses: pa.RecordBatch) -> np.ndarray:
    """Return `probabilities` for a word's inventory records. No records means one sense."""
    if len(senses) < 2:
        return np.ones((len(contexts), 1))
    centres = senses["context"].flatten().to_numpy().reshape(len(senses), -1)
    return probabilities(contexts, centres, senses["weight"].to_numpy())
