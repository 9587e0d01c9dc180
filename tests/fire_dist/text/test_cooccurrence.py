import numpy as np

from fire_dist.text import cooccurrence


def test_cooccurrence_by_hand():
    ids, ends = np.array([0, -1, 1, 2, 0, 0]), np.array([0, 0, 0, 1, 0, 1], bool)
    matrix = cooccurrence.both_ways([cooccurrence.count_ahead(ids, ends, 3, [1, 0.5])] * 3)
    assert (matrix.toarray() / 3).tolist() == [[2, 1, 0.5], [1, 0, 1], [0.5, 1, 0]]
