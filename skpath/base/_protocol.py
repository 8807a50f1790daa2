"""The methods through which meta-estimators and `explain` use a classifier."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from skpath._text import compute_occlusion_weights
from skpath._utils import compute_class_contrasts
from skpath._validation import Reports, apply_in_chunks, check_reports, mark_derived_texts


class ContextScope(IntEnum):
    """The reports that a row's prediction can depend on: its own, earlier ones, or its case."""

    OWN = 0
    EARLIER = 1
    CASE = 2


class TokenAttributions(NamedTuple):
    """Token weights for one class in each report and task, concatenated with offsets.

    `tokens` has shape (tokens, tasks), and report r has ``tokens[offsets[r]:offsets[r + 1]]``.
    `probabilities`, of those classes, has shape (reports, tasks).
    """

    tokens: np.ndarray
    offsets: np.ndarray
    probabilities: np.ndarray


class ClassifierProtocol:
    """The protocol of `ReportClassifier`. Only `compute_log_proba` has no default."""

    def compute_log_proba(self, reports: Reports) -> list[np.ndarray]:
        """Compute log-probabilities. A subclass must implement this.

        Parameters
        ----------
        reports : Reports
            The validated input.

        Returns
        -------
        log_proba : list of ndarray
            For each task, finite values of shape (n_reports, n_classes).
        """
        raise NotImplementedError(f"{type(self).__name__} must implement compute_log_proba.")

    def has_embeddings(self) -> bool:
        """Return whether `predict_with_embeddings` returns embeddings. Valid before `fit`."""
        return False

    def predict_with_embeddings(
        self, reports: Reports
    ) -> tuple[list[np.ndarray], np.ndarray | None]:
        """Return the log-probabilities and, from the same pass, the embeddings or None."""
        return self.compute_log_proba(reports), None

    def predict_class_indices(self, reports: Reports) -> list[np.ndarray]:
        """Return the index of each report's most probable class, for each task."""
        return self._apply_in_chunks(
            lambda chunk: [task.argmax(axis=1) for task in self.compute_log_proba(chunk)], reports
        )

    def compute_token_attributions(
        self, texts: list[str], class_indices: np.ndarray, alone: bool = False
    ) -> TokenAttributions:
        """Return each token's evidence for `class_indices`, of shape (reports, tasks).

        An index of -1 gets zeros. `alone` is True for reports that are predicted without context.
        The default is occlusion, which predicts once for each distinct word of a report.
        """

        def predict(variants: list[str]) -> list[np.ndarray]:
            return self.compute_log_proba(check_reports(mark_derived_texts(variants)))

        weights, offsets = compute_occlusion_weights(predict, texts, class_indices)
        _, probabilities = compute_class_contrasts(predict(texts), class_indices)
        return TokenAttributions(weights, offsets, probabilities)

    def get_vocabulary(self) -> set[str] | None:
        """Return the tokens that the fitted classifier knows, or None if it reads any token."""
        return None

    def get_context_scope(self) -> ContextScope:
        """Return which reports of its tumor a prediction depends on. Valid before `fit`."""
        return ContextScope.OWN

    def find_rows_without_context(self, reports: Reports) -> np.ndarray:
        """Return a mask of the reports for which a context model bypasses its context layers."""
        return np.zeros(len(reports), dtype=bool)

    def find_ignored_rows(self, reports: Reports) -> np.ndarray:
        """Return a mask of the reports, such as cover pages, that affect no prediction.

        A context model gives each of them the prediction of another report of its tumor.
        """
        return np.zeros(len(reports), dtype=bool)

    def can_fine_tune(self) -> bool:
        """Return whether the classifier has `start_fine_tuning`, for ``end_to_end=True``."""
        return False

    def get_subestimator_templates(self) -> list[Any]:
        """Return the estimators among the parameters, which `fit` clones unless they are frozen."""
        return []

    def get_subestimators(self) -> list[Any]:
        """Return the fitted estimators that this one predicts with."""
        return []

    def can_predict_in_chunks(self) -> bool:
        """Return whether a prediction depends only on the rows of its patient in the input."""
        return True

    def _apply_in_chunks(
        self, function: Callable[[Reports], list[np.ndarray]], reports: Reports
    ) -> list[np.ndarray]:
        if self.can_predict_in_chunks():
            return apply_in_chunks(function, reports)
        return function(reports)


def normalize_log_proba(log_proba: np.ndarray) -> np.ndarray:
    """Convert log-probabilities to float64 rows that sum to 1."""
    proba = np.exp(log_proba, dtype=np.float64)
    proba /= proba.sum(axis=1, keepdims=True)
    return proba
