"""Every score is a function of three counts per code: true positives, support and predictions."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from skpath._validation import MISSING, align_labels, check_reports
from skpath.exceptions import InputError


class Counts(NamedTuple):
    """Arrays of shape (..., classes). Macro F1 averages over the codes in `is_present`."""

    true_positives: np.ndarray
    support: np.ndarray
    predicted: np.ndarray
    is_present: np.ndarray


@dataclass(frozen=True)
class Outcome:
    """One model's predictions on one task, as class indices, on the labeled `rows`."""

    classes: np.ndarray
    rows: np.ndarray
    y_true: np.ndarray
    y_pred: np.ndarray

    @property
    def is_correct(self) -> np.ndarray:
        return self.y_true == self.y_pred

    def compute_counts(self, weights: np.ndarray | None = None) -> Counts:
        """Count each code's reports. A missing prediction is a false negative only."""

        def count_labels(labels: np.ndarray, selection: np.ndarray | slice) -> np.ndarray:
            selected_weights = None if weights is None else weights[self.rows][selection]
            return np.bincount(labels[selection], selected_weights, minlength=len(self.classes))

        has_prediction = self.y_pred != MISSING
        is_present = np.zeros(len(self.classes), dtype=bool)
        is_present[self.y_true] = is_present[self.y_pred[has_prediction]] = True
        return Counts(
            count_labels(self.y_true, self.is_correct),
            count_labels(self.y_true, slice(None)),
            count_labels(self.y_pred, has_prediction),
            is_present,
        )


def build_outcomes(y_true: Any, *predictions: Any) -> tuple[dict[Hashable, list[Outcome]], int]:
    """Return each task's outcome for each of `predictions`, and the number of reports."""
    outcomes = {}
    for task, (classes, (labels, *predicted)) in align_labels(y_true, *predictions).items():
        outcomes[task] = [make_outcome(classes, labels, y_pred) for y_pred in predicted]
    return outcomes, len(labels)


def make_outcome(classes: np.ndarray, y_true: np.ndarray, y_pred: np.ndarray) -> Outcome:
    """Select the rows that have a label in `y_true`."""
    if len(y_pred) != len(y_true):
        raise InputError(
            f"y_true has {len(y_true)} rows and the predictions have {len(y_pred)}; "
            "pass one prediction for each report, in the same order.",
            parameter="y_pred",
        )
    rows = np.flatnonzero(y_true != MISSING)
    return Outcome(classes, rows, y_true[rows], y_pred[rows])


def divide_safely(
    numerator: np.ndarray, denominator: np.ndarray, fill_value: float = np.nan
) -> np.ndarray:
    """Return the quotient, and `fill_value` where `denominator` is zero."""
    quotient = np.full(np.shape(numerator), fill_value)
    return np.divide(numerator, denominator, out=quotient, where=denominator != 0)


def compute_per_code_f1(counts: Counts) -> np.ndarray:
    return divide_safely(2 * counts.true_positives, counts.support + counts.predicted, 0.0)


def compute_accuracy(counts: Counts) -> np.ndarray:
    return divide_safely(counts.true_positives.sum(-1), counts.support.sum(-1))


def compute_micro_f1(counts: Counts) -> np.ndarray:
    total = (counts.support + counts.predicted).sum(-1)
    return divide_safely(2 * counts.true_positives.sum(-1), total)


def compute_macro_f1(counts: Counts) -> np.ndarray:
    total = (compute_per_code_f1(counts) * counts.is_present).sum(-1)
    return np.where(counts.support.any(-1), divide_safely(total, counts.is_present.sum(-1)), np.nan)


METRICS: dict[str, Callable[[Counts], np.ndarray]] = {
    "accuracy": compute_accuracy,
    "micro_f1": compute_micro_f1,
    "macro_f1": compute_macro_f1,
}


def average_over_tasks(scores: Iterable[np.ndarray]) -> np.ndarray:
    """Return the mean of the finite `scores`, or NaN if there is none."""
    table = np.array(list(scores))
    return divide_safely(np.nansum(table, axis=0), np.isfinite(table).sum(axis=0))


def compute_mean_score(
    metric: str,
    y_true: Any,
    y_pred: Any,
    sample_weight: ArrayLike | None = None,
    task: Hashable = None,
) -> float:
    """Score `task`, or average the score over all tasks that have a labeled row."""
    outcomes, report_count = build_outcomes(y_true, y_pred)
    if task is not None and task not in outcomes:
        raise InputError(
            f"{{parameter}} must be None or one of y's tasks, {list(outcomes)}; got {task!r}.",
            parameter="task",
        )
    weights = None if sample_weight is None else _check_weights(sample_weight, report_count)
    selected = outcomes.values() if task is None else [outcomes[task]]
    scores = (METRICS[metric](outcome.compute_counts(weights)) for (outcome,) in selected)
    return float(average_over_tasks(scores))


def compute_mean_accuracy(
    y_true: Any, y_pred: Any, sample_weight: ArrayLike | None = None
) -> float:
    """Return the accuracy on the labeled cells, averaged over tasks."""
    return compute_mean_score("accuracy", y_true, y_pred, sample_weight)


def _check_weights(sample_weight: ArrayLike, report_count: int) -> np.ndarray | None:
    """Validate `sample_weight` by the rules of `fit`."""
    return check_reports([""] * report_count, sample_weight=sample_weight, limits=False).weights
