"""Adapt a scikit-learn text classifier to the protocol of `ReportClassifier`."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from skpath._meta.classes import UNKNOWN_CLASS_LOG_PROBA
from skpath._meta.routing import accepts_groups, fit_with_weights, requires_frame
from skpath._text import find_common_words
from skpath._validation import MISSING, Reports, Tasks
from skpath.base import ReportClassifier
from skpath.exceptions import InputError

_MIN_WORD_PATIENT_COUNT = 3
_QUOTE_LENGTH = 20


class ClassifierAdapter(ReportClassifier):
    """Fit a clone of a scikit-learn text classifier for each task, on that task's labeled rows.

    Attributes
    ----------
    estimators_ : list
        The fitted clone of each task; None for a task with one class. An estimator that was
        fitted elsewhere is the only item, however many tasks it has.
    vocabulary_ : set of str or None
        The common words of the training reports, if they are known.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    @classmethod
    def wrap(cls, estimator: Any) -> Self:
        """Return an adapter of `estimator`, which is fitted if `estimator` is."""
        adapter = cls(estimator)
        try:
            check_is_fitted(estimator)
        except NotFittedError:
            return adapter
        classes = estimator.classes_
        if isinstance(classes, list):
            names: list[Any] = [str(task) for task in range(len(classes))]
            adapter.tasks_ = Tasks(names, list(map(_convert_classes, classes)), "array")
        else:
            adapter.tasks_ = Tasks(["code"], [_convert_classes(classes)], "column")
        adapter.estimators_, adapter.vocabulary_ = [estimator], None
        return adapter

    def _fit(self, reports: Reports, labels: np.ndarray) -> None:
        self.estimators_: list[Any] = [
            self._fit_task(reports, column, classes) if len(classes) > 1 else None
            for column, classes in zip(labels.T, self.tasks_.classes, strict=True)
        ]
        # AutoCoder needs a vocabulary to recognize a report that is unlike the training reports.
        self.vocabulary_: set[str] | None = (
            find_common_words(reports, _MIN_WORD_PATIENT_COUNT) or None
        )

    def _fit_task(self, reports: Reports, labels: np.ndarray, classes: np.ndarray) -> Any:
        rows = np.flatnonzero(labels != MISSING)
        reports, estimator = reports.take(rows), clone(self.estimator)
        X, y = self._convert_input(reports), _to_uniform_type(classes)[labels[rows]]
        needs_groups = isinstance(X, list) and accepts_groups(estimator, "fit")
        params = {"groups": reports.patients} if needs_groups else {}
        try:
            return fit_with_weights(estimator, X, y, reports.weights, **params)
        except ValueError as error:
            if not _quotes_text(str(error), reports):
                raise
        raise InputError(  # outside the handler, so that the original message is not chained
            f"{type(estimator).__name__} cannot be fitted on text. Put a vectorizer in front of "
            "it, as in make_pipeline(ReportVectorizer(), classifier)."
        )

    def _convert_input(self, reports: Reports) -> Any:
        return reports.frame if requires_frame(self.estimator) else reports.texts.tolist()

    def compute_log_proba(self, reports: Reports) -> list[np.ndarray]:
        if not len(reports):
            return [np.zeros((0, size), np.float32) for size in self.tasks_.sizes]
        X = self._convert_input(reports)
        if len(self.estimators_) < len(self.tasks_.names):
            probabilities = self.estimators_[0].predict_proba(X)
        else:
            probabilities = [
                np.ones((len(reports), 1)) if model is None else _predict_proba(model, X, classes)
                for model, classes in zip(self.estimators_, self.tasks_.classes, strict=True)
            ]
        floor = np.exp(UNKNOWN_CLASS_LOG_PROBA)
        return [np.log(np.maximum(task, floor)).astype(np.float32) for task in probabilities]

    def get_vocabulary(self) -> set[str] | None:
        return self.vocabulary_


def _quotes_text(message: str, reports: Reports) -> bool:
    """Return whether an error message has the start of a report, as some of numpy's do."""
    starts = (
        repr(text[:_QUOTE_LENGTH])[1:-1] for text in reports.texts if len(text) >= _QUOTE_LENGTH
    )
    return any(start in message for start in starts)


def _convert_classes(classes: np.ndarray) -> np.ndarray:
    return classes.astype(object) if classes.dtype.kind == "U" else classes


def _to_uniform_type(classes: np.ndarray) -> np.ndarray:
    """Convert numbers among text labels to text: scikit-learn raises for a mix."""
    return np.array(classes.tolist())


def _predict_proba(estimator: Any, X: Any, classes: np.ndarray) -> np.ndarray:
    """Return the probabilities in the order of `classes`."""
    columns = {label: index for index, label in enumerate(estimator.classes_.tolist())}
    order = [columns[label] for label in _to_uniform_type(classes).tolist()]
    return estimator.predict_proba(X)[:, order]
