"""Assign groups of reports to cross-validation folds, and predict out of fold."""

import heapq
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from skpath._meta.subestimators import predict_subestimator_log_proba
from skpath._text import compute_split_groups
from skpath._validation import MISSING, Reports, Tasks
from skpath.exceptions import InputError

# Out-of-fold prediction samples at most this many split groups, and stops after the second count.
_MAX_GROUP_COUNT = 20_000
_SUFFICIENT_GROUP_COUNT = 1_500
_MIN_GROUP_COUNT = 30


def assign_folds(
    groups: np.ndarray, n_splits: int, rng: np.random.RandomState | None
) -> np.ndarray:
    """Return each row's fold: groups are assigned, largest first, to the smallest fold.

    Groups of equal size keep their order unless `rng` shuffles them. Ties between folds are broken
    by a fixed pseudo-random sequence, since round-robin would alias with any period in the labels.
    """
    groups = pd.factorize(groups)[0]
    sizes = np.bincount(groups)
    if len(sizes) < n_splits:
        raise InputError(
            f"{n_splits} folds need at least {n_splits} tumors (patients, when they are known), "
            f"and there are {len(sizes)}. Use fewer folds, and make placeholder IDs blank.",
            parameter="n_splits",
        )
    order = np.arange(len(sizes)) if rng is None else rng.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    ties = (rng or np.random.RandomState(6)).random_sample(len(sizes))
    loads = [(0, 0.0, fold) for fold in range(n_splits)]
    folds = np.empty(len(sizes), dtype=np.intp)
    for group, size, tie in zip(order, sizes[order].tolist(), ties.tolist(), strict=True):
        load, _, fold = loads[0]
        folds[group] = fold
        heapq.heapreplace(loads, (load + size, tie, fold))
    return folds[groups]


def predict_out_of_fold(
    fit: Callable[[Reports, np.ndarray], Any],
    reports: Reports,
    tasks: Tasks,
    labels: np.ndarray,
    n_folds: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Predict each split group by a model that `fit` trained on the other folds.

    Returns the predicted rows, ascending, and their log-probabilities with the tasks concatenated.
    To bound the cost, a large corpus is sampled, and the folds stop once enough groups are
    predicted. A fold is skipped if the others have no label for some task.
    """
    # A corpus of a few stock sentences, each in many patients, is split by patient.
    min_group_count = min((reports.patients.max() + 1) // 4, _MIN_GROUP_COUNT)
    groups = compute_split_groups(reports, max(n_folds, min_group_count))
    group_count = groups.max() + 1
    sample = np.flatnonzero(rng.permutation(group_count)[groups] < _MAX_GROUP_COUNT)
    reports, labels, groups = reports.take(sample), labels[sample], groups[sample]
    log_proba = np.empty((len(sample), sum(tasks.sizes)), np.float32)
    is_predicted = np.zeros(len(sample), dtype=bool)
    if (n_folds := min(n_folds, group_count)) > 1:
        folds = assign_folds(groups, n_folds, np.random.RandomState(rng.integers(2**31)))
        for is_test in (folds == fold for fold in range(n_folds)):
            if len(np.unique(groups[is_predicted])) >= _SUFFICIENT_GROUP_COUNT:
                break
            if (labels[~is_test] != MISSING).any(axis=0).all():
                model = fit(reports.take(np.flatnonzero(~is_test)), labels[~is_test])
                log_proba[is_test] = np.hstack(
                    predict_subestimator_log_proba(model, reports, tasks, is_test)
                )
                is_predicted |= is_test
    return sample[is_predicted], log_proba[is_predicted]
