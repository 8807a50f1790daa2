"""`LinearClassifier`: the fit, prediction and attributions that the linear models share."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from joblib import Parallel, delayed
from scipy.sparse import csr_matrix, issparse
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning

from skpath._utils import check_count, compute_class_contrasts, subsample_by_class
from skpath._validation import MISSING, Reports, compute_class_weights
from skpath.base import ReportClassifier, TokenAttributions
from skpath.feature_extraction import NGramMixin
from skpath.linear_model._attribution import compute_linear_attributions
from skpath.linear_model._problem import Problem, Solution

_MAX_SPARSE_DENSITY = 1 / 20


@dataclass(kw_only=True, repr=False, eq=False)
class LinearClassifier(NGramMixin, ReportClassifier):
    """One linear model for each task, over shared n-grams. Subclasses implement `_solve`."""

    __metadata_request__decision_function: ClassVar = {"groups": True}

    class_weight: Any = None
    max_reports: int | None = None
    n_jobs: int | None = None

    def _check_params(self) -> None:
        raise NotImplementedError

    def _solve(self, problem: Problem) -> Solution:
        """Fit one task of two or more classes."""
        raise NotImplementedError

    def _compute_logits(self, decisions: np.ndarray) -> np.ndarray:
        return decisions

    def _fit(self, reports: Reports, labels: np.ndarray) -> None:
        self._fit_tasks(reports, labels)

    def _fit_tasks(self, reports: Reports, labels: np.ndarray) -> list[Solution]:
        self._check_params()
        if self.max_reports is not None:
            check_count("max_reports", self.max_reports)
            rows = subsample_by_class(labels, self.max_reports)
            reports, labels = reports.take(rows), labels[rows]
        class_weights = compute_class_weights(
            self.class_weight, self.tasks_, labels, reports.weights
        )
        weights = np.ones(len(reports)) if reports.weights is None else reports.weights
        features = self._learn_ngrams(reports)
        solutions = Parallel(self.n_jobs)(
            delayed(self._fit_task)(Problem(features, *task, weights))
            for task in zip(labels.T, class_weights, strict=True)
        )
        self.coefs_ = [solution.coef for solution in solutions]
        self.intercepts_ = [solution.intercept for solution in solutions]
        for task, solution in zip(self.tasks_.names, solutions, strict=True):
            if not solution.has_converged:
                warnings.warn(
                    f"{type(self).__name__} did not converge on task {task!r} in "
                    f"max_iter={solution.n_iter} iterations. Raise max_iter or tol, or lower C.",
                    ConvergenceWarning,
                    stacklevel=4,
                )
        return solutions

    def _fit_task(self, problem: Problem) -> Solution:
        features, labels, class_weights, weights = problem
        if len(class_weights) == 1:
            coef = csr_matrix((features.shape[1], 1), dtype=np.float32)
            return Solution(coef, np.zeros(1, np.float32))
        if not (mask := labels != MISSING).all():
            problem = Problem(features[mask], labels[mask], class_weights, weights[mask])
        solution = self._solve(problem)
        coef, intercept = (np.ascontiguousarray(part, dtype=np.float32) for part in solution[:2])
        is_sparse = np.count_nonzero(coef) < _MAX_SPARSE_DENSITY * coef.size
        return solution._replace(coef=csr_matrix(coef) if is_sparse else coef, intercept=intercept)

    def decision_function(self, X: Any, groups: Any = None) -> Any:
        """Compute the linear score of every code, in the order of `classes_`.

        Parameters
        ----------
        X : strings or frame
            The reports.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.

        Returns
        -------
        scores : ndarray of shape (n_reports, n_classes), or a list with one for each task
            For two classes the shape is (n_reports,): half the second's score minus the first's.
        """
        texts = self._check_fitted_input(X, groups).texts
        chunks = map(self._compute_decisions, self.ngrams_.iter_matrices(texts))
        scores = [np.concatenate(task) for task in zip(*chunks, strict=True)]
        return self.tasks_.unwrap(
            [(task[:, 1] - task[:, 0]) / 2 if task.shape[1] == 2 else task for task in scores]
        )

    def compute_log_proba(self, reports: Reports) -> list[np.ndarray]:
        chunks = map(self._classify, self.ngrams_.iter_matrices(reports.texts))
        return [np.concatenate(task) for task in zip(*chunks, strict=True)]

    def compute_token_attributions(
        self, texts: list[str], class_indices: np.ndarray, alone: bool = False
    ) -> TokenAttributions:
        features = self.ngrams_.build_matrix(texts).sorted_indices()
        contrasts, probabilities = compute_class_contrasts(self._classify(features), class_indices)
        weights, offsets = compute_linear_attributions(
            self.ngrams_, texts, features, self.coefs_, contrasts
        )
        return TokenAttributions(weights, offsets, probabilities)

    def get_vocabulary(self) -> set[str]:
        return set(self.ngrams_.words)

    def _compute_decisions(self, features: csr_matrix) -> list[np.ndarray]:
        products = (features @ coef for coef in self.coefs_)
        return [
            (product.toarray() if issparse(product) else product) + intercept
            for product, intercept in zip(products, self.intercepts_, strict=True)
        ]

    def _classify(self, features: csr_matrix) -> list[np.ndarray]:
        decisions = self._compute_decisions(features)
        return [log_softmax(self._compute_logits(task), axis=1) for task in decisions]
