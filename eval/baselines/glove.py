"""GloVe: weighted least squares on the logarithm of co-occurrence, by AdaGrad."""

import numba
import numpy as np
from scipy.sparse import coo_array

from eval.baselines.training import Training
from fire_dist.query.model import Model
from fire_dist.text import cooccurrence

X_MAX, ALPHA, RATE, WINDOW = 10.0, 0.75, 0.05, 15  # its authors' settings for text8


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def sweep(rows: np.ndarray, squares: np.ndarray, cells: np.ndarray, counts: np.ndarray) -> float:
    """Take one step for each cell (i, j) on f(x) (w_i . w_j + b_i + b_j - log x)^2 / 2.

    Args:
        rows: [2 x words, D + 1], with the bias last. The second half are the context vectors.
        squares: AdaGrad's sums of squared gradients, shaped like `rows`.
        cells: The pairs (i, j) [n, 2]. j points into the second half.
        counts: Each cell's co-occurrence count x [n].

    Returns:
        The summed loss.
    """
    loss = 0.0
    bias = rows.shape[1] - 1
    rate = np.float32(RATE)
    for n in range(len(cells)):
        i, j = cells[n, 0], cells[n, 1]
        a, squares_a = rows[i], squares[i]
        b, squares_b = rows[j], squares[j]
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


def count_pairs(training: Training, window: int = WINDOW) -> coo_array:
    """Count co-occurrences [words, words], without <unk>. A pair at distance d counts 1 / d."""
    words = len(training.dataset.vocabulary) - 1
    weights = [1 / distance for distance in range(1, window + 1)]
    parts = (
        cooccurrence.count_ahead(ids - 1, ends, words, weights) for ids, ends in training.parts()
    )
    return cooccurrence.both_ways(parts).tocoo()


def fit(matrix: coo_array, training: Training, initial: Model | None = None) -> np.ndarray:
    """Fit vectors [words, D] in whole sweeps, with about one step for each of `triples`."""
    words = matrix.shape[0]
    dimensions = initial.table.shape[1] if initial else training.dimensions
    random = np.random.default_rng(training.settings.seed)
    order = random.permutation(matrix.nnz)
    cells = np.stack([matrix.row[order], matrix.col[order] + words], 1)
    counts = matrix.data[order].astype(np.float32)
    rows = (random.random((2 * words, dimensions + 1), np.float32) - 0.5) / dimensions
    if initial:  # a word is the sum of its two vectors
        known = training.dataset.vocabulary.rows(initial.words[1:]) - 1
        rows[known, :-1] = rows[known + words, :-1] = initial.table[1:] / 2
    squares = np.ones_like(rows)
    sweeps = max(round((training.settings.triples or 0) / len(cells)), 1)
    for _ in range(sweeps):
        sweep(rows, squares, cells, counts)
    return rows[:words, :-1] + rows[words:, :-1]


def glove(training: Training, pretrained: str | None = None, window: int = WINDOW) -> Model:
    """Train GloVe from scratch, or from a file of vectors and with that file's dimension."""
    initial = training.pretrained(pretrained) if pretrained else None
    return training.model(fit(count_pairs(training, window), training, initial))
