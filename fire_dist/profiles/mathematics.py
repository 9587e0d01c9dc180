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
    """Return whether each of a word's terms passes the settings' `cutoff` and `share`.

    `counts` [n] says how often each stood near the word, the highest first, and `expected` [n] how
    often it would by chance.
    """
    rank = np.arange(len(counts))
    if cutoff == "top":
        return rank < share * len(counts)
    if cutoff == "mass":
        return counts.cumsum() - counts < (1 - share) * counts.sum()
    if cutoff == "knee":  # the count that lies furthest below the line from the first to the last
        line = np.linspace(counts[0], counts[-1], len(counts))
        return rank <= np.argmax(line - counts)
    return poisson.sf(counts - 1, expected) < _SIGNIFICANCE / len(counts)


def term_matrix(profiles: np.ndarray) -> np.ndarray:
    """Return V[i, j] = max(p_i(j), p_j(i)) with a diagonal of 1, for profiles[i, j] = p_i(j)."""
    matrix = np.maximum(profiles, profiles.T)
    np.fill_diagonal(matrix, 1)
    return matrix


def _factorize(
    matrix: np.ndarray, is_known: np.ndarray, rank: int, seed: int
) -> tuple[float, np.ndarray]:
    """Fit an NMF to the known cells by multiplicative updates; return its KL divergence and WH."""
    values = np.where(is_known, matrix, 0).astype(np.float32)
    missing = (~is_known).astype(np.float32)
    random = np.random.default_rng(seed)
    scale = np.float32(2 * (matrix[is_known].mean() / rank) ** 0.5)
    w = scale * random.random((len(matrix), rank), np.float32)
    h = scale * random.random((rank, len(matrix)), np.float32)

    def ratios() -> np.ndarray:
        return values / (w @ h) + missing  # a missing cell is filled from the product

    for _ in range(NMF_ITERATIONS):
        w = np.maximum(w * (ratios() @ h.T) / h.sum(1), _TINY)
        h = np.maximum(h * (w.T @ ratios()) / w.sum(0)[:, None], _TINY)
    product = w @ h
    target, fitted = values[is_known], product[is_known]
    return (target * np.log(target / fitted) - target + fitted).sum(), product


def latent(matrix: np.ndarray, reduction: int) -> np.ndarray:
    """Return clip(max(WH, (WH)^T), 0, 1) for the best of a few NMFs of matrix [terms, terms].

    Zeros and the diagonal count as missing. The rank is terms // reduction.
    """
    is_known = (matrix > 0) & ~np.eye(len(matrix), dtype=bool)
    if not is_known.any():
        return matrix
    rank = max(len(matrix) // reduction, 1)
    attempts = [_factorize(matrix, is_known, rank, seed) for seed in range(NMF_SEEDS)]
    _, best = min([(np.inf, matrix), *attempts], key=lambda attempt: attempt[0])
    return np.clip(np.maximum(best, best.T), 0, 1)


def categories(matrix: np.ndarray) -> np.ndarray:
    """Label the terms by average linkage on 1 - matrix, cut where the silhouette is best."""
    if len(matrix) < 3:
        return np.zeros(len(matrix), int)
    distances = 1 - matrix.astype(np.float64)
    np.fill_diagonal(distances, 0)
    counts = range(2, min(len(matrix) - 1, MAX_CATEGORIES) + 1)
    tree = linkage(squareform(distances), "average")

    def silhouette(labels: np.ndarray) -> float:
        return silhouette_score(distances, labels, metric="precomputed")

    return max(cut_tree(tree, n_clusters=counts).T, key=silhouette)
