"""Weigh a report's secondary terms that have no training label by the estimator's probabilities."""

import numpy as np

from skpath._validation import Tasks
from skpath.autocoding._findings import Findings
from skpath.autocoding._task_codes import find_tasks, format_classes, infer_roles

_MIN_LOG_ODDS = np.log(1 / 250)


def select_plausible_terms(
    findings: list[Findings], log_proba: list[np.ndarray], tasks: Tasks, labeled_codes: set[str]
) -> list[Findings]:
    """Count an unlearned term as a stated histology only if its odds reach `_MIN_LOG_ODDS`.

    `log_proba` must be of an estimator that reads terms. It has then weighed the term's section,
    its site and how often the registry ignores it. The main term always counts, as does one that
    the estimator has no class for.
    """
    for task in find_tasks(infer_roles(tasks), "histology")[:1]:
        columns: dict[str, list[int]] = {}
        for column, code in enumerate(format_classes(tasks, task, "histology")[:-1]):
            if code not in labeled_codes:
                columns.setdefault(code, []).append(column)
        rows = zip(findings, log_proba[task], strict=True)
        return [_select_terms(row, scores, columns) for row, scores in rows]
    return findings


def _select_terms(
    findings: Findings, log_proba: np.ndarray, unlearned_columns: dict[str, list[int]]
) -> Findings:
    def is_stated(code: str) -> bool:
        if code in findings.main_histologies or code not in unlearned_columns:
            return code in findings.histologies
        return bool(log_proba[unlearned_columns[code]].max() >= log_proba.max() + _MIN_LOG_ODDS)

    terms = dict.fromkeys(findings.histologies + findings.named_histologies)
    return findings._replace(histologies=tuple(filter(is_stated, terms)))
