"""Intervals and tests that account for the correlation between reports of one tumor."""

from collections.abc import Hashable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from skpath._utils import check_choice, check_count
from skpath._validation import assign_singleton_ids, factorize_ids
from skpath.exceptions import InputError
from skpath.metrics._resampling import (
    compute_accuracy_p_value,
    compute_bootstrap_scores,
    compute_macro_f1_p_value,
    compute_percentile_interval,
)
from skpath.metrics._scores import METRICS, build_outcomes

_COMPARED_METRICS = ("accuracy", "macro_f1")
_DRAW_COUNT = 1000


def compare(
    y_true: Any, predictions: Mapping[Any, Any], groups: Any = None, random_state: Any = None
) -> pd.DataFrame:
    """Compare models by accuracy and macro F1, with 95% intervals and tests against the first.

    Parameters
    ----------
    y_true : array-like or frame
        The true labels: one column, or a column for each task.
    predictions : dict
        Each model's name and predictions. The first is the baseline.
    groups : array-like, optional
        Tumor IDs, or patient IDs where tumors are numbered per patient. A row without an ID is a
        tumor of its own.
    random_state : int or RandomState, optional
        Seeds the resampling.

    Returns
    -------
    table : DataFrame
        ``model``, ``task``, ``metric``, ``value``, ``low``, ``high`` and ``p_value``, with models
        and tasks in the order given. Intervals are those of `bootstrap_interval`. The p-value is
        two-sided, NaN for the baseline, and not adjusted for the number of tests. For accuracy it
        is `mcnemar`'s. For macro F1 it comes from 1,000 random swaps of the two models' predictions
        on whole tumors, so it is never below 1 / 1001.
    """
    if not isinstance(predictions, Mapping) or not predictions:
        raise InputError(
            '{parameter} must be a dict of predictions by model, such as {"svm": codes}.',
            parameter="predictions",
        )
    outcomes, report_count = build_outcomes(y_true, *predictions.values())
    tumors, rng = _encode_groups(groups, report_count), check_random_state(random_state)
    pairs = list(product(enumerate(predictions), outcomes))
    scored = [outcomes[task][index] for (index, _), task in pairs]
    all_draws = compute_bootstrap_scores(scored, _COMPARED_METRICS, tumors, _DRAW_COUNT, rng)
    rows: list[tuple[Hashable, ...]] = []
    for ((index, model), task), outcome, draws in zip(pairs, scored, all_draws, strict=True):
        baseline, p_values = outcomes[task][0], (np.nan, np.nan)
        if index:
            p_values = (
                compute_accuracy_p_value(baseline, outcome, tumors),
                compute_macro_f1_p_value(baseline, outcome, tumors, _DRAW_COUNT, rng),
            )
        for metric, scores, p_value in zip(_COMPARED_METRICS, draws, p_values, strict=True):
            value = float(METRICS[metric](outcome.compute_counts()))
            rows.append((model, task, metric, value, *compute_percentile_interval(scores), p_value))
    return pd.DataFrame(
        rows, columns=["model", "task", "metric", "value", "low", "high", "p_value"]
    )


def bootstrap_interval(
    y_true: Any,
    y_pred: Any,
    metric: str = "accuracy",
    groups: Any = None,
    n_draws: int = _DRAW_COUNT,
    random_state: Any = None,
) -> tuple[float, float]:
    """Compute a 95% interval for a score, by drawing whole tumors with replacement.

    It is the percentile interval. Draws omit rare codes, which biases their macro F1 upward and
    reduces its variance, so they are first centered on the observed score, and scaled to the
    jackknife's standard error if that is larger.

    Parameters
    ----------
    y_true : array-like or frame
        The true labels. With several tasks, the interval is for the mean of their scores.
    y_pred : array-like or frame
        The predictions.
    metric : {"accuracy", "micro_f1", "macro_f1"}, default="accuracy"
        The score, as in `report`.
    groups : array-like, optional
        Tumor IDs, or patient IDs where tumors are numbered per patient. A row without an ID is a
        tumor of its own.
    n_draws : int, default=1000
        The number of bootstrap samples.
    random_state : int or RandomState, optional
        Seeds the draws.

    Returns
    -------
    low, high : float
        NaN when a task's labeled rows are all of one tumor, or no row is labeled.
    """
    check_choice("metric", metric, METRICS)
    check_count("n_draws", n_draws, min_value=2)
    outcomes, report_count = build_outcomes(y_true, y_pred)
    tumors, rng = _encode_groups(groups, report_count), check_random_state(random_state)
    scored = [outcome for (outcome,) in outcomes.values() if len(outcome.rows)]
    if not scored:
        return np.nan, np.nan
    draws = compute_bootstrap_scores(scored, [metric], tumors, n_draws, rng)[:, 0]
    return compute_percentile_interval(draws.mean(axis=0))


def mcnemar(y_true: Any, a: Any, b: Any, groups: Any = None) -> float:
    """Test whether two models differ in accuracy on one task.

    Without IDs this is McNemar's exact test. With IDs the unit is the tumor: it is an exact
    sign-flip test on each tumor's number of correct predictions by `a` minus that by `b`.

    Parameters
    ----------
    y_true : array-like
        The true labels of one task. Unlabeled rows are ignored.
    a, b : array-like
        The two models' predictions.
    groups : array-like, optional
        Tumor IDs, or patient IDs where tumors are numbered per patient. A row without an ID is a
        tumor of its own.

    Returns
    -------
    p_value : float
        Two-sided; NaN when no row is labeled.
    """
    outcomes, report_count = build_outcomes(y_true, a, b)
    if len(outcomes) > 1:
        raise InputError(
            f"mcnemar tests one task, and {{parameter}} has {list(outcomes)}. "
            "Pass one column, or use metrics.compare.",
            parameter="y_true",
        )
    ((first, second),) = outcomes.values()
    return compute_accuracy_p_value(first, second, _encode_groups(groups, report_count))


def _encode_groups(groups: Any, report_count: int) -> np.ndarray:
    if groups is None:
        return np.arange(report_count)
    ids = factorize_ids(groups)
    if len(ids) != report_count:
        raise InputError(
            f"{{parameter}} has {len(ids)} IDs for {report_count} reports; pass one for each.",
            parameter="groups",
        )
    return assign_singleton_ids(ids)
