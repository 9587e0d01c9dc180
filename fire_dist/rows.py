"""Functions of rows for queries, in numpy: the fused kernels where they apply, else the torch reference."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fire_dist.errors import UserError
from fire_dist.shape import Shape

_TERMS_AT_ONCE = 2**19


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def paired(shape: Shape, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """sim(a[i], b[i]): [n]"""
    if shape.fused:
        from fire_dist.kernels import cpu_similarity, tiles

        return cpu_similarity.paired(a, b, tiles.layout_of(shape))
    if shape.model == "vectors":
        return (unit(a) * unit(b)).sum(1)
    import torch

    from fire_dist.kernels import reference

    size = reference.pairs_at_once(shape, torch.device("cpu"))
    parts = zip(torch.tensor(a).split(size), torch.tensor(b).split(size), strict=True)
    return torch.cat([reference.similarity(shape, *part) for part in parts]).numpy()


def cross(shape: Shape, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """sim(a[i], b[j]): [n, m]"""
    if shape.fused:
        from fire_dist.kernels import cpu_similarity, tiles

        return cpu_similarity.cross(a, b, tiles.layout_of(shape))
    if shape.model == "vectors":
        return unit(a) @ unit(b).T
    return np.array([paired(shape, np.broadcast_to(row, b.shape), b) for row in a]).reshape(len(a), len(b))


def paired_sums(a: Any, b: Any, similarity: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """sum_jk a[i, j] b[i, k] similarity(j, k) for each row i of two CSR matrices, in time linear in the terms."""
    sizes_b = np.diff(b.indptr).astype(np.int64)
    starts = np.append(0, np.cumsum(np.diff(a.indptr) * sizes_b))  # of each pair's terms
    sums = np.zeros(a.shape[0])
    for first in range(0, starts[-1], _TERMS_AT_ONCE):
        terms = np.arange(first, min(first + _TERMS_AT_ONCE, starts[-1]))
        pair = starts.searchsorted(terms, "right") - 1
        j, k = np.divmod(terms - starts[pair], sizes_b[pair])
        j, k = a.indptr[pair] + j, b.indptr[pair] + k
        np.add.at(sums, pair, a.data[j] * b.data[k] * similarity(a.indices[j], b.indices[k]).astype(np.float64))
    return sums


def highest(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` highest scores, best first."""
    count = min(max(count, 1), len(scores))
    best = np.sort(np.argpartition(-scores, count - 1)[:count])
    return best[np.argsort(-scores[best], kind="stable")]


def require_fire(shape: Shape) -> None:
    if shape.model != "fire":
        raise UserError(f"only FIRE models have fields and locations, and this is a {shape.model} model")


def field(shape: Shape, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
    """f_i(points[j]): [n, m]"""
    require_fire(shape)
    if shape.fused:
        from fire_dist.kernels import cpu_similarity, tiles

        return cpu_similarity.field(rows, points, tiles.layout_of(shape))
    import torch

    from fire_dist.kernels import fire

    places = torch.tensor(points, dtype=torch.float32)
    return np.array([fire.field(shape, row, places).numpy() for row in torch.tensor(rows)])


def measure(shape: Shape, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Locations [n, K, D] and masses [n, K]."""
    require_fire(shape)
    points = rows[:, shape.field_width :].reshape(len(rows), shape.locations, shape.point_width)
    return points[..., : shape.dim], np.ones(points.shape[:2], np.float32) if shape.fixed_mass else abs(points[..., -1])
