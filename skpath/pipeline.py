"""`Pipeline`."""

from typing import Any, Self

from sklearn import pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skpath._meta import (
    GroupsMixin,
    accepts_groups,
    accepts_report_frame,
    build_weight_params,
    has_base_method,
    is_routing_enabled,
    iter_steps,
    unpack_groups,
)
from skpath._validation import attach_groups, check_index_order


class Pipeline(GroupsMixin, pipeline.Pipeline):
    """scikit-learn's pipeline, taking ``groups=`` on every method, with routing on or off.

    The IDs go to each step that takes `groups`. They also become ``X["tumor_id"]``, unless a step
    from another library, such as `TfidfVectorizer`, would then receive a frame.

    Parameters
    ----------
    steps : list of (str, estimator)
        The steps, in order.
    transform_input : list of str, optional
        As in `sklearn.pipeline.Pipeline`.
    memory : str or joblib.Memory, optional
        Where to cache fitted transformers. The cache holds their output, which may be report text.
    verbose : bool, default=False
        Print the time that each step takes.

    Examples
    --------
    >>> from skpath import Pipeline, ReportCleaner, SVMClassifier
    >>> model = Pipeline([("clean", ReportCleaner()), ("classify", SVMClassifier(min_tumors=1))])
    >>> model = model.fit(["Breast", "Lung"], ["C50.9", "C34.9"], groups=["T1", "T2"])
    >>> model.predict(["LUNG"], groups=["T3"]).tolist()
    ['C34.9']
    """

    def fit(
        self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None, **params: Any
    ) -> Self:
        """Fit each step in turn.

        Parameters
        ----------
        X : strings or frame
            The reports.
        y : array-like or frame, optional
            The labels.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.
        sample_weight : array-like, optional
            The weight of each report, for every step that accepts it.
        **params : dict
            As in scikit-learn.

        Returns
        -------
        self : object
        """
        return self._fit_with_groups("fit", X, y, groups, sample_weight, params)

    @available_if(has_base_method("fit_transform"))
    def fit_transform(
        self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None, **params: Any
    ) -> Any:
        """Fit each step in turn, and transform with the last.

        Parameters
        ----------
        X : strings or frame
            The reports.
        y : array-like or frame, optional
            The labels.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.
        sample_weight : array-like, optional
            The weight of each report, for every step that accepts it.
        **params : dict
            As in scikit-learn.

        Returns
        -------
        transformed : array-like
        """
        return self._fit_with_groups("fit_transform", X, y, groups, sample_weight, params)

    @available_if(has_base_method("fit_predict"))
    def fit_predict(
        self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None, **params: Any
    ) -> Any:
        """Fit each step in turn, and call the last one's ``fit_predict``.

        Parameters
        ----------
        X : strings or frame
            The reports.
        y : array-like or frame, optional
            The labels.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.
        sample_weight : array-like, optional
            The weight of each report, for every step that accepts it.
        **params : dict
            As in scikit-learn.

        Returns
        -------
        predictions : ndarray
        """
        return self._fit_with_groups("fit_predict", X, y, groups, sample_weight, params)

    @available_if(has_base_method("score"))
    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, **params: Any
    ) -> float:
        """Transform the reports, and score them with the last step.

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
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        return self._call_with_groups("score", *unpack_groups(X, groups), y, **params)

    def _fit_with_groups(
        self, method: str, X: Any, y: Any, groups: Any, sample_weight: Any, params: dict[str, Any]
    ) -> Any:
        X, groups = unpack_groups(X, groups)
        check_index_order(X, y)
        params = build_weight_params(self, sample_weight) | params
        if groups is None:
            return self._get_base_method(method)(X, y, **params)
        names = [
            f"{name}__groups" for name, step in iter_steps(self) if accepts_groups(step, "fit")
        ]
        ids = dict.fromkeys(["groups"] if is_routing_enabled() else names, groups)
        return self._get_base_method(method)(self._attach_groups(X, groups), y, **{**ids, **params})

    def _call_with_groups(self, method: str, X: Any, groups: Any, *y: Any, **params: Any) -> Any:
        if groups is None or method == "inverse_transform":  # no skpath step has an inverse
            return self._get_base_method(method)(X, *y, **params)
        X = self._attach_groups(X, groups)
        if is_routing_enabled() and method != "score_samples":  # which scikit-learn does not route
            return self._get_base_method(method)(X, *y, groups=groups, **params)
        check_is_fitted(self)
        steps = [step for _, step in iter_steps(self)]
        for step in steps[:-1]:
            X = _call_step(step, "transform", X, groups=groups)
        return _call_step(steps[-1], method, X, *y, groups=groups, **params) if steps else X

    def _attach_groups(self, X: Any, groups: Any) -> Any:
        return attach_groups(X, groups) if accepts_report_frame(self) else X


def _call_step(step: Any, method: str, *args: Any, groups: Any, **params: Any) -> Any:
    ids = {"groups": groups} if accepts_groups(step, method) else {}
    return getattr(step, method)(*args, **ids, **params)
