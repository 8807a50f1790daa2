"""`GridSearchCV`."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import model_selection
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from skpath._meta import (
    GroupedInput,
    GroupsMixin,
    accepts_groups,
    accepts_report_frame,
    build_weight_params,
    is_routing_enabled,
    is_stateless,
    iter_steps,
    list_candidates,
    unpack_groups,
)
from skpath._text import cache_texts, compute_split_groups
from skpath._validation import (
    attach_groups,
    check_id_column,
    check_index_order,
    check_reports,
    encode_labels,
)
from skpath.base import ReportClassifier
from skpath.exceptions import InputError
from skpath.model_selection._split import TumorKFold
from skpath.pipeline import Pipeline


class GridSearchCV(GroupsMixin, model_selection.GridSearchCV):
    """scikit-learn's grid search, passing ``groups=`` to its folds, fits, scorers and predictions.

    Parameters
    ----------
    estimator : estimator
        The model to tune.
    param_grid : dict or list of dict
        The values to try for each parameter.
    scoring : str, callable, list or dict, optional
        By default the estimator's ``score``. Several tasks or missing labels need that, or
        `skpath.metrics.scorer`.
    n_jobs : int, optional
        How many fits to run at once, through joblib.
    refit : bool, str or callable, default=True
        Fit the best candidate on all rows. With several metrics, the name of the one that decides.
    cv : int, splitter or iterable, optional
        An integer gives that many folds of `TumorKFold`; the default is five.
    verbose : int, default=0
        How much progress to print.
    pre_dispatch : int or str, default="2*n_jobs"
        How many fits to queue at once.
    error_score : "raise" or float, default="raise"
        The score of a failed fit. With "raise", a search in which every score is NaN raises
        too, since the first candidate would be selected.
    return_train_score : bool, default=False
        Score the training folds too.

    Examples
    --------
    >>> from skpath import GridSearchCV, NaiveBayesClassifier, datasets
    >>> reports = datasets.make_registry(40, random_state=0)
    >>> search = GridSearchCV(NaiveBayesClassifier(), {"alpha": [0.1, 1000]}, cv=2)
    >>> search.fit(reports, reports["site"]).best_params_
    {'alpha': 0.1}
    """

    cv: Any

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: str | float = "raise",
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )

    def fit(
        self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None, **params: Any
    ) -> Self:
        """Score every candidate on every fold, and refit the best.

        Parameters
        ----------
        X : strings or frame
            The reports.
        y : array-like or frame, optional
            The labels.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.
        sample_weight : array-like, optional
            The weight of each report, in the fits and in scorers that accept it.
        **params : dict
            As in scikit-learn.

        Returns
        -------
        self : object
        """
        X, groups = unpack_groups(X, groups)
        check_index_order(X, y)
        if sample_weight is not None and isinstance(self.estimator, Pipeline):
            params["sample_weight"] = sample_weight  # under this name it also reaches the scorers
        else:
            params |= build_weight_params(self.estimator, sample_weight)
        cv = self.cv
        splitter = TumorKFold(5 if cv is None else int(cv)) if _is_count(cv) else cv
        if groups is not None:
            params["groups"] = groups
        candidates = list_candidates(self)
        X_with_ids = _attach_ids(candidates, X, groups)
        if all(map(accepts_report_frame, candidates)):
            reports = check_reports(
                X_with_ids
            )  # before the split, so that errors have X's row indices
            X_with_ids = reports.frame
            if y is not None and all(map(_reads_labels, candidates)):
                encode_labels(y, reports)
            if groups is None and reports.has_ids and _needs_groups(splitter):
                splitter = list(splitter.split(X_with_ids, y, compute_split_groups(reports)))
        if isinstance(X_with_ids, GroupedInput) and isinstance(splitter, TumorKFold):
            splitter = list(splitter.split(X, y, groups))  # the splitter cannot unpack GroupedInput
        self.cv = splitter  # scikit-learn reads the splitter only from this attribute
        try:
            with cache_texts():
                super().fit(X_with_ids, y, **params)
        finally:
            self.cv = cv
        self._check_best_score()
        return self

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, **params: Any
    ) -> float:
        """Score the best candidate, by the search's own metric.

        Parameters
        ----------
        X : strings or frame
            The reports.
        y : array-like or frame, optional
            The true labels.
        sample_weight : array-like, optional
            The weight of each report.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.
        **params : dict
            As in scikit-learn.

        Returns
        -------
        score : float
        """
        X, groups = unpack_groups(X, groups)
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        if sample_weight is None or is_routing_enabled() or not hasattr(self, "best_estimator_"):
            return self._call_with_groups("score", X, groups, y, **params)
        # With routing off, scikit-learn's search raises for weights here.
        scorer = self.scorer_[self.refit] if isinstance(self.scorer_, dict) else self.scorer_
        X = _attach_ids([self.best_estimator_], X, groups)
        score = scorer(self.best_estimator_, X, y, **params)
        return score[self.refit] if isinstance(score, dict) else score

    def _call_with_groups(self, method: str, X: Any, groups: Any, *y: Any, **params: Any) -> Any:
        check_is_fitted(self)
        if hasattr(self, "best_estimator_") and method != "inverse_transform":
            X = _attach_ids([self.best_estimator_], X, groups)
        return self._get_base_method(method)(X, *y, **params)

    def _check_best_score(self) -> None:
        if self.error_score == "raise" and np.isnan(getattr(self, "best_score_", 0.0)):
            for name in ("best_estimator_", "best_index_", "best_params_", "best_score_"):
                self.__dict__.pop(name, None)
            raise InputError(
                "Every candidate's score is NaN, so none is best. That happens when a fold has no "
                "labeled row for the scored task: use fewer folds, or remove the unlabeled rows.",
                parameter="cv",
            )


def _is_count(cv: Any) -> bool:
    return cv is None or isinstance(cv, Integral)


def _needs_groups(splitter: Any) -> bool:
    """Return whether this is a splitter such as `GroupKFold`, which cannot see the IDs in `X`."""
    consumed = get_routing_for_object(splitter).consumes("split", ["groups"])
    return bool(consumed) and not isinstance(splitter, TumorKFold)


def _attach_ids(candidates: list[Any], X: Any, groups: Any) -> Any:
    """Return an `X` that carries the IDs, since scorers call ``predict(X)`` without `groups`."""
    if groups is None:
        return X
    if all(map(accepts_report_frame, candidates)):
        return attach_groups(X, groups)
    if all(isinstance(candidate, GroupsMixin) for candidate in candidates) and any(
        map(_uses_ids, candidates)
    ):
        check_consistent_length(X, groups)
        return GroupedInput(X, check_id_column(groups, "groups"))
    return X


def _uses_ids(estimator: Any) -> bool:
    steps = _list_steps(estimator)
    return any(accepts_groups(step, "fit") and not is_stateless(step) for step in steps)


def _reads_labels(estimator: Any) -> bool:
    return isinstance(_list_steps(estimator)[-1], ReportClassifier)


def _list_steps(estimator: Any) -> list[Any]:
    if isinstance(estimator, Pipeline):
        return [step for _, step in iter_steps(estimator)]
    return [estimator]
