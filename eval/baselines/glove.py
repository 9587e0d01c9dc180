"""GloVe: weighted least squares on the logarithm of co-occurrence, by AdaGrad."""

import numba
import numpy as np

from eval.baselines.text import Training
from fire_dist import cooccurrence
from fire_dist.model import Model

X_MAX, ALPHA, RATE, WINDOW = 10.0, 0.75, 0.05, 15  # its authors' settings for text8


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def sweep(rows: np.ndarray, squares: np.ndarray, cells: np.ndarray, counts: np.ndarray) -> float:
    """One step for each cell (i, j) on f(x) (w_i . w_j + b_i + b_j - log x)^2 / 2. Returns the summed loss.

    rows, squares: [2 x words, D + 1], the bias last; j points into the second half, the context vectors.
    """
    loss, bias, rate = 0.0, rows.shape[1] - 1, np.float32(RATE)
    for n in range(len(cells)):
        a, b, squares_a, squares_b = rows[cells[n, 0]], rows[cells[n, 1]], squares[cells[n, 0]], squares[cells[n, 1]]
        error = a[bias] + b[bias] - np.log(counts[n])
        for d in range(bias):
            error += a[d] * b[d]
        weighted = np.float32(min(counts[n] / X_MAX, 1) ** ALPHA * error)
        loss += weighted * error / 2
        step = rate * weighted
        for d in range(bias):
            step_a, step_b = step * b[d], step * a[d]
            a[d] -= step_a / np.sqrt(squares_a[d])
            b[d] -= step_b / np.sqrt(squares_b[d])
            squares_a[d] += step_a * step_a
            squares_b[d] += step_b * step_b
        for row, row_squares in (a, squares_a), (b, squares_b):
            row[bias] -= weighted / np.sqrt(row_squares[bias])
            row_squares[bias] += weighted * weighted
    return loss


def glove(training: Training) -> Model:
    """A pair at distance d counts 1 / d. It takes as many steps as the others take triples, in whole sweeps."""
    words, random = len(training.dataset.vocabulary) - 1, np.random.default_rng(training.settings.seed)
    weights = [1 / distance for distance in range(1, WINDOW + 1)]
    parts = (cooccurrence.count_ahead(ids - 1, ends, words, weights) for ids, ends in training.parts())
    matrix = cooccurrence.both_ways(parts).tocoo()
    order = random.permutation(matrix.nnz)
    cells, counts = np.stack([matrix.row[order], matrix.col[order] + words], 1), matrix.data[order].astype(np.float32)
    rows = (random.random((2 * words, training.dimensions + 1), np.float32) - 0.5) / training.dimensions
    squares = np.ones_like(rows)
    for _ in range(max(round((training.settings.triples or 0) / len(cells)), 1)):
        sweep(rows, squares, cells, counts)
    return training.model(rows[:words, :-1] + rows[words:, :-1])
