"""A one-versus-rest SVM with an L1 penalty, solved on working sets.

This is the problem of `LinearSVC(penalty="l1")`. A class uses a few dozen of the n-grams. So one
matrix product finds, for all classes at once, the n-grams that would lower the loss, and coordinate
descent (Yuan et al. 2010) visits only those.
"""

import numpy as np
from scipy.sparse import hstack

from skpath._utils import compile_kernel
from skpath.linear_model._problem import Problem, Solution

_MAX_EPOCHS = 100


def fit_sparse_svm(problem: Problem, C: float, tol: float, max_iter: int) -> Solution:
    """Run rounds until optimality is violated by at most `tol`, where the penalty's slope is 1."""
    features, labels, weights, _ = problem
    matrix = hstack([features, np.ones((len(labels), 1), np.float32)], format="csc")
    is_positive = labels == np.arange(len(weights))[:, None]
    signs = np.where(is_positive, 1, -1).astype(np.float32)
    costs = np.array(
        [C * problem.compute_row_weights(index) for index in range(len(weights))], np.float32
    )
    slacks, coef = np.ones(is_positive.shape), np.zeros((len(weights), matrix.shape[1]), np.float32)
    unsolved = np.arange(len(weights))
    n_iter = 0
    while len(unsolved) and n_iter < max_iter:
        n_iter += 1
        residuals = (
            -2 * costs[unsolved] * signs[unsolved] * slacks[unsolved].clip(0).astype(np.float32)
        )
        gradients = (matrix.T @ residuals.T).T
        columns = (matrix.data, matrix.indices, matrix.indptr)
        max_violation = [
            _run_round(
                *columns, signs[index], costs[index], slacks[index], coef[index], gradient, tol
            )
            for index, gradient in zip(unsolved, np.ascontiguousarray(gradients), strict=True)
        ]
        unsolved = unsolved[np.array(max_violation) > tol]
    return Solution(coef[:, :-1].T, coef[:, -1], n_iter, not len(unsolved))


@compile_kernel(inline="always")
def _compute_violation(weight: float, gradient: float) -> float:
    return abs(gradient + np.sign(weight)) if weight else max(abs(gradient) - 1, 0)


@compile_kernel
def _run_round(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    slacks: np.ndarray,
    coef: np.ndarray,
    gradient: np.ndarray,
    tol: float,
) -> float:
    """Descend on one class's n-grams and the most promising others. Return the prior violation."""
    violations = np.array(
        [_compute_violation(coef[index], gradient[index]) for index in range(len(coef))]
    )
    max_violation = violations.max()
    if max_violation <= tol:
        return max_violation
    used, candidates = np.flatnonzero(coef), np.flatnonzero((violations > 0) & (coef == 0))
    added_count = max(20, len(used))
    if len(candidates) > added_count:
        candidates = candidates[np.argpartition(-violations[candidates], added_count)[:added_count]]
    working = np.concatenate((used, candidates))
    has_changed = False
    for _ in range(_MAX_EPOCHS):
        epoch_violation = 0.0
        for column in working:
            span = slice(indptr[column], indptr[column + 1])
            step, violation = _take_newton_step(
                data[span], indices[span], signs, costs, slacks, coef[column]
            )
            coef[column] += step
            has_changed |= step != 0
            epoch_violation = max(epoch_violation, violation)
        if epoch_violation < max(0.1 * max_violation, tol / 2):
            break
    # A weight below the smallest step violates optimality forever, but that is a fixed point.
    return max_violation if has_changed else 0.0


@compile_kernel(fastmath=True)
def _take_newton_step(
    values: np.ndarray,
    rows: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    slacks: np.ndarray,
    weight: float,
) -> tuple[float, float]:
    """Take a Newton step in one weight, halved until the objective falls, and update `slacks`."""
    gradient, curvature, old_objective = 0.0, 1e-12, abs(weight)
    for index, row in enumerate(rows):
        cost = costs[row] * (slacks[row] > 0)
        gradient -= 2 * cost * signs[row] * slacks[row] * values[index]
        curvature += 2 * cost * values[index] ** 2
        old_objective += cost * slacks[row] ** 2
    target = weight - gradient / curvature
    step = np.sign(target) * max(abs(target) - 1 / curvature, 0) - weight
    applied_step = 0.0
    while abs(step) > 1e-9:
        new_objective = abs(weight + step)
        for index, row in enumerate(rows):
            slacks[row] -= (step - applied_step) * signs[row] * values[index]
            new_objective += costs[row] * max(slacks[row], 0) ** 2
        applied_step = step
        step = step / 2 if new_objective > old_objective else 0
    return applied_step, _compute_violation(weight, gradient)
