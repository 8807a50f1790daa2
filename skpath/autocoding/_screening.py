"""Decide whether a report is reportable."""

import numpy as np
import pandas as pd

from skpath._validation import MISSING, Reports, Tasks
from skpath.autocoding._findings import Findings
from skpath.autocoding._task_codes import find_tasks, infer_roles
from skpath.icdo import CodeBook
from skpath.registry import EXPORT_HEADER, get_cells
from skpath.terminology import Lexicon, ReportabilityClassifier, encode_reportability


def encode_screening_labels(reports: Reports, tasks: Tasks, labels: np.ndarray) -> np.ndarray:
    """Return 1 for a reportable report, 0 for another, and `MISSING` where it is unknown.

    The evidence is the column ``reportable`` of `X`, and codes or "not cancer" in `y`.
    """
    columns = {
        str(task): np.append(tasks.classes[task].astype(object), [""])[labels[:, task]]
        for task in find_tasks(infer_roles(tasks), "subsite", "histology")
        if (labels[:, task] != MISSING).any()
    }
    values = np.full(len(reports), MISSING)
    if columns:
        values = encode_reportability(pd.DataFrame(columns, index=reports.frame.index), reports)
    cells = get_cells(reports.frame, EXPORT_HEADER["reportable"])
    cells[cells == "review"] = ""
    if (cells != "").any():
        flags = encode_reportability(cells, reports)
        values = np.where((flags == 0) | (values == MISSING), flags, values)
    return values


def fit_screen(
    reports: Reports, labels: np.ndarray, code_book: CodeBook | None, lexicon: Lexicon | None
) -> ReportabilityClassifier | None:
    """Fit a screen on the result of `encode_screening_labels`, if it has both classes."""
    if not np.isin([0, 1], labels).all():
        return None
    y = np.array([False, True, None], dtype=object)[labels]
    screen = ReportabilityClassifier(code_book, lexicon=lexicon)
    return screen.fit(reports.frame, y, sample_weight=reports.weights)


def decide_reportability(
    findings: list[Findings] | None, is_flagged: np.ndarray, can_dismiss: np.ndarray
) -> np.ndarray:
    """Return "yes", "no" or "review": the terms and the screen must agree.

    `findings` is None if the terms are not used. `is_flagged` is the screen's prediction, and
    `can_dismiss` says where its sensitivity is supported.
    """
    is_affirmed, is_suspected = is_flagged, is_flagged
    if findings is not None:
        diagnoses = np.array([row.diagnosis for row in findings], dtype=object)
        is_affirmed = diagnoses == "affirmed"
        is_suspected = is_flagged | is_affirmed | (diagnoses == "uncertain")
    conditions = [is_flagged & is_affirmed, can_dismiss & ~is_suspected]
    return np.select(conditions, ["yes", "no"], "review").astype(object)
