"""Atoms of meaning, and their map: how a teacher's vectors become points in the plane.

Gradient descent cannot carry a point across a map, so the start decides where it ends. An atom is a
direction among the vectors, such that each word is a sum of a few with positive weights. The atoms
are laid on a grid, like beside like, and a word's points begin at its strongest atoms.
"""

import math

import numpy as np

from fire_dist.arrays import unit

SPACING = 1.5  # of the grid. Neighbours then overlap by a tenth

_FUNCTION_WORDS = 1 / 400  # the most frequent share of the common words says little of meaning
_COMMON_WORDS = 20_000
_ATOMS_OF_A_WORD = (1, 1, 1, 1, 4, 4, 4, 4)  # in each round of learning; with 1 it is k-means
_RIDGE = 0.5  # spreads a word over related atoms, so that like words share more of them
_WORDS_AT_ONCE = 4096
_REACHES = (8, 4, 2, 1)  # how far atoms attract each other as the map settles, in grid steps


def _pursue(vectors: np.ndarray, atoms: np.ndarray, count: int) -> np.ndarray:
    """Unit vectors [n, D] as sums of `count` of the atoms [A, D]: weights [n, A], none negative.

    Each round adds the atom that best fits what is left, and then adjusts all that were taken.
    """
    gram = atoms @ atoms.T + np.float32(_RIDGE) * np.eye(len(atoms), dtype=np.float32)
    fits = vectors @ atoms.T
    weights = np.zeros_like(fits)
    is_taken = np.zeros(fits.shape, bool)
    words = np.arange(len(vectors))
    left = fits
    for _ in range(min(count, len(atoms))):
        best = np.where(is_taken, -np.inf, left).argmax(1)
        is_taken[words, best] = True
        # The gradient on the atoms taken, and the step along it that leaves the least error.
        direction = left * is_taken
        curvature = (direction @ gram * direction).sum(1, keepdims=True)
        step = np.square(direction).sum(1, keepdims=True) / np.maximum(curvature, 1e-12)
        weights = np.maximum(weights + step * direction, 0)
        left = fits - weights @ gram
    return weights


def _learn(vectors: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """`count` unit atoms [count, D] for unit vectors [n, D], by alternating least squares."""
    atoms = vectors[random.choice(len(vectors), count, replace=count > len(vectors))]
    for atoms_of_a_word in _ATOMS_OF_A_WORD:
        weights = _pursue(vectors, atoms, atoms_of_a_word)
        system = weights.T @ weights + 1e-3 * np.eye(count)
        atoms = unit(np.linalg.solve(system, weights.T @ vectors)).astype(np.float32)
    return atoms


def grid(count: int) -> np.ndarray:
    """The `count` places [count, 2] of a square grid that lie nearest to its centre."""
    side = math.isqrt(count - 1) + 1
    steps = np.arange(side) - (side - 1) / 2
    places = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    return SPACING * places[np.argsort(np.square(places).sum(1), kind="stable")[:count]]


def _lay_out(atoms: np.ndarray) -> np.ndarray:
    """A place on the grid for each atom [A, 2].

    It raises sum_ab likeness_ab nearness_ab by swapping two atoms at a time. At first far places
    count as near, which finds the large regions; then only neighbours do.
    """
    likeness = (atoms @ atoms.T).astype(np.float64)
    np.fill_diagonal(likeness, 0)
    places = grid(len(atoms))
    for reach in _REACHES:
        while True:
            gaps = np.square(places[:, None] - places).sum(-1)
            nearness = (1 + gaps / reach**2) ** -2
            np.fill_diagonal(nearness, 0)
            worth = likeness @ nearness  # of atom a at the place of atom b
            moves = worth - worth.diagonal()[:, None]
            gains = moves + moves.T + 2 * likeness * nearness
            a, b = np.unravel_index(gains.argmax(), gains.shape)
            if gains[a, b] < 1e-6:
                break
            places[[a, b]] = places[[b, a]]
    return places


def points_of(
    teacher: np.ndarray, atom_count: int, locations: int, random: np.random.Generator
) -> np.ndarray:
    """Each word's strongest atoms as points.

    Args:
        teacher: Vectors [words, D], by falling frequency.
        atom_count: How many atoms to learn. At least `locations`.
        locations: K.

    Returns:
        [words, K, 3]: x, y and mass, the heaviest first.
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
        weights = _pursue(unit(vectors), atoms, locations)
        strongest = np.argsort(-weights, axis=1, kind="stable")[:, :locations]
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        points[block, :, :2] = places[strongest]
        points[block, :, 2] = lengths * np.take_along_axis(weights, strongest, 1)
    return points
