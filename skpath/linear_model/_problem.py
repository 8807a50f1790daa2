"""The input and output of the one-versus-rest solvers."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix


class Problem(NamedTuple):
    """One task. As in `LinearSVC`, a class's weight applies only to its own reports."""

    features: csr_matrix
    labels: np.ndarray
    class_weights: np.ndarray
    sample_weights: np.ndarray

    def compute_row_weights(self, class_index: int) -> np.ndarray:
        """Return each report's weight in the binary problem of one class."""
        is_positive = self.labels == class_index
        return np.where(is_positive, self.class_weights[class_index], 1.0) * self.sample_weights


class Solution(NamedTuple):
    """`coef` has shape (features, classes). `n_iter` is the maximum over the classes."""

    coef: np.ndarray | csr_matrix
    intercept: np.ndarray
    n_iter: int = 0
    has_converged: bool = True
