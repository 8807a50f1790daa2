"""`ReportClassifier`."""

from contextlib import nullcontext
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from skpath._text import TrainingRecord, cache_texts
from skpath._validation import Reports, Tasks, check_index_order, encode_labels
from skpath.base._estimator import ReportEstimator
from skpath.base._protocol import ClassifierProtocol, normalize_log_proba
from skpath.metrics import compute_mean_accuracy


class ReportClassifier(ClassifierProtocol, ClassifierMixin, ReportEstimator):
    """The base class of multi-task classifiers of reports.

    A subclass implements ``_fit(reports, labels)`` and ``compute_log_proba(reports)``. It inherits
    input validation, missing labels, `groups`, `sample_weight` and the rollback of a failed fit,
    and works in `EnsembleClassifier`, `CaseContextClassifier`, `AutoCoder` and `explain`.
    `skpath.base` exports the types that it receives.

    Attributes
    ----------
    tasks_ : Tasks
        The names, sorted classes and class counts (``sizes``) of the tasks. Set before `_fit`.

    Examples
    --------
    >>> import numpy as np
    >>> from skpath.base import MISSING, ReportClassifier
    >>> class PriorClassifier(ReportClassifier):
    ...     def _fit(self, reports, labels):
    ...         self.counts_ = [np.bincount(task[task != MISSING]) for task in labels.T]
    ...     def compute_log_proba(self, reports):
    ...         return [np.tile(np.log(n / n.sum()), (len(reports), 1)) for n in self.counts_]
    >>> model = PriorClassifier().fit(["a", "b", "c", "d"], ["C50.9", "C50.9", "C34.1", None])
    >>> model.predict(["e"]).tolist()
    ['C50.9']
    """

    __metadata_request__fit: ClassVar = {"sample_weight": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    tasks_: Tasks

    def _fit(self, reports: Reports, labels: np.ndarray) -> None:
        """Set the fitted attributes. A subclass must implement this.

        Parameters
        ----------
        reports : Reports
            The validated input. ``reports.weights`` is None or positive.
        labels : ndarray of shape (n_reports, n_tasks)
            Indices into ``tasks_.classes``, and `MISSING` for a missing label.
        """
        raise NotImplementedError(f"{type(self).__name__} must implement _fit.")

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Fit the classifier. If the fit fails, an earlier fit is restored.

        Parameters
        ----------
        X : strings or frame
            The reports, or a frame with ``text`` and optionally ``tumor_id``, ``patient_id``,
            ``date`` and ``source``.
        y : array-like or frame
            One column of labels, or a column for each task. A blank cell is a missing label.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.
        sample_weight : array-like, optional
            The weight of each report in the loss. A report with weight 0 is removed.

        Returns
        -------
        self : object
        """
        cache = cache_texts() if self.get_subestimator_templates() else nullcontext()
        with cache, self._manage_fit(X, groups, sample_weight, y) as reports:
            self.tasks_, labels = encode_labels(y, reports)
            if reports.weights is not None and not reports.weights.all():
                rows = np.flatnonzero(reports.weights)
                reports = reports.take(rows)
                self.tasks_, labels = encode_labels(
                    self.tasks_.decode_labels(labels[rows]), reports
                )
            self.training_record_ = TrainingRecord.from_reports(reports.texts, self.tasks_)
            self._fit(reports, labels)
        return self

    def get_training_record(self) -> TrainingRecord | None:
        """Return the salted digests that identify the training reports, if the fit stored them."""
        return vars(self).get("training_record_")

    @property
    def classes_(self) -> np.ndarray | list[np.ndarray]:
        """The sorted labels: an array for one task, a list of arrays for several."""
        return self.tasks_.unwrap(self.tasks_.classes)

    def predict(self, X: Any, groups: Any = None) -> Any:
        """Predict the most probable codes of each report.

        Parameters
        ----------
        X : strings or frame
            The reports.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.

        Returns
        -------
        codes : ndarray or DataFrame
            Shaped like the `y` of `fit`. Row i corresponds to row i of `X`.
        """
        reports = self._check_fitted_input(X, groups)
        return self.tasks_.decode(self.predict_class_indices(reports), reports.frame.index)

    def predict_proba(self, X: Any, groups: Any = None) -> Any:
        """Predict the probability of every code, in the order of `classes_`.

        Parameters
        ----------
        X : strings or frame
            The reports.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.

        Returns
        -------
        probabilities : ndarray of shape (n_reports, n_classes), or a list with one for each task
        """
        reports = self._check_fitted_input(X, groups)
        probabilities = self._apply_in_chunks(
            lambda chunk: list(map(normalize_log_proba, self.compute_log_proba(chunk))), reports
        )
        return self.tasks_.unwrap(probabilities)

    def score(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> float:
        """Compute the accuracy on the labeled cells, averaged over tasks.

        Parameters
        ----------
        X : strings or frame
            The reports.
        y : array-like or frame
            The true labels. A frame's columns are matched to the tasks by name.
        sample_weight : array-like, optional
            The weight of each report.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.

        Returns
        -------
        accuracy : float
        """
        check_index_order(X, y)
        return compute_mean_accuracy(y, self.predict(X, groups), sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
