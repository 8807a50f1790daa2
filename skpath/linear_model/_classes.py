"""The linear baselines of Rios et al. (2021), over TF-IDF n-grams."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_expit
from sklearn.naive_bayes import MultinomialNB

from skpath._utils import check_choice, check_count, check_number
from skpath._validation import Reports
from skpath.linear_model._base import LinearClassifier
from skpath.linear_model._logistic import fit_logistic
from skpath.linear_model._problem import Problem, Solution
from skpath.linear_model._svm_l1 import fit_sparse_svm
from skpath.linear_model._svm_l2 import fit_svm

_DEFAULT_TOLERANCES = {"l1": 0.05, "l2": 0.02}


@dataclass(kw_only=True, repr=False, eq=False)
class NaiveBayesClassifier(LinearClassifier):
    """Multinomial naive Bayes over TF-IDF n-grams, for one task or several.

    Parameters
    ----------
    alpha : float, default=0.01
        Additive smoothing.
    class_weight : {"balanced", "sqrt"} or dict, optional
        Weight a class by the inverse of its frequency, by the square root of that, or as given:
        ``{label: weight}``, or ``{task: {label: weight}}``.
    ngram_range : (int, int), default=(1, 2)
        The shortest and longest n-gram, of at most 3 tokens.
    min_tumors : int, default=3
        Keep an n-gram only if this many tumors (patients, when known) use it.
    max_features : int, default=100_000
        Keep at most this many n-grams.
    max_reports : int, optional
        Train on about this many reports at most, which bounds memory and time. Reports of the
        most frequent codes are dropped first.
    n_jobs : int, optional
        The number of tasks to fit in parallel, through joblib.

    Attributes
    ----------
    classes_ : ndarray or list of ndarray
        The labels of each task.
    vocabulary_ : dict of str to int
        Each n-gram's column.

    Examples
    --------
    >>> from skpath import NaiveBayesClassifier
    >>> model = NaiveBayesClassifier(min_tumors=1).fit(["Breast", "Lung"], ["C50.9", "C34.9"])
    >>> model.predict(["Left lung"]).tolist()
    ['C34.9']
    """

    alpha: float = 0.01

    def _check_params(self) -> None:
        check_number("alpha", self.alpha, "(0, inf)")

    def _solve(self, problem: Problem) -> Solution:
        features, labels, class_weights, weights = problem
        model = MultinomialNB(alpha=self.alpha).fit(
            features, labels, class_weights[labels] * weights
        )
        return Solution(model.feature_log_prob_.T, model.class_log_prior_)


@dataclass(kw_only=True, repr=False, eq=False)
class _PenalizedClassifier(LinearClassifier):
    """A one-versus-rest model with an iterative solver."""

    C: float = 1.0
    penalty: str = "l2"
    tol: float | None = None
    max_iter: int = 100
    class_weight: Any = "balanced"

    def _check_params(self) -> None:
        check_number("C", self.C, "(0, inf)")
        check_choice("penalty", self.penalty, _DEFAULT_TOLERANCES)
        check_number("tol", self._get_tolerance(), "(0, inf)")
        check_count("max_iter", self.max_iter)

    def _get_tolerance(self) -> float:
        return _DEFAULT_TOLERANCES[self.penalty] if self.tol is None else self.tol

    def _fit(self, reports: Reports, labels: np.ndarray) -> None:
        self.n_iter_ = max(solution.n_iter for solution in self._fit_tasks(reports, labels))


@dataclass(kw_only=True, repr=False, eq=False)
class LogisticClassifier(_PenalizedClassifier):
    """One-versus-rest logistic regression over TF-IDF n-grams, for one task or several.

    Parameters
    ----------
    C : float, default=30.0
        The inverse of the penalty's strength.
    penalty : {"l2", "l1"}, default="l2"
        The penalty on the coefficients.
    tol : float, optional
        The largest violation of the optimality conditions at which the solver stops. The default
        is 0.02 for "l2" and 0.05 for "l1".
    max_iter : int, default=1000
        The maximum number of iterations. Reaching it issues a `ConvergenceWarning`.
    class_weight : {"balanced", "sqrt"}, dict or None, default="balanced"
        Weight a class by the inverse of its frequency, by the square root of that, or as given:
        ``{label: weight}``, or ``{task: {label: weight}}``.
    ngram_range : (int, int), default=(1, 2)
        The shortest and longest n-gram, of at most 3 tokens.
    min_tumors : int, default=3
        Keep an n-gram only if this many tumors (patients, when known) use it.
    max_features : int, default=100_000
        Keep at most this many n-grams.
    max_reports : int, optional
        Train on about this many reports at most, which bounds memory and time. Reports of the
        most frequent codes are dropped first.
    n_jobs : int, optional
        The number of tasks to fit in parallel, through joblib.

    Attributes
    ----------
    classes_ : ndarray or list of ndarray
        The labels of each task.
    vocabulary_ : dict of str to int
        Each n-gram's column.
    n_iter_ : int
        The maximum number of iterations over the tasks and classes.

    Examples
    --------
    >>> from skpath import LogisticClassifier
    >>> model = LogisticClassifier(min_tumors=1).fit(["Breast", "Lung"], ["C50.9", "C34.9"])
    >>> model.predict(["Left lung"]).tolist()
    ['C34.9']
    """

    C: float = 30.0
    max_iter: int = 1000

    def _solve(self, problem: Problem) -> Solution:
        return fit_logistic(
            problem, self.C, self._get_tolerance(), self.max_iter, l1=self.penalty == "l1"
        )

    def _compute_logits(self, decisions: np.ndarray) -> np.ndarray:
        return log_expit(decisions)


@dataclass(kw_only=True, repr=False, eq=False)
class SVMClassifier(_PenalizedClassifier):
    """A one-versus-rest linear SVM over TF-IDF n-grams, for one task or several.

    Its probabilities are a softmax of the margins at a fixed scale. They rank codes well but are
    not calibrated; `AutoCoder` calibrates them.

    Parameters
    ----------
    C : float, default=3.0
        The inverse of the penalty's strength.
    penalty : {"l2", "l1"}, default="l2"
        The penalty on the coefficients.
    tol : float, optional
        The largest violation of the optimality conditions at which the solver stops. The default
        is 0.02 for "l2" and 0.05 for "l1".
    max_iter : int, default=100
        The maximum number of iterations. Reaching it issues a `ConvergenceWarning`.
    class_weight : {"balanced", "sqrt"}, dict or None, default="balanced"
        Weight a class by the inverse of its frequency, by the square root of that, or as given:
        ``{label: weight}``, or ``{task: {label: weight}}``.
    ngram_range : (int, int), default=(1, 2)
        The shortest and longest n-gram, of at most 3 tokens.
    min_tumors : int, default=3
        Keep an n-gram only if this many tumors (patients, when known) use it.
    max_features : int, default=100_000
        Keep at most this many n-grams.
    max_reports : int, optional
        Train on about this many reports at most, which bounds memory and time. Reports of the
        most frequent codes are dropped first.
    n_jobs : int, optional
        The number of tasks to fit in parallel, through joblib.

    Attributes
    ----------
    classes_ : ndarray or list of ndarray
        The labels of each task.
    vocabulary_ : dict of str to int
        Each n-gram's column.
    n_iter_ : int
        The maximum number of iterations over the tasks and classes.

    Examples
    --------
    >>> from skpath import SVMClassifier
    >>> model = SVMClassifier(min_tumors=1).fit(["Breast", "Lung"], ["C50.9", "C34.9"])
    >>> model.predict(["Left lung"]).tolist()
    ['C34.9']
    """

    C: float = 3.0

    def _solve(self, problem: Problem) -> Solution:
        solver = fit_sparse_svm if self.penalty == "l1" else fit_svm
        return solver(problem, self.C, float(self._get_tolerance()), self.max_iter)

    def _compute_logits(self, decisions: np.ndarray) -> np.ndarray:
        # The scale that gave the least held-out log loss, from 4 classes to 100.
        return (1.5 + 1.2 * math.log(decisions.shape[1])) * decisions
