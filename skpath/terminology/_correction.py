"""A softmax regression that corrects fixed log-probabilities, as far as labels support it."""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_matrix, hstack
from scipy.special import log_softmax

from skpath._utils import subsample_by_class
from skpath._validation import Reports
from skpath.feature_extraction import ReportVectorizer

_MIN_VECTORIZER_REPORT_COUNT = 20
MAX_TRAINING_COUNT = 20_000


def subsample_rows(labels: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return at most `MAX_TRAINING_COUNT` rows, and weights that restore the labels' frequencies.

    The rows left out have the most frequent combinations of `labels`, of shape (reports, tasks).
    """
    strata = np.unique(labels, axis=0, return_inverse=True)[1]
    rows = subsample_by_class(strata[:, None], MAX_TRAINING_COUNT)
    factors = np.bincount(strata)[strata[rows]] / np.bincount(strata[rows])[strata[rows]]
    return rows, factors * (1.0 if weights is None else weights[rows])


def fit_vectorizer(reports: Reports, max_size: int, max_features: int) -> ReportVectorizer | None:
    """Return a vectorizer of n-grams up to `max_size`, or None if `reports` are too few for one."""
    if len(reports) < _MIN_VECTORIZER_REPORT_COUNT:
        return None
    return ReportVectorizer(ngram_range=(1, max_size), max_features=max_features).fit(reports.frame)


def stack_features(
    term_features: np.ndarray | csr_matrix, vectorizer: ReportVectorizer | None, reports: Reports
) -> csr_matrix:
    """Return an intercept column, `term_features` and the n-grams of `reports`."""
    blocks = [csr_matrix(np.ones((len(reports), 1))), csr_matrix(term_features)]
    if vectorizer is not None:
        blocks.append(vectorizer.transform(reports.frame))
    return hstack(blocks, format="csr", dtype=np.float32)


def fit_correction(
    features: csr_matrix,
    offsets: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    max_iter: int = 60,
) -> np.ndarray:
    """Return the L2-penalized coefficients of ``softmax(offsets + features @ coefficients)``.

    The iterations are few on purpose: stopping early also keeps the result near `offsets`.
    """
    shape, rows = (features.shape[1], offsets.shape[1]), np.arange(len(labels))
    transposed = features.T.tocsr()

    def compute_loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = flat.reshape(shape).astype(np.float32)
        log_proba = log_softmax(offsets + features @ coefficients, axis=1)
        residuals = np.exp(log_proba)
        residuals[rows, labels] -= 1
        gradient = transposed @ (residuals * weights[:, None]).astype(np.float32)
        loss = 0.5 * penalty * flat @ flat - weights @ log_proba[rows, labels]
        return loss, gradient.ravel() + penalty * flat

    options = {"maxiter": max_iter, "maxcor": 5}
    start = np.zeros(shape).ravel()
    result = minimize(compute_loss, start, jac=True, method="L-BFGS-B", options=options)
    return result.x.reshape(shape).astype(np.float32)
