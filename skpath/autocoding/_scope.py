"""Which reports a row's prediction depends on, and when it is made without context."""

import numpy as np
import pandas as pd

from skpath._meta import predict_subestimator_log_proba
from skpath._validation import Reports, Tasks, check_reports
from skpath.autocoding._oov import VocabularyCoverage
from skpath.base import ContextScope, ReportClassifier


def aggregate_in_scope(
    values: np.ndarray, reports: Reports, scope: ContextScope, function: str
) -> np.ndarray:
    """Return the "sum" or "max" of `values` over the reports in each row's scope."""
    if scope is ContextScope.OWN or not len(reports):
        return values
    order = reports.group_by_tumor()[0]
    cases = pd.Series(values[order], order).groupby(reports.tumors[order])
    totals = cases.transform(f"cum{function}" if scope is ContextScope.EARLIER else function)
    return totals.sort_index().to_numpy()


def find_single_reports(
    classifier: ReportClassifier, reports: Reports, coverage: VocabularyCoverage
) -> np.ndarray:
    """Return a mask of the rows with at most one distinct, informative report in scope."""
    rows = pd.DataFrame({"tumor": reports.tumors, "digest": coverage.digests})
    order = reports.group_by_tumor()[0]
    distinct_rows = rows.iloc[order[coverage.is_informative[order]]].drop_duplicates().index
    is_distinct = rows.index.isin(distinct_rows).astype(np.intp)
    return aggregate_in_scope(is_distinct, reports, classifier.get_context_scope(), "sum") <= 1


def predict_log_proba(
    classifier: ReportClassifier, reports: Reports, tasks: Tasks
) -> tuple[list[np.ndarray], VocabularyCoverage, np.ndarray]:
    """Return log-probabilities, vocabulary coverage and the mask of `find_single_reports`.

    Those rows bypass the context layer, whose scores their thresholds were not chosen for.
    """
    coverage = VocabularyCoverage.from_reports(classifier, reports)
    is_single = find_single_reports(classifier, reports, coverage)
    if not len(reports):
        return [np.zeros((0, size), np.float32) for size in tasks.sizes], coverage, is_single
    log_proba = predict_subestimator_log_proba(classifier, reports, tasks)
    ones = np.ones(len(reports), dtype=np.intp)
    has_context = aggregate_in_scope(ones, reports, classifier.get_context_scope(), "sum") > 1
    # An uninformative report keeps the codes of its case.
    if len(rows := np.flatnonzero(is_single & has_context & coverage.is_informative)):
        singles = predict_subestimator_log_proba(classifier, remove_ids(reports.take(rows)), tasks)
        for scores, single_scores in zip(log_proba, singles, strict=True):
            scores[rows] = single_scores
    return log_proba, coverage, is_single


def remove_ids(reports: Reports) -> Reports:
    """Return the reports with each one as a tumor of its own, which no linker can join."""
    frame = reports.frame.drop(columns="patient_id", errors="ignore").assign(tumor_id=None)
    return check_reports(frame, limits=False)
