"""The steps from counts to a word's categories: cut-off, latent smoothing and clustering."""

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform
from scipy.stats import poisson
from sklearn.metrics import silhouette_score

NMF_ITERATIONS, NMF_SEEDS = 100, 3
MAX_CATEGORIES = 20
_SIGNIFICANCE = 0.01
_TINY = 1e-12


def cut(counts: np.ndarray, expected: np.ndarray, cutoff: str, share: float) -> np.ndarray:
    """Which of the falling `counts` stay. `expected` is each one's count if words fell together by chance."""
    rank = np.arange(len(counts))
    if cutoff == "top":
        return rank < share * len(counts)
    if cutoff == "mass":
        return counts.cumsum() - counts < (1 - share) * counts.sum()
    if cutoff == "knee":  # the point that lies furthest below the line from the first count to the last
        return rank <= np.argmax(np.linspace(counts[0], counts[-1], len(counts)) - counts)
    return poisson.sf(counts - 1, expected) < _SIGNIFICANCE / len(counts)


def term_matrix(profiles: np.ndarray) -> np.ndarray:
    """V[i, j] = max(p_i(j), p_j(i)) with a diagonal of 1, from profiles[i, j] = p_i(j)."""
    matrix = np.maximum(profiles, profiles.T)
    np.fill_diagonal(matrix, 1)
    return matrix


def latent(matrix: np.ndarray, reduction: int) -> np.ndarray:
    """R = clip(max(WH, (WH)^T), 0, 1) for the best of a few KL factorisations; zeros and the diagonal are missing."""
    size = len(matrix)
    rank, known = max(size // reduction, 1), (matrix > 0) & ~np.eye(size, dtype=bool)
    if not known.any():
        return matrix
    values, level = np.where(known, matrix, 0).astype(np.float32), matrix[known].mean()
    missing, best = (~known).astype(np.float32), (np.inf, matrix)
    for seed in range(NMF_SEEDS):
        random = np.random.default_rng(seed)
        w, h = (
            np.float32(2 * (level / rank) ** 0.5) * random.random(s, np.float32) for s in ((size, rank), (rank, size))
        )
        for _ in range(NMF_ITERATIONS):  # a missing cell is filled from the product, so its ratio to it is 1
            w = np.maximum(w * ((values / (w @ h) + missing) @ h.T) / h.sum(1), _TINY)
            h = np.maximum(h * (w.T @ (values / (w @ h) + missing)) / w.sum(0)[:, None], _TINY)
        product, target = w @ h, values[known]
        divergence = (target * np.log(target / product[known]) - target + product[known]).sum()
        best = min(best, (divergence, product), key=lambda attempt: attempt[0])
    return np.clip(np.maximum(best[1], best[1].T), 0, 1)


def categories(matrix: np.ndarray) -> np.ndarray:
    """A label for each term, by average linkage on 1 - matrix. The silhouette picks the number."""
    if len(matrix) < 3:
        return np.zeros(len(matrix), int)
    distances = 1 - matrix.astype(np.float64)
    np.fill_diagonal(distances, 0)
    counts = range(2, min(len(matrix) - 1, MAX_CATEGORIES) + 1)
    labellings = cut_tree(linkage(squareform(distances), "average"), n_clusters=counts).T
    return max(labellings, key=lambda labels: silhouette_score(distances, labels, metric="precomputed"))
