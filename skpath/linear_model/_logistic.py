"""One-versus-rest logistic regression.

As in the SVMs, the intercept is the coefficient of a column of ones, and so is penalized.
"""

from functools import partial

import numpy as np
from scipy.sparse import csc_matrix, csr_matrix, hstack
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import row_norms

from skpath._utils import compile_kernel
from skpath.linear_model._problem import Problem, Solution

_MAX_NEWTON_STEPS = 100
_MIN_ADDED_COLUMNS = 100
_BLOCK_SIZE = 32  # classes: one iteration of the vectorized loops
_MIN_BLOCK_SIZE = 10  # fewer classes are faster one by one

type BlockSolution = tuple[np.ndarray, int, bool]  # coefficients, iterations, convergence


def fit_logistic(problem: Problem, C: float, tol: float, max_iter: int, l1: bool) -> Solution:
    """Solve the binary problem of each class: for L1 one at a time, for L2 in blocks."""
    columns = [problem.features, np.ones((len(problem.labels), 1), np.float32)]
    classes = np.arange(len(problem.class_weights))
    if l1:
        matrix = hstack(columns, format="csc", dtype=np.float64)
        solve, block_count = partial(_solve_l1, matrix), len(classes)
    else:
        matrix = hstack(columns, format="csr", dtype=np.float32)
        solve = partial(_solve_l2, matrix, row_norms(matrix, squared=True))
        block_count = -(-len(classes) // _BLOCK_SIZE)
    coef = np.empty((matrix.shape[1], len(classes)), np.float32)
    max_n_iter, all_converged = 0, True
    for block in np.array_split(classes, block_count):
        is_positive = problem.labels[:, None] == block
        costs = C * np.column_stack(
            [problem.compute_row_weights(index) for index in block.tolist()]
        )
        coef[:, block], n_iter, has_converged = solve(is_positive, costs, tol, max_iter)
        max_n_iter, all_converged = max(max_n_iter, n_iter), all_converged and has_converged
    return Solution(coef[:-1], coef[-1], max_n_iter, all_converged)


def _solve_l1(
    matrix: csc_matrix, is_positive: np.ndarray, costs: np.ndarray, tol: float, max_iter: int
) -> BlockSolution:
    """Fit a working set of columns, and extend it until no gradient exceeds 1 + `tol`.

    An L1 penalty keeps few n-grams, and scikit-learn's solver would visit them all on every pass.
    """
    is_positive, costs = is_positive[:, 0], costs[:, 0]
    model = LogisticRegression(alpha=1, l1_ratio=1, fit_intercept=False, solver="newton-cd-gram")
    # Its tolerance is on the mean loss, in which a rare class would vanish.
    model.set_params(tol=min(1e-6, tol / costs.sum()), max_iter=1000, warm_start=True)
    coef = np.zeros(matrix.shape[1])
    for n_iter in range(1, max_iter + 1):
        active = np.flatnonzero(coef)
        residuals = costs * (expit(matrix[:, active] @ coef[active]) - is_positive)
        gradients = abs(matrix.T @ residuals)
        candidates = np.flatnonzero((gradients > 1 + tol) & (coef == 0))
        if not len(candidates):
            return coef[:, None], n_iter, True
        added_count = max(_MIN_ADDED_COLUMNS, len(active))
        added = candidates[np.argsort(-gradients[candidates])[:added_count]]
        columns = np.concatenate([active, added])
        model.coef_ = coef[None, columns]
        coef[columns] = model.fit(matrix[:, columns], is_positive, costs).coef_[0]
    return coef[:, None], max_iter, False


def _solve_l2(
    matrix: csr_matrix,
    squared_norms: np.ndarray,
    is_positive: np.ndarray,
    costs: np.ndarray,
    tol: float,
    max_iter: int,
) -> BlockSolution:
    """Run dual coordinate descent (Yu et al. 2011) until all log-odds are within `tol`.

    The classes of a block share each pass over the matrix. Once few remain, they run one by one.
    """
    rows = matrix.data, matrix.indices, matrix.indptr, squared_norms
    signs, class_count = np.where(is_positive, 1.0, -1.0), costs.shape[1]
    odds = np.full(signs.shape, -100.0)  # dual variables of 0
    tolerances = tol * np.minimum(1, costs.max(axis=0))  # a strong penalty keeps log-odds small
    violations, n_iters = np.full(class_count, np.inf), np.zeros(class_count, int)
    rng = np.random.default_rng(0)  # the order changes the path to the optimum, not the optimum

    def run_epochs(block: slice, coef: np.ndarray, min_active_count: int) -> None:
        block_signs, block_costs, block_odds = (
            array[:, block].copy() for array in (signs, costs, odds)
        )
        while (violations >= tolerances)[block].sum() >= min_active_count:
            if n_iters[block].max() >= max_iter:
                break
            order = rng.permutation(len(signs))
            violations[block] = _run_coordinate_descent_epoch(
                *rows, block_signs, block_costs, block_odds, order, coef
            )
            n_iters[block] += 1
        odds[:, block] = block_odds

    coef = np.zeros((matrix.shape[1], _BLOCK_SIZE), np.float32)
    run_epochs(slice(None), coef, _MIN_BLOCK_SIZE)
    for index in np.flatnonzero(violations >= tolerances):
        column = coef[:, index, None].copy()
        run_epochs(slice(index, index + 1), column, 1)
        coef[:, index, None] = column
    return coef[:, :class_count], int(n_iters.max()), bool((violations < tolerances).all())


@compile_kernel(fastmath=True)
def _run_coordinate_descent_epoch(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    squared_norms: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    odds: np.ndarray,
    order: np.ndarray,
    coef: np.ndarray,
) -> np.ndarray:
    """Update each report of `order`, and return each class's largest violation of optimality.

    A report adds ``sign * cost * expit(odds)`` times its row to a class's coefficients. At the
    optimum, `odds` are the log-odds of misclassifying it. Indices are unsigned,
    so that the loops over a block compile to vector instructions.
    """
    width, violations = np.uint64(coef.shape[1]), np.zeros(signs.shape[1])
    margins, steps = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for row in order:
        entries = range(np.uint64(indptr[row]), np.uint64(indptr[row + 1]))
        margins[:] = 0
        if width == 1:  # the same sums, without the cost of an inner loop
            total = np.float32(0)
            for entry in entries:
                total += data[entry] * coef[np.uint64(indices[entry]), 0]
            margins[0] = total
        else:
            for entry in entries:
                column, value = np.uint64(indices[entry]), data[entry]
                for lane in range(width):
                    margins[lane] += value * coef[column, lane]
        for lane in range(signs.shape[1]):
            sign, cost, old_odds = signs[row, lane], costs[row, lane], odds[row, lane]
            margin, scale = sign * margins[lane], squared_norms[row] * cost
            violations[lane] = max(violations[lane], abs(old_odds + margin))
            old_probability = _expit(old_odds)
            odds[row, lane] = _find_root(scale * old_probability - margin, scale, old_odds)
            steps[lane] = sign * cost * (_expit(odds[row, lane]) - old_probability)
        if width == 1:
            for entry in entries:
                coef[np.uint64(indices[entry]), 0] += data[entry] * steps[0]
        else:
            for entry in entries:
                column, value = np.uint64(indices[entry]), data[entry]
                for lane in range(width):
                    coef[column, lane] += value * steps[lane]
    return violations


@compile_kernel
def _find_root(total: float, scale: float, x: float) -> float:
    """Solve ``x + scale * expit(x) = total`` by Newton's method.

    The left side is convex below 0 and concave above, so steps that stay on the root's side of 0
    converge.
    """
    side = 1.0 if total > scale / 2 else -1.0
    for _ in range(_MAX_NEWTON_STEPS):
        x = side * max(side * x, 0)
        probability = _expit(x)
        step = (x + scale * probability - total) / (1 + scale * probability * (1 - probability))
        x -= step
        if abs(step) < 1e-6:
            break
    return x


@compile_kernel
def _expit(x: float) -> float:
    return 1 / (1 + np.exp(min(-x, 700)))
