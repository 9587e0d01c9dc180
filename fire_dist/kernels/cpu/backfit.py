"""One sweep of Gauss-Seidel over a sparse ridge regression with many outputs."""

import numpy as np

from fire_dist.kernels.cpu.simd import jit


@jit
def backfit(
    starts: np.ndarray,
    rows: np.ndarray,
    inputs: np.ndarray,
    weights: np.ndarray,
    penalties: np.ndarray,
    solution: np.ndarray,
    residuals: np.ndarray,
) -> None:
    """Lower sum_i weight_i |residual_i|^2 + sum_j penalty_j |z_j|^2, by each z_j in turn.

    Args:
        starts, rows, inputs: The matrix X [n, m], by columns, as scipy's CSC has it.
        weights: [n]
        penalties: [m]
        solution: Z [m, D], which is changed in place.
        residuals: Y - X Z [n, D], which is kept so.
    """
    step = np.empty(solution.shape[1], np.float32)
    for j in range(len(solution)):
        curvature = penalties[j]
        for d in range(len(step)):
            step[d] = -penalties[j] * solution[j, d]
        for at in range(starts[j], starts[j + 1]):
            pull, residual = weights[rows[at]] * inputs[at], residuals[rows[at]]
            curvature += pull * inputs[at]
            for d in range(len(step)):
                step[d] += pull * residual[d]
        for d in range(len(step)):
            step[d] /= curvature
            solution[j, d] += step[d]
        for at in range(starts[j], starts[j + 1]):
            share, residual = inputs[at], residuals[rows[at]]
            for d in range(len(step)):
                residual[d] -= share * step[d]
