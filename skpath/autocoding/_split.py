"""Split the labeled reports into training and calibration rows."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skpath._meta import apply_transformers, is_stateless, unwrap_classifier
from skpath._text import compute_split_groups, compute_text_digests
from skpath._validation import MISSING, Reports
from skpath.exceptions import warn
from skpath.registry import EXPORT_HEADER, get_cells

REVIEWED_COLUMN = EXPORT_HEADER["tasks"]
"""The column of the review page's export that is filled where a registrar decided."""

# A source that is known only from reviewed batches must pass the test on its own rows.
_MIN_NEW_SOURCE_FRACTION = 0.5
# Below this count, a calibration patient adds more coverage than a training patient.
_SUFFICIENT_CALIBRATION_COUNT = 3_000
_DEFAULT_FRACTION_RANGE = 0.2, 0.3


@dataclass(frozen=True, repr=False)
class CalibrationSplit:
    """Each array has an entry for each row.

    Attributes
    ----------
    groups : ndarray of int
        The independent units: patients, joined by the texts that they share.
    is_training, is_calibration : ndarray of bool
        A copy of a calibration tumor is neither.
    is_unbiased : ndarray of bool
        Whether the row is a fair sample of its source, and not selected for review.
    is_new_source : ndarray of bool
        Whether the row's source occurs only in rows from the review page.
    """

    groups: np.ndarray
    is_training: np.ndarray
    is_calibration: np.ndarray
    is_unbiased: np.ndarray
    is_new_source: np.ndarray

    @classmethod
    def create_empty(cls) -> CalibrationSplit:
        """Return the split of no rows."""
        return cls(np.zeros(0, dtype=np.intp), *np.zeros((4, 0), dtype=bool))


def compute_default_fraction(patient_count: int) -> float:
    """Return the fraction of `patient_count` patients to hold out."""
    return float(np.clip(_SUFFICIENT_CALIBRATION_COUNT / patient_count, *_DEFAULT_FRACTION_RANGE))


def split_reports(
    reports: Reports, labels: np.ndarray, fraction: float | None, rng: np.random.Generator
) -> CalibrationSplit:
    """Hold out `fraction` of the unbiased groups, or all of them for None.

    Groups are drawn regardless of their codes: excluding rare ones would hide errors on new codes.
    """
    groups = compute_split_groups(reports)
    is_reviewed = get_cells(reports.frame, REVIEWED_COLUMN) != ""
    is_selected = is_reviewed & (get_cells(reports.frame, EXPORT_HEADER["sample"]) != "batch")
    is_unbiased = ~np.isin(groups, groups[is_selected])
    if not is_unbiased.any():
        warn(
            "Every patient was selected for review, so none can calibrate. Add the earlier reports "
            "or a fully reviewed batch or, if these are a fair sample of all reports, drop the "
            f"column {REVIEWED_COLUMN}.",
            column=REVIEWED_COLUMN,
        )
    sources = pd.factorize(get_cells(reports.frame, "source"))[0]
    is_new_source = ~np.isin(sources, sources[is_unbiased if is_reviewed.all() else ~is_reviewed])
    is_held_out = is_unbiased
    if fraction is not None:
        ranks = rng.permutation(groups.max() + 1)[groups]
        has_new_source = np.isin(groups, groups[is_new_source])
        new_source_fraction = max(fraction, _MIN_NEW_SOURCE_FRACTION)
        is_held_out = _select_groups(ranks, is_unbiased & ~has_new_source, fraction)
        is_held_out |= _select_groups(ranks, is_unbiased & has_new_source, new_source_fraction)
        # Every task keeps a training label.
        is_held_out &= ~np.isin(ranks, [ranks[column != MISSING].max() for column in labels.T])
    is_calibration = is_held_out.copy()
    rows = np.flatnonzero(is_calibration)
    if len(rows) and groups.max() < reports.patients.max():
        is_calibration[rows] = ~_find_copied_tumors(reports.take(rows), groups[rows])
    is_training = ~is_held_out & (fraction is not None)
    return CalibrationSplit(groups, is_training, is_calibration, is_unbiased, is_new_source)


def apply_id_steps(model: Any, reports: Reports, y: Any) -> Reports:
    """Return `reports` with the tumors that a pipeline step assigns, if they have no others.

    The split needs them before `model` is fitted, so clones of its steps are fitted first.
    """
    steps = unwrap_classifier(model)[0]
    if all(map(is_stateless, steps)) or reports.patients.max() + 1 < len(reports):
        return reports
    output = reports
    for step in steps:
        fitted = step if isinstance(model, FrozenEstimator) else clone(step).fit(output.frame, y)
        output = apply_transformers([fitted], output)
    return replace(reports, tumors=output.tumors, patients=output.patients)


def _select_groups(ranks: np.ndarray, is_eligible: np.ndarray, fraction: float) -> np.ndarray:
    """Return a mask of the rows of the lowest-ranked `fraction` of the eligible groups."""
    eligible_ranks = np.unique(ranks[is_eligible])
    return np.isin(ranks, eligible_ranks[: math.ceil(round(fraction * len(eligible_ranks), 6))])


def _find_copied_tumors(reports: Reports, groups: np.ndarray) -> np.ndarray:
    """Return a mask of the rows of tumors whose texts all occur in earlier tumors of the group."""
    digests = compute_text_digests(reports.texts)
    first_tumors = pd.Series(reports.tumors).groupby([groups, digests]).transform("min")
    return ~np.isin(reports.tumors, reports.tumors[first_tumors == reports.tumors])
