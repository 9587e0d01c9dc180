"""Turns a teacher's vectors into points in the plane, by sparse coding.

Gradient descent cannot carry a point across the map, so its start decides where it ends. An atom is
a direction among the vectors, such that each word is a sum of a few atoms with positive weights.
The atoms are placed on a grid so that similar atoms are neighbours, and a word's points start at
its strongest atoms.
"""

import math

import numpy as np

from fire_dist.arrays import unit

SPACING = 1.5  # between grid points, so that the potentials of neighbours overlap by a tenth

_FUNCTION_WORDS = 1 / 400  # this top share of the common words is skipped: it has little meaning
_COMMON_WORDS = 20_000
_ATOMS_OF_A_WORD = (1, 1, 1, 1, 4, 4, 4, 4)  # in each round of learning; with 1 it is k-means
_RIDGE = 0.5  # spreads a word over related atoms, so that similar words share more of them
_WORDS_AT_ONCE = 4096
_RADII = (8, 4, 2, 1)  # how far atoms attract each other as the map settles, in grid steps


def _sparse_codes(vectors: np.ndarray, atoms: np.ndarray, count: int) -> np.ndarray:
    """Return weights [n, A] >= 0 that fit each unit vector [n, D] by `count` atoms [A, D].

    Each round adds the atom that best fits the residual, and then adjusts all the chosen weights.
    """
    gram = atoms @ atoms.T + np.float32(_RIDGE) * np.eye(len(atoms), dtype=np.float32)
    fits = vectors @ atoms.T
    weights = np.zeros_like(fits)
    is_taken = np.zeros(fits.shape, bool)
    words = np.arange(len(vectors))
    residual = fits
    for _ in range(min(count, len(atoms))):
        best = np.where(is_taken, -np.inf, residual).argmax(1)
        is_taken[words, best] = True
        # The gradient on the atoms taken, and the step along it that leaves the least error.
        direction = residual * is_taken
        curvature = (direction @ gram * direction).sum(1, keepdims=True)
        step = np.square(direction).sum(1, keepdims=True) / np.maximum(curvature, 1e-12)
        weights = np.maximum(weights + step * direction, 0)
        residual = fits - weights @ gram
    return weights


def _learn(vectors: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Learn unit atoms [count, D] for unit vectors [n, D], by alternating least squares."""
    atoms = vectors[random.choice(len(vectors), count, replace=count > len(vectors))]
    for atoms_of_a_word in _ATOMS_OF_A_WORD:
        weights = _sparse_codes(vectors, atoms, atoms_of_a_word)
        system = weights.T @ weights + 1e-3 * np.eye(count)
        atoms = unit(np.linalg.solve(system, weights.T @ vectors)).astype(np.float32)
    return atoms


def grid(count: int) -> np.ndarray:
    """Return the `count` points [count, 2] of a square grid that are nearest to its centre."""
    side = math.isqrt(count - 1) + 1
    steps = np.arange(side) - (side - 1) / 2
    places = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    return SPACING * places[np.argsort(np.square(places).sum(1), kind="stable")[:count]]


def _lay_out(atoms: np.ndarray) -> np.ndarray:
    """Return grid positions [A, 2] for the atoms, such that similar atoms are neighbours.

    It maximises sum_ab similarity_ab nearness_ab by swapping two atoms at a time. At first distant
    positions count as near, which forms the large regions; at the end only neighbours do.
    """
    similarity = (atoms @ atoms.T).astype(np.float64)
    np.fill_diagonal(similarity, 0)
    places = grid(len(atoms))
    for radius in _RADII:
        while True:
            gaps = np.square(places[:, None] - places).sum(-1)
            nearness = (1 + gaps / radius**2) ** -2
            np.fill_diagonal(nearness, 0)
            scores = similarity @ nearness  # atom a's score at the position of atom b
            moves = scores - scores.diagonal()[:, None]
            gains = moves + moves.T + 2 * similarity * nearness
            a, b = np.unravel_index(gains.argmax(), gains.shape)
            if gains[a, b] < 1e-6:
                break
            places[[a, b]] = places[[b, a]]
    return places


def points_of(
    teacher: np.ndarray, atom_count: int, locations: int, random: np.random.Generator
) -> np.ndarray:
    """Return each word's K strongest atoms as points (x, y, mass): [words, K, 3], heaviest first.

    `teacher` holds vectors [words, D] by falling frequency. K is `locations`, and `atom_count`
    atoms are learned, which must be at least K.
    """
    common = teacher[:_COMMON_WORDS]
    common = common[math.ceil(_FUNCTION_WORDS * len(common)) :]
    centre = common.mean(0)
    atoms = _learn(unit(common - centre), atom_count, random)
    places = _lay_out(atoms)
    points = np.empty((len(teacher), locations, 3), np.float32)
    for start in range(0, len(teacher), _WORDS_AT_ONCE):
        block = slice(start, start + _WORDS_AT_ONCE)
        vectors = teacher[block] - centre
        weights = _sparse_codes(unit(vectors), atoms, locations)
        strongest = np.argsort(-weights, axis=1, kind="stable")[:, :locations]
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        points[block, :, :2] = places[strongest]
        points[block, :, 2] = lengths * np.take_along_axis(weights, strongest, 1)
    return points
