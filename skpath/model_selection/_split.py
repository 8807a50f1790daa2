"""Splits that keep each patient or tumor, and the copies of a text, on one side."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from skpath._meta import assign_folds
from skpath._text import compute_split_groups
from skpath._utils import check_choice, check_count
from skpath._validation import (
    Reports,
    check_id_column,
    check_reports,
    compute_date_keys,
    is_frame,
    is_numeric_date,
    to_pandas,
)
from skpath.exceptions import InputError, warn

_ID_COLUMNS = ("tumor_id", "patient_id")


class TumorKFold(BaseCrossValidator):
    """K folds of nearly equal size that keep each tumor, and each known patient, whole.

    IDs come from the columns ``tumor_id`` and ``patient_id`` of `X`, or from `groups`. A row
    without an ID is a tumor of its own. Copies of a text stay in one fold too, unless the text is
    boilerplate. Adjacent tumors get different folds, so rows sorted by label need no shuffling.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    shuffle : bool, default=False
        Assign the tumors in random order.
    random_state : int or RandomState, optional
        Seeds the shuffle.

    Examples
    --------
    >>> from skpath import TumorKFold
    >>> splits = TumorKFold(2).split(["a", "b", "c", "d"], groups=["T1", "T2", "T1", "T2"])
    >>> sorted(test.tolist() for _, test in splits)
    [[0, 2], [1, 3]]
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(self, n_splits: int = 5, shuffle: bool = False, random_state: Any = None) -> None:
        check_count("n_splits", n_splits, min_value=2)
        check_choice("shuffle", shuffle, (True, False))
        if random_state is not None and not shuffle:
            raise InputError(
                "{parameter} has no effect unless shuffle=True; set both or neither.",
                parameter="random_state",
            )
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state

    def split(
        self, X: Any, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the indices of each fold's training and test rows.

        Parameters
        ----------
        X : strings, frame or matrix
            The reports, or features made of them. Only the text and the IDs are read.
        y : ignored
            Present for scikit-learn's API.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.

        Yields
        ------
        train, test : ndarray of int
        """
        rng = check_random_state(self.random_state) if self.shuffle else None
        reports = _check_split_input(X, groups, _ID_COLUMNS)
        folds = assign_folds(compute_split_groups(reports, self.n_splits), self.n_splits, rng)
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds.

        Parameters
        ----------
        X, y, groups : ignored
            Present for scikit-learn's API.

        Returns
        -------
        n_splits : int
        """
        return self.n_splits


def temporal_split(X: Any, cutoff: Any, groups: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """Train on the past and test on the future, keeping each tumor and patient whole.

    A tumor with any report on or after `cutoff` goes to the test side, with the other tumors of
    its patient and those that hold a copy of its reports. So does one with an undated report,
    with a warning. Every training report is therefore dated before `cutoff`.

    Parameters
    ----------
    X : frame
        The reports, with a ``date`` column and optionally ``tumor_id`` and ``patient_id``.
    cutoff : datetime, ISO text or number
        The start of the test period: a number if the dates are numbers, and not otherwise.
        Without a time zone, it takes that of a datetime column, or else UTC.
    groups : array-like, optional
        Tumor IDs; shorthand for ``X["tumor_id"]``.

    Returns
    -------
    train, test : ndarray of int
        Row indices, for ``X.iloc``.
    """
    reports = _check_split_input(X, groups, (*_ID_COLUMNS, "date"))
    is_undated = np.isposinf(reports.dates)
    if is_undated.all():
        raise InputError(
            'temporal_split needs dates: pass a frame with a filled "date" column.', column="date"
        )
    is_late = reports.dates >= _compute_cutoff_key(cutoff, reports.frame["date"])
    split_groups = compute_split_groups(reports)
    test = np.isin(split_groups, split_groups[is_late])
    if test.all():
        raise InputError(
            "No tumor is wholly dated before cutoff; choose a later cutoff.", parameter="cutoff"
        )
    if not (is_late & ~is_undated).any():
        raise InputError(
            "No report is dated on or after cutoff; choose an earlier cutoff.", parameter="cutoff"
        )
    if is_undated.any():
        warn(
            f"{is_undated.sum()} report(s) have no date, so their tumors go to the test side: "
            "{rows}.",
            column="date",
            rows=is_undated,
        )
    return np.flatnonzero(~test), np.flatnonzero(test)


def _compute_cutoff_key(cutoff: Any, dates: pd.Series) -> float:
    column = pd.Series([cutoff])
    if not np.isfinite(key := compute_date_keys(column, "cutoff")[0]):
        raise InputError(
            "cutoff is missing; pass the first date of the test period.", parameter="cutoff"
        )
    if is_numeric_date(column) != is_numeric_date(dates):
        kind = "a number" if is_numeric_date(dates) else "a datetime or ISO text (2021-03-04)"
        raise InputError(
            f'cutoff must be {kind}, like the values of X["date"].', parameter="cutoff"
        )
    zone = getattr(getattr(dates, "dt", None), "tz", None)
    if zone is not None and (moment := pd.Timestamp(cutoff)).tz is None:
        return moment.tz_localize(zone, ambiguous=True, nonexistent="shift_forward").timestamp()
    return float(key)


def _check_split_input(X: Any, groups: Any, columns: tuple[str, ...]) -> Reports:
    """Validate `columns` of `X`, and keep its text if it has any. `X` may also be features."""
    if is_frame(X):
        table = to_pandas(X)
    elif isinstance(X, pd.Series):
        table = X.to_frame("text")
    elif isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1:
        table = pd.DataFrame({"text": pd.Series(list(X), dtype=object)})
    elif hasattr(X, "shape"):
        table = pd.DataFrame(index=range(X.shape[0]))
    else:
        table = check_reports(X, limits=False).frame
    has_only_text = table.shape[1] == 1 and table.columns[0] not in columns
    texts = table.iloc[:, 0] if has_only_text else table.get("text", pd.Series("", table.index))
    if not isinstance(texts.dtype, pd.StringDtype):
        cells = [cell if isinstance(cell, str) else "" for cell in texts]
        texts = pd.Series(cells, dtype=object)
    frame = table.filter(items=columns).assign(text=texts.fillna("").set_axis(table.index))
    ids = None if groups is None else check_id_column(groups, "groups")
    return check_reports(frame.reset_index(drop=True), ids, limits=False)
