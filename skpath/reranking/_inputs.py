"""Prepare the input of the term classifier, so that it reads the same cases as the estimator."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from skpath._meta import apply_transformers, get_context_scope, unwrap_classifier
from skpath._validation import MISSING, Reports, take_texts
from skpath.base import ContextScope
from skpath.terminology import TermMatcher


def link_reports(estimator: Any, reports: Reports) -> Reports:
    """Return the original texts, with the IDs that the steps in front of a context model set."""
    transformers = unwrap_classifier(estimator)[0]
    if not transformers or get_context_scope(estimator) is ContextScope.OWN:
        return reports
    return _set_texts(apply_transformers(transformers, reports), reports.texts)


def blank_ignored_reports(
    reports: Reports, is_ignored: np.ndarray, matcher: TermMatcher
) -> Reports:
    """Remove the text of each ignored report that mentions no site or histology."""
    if not len(rows := np.flatnonzero(is_ignored)):
        return reports
    mentions = matcher.fit().find_mentions(take_texts(reports.texts, rows))
    is_blank = is_ignored.copy()
    is_blank[rows[mentions["row"].to_numpy()]] = False
    return _set_texts(reports, reports.texts.mask(is_blank, ""))


def take_last_labels(labels: np.ndarray, reports: Reports) -> np.ndarray:
    """Return for each report its tumor's latest label in each task: a case is read as one text."""
    order = reports.group_by_tumor()[0]
    latest = pd.DataFrame(labels[order]).replace(MISSING, np.nan).groupby(reports.tumors[order])
    return latest.last().fillna(MISSING).to_numpy(dtype=labels.dtype)[reports.tumors]


def _set_texts(reports: Reports, texts: pd.Series) -> Reports:
    return replace(reports, frame=reports.frame.assign(text=texts.array))
