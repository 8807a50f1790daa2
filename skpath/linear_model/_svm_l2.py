"""A one-versus-rest SVM that works only on the reports near each class's boundary.

This is the problem of `LinearSVC(penalty="l2")`, by the same dual coordinate descent (Hsieh et al.
2008). With many classes, few reports matter to any one of them. So a round improves each class on
a working set, and one product for all classes then finds the reports that the next round must add.
"""

import numpy as np
from sklearn.utils.extmath import row_norms

from skpath._utils import compile_kernel
from skpath.linear_model._problem import Problem, Solution

_MAX_EPOCHS = 100
_ROUND_REDUCTION = 0.2  # a round ends when the gradient has fallen to this fraction
_MIN_INITIAL_NEGATIVES = 100  # the first working set has as many negatives as positives, or these


def fit_svm(problem: Problem, C: float, tol: float, max_iter: int) -> Solution:
    """Run rounds until every projected gradient is below `tol`, where a margin is 1."""
    features, labels, weights, _ = problem
    coef = np.zeros((len(weights), features.shape[1] + 1), np.float32)
    dual = np.zeros((len(weights), len(labels)), np.float32)
    matrix = features.data, features.indices, features.indptr, row_norms(features, squared=True)
    rng = np.random.default_rng(0)  # the order changes the path to the optimum, not the optimum

    def run_round(class_index: int, scores: np.ndarray | None) -> bool:
        """Run one round for a class. Return False if its `scores` show convergence."""
        is_positive = labels == class_index
        signs, ridges = (
            np.where(is_positive, 1.0, -1.0),
            0.5 / C / problem.compute_row_weights(class_index),
        )
        if scores is None:
            fraction = max(_MIN_INITIAL_NEGATIVES, is_positive.sum()) / len(labels)
            rows, max_violation = (
                np.flatnonzero(is_positive | (rng.random(len(labels)) < fraction)),
                1.0,
            )
        else:
            gradients = signs * scores - 1 + ridges * dual[class_index]
            rows = np.flatnonzero((dual[class_index] > 0) | (gradients < 0))
            max_violation = abs(gradients[rows]).max(initial=0)
        if max_violation < tol:
            return False
        for _ in range(_MAX_EPOCHS):
            violation = _run_coordinate_descent_epoch(
                *matrix, signs, ridges, rng.permutation(rows), coef[class_index], dual[class_index]
            )
            if violation < max(tol / 2, _ROUND_REDUCTION * max_violation):
                break
            rows = rows[dual[class_index, rows] > 0]
        return True

    unsolved = [class_index for class_index in range(len(weights)) if run_round(class_index, None)]
    n_iter = 0
    while unsolved and n_iter < max_iter:
        n_iter += 1
        scores = features @ coef[unsolved, :-1].T + coef[unsolved, -1]
        unsolved = [
            class_index
            for index, class_index in enumerate(unsolved)
            if run_round(class_index, scores[:, index])
        ]
    return Solution(coef[:, :-1].T, coef[:, -1], n_iter, not unsolved)


@compile_kernel(fastmath=True)
def _run_coordinate_descent_epoch(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    squared_norms: np.ndarray,
    signs: np.ndarray,
    ridges: np.ndarray,
    order: np.ndarray,
    coef: np.ndarray,
    dual: np.ndarray,
) -> float:
    """Update one class for each report of `order`, and return the largest projected gradient."""
    max_violation = 0.0
    for row in order:
        span = slice(indptr[row], indptr[row + 1])
        values, columns, score = data[span], indices[span], coef[-1]
        for index in range(len(values)):
            score += (
                values[index] * coef[np.uint32(columns[index])]
            )  # unsigned: no check for wrapping
        gradient = signs[row] * score - 1 + ridges[row] * dual[row]
        change = max(-gradient / (squared_norms[row] + 1 + ridges[row]), -dual[row])
        if change != 0:
            max_violation = max(max_violation, abs(gradient))
            dual[row] += change
            step = np.float32(signs[row] * change)
            coef[-1] += step
            for index in range(len(values)):
                coef[np.uint32(columns[index])] += step * values[index]
    return max_violation
