"""One model's scores, by task and by code."""

from typing import Any

import numpy as np
import pandas as pd

from skpath._validation import MISSING, align_labels
from skpath.icdo import infer_task_kind, parse_code
from skpath.metrics._scores import (
    METRICS,
    Counts,
    Outcome,
    build_outcomes,
    compute_macro_f1,
    compute_per_code_f1,
    divide_safely,
    make_outcome,
)

MAX_TAIL_COUNT = 10
"""A code is in the tail when it has at most this many training reports (Rios et al., 2021)."""


def report(y_true: Any, y_pred: Any, y_train: Any = None) -> pd.DataFrame:
    """Score predicted codes, task by task.

    Only labeled rows count, and a missing prediction is wrong. Macro F1 averages
    over the codes in those rows' labels or predictions, as scikit-learn does.

    Parameters
    ----------
    y_true : array-like or frame
        The true labels: one column, or a column for each task.
    y_pred : array-like or frame
        The predictions. Rows are matched by position, and a frame's columns by name.
    y_train : array-like or frame, optional
        The training labels, which determine what codes are rare.

    Returns
    -------
    scores : DataFrame
        Indexed by task, with ``n`` (labeled rows), ``accuracy``, ``micro_f1``, ``macro_f1``,
        ``tail_macro_f1`` (over codes with ten training reports or fewer; NaN without `y_train`)
        and ``parent_accuracy`` (C50.4 as C50, 8507 as 850; NaN for a task that is not ICD-O-3
        codes). A task with no labeled row has NaN scores.

    Examples
    --------
    >>> from skpath import metrics
    >>> scores = metrics.report(["C50.4", "C34.1", None], ["C50.9", "C34.1", "C18.7"])
    >>> scores.loc["code", ["n", "accuracy", "parent_accuracy"]].tolist()
    [2.0, 0.5, 1.0]
    """
    aligned = align_labels(y_true, y_pred, *([] if y_train is None else [y_train]))
    rows = [_score_task(classes, *indices) for classes, indices in aligned.values()]
    return pd.DataFrame(rows, index=pd.Index(list(aligned), name="task", tupleize_cols=False))


def per_code(y_true: Any, y_pred: Any) -> pd.DataFrame:
    """Score predicted codes, code by code.

    Parameters
    ----------
    y_true : array-like or frame
        The true labels: one column, or a column for each task.
    y_pred : array-like or frame
        The predictions. Rows are matched by position, and a frame's columns by name.

    Returns
    -------
    scores : DataFrame
        ``task``, ``code``, ``n`` (true reports), ``precision``, ``recall`` and ``f1``, for each
        code among the labels or predictions of the labeled rows. 0 / 0 is 0, as in scikit-learn.
    """
    tables = []
    for task, (outcome,) in build_outcomes(y_true, y_pred)[0].items():
        counts = outcome.compute_counts()
        columns = {
            "task": [task] * len(outcome.classes),
            "code": pd.Series(outcome.classes, dtype=object),
            "n": counts.support,
            "precision": divide_safely(counts.true_positives, counts.predicted, 0.0),
            "recall": divide_safely(counts.true_positives, counts.support, 0.0),
            "f1": compute_per_code_f1(counts),
        }
        tables.append(pd.DataFrame(columns)[counts.is_present])
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)


def _score_task(
    classes: np.ndarray, y_true: np.ndarray, y_pred: np.ndarray, y_train: np.ndarray | None = None
) -> dict[str, float]:
    outcome = make_outcome(classes, y_true, y_pred)
    counts = outcome.compute_counts()
    return {
        "n": len(outcome.rows),
        **{name: float(metric(counts)) for name, metric in METRICS.items()},
        "tail_macro_f1": np.nan if y_train is None else _compute_tail_macro_f1(counts, y_train),
        "parent_accuracy": _compute_parent_accuracy(outcome),
    }


def _compute_tail_macro_f1(counts: Counts, y_train: np.ndarray) -> float:
    is_rare = (
        np.bincount(y_train[y_train != MISSING], minlength=len(counts.is_present)) <= MAX_TAIL_COUNT
    )
    return float(compute_macro_f1(counts._replace(is_present=counts.is_present & is_rare)))


def _compute_parent_accuracy(outcome: Outcome) -> float:
    """Score the parent codes. A label such as "not cancer" has none, and matches only itself."""
    if infer_task_kind(outcome.classes[np.unique(outcome.y_true)]) is None:
        return np.nan
    codes = map(parse_code, outcome.classes)
    names = [code.parent if code else index for index, code in enumerate(codes)]
    parents = np.append(pd.factorize(np.array(names, dtype=object))[0], MISSING)
    return float(np.mean(parents[outcome.y_true] == parents[outcome.y_pred]))
