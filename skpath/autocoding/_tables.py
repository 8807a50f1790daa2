"""Apply thresholds, and build the tables that `AutoCoder` returns."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from skpath._validation import Reports, Tasks
from skpath.autocoding import _reasons
from skpath.autocoding._predictions import PredictionBatch
from skpath.autocoding._risk_control import Calibration, ThresholdCandidates
from skpath.exceptions import InputError, warn

WHOLE_REPORT = "auto"

_RESERVED_COLUMNS = (WHOLE_REPORT, "reportable", "report_id")
_SUFFIXES = ("_probability", "_auto", "_reason", "_runners_up")
_RUNNER_UP_COUNT = 2


def check_task_names(names: list[Hashable]) -> None:
    """Raise `InputError` for tasks whose columns in the triage table would collide."""
    added = [*_RESERVED_COLUMNS, *(f"{name}{suffix}" for name in names for suffix in _SUFFIXES)]
    if clashes := [name for name in names if name in added or added.count(f"{name}_auto") > 1]:
        raise InputError(
            f"Rename the tasks {clashes} in y: triage uses the column names "
            f"{', '.join(_RESERVED_COLUMNS)}, and each task's name followed by "
            f"{', '.join(_SUFFIXES)}.",
            parameter="y",
            column=clashes[0],
        )


def build_curve_table(tasks: Tasks, calibrations: list[Calibration]) -> pd.DataFrame:
    """List every candidate threshold that accepts a calibration code."""
    return pd.DataFrame(
        [
            {"task": task, "reading": reading, **_describe_threshold(candidates, index)}
            for task, calibration in zip([*tasks.names, WHOLE_REPORT], calibrations, strict=True)
            for reading, candidates in calibration.get_candidates().items()
            for index in np.flatnonzero(candidates.acceptance_counts[0].accepted_sum).tolist()
        ],
        columns=["task", "reading", "threshold", "coverage", "accuracy"],
    )


def build_threshold_table(
    tasks: Tasks, calibrations: list[Calibration], target: float, confidence: float
) -> pd.DataFrame:
    """Select the threshold of each task and reading."""
    rows = []
    for task, calibration in zip([*tasks.names, WHOLE_REPORT], calibrations, strict=True):
        for reading, index in calibration.select_thresholds(target, confidence).items():
            candidates = calibration.get_candidates()[reading]
            count = int(candidates.acceptance_counts[0].patient_count[-1])
            min_count = candidates.count_required_tumors(target, calibration.get_alpha(confidence))
            reason = _reasons.TOO_FEW_TUMORS if count < min_count else _reasons.NO_THRESHOLD
            rows.append(
                {"task": task, "reading": reading}
                | _describe_threshold(candidates, index)
                | {"n_tumors": count, "tumors_needed": min_count}
                | {"reason": reason if index is None else ""}
            )
    return pd.DataFrame(rows)


def warn_if_too_few(thresholds: pd.DataFrame, target: float, confidence: float) -> None:
    """Warn about the tasks in a threshold table that could not pass even without errors."""
    shortfalls = [
        f"{row.task}{' in cases' * (row.reading == 'case')} has {row.n_tumors} and needs at least "
        f"{row.tumors_needed}"
        for row in thresholds[thresholds["reason"] == _reasons.TOO_FEW_TUMORS].itertuples()
    ]
    if shortfalls:
        warn(
            f"Too few calibration tumors to guarantee {{parameter}}={target} with confidence="
            f"{confidence}, so these accept nothing: {'; '.join(shortfalls)}. Calibrate on more "
            "tumors, or lower the target.",
            parameter="target_accuracy",
        )


def apply_thresholds(
    tasks: Tasks, batch: PredictionBatch, thresholds: list[pd.DataFrame]
) -> np.ndarray:
    """Return why each task's code, and then the whole report, is not accepted; "" if it is.

    `thresholds` has a table for each calibration index.
    """
    risks, names = batch.compute_decision_risks(), [*tasks.names, WHOLE_REPORT]
    reasons = np.full(risks.shape, _reasons.NO_CASES, dtype=object)
    for index in np.unique(batch.calibration_indices):
        for row in thresholds[index].itertuples():
            decision = names.index(row.task)
            rows = batch.calibration_indices == index
            rows &= batch.is_single == (row.reading == "alone")
            is_accepted = risks[rows, decision] <= row.threshold
            reason = row.reason or _reasons.LOW_CONFIDENCE
            if index and row.reason == _reasons.TOO_FEW_TUMORS:
                reason = _reasons.NEW_SOURCE
            reasons[rows, decision] = np.where(is_accepted, "", reason)
    reasons[:, :-1] = np.where(batch.reasons == "", reasons[:, :-1], batch.reasons)
    return reasons


def summarize_batch(
    tasks: Tasks, batch: PredictionBatch, log_proba: list[np.ndarray], reasons: np.ndarray
) -> list[np.ndarray]:
    """Return the arrays of `build_triage_table`, which are much smaller than `log_proba`."""
    probabilities = [np.exp(scores) for scores in log_proba]
    return [
        batch.class_indices,
        np.column_stack([task.max(axis=1) for task in probabilities]),
        np.column_stack(list(map(_format_runners_up, probabilities, tasks.classes, strict=True))),
        reasons,
        batch.reportable,
    ]


def build_triage_table(
    reports: Reports, rows: np.ndarray, tasks: Tasks, arrays: list[np.ndarray]
) -> pd.DataFrame:
    """Lay out the arrays of `summarize_batch` for the mask `rows`. The others are oversized."""
    class_indices, probabilities, runners_up, reasons, reportable = arrays
    oversized = np.where(
        reports.find_oversized_reports(), _reasons.REPORT_TOO_LONG, _reasons.TOO_MANY_REPORTS
    )
    columns: dict[Hashable, Any] = {}
    if "report_id" in reports.frame:
        columns["report_id"] = reports.frame["report_id"].array
    for task, (name, classes) in enumerate(zip(tasks.names, tasks.classes, strict=True)):
        task_reasons = _expand(reasons[:, task], rows, oversized.astype(object))
        has_code = reasons[:, task] != _reasons.NOT_APPLICABLE
        coded_rows = rows & (task_reasons != _reasons.NOT_APPLICABLE)
        columns[name] = _expand(classes[class_indices[has_code, task]], coded_rows, None)
        columns[f"{name}_probability"] = _expand(probabilities[has_code, task], coded_rows, np.nan)
        columns[f"{name}_auto"] = task_reasons == ""
        columns[f"{name}_reason"] = task_reasons
        columns[f"{name}_runners_up"] = _expand(runners_up[has_code, task], coded_rows, "")
    columns[WHOLE_REPORT] = _expand(reasons[:, -1] == "", rows, False)
    columns["reportable"] = _expand(reportable, rows, "review")
    return pd.DataFrame(columns, index=reports.frame.index)


def _describe_threshold(candidates: ThresholdCandidates, index: int | None) -> dict[str, float]:
    if index is None:
        return {"threshold": np.nan, "coverage": 0.0, "accuracy": np.nan}
    counts = candidates.acceptance_counts[0]
    return {
        "threshold": candidates.thresholds[index],
        "coverage": counts.accepted_sum[index] / counts.code_count[index],
        "accuracy": 1 - counts.error_sum[index] / counts.accepted_sum[index],
    }


def _format_runners_up(probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Format the next codes as "C50.4 (0.21); C50.8 (0.05)", without those that round to 0."""
    probabilities, rows = probabilities.copy(), np.arange(len(probabilities))
    texts = np.full(len(probabilities), "", dtype=object)
    for rank in range(_RUNNER_UP_COUNT):
        probabilities[rows, probabilities.argmax(axis=1)] = 0
        codes, values = classes[probabilities.argmax(axis=1)], probabilities.max(axis=1)
        for row in np.flatnonzero(values >= 0.005):
            texts[row] += f"{'; ' if rank else ''}{codes[row]} ({values[row]:.2f})"
    return texts


def _expand(values: np.ndarray, mask: np.ndarray, fill_value: Any) -> np.ndarray:
    """Return an array with `values` where `mask` is true, and `fill_value` elsewhere."""
    if mask.all():
        return values
    expanded = np.full(len(mask), fill_value, dtype=object if fill_value is None else values.dtype)
    expanded[mask] = values
    return expanded
