"""Estimate the accuracy of accepted codes, and test whether it is below the target."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betainc, betaincinv

from skpath._utils import check_number
from skpath._validation import assign_singleton_ids, factorize_ids
from skpath.exceptions import InputError

_COLUMNS = {
    "task": object,
    "code_count": int,
    "patient_count": int,
    "accuracy": float,
    "lower": float,
    "upper": float,
    "p_value": float,
}


def assess_accuracy(
    is_correct: pd.DataFrame,
    patients: ArrayLike | None = None,
    target_accuracy: float = 0.97,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Test whether the accepted codes of any task are less accurate than `target_accuracy`.

    Parameters
    ----------
    is_correct : DataFrame
        A column for each task: whether the accepted code is right. Missing where no code was
        accepted or the label is unknown.
    patients : array-like, optional
        The patient or tumor of each row, whose codes may be wrong together. By default, and for a
        missing ID, a row is its own patient.
    target_accuracy : float, default=0.97
    confidence : float, default=0.95
        The level of the intervals. If every task meets the target, any is found below it with a
        probability of at most about ``1 - confidence``.

    Returns
    -------
    assessment : DataFrame
        ``task``, ``code_count``, ``patient_count``, ``accuracy`` with its interval ``lower`` to
        ``upper``, ``p_value`` (adjusted for the number of tasks) and ``below_target``.

    Examples
    --------
    >>> import pandas as pd
    >>> from skpath.registry import assess_accuracy
    >>> is_correct = pd.DataFrame({"subsite": [True] * 97 + [False] * 3})
    >>> assess_accuracy(is_correct, target_accuracy=0.995)["below_target"].tolist()
    [True]
    """
    check_guarantee(target_accuracy, confidence)
    row_count = len(is_correct)
    numbers = np.arange(row_count) if patients is None else factorize_ids(patients, is_scoped=True)
    if len(numbers) != row_count:
        raise InputError(
            f"{{parameter}} has {len(numbers)} IDs for {row_count} rows.", parameter="patients"
        )
    table = estimate_accuracy(
        is_correct, assign_singleton_ids(numbers), np.ones(row_count), target_accuracy, confidence
    )
    return adjust_p_values(table, np.zeros(len(table)), confidence)


def check_guarantee(target_accuracy: object, confidence: object) -> None:
    """Raise `InputError` unless both are probabilities."""
    check_number("target_accuracy", target_accuracy, "(0, 1)")
    check_number("confidence", confidence, "(0, 1)")


def estimate_accuracy(
    is_correct: pd.DataFrame,
    patients: np.ndarray,
    weights: np.ndarray,
    target_accuracy: float,
    confidence: float,
) -> pd.DataFrame:
    """Return each task's weighted accuracy, with its interval and unadjusted p-value.

    Both are Clopper and Pearson's, at an effective sample size that counts a patient once. They
    are exact if all patients have the same weight and a patient's codes are wrong together.
    """
    rows, tail = [], (1 - confidence) / 2
    for task, column in is_correct.items():
        values = column.astype("Float64").to_numpy(dtype=float, na_value=np.nan)
        if not (is_known := ~np.isnan(values)).any():
            rows.append((task, 0, 0, np.nan, np.nan, np.nan, np.nan))
            continue
        numbers = pd.factorize(patients[is_known])[0]
        right, wrong = (
            np.bincount(numbers, (weights * outcomes)[is_known])
            for outcomes in (values, 1 - values)
        )
        # Errors that concentrate in large patients vary more than the patients' sizes imply.
        size = max(_compute_weighted_size(right + wrong), _compute_weighted_size(wrong))
        successes, errors = right.sum() / size, wrong.sum() / size
        lower = betaincinv(successes, errors + 1, tail) if successes else 0.0
        upper = betaincinv(successes + 1, errors, 1 - tail) if errors else 1.0
        p_value = betainc(errors, successes + 1, 1 - target_accuracy) if errors else 1.0
        accuracy = successes / (successes + errors)
        rows.append((task, len(numbers), len(right), accuracy, lower, upper, p_value))
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def adjust_p_values(table: pd.DataFrame, families: ArrayLike, confidence: float) -> pd.DataFrame:
    """Apply Bonferroni's correction, with one level for each family, and add `below_target`."""
    tests = table["p_value"].groupby(np.asarray(families))
    p_values = table["p_value"] * tests.transform("count") * (tests.count() > 0).sum()
    return table.assign(p_value=p_values.clip(upper=1), below_target=p_values <= 1 - confidence)


def _compute_weighted_size(sizes: np.ndarray) -> float:
    """Return the mean of `sizes`, each weighted by itself."""
    return float(sizes @ sizes / sizes.sum()) if sizes.any() else 0.0
