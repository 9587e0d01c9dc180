import numpy as np
import pytest

from fire_dist.families import atoms


@pytest.mark.parametrize("count", [1, 2, 16, 50])
def test_each_atom_has_a_place_of_its_own(count):
    assert len(np.unique(atoms.grid(count), axis=0)) == count


def test_like_atoms_lie_side_by_side():
    """Atoms that are themselves a shuffled grid mostly get their neighbours back."""
    random = np.random.default_rng(0)
    truth = random.permutation(atoms.grid(25))
    gaps = np.square(truth[:, None] - truth).sum(-1)
    places = atoms._lay_out(np.linalg.cholesky(np.exp(-gaps / 6)))
    are_neighbors = np.square(places[:, None] - places).sum(-1) == atoms.SPACING**2
    assert gaps[are_neighbors].mean() < gaps.mean() / 4


def test_a_mixed_word_has_points_at_both_its_topics():
    random = np.random.default_rng(0)
    topics = np.tile(np.arange(9), 100)
    vectors = (np.eye(30)[topics] + random.normal(0, 0.03, (900, 30))).astype(np.float32)
    vectors[-1] = vectors[9] + vectors[10]
    points = atoms.points_of(vectors, 25, 6, random)
    assert points[..., 2].min() >= 0
    mixed, first, second, other = ({*map(tuple, points[row, :, :2])} for row in (-1, 9, 10, 11))
    assert min(len(mixed & first), len(mixed & second)) > len(mixed & other)
