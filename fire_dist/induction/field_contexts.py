"""Contexts as vectors. A context is the sum of its words' fields, sampled at landmark points."""

from dataclasses import dataclass

import numpy as np

from fire_dist.arrays import blocks
from fire_dist.errors import UserError
from fire_dist.families.base import HasPeaks, HasVectors
from fire_dist.families.settings import Shape
from fire_dist.induction.contexts import (
    Contexts,
    LearnedContexts,
    Mixture,
    Surroundings,
    context_weights,
)
from fire_dist.kernels import backends
from fire_dist.storage.dataset import Text
from fire_dist.storage.model_folder import Contents
from fire_dist.storage.sense_files import Basis, FieldBasis

SENTENCE_REACH = 30  # tokens on each side

_DIMENSIONS = 96
_LANDMARK_SPACING = 0.75  # about the width of a point's potential
_MOST_LANDMARKS_A_SIDE = 40
_BASIS_WORDS = 20_000
_WORDS_AT_ONCE = 8192
_TAG_CONCENTRATION = 30
_SMALLEST_VARIANCE = 5e-3  # relative to the largest: whitening would amplify noise below it


def _landmarks(locations: np.ndarray) -> np.ndarray:
    """Return a grid [landmarks, 2] that covers nearly all the locations [n, 2]."""
    lows, highs = np.quantile(locations, [0.01, 0.99], axis=0)
    sides = np.clip((highs - lows) / _LANDMARK_SPACING + 2, 3, _MOST_LANDMARKS_A_SIDE).astype(int)
    axes = map(np.linspace, lows, highs, sides)
    return np.stack(np.meshgrid(*axes), -1).reshape(-1, 2).astype(np.float32)


def find_basis(family: HasPeaks, table: np.ndarray, frequencies: np.ndarray) -> FieldBasis:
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
    return FieldBasis(landmarks, centre, padded.astype(np.float32))


@dataclass(frozen=True)
class ContextSpace:
    """Projects fields onto a basis, where they can be compared with contexts."""

    family: HasPeaks
    basis: FieldBasis

    def of_rows(self, rows: np.ndarray) -> np.ndarray:
        """Return the vectors [n, dimensions] of rows [n, width]."""
        landmarks, centre, projection = self.basis
        field = backends.for_queries(self.family).field
        parts = blocks(rows, _WORDS_AT_ONCE)
        return np.concatenate([(field(part, landmarks) - centre) @ projection for part in parts])


def contexts(text: Text, places: np.ndarray, vectors: np.ndarray, reach: int) -> np.ndarray:
    """Return the unit context vectors [uses, D] at places [uses], from word vectors [words, D].

    The word vectors come weighted. A place with no known word around it gets zeros.
    """
    from fire_dist.kernels.cpu.context_sums import context_sums  # loading a model needs no numba

    return context_sums(*text, places, vectors, reach)


class FieldContexts:
    """The `Contexts` of senses that were found in the field, as up to format version 6."""

    def __init__(self, space: ContextSpace, table: np.ndarray, frequencies: np.ndarray) -> None:
        self.space, self.table, self.surroundings = space, table, Surroundings(frequencies)
        # A word's vector is worked out when a text first has it. The last is of OUTSIDE.
        self._vectors = np.zeros((len(table) + 1, space.basis.projection.shape[1]), np.float32)
        self._has_vector = np.arange(len(table) + 1) == len(table)

    def of(self, windows: np.ndarray) -> np.ndarray:
        new = np.unique(windows[~self._has_vector[windows]])
        self._vectors[new], self._has_vector[new] = self.space.of_rows(self.table[new]), True
        return self.surroundings.sums(self._vectors, windows)

    def probabilities(
        self, windows: np.ndarray, contexts: np.ndarray, senses: Mixture
    ) -> np.ndarray:
        return senses.posterior(contexts, _TAG_CONCENTRATION)


def vectors_of(model: Contents) -> np.ndarray:
    """Return the vectors [words, D] that a model's contexts are learned from."""
    if model.vectors:
        return model.vectors.at_full_length
    if not isinstance(family := Shape.pick(model.shape).family, HasVectors):
        raise UserError("this model has no vectors, which senses need: train it anew")
    return family.vectors(model.table)


def contexts_of(model: Contents, basis: Basis | FieldBasis) -> Contexts:
    """Return the contexts of either kind of basis."""
    frequencies = model.vocabulary.frequencies
    if isinstance(basis, Basis):
        return LearnedContexts(vectors_of(model), frequencies, basis)
    family = Shape.pick(model.shape).family
    assert isinstance(family, HasPeaks)
    return FieldContexts(ContextSpace(family, basis), model.table, frequencies)
