"""Projecting a word's neighbourhood onto a plane, and counting its clusters."""

import warnings

import numpy as np

EPS, MIN_SAMPLES = 0.4, 5  # DBSCAN's parameters, as in FIRE's paper


def dbscan_counts(points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Count DBSCAN's clusters among points [n, D] at each of the radii (eps) [m]. Return [m].

    One spanning tree serves all radii. A point is a core point once the radius reaches its
    fifth-nearest point, itself included. Two core points join once the radius also covers their
    distance. Clusters = cores - joins.
    """
    from scipy.cluster.hierarchy import linkage  # slow to import, and training starts without it
    from scipy.spatial.distance import pdist, squareform

    if len(points) < MIN_SAMPLES:
        return np.zeros(len(radii), int)
    distances = squareform(pdist(points))
    core_radii = np.partition(distances, MIN_SAMPLES - 1)[:, MIN_SAMPLES - 1]
    np.maximum(distances, core_radii, out=distances)
    np.maximum(distances, core_radii[:, None], out=distances)
    join_radii = linkage(squareform(distances, checks=False), "single")[:, 2]
    cores = np.sort(core_radii).searchsorted(radii, "right")
    return cores - join_radii.searchsorted(radii, "right")


def to_plane(vectors: np.ndarray) -> np.ndarray:
    """Project vectors [n, D] onto their first two principal components [n, 2].

    They are scaled to unit variance, like FIRE's plane, so that eps means the same.
    """
    centred = vectors - vectors.mean(0)
    _, directions = np.linalg.eigh(centred.T @ centred)
    plane = centred @ directions[:, -2:]
    return plane / (plane.std() or 1)


def to_plane_by_graph(vectors: np.ndarray) -> np.ndarray:
    """Return a spectral embedding [n, 2] of unit variance. Each links to its nearest tenth."""
    from sklearn.manifold import SpectralEmbedding

    embedding = SpectralEmbedding(n_neighbors=max(len(vectors) // 10, 3), random_state=0)
    with warnings.catch_warnings(action="ignore"):  # distant groups disconnect the graph
        plane = embedding.fit_transform(vectors)
    return (plane - plane.mean(0)) / (plane.std() or 1)


def groups(points: np.ndarray) -> np.ndarray:
    """Return the DBSCAN cluster of each of the points [n, D], or -1 for noise."""
    from sklearn.cluster import DBSCAN

    return DBSCAN(EPS, min_samples=MIN_SAMPLES).fit_predict(points)
