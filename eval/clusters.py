"""Counting the clusters of a word's neighbourhood."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform

MIN_SAMPLES = 5


def dbscan_counts(points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """The number of clusters that DBSCAN finds at each radius eps, from one spanning tree for all radii.

    A point is a core at radii from its distance to its fifth-nearest point, itself included. Two cores join once the
    radius also covers their distance. Clusters = cores - joins.
    """
    if len(points) < MIN_SAMPLES:
        return np.zeros(len(radii), int)
    distances = squareform(pdist(points))
    core = np.partition(distances, MIN_SAMPLES - 1)[:, MIN_SAMPLES - 1]
    reach = np.maximum(np.maximum(distances, core, out=distances), core[:, None], out=distances)
    joins = linkage(squareform(reach, checks=False), "single")[:, 2]
    return np.sort(core).searchsorted(radii, "right") - joins.searchsorted(radii, "right")


def to_plane(vectors: np.ndarray) -> np.ndarray:
    """The first two principal components, scaled to unit variance like FIRE's plane, so that eps means the same."""
    centred = vectors - vectors.mean(0)
    plane = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -2:]
    return plane / (plane.std() or 1)
