"""Score multi-task predictions with missing labels during training."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score, check_scoring, f1_score

from skpath._validation import MISSING


def compute_validation_scores(
    y_true: np.ndarray, y_pred: np.ndarray, sample_weight: np.ndarray | None
) -> dict[str, float]:
    """Return the accuracy and macro F1 of (reports, tasks) class indices, averaged over tasks."""
    accuracies, f1_scores = [], []
    for task, rows in _iter_labeled_rows(y_true):
        weights = None if sample_weight is None else sample_weight[rows]
        pair = y_true[rows, task], y_pred[rows, task]
        accuracies.append(accuracy_score(*pair, sample_weight=weights))
        f1_scores.append(f1_score(*pair, average="macro", sample_weight=weights))
    return {
        "valid_accuracy": float(np.mean(accuracies)),
        "valid_macro_f1": float(np.mean(f1_scores)),
    }


def score_tasks(scoring: Any, net: Any, X: Any, y: np.ndarray | None) -> float:
    """Apply a single-task scorer to the labeled rows of each task, and return the mean."""
    if y is None:  # the callback has use_caching=False
        y = np.concatenate([labels.cpu().numpy() for _, labels in net.get_iterator(X)])
    probabilities, scores = net.predict_proba(X), []
    for task, rows in _iter_labeled_rows(y):
        classifier = _TaskClassifier(net, probabilities[task][rows])
        scores.append(check_scoring(classifier, scoring)(classifier, X, y[rows, task]))
    return float(np.mean(scores))


def _iter_labeled_rows(labels: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    return ((task, rows) for task, rows in enumerate(labels.T != MISSING) if rows.any())


class _TaskClassifier(ClassifierMixin, BaseEstimator):
    """Presents one task's predictions to a scorer. Other public attributes are those of `net`."""

    def __init__(self, net: Any, probabilities: np.ndarray) -> None:
        self.net, self.probabilities = net, probabilities
        self.classes_ = np.arange(probabilities.shape[1])

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.probabilities

    def predict(self, X: Any) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.net, name)
