"""`TumorLinker`."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skpath._meta import (
    fit_subestimator,
    is_frozen,
    predict_subestimator_log_proba,
    unwrap_classifier,
)
from skpath._validation import (
    Reports,
    apply_in_chunks,
    check_reports,
    encode_labels,
    factorize_ids,
    is_numeric_date,
)
from skpath.base import ReportClassifier, ReportEstimator, create_generator, normalize_log_proba
from skpath.linear_model import SVMClassifier
from skpath.registry._decisions_format import get_cells
from skpath.registry._link_evidence import (
    VALUES,
    Finding,
    classify_findings,
    compute_evidence,
    normalize_factors,
)
from skpath.registry._link_ids import compute_report_digests, generate_tumor_ids
from skpath.registry._link_labels import group_labels, group_probabilities
from skpath.registry._link_search import MAY_BE_NEW_TUMOR, PartitionModel
from skpath.registry._link_subsites import find_subsite_conflicts
from skpath.terminology import TermMatcher

_MAX_TRAINING_REPORTS = 20_000
_MAX_PRIOR_REPORTS = 2_000
_PRIOR_SMOOTHING = 0.002
_MIN_STATED_SITE_FRACTION = 0.1
_DEFAULT_INTERVAL_DAYS = 30.0
_MIN_INTERVAL_DAYS = 7.0
_MIN_INTERVAL_COUNT = 20
_SECONDS_PER_DAY = 86_400


class TumorLinker(TransformerMixin, ReportEstimator):
    """Split each patient's reports into tumors, by IARC's rules for multiple primaries.

    Two reports are of different tumors if they differ in site group, in histology group, or in the
    side of a paired organ. The evidence is the terms of each report, a classifier, and the dates.

    Parameters
    ----------
    estimator : classifier, optional
        Predicts the site group, histology group and side of a single report. The default is a
        linear SVM. One in `FrozenEstimator` is used as it is, and may predict full codes.
    random_state : int or RandomState, optional
        Seeds `estimator` if it has no seed. The default estimator needs none.

    Attributes
    ----------
    estimator_ : classifier or None
        None if `y` has no site, histology or laterality: the terms and dates then decide.
    mean_probabilities_ : ndarray
        The mean prediction of `estimator_` on training reports, against which evidence is measured.
    reads_sites_ : bool
        False if the built-in English terms find few primary sites in the training reports, as in
        another language. `estimator_` then counts for more.
    interval_days_ : float
        The usual interval between consecutive reports of a tumor.

    Examples
    --------
    >>> import pandas as pd
    >>> from skpath.registry import TumorLinker
    >>> texts = ["Colon: adenocarcinoma", "Skin: melanoma", "Liver: metastatic adenocarcinoma"]
    >>> linked = TumorLinker().fit().transform(pd.DataFrame({"text": texts, "patient_id": "P1"}))
    >>> pd.factorize(linked["tumor_id"])[0].tolist()
    [0, 1, 0]
    """

    def __init__(self, estimator: Any = None, random_state: Any = None) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def fit(
        self, X: Any = None, y: Any = None, groups: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn a registry's wording of sites, histologies and sides, and its reporting intervals.

        Parameters
        ----------
        X : strings or frame, optional
            The reports. They need no patient IDs.
        y : array-like or frame, optional
            The labels. Tasks other than site, histology and laterality are ignored.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.
        sample_weight : array-like, optional
            The weight of each report in the fit of `estimator`.

        Returns
        -------
        self : object
        """
        reports = check_reports([] if X is None else X, groups, sample_weight)
        estimator = self._fit_estimator(reports, y)
        means, reads_sites = np.zeros(len(VALUES)), True
        if estimator is not None:
            rows = np.unique(np.linspace(0, len(reports) - 1, _MAX_PRIOR_REPORTS, dtype=int))
            sample = reports.take(rows) if len(reports) else check_reports([""])
            means = _predict_groups(estimator, sample).mean(axis=0)
            sites = TermMatcher().fit().summarize_reports(sample.texts)["sites"]
            reads_sites = not len(reports) or sites.map(bool).mean() >= _MIN_STATED_SITE_FRACTION
        self.interval_days_ = _estimate_interval(reports)
        self.estimator_, self.mean_probabilities_ = estimator, means
        self.reads_sites_ = bool(reads_sites)
        return self

    def fit_transform(
        self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None
    ) -> pd.DataFrame:
        """Fit, and link those of the same reports that have no tumor ID.

        Parameters
        ----------
        X, y, groups, sample_weight : array-like or frame
            As in `fit`.

        Returns
        -------
        linked : DataFrame
        """
        return self.fit(X, y, groups, sample_weight).transform(X, groups)

    def transform(self, X: Any, groups: Any = None) -> pd.DataFrame:
        """Fill the missing tumor IDs. Given IDs stand, and new reports may join their tumors.

        Parameters
        ----------
        X : strings or frame
            The reports, with all those of a patient in one call. A report without ``patient_id``
            is its own tumor.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.

        Returns
        -------
        linked : DataFrame
            `X` with ``tumor_id`` and ``link_reason``, which says why a link is doubtful or is "".
        """
        check_is_fitted(self)
        reports = check_reports(X, groups, limits=False)
        frame = reports.frame
        ids, reasons = get_cells(frame, "tumor_id"), get_cells(frame, "link_reason")
        has_patient = factorize_ids(get_cells(frame, "patient_id")) >= 0
        is_given = np.where(has_patient, reports.identified, factorize_ids(ids) >= 0)
        if is_given.all():
            return frame.assign(tumor_id=frame.get("tumor_id", ids), link_reason=reasons)

        digests = compute_report_digests(reports, has_patient)
        # Digests break ties between dates, so that the order of the rows does not matter.
        order = np.lexsort((digests.astype(str), reports.dates))
        is_open = np.bincount(reports.patients, ~is_given) * (np.bincount(reports.patients) > 1)
        rows = order[is_open[reports.patients[order]] > 0]
        numbers, doubts = np.zeros(len(frame), dtype=int), np.full(len(frame), "", dtype=object)
        if len(rows):
            linked = replace(reports, tumors=reports.patients).take(rows)
            numbers[rows], doubts[rows] = apply_in_chunks(self._link_patients, linked)

        # A tumor takes the ID of a given report if it has one, else a digest of its first report.
        order = order[np.argsort(~is_given[order], kind="stable")]
        keys = (reports.patients * len(frame) + numbers)[order]
        _, firsts, tumors = np.unique(keys, return_index=True, return_inverse=True)
        first_rows = order[firsts]
        new_rows = first_rows[~is_given[first_rows]]
        ids[new_rows] = generate_tumor_ids(digests[new_rows], set(ids[is_given]))
        ids[order] = np.where(is_given[order], ids[order], ids[first_rows[tumors]])
        return frame.assign(tumor_id=ids, link_reason=np.where(is_given, reasons, doubts))

    def _fit_estimator(self, reports: Reports, y: Any) -> Any:
        estimator = self.estimator
        if estimator is None:
            estimator = SVMClassifier(C=1.0, class_weight=None, max_reports=_MAX_TRAINING_REPORTS)
        unwrap_classifier(estimator, "estimator")
        if is_frozen(estimator):
            return estimator
        if y is None or (grouped := group_labels(*encode_labels(y, reports))).empty:
            return None
        tasks, labels = encode_labels(grouped, len(reports))
        seed = int(create_generator(self.random_state).integers(2**30))
        return fit_subestimator(estimator, reports.frame, tasks, labels, seed, reports.weights)

    def _link_patients(self, reports: Reports) -> list[np.ndarray]:
        """Return the tumor numbers within each patient, and the reasons. Rows are in date order."""
        texts = reports.texts.mask(reports.find_oversized_reports(), "")
        summary = TermMatcher().fit().summarize_reports(texts)
        probabilities = np.zeros((len(reports), len(VALUES)))
        if self.estimator_ is not None:
            probabilities = _predict_groups(self.estimator_, check_reports(texts))
        prior = normalize_factors(self.mean_probabilities_ + _PRIOR_SMOOTHING)
        ratios = compute_evidence(
            summary, probabilities, self.mean_probabilities_, prior, self.reads_sites_
        )
        days, findings = _compute_days(reports), classify_findings(summary)
        if not self.reads_sites_:
            findings[:] = Finding.PRIMARY
        # Among reports of one date, an addendum follows the diagnoses that it may add to.
        order = np.lexsort((findings == Finding.NONE, reports.dates))
        given_ids, model = _find_given_ids(reports), PartitionModel(prior, self.interval_days_)
        numbers, reasons = np.empty(len(reports), dtype=int), np.empty(len(reports), dtype=object)
        for positions in pd.Series(order).groupby(reports.patients[order]).indices.values():
            rows = order[positions]
            given = pd.factorize(given_ids[rows])[0]
            numbers[rows], reasons[rows] = model.link_reports(
                ratios[rows], days[rows], given, findings[rows]
            )
        order = order[np.argsort(pd.isna(given_ids[order]), kind="stable")]
        tumors = reports.patients * len(reports) + numbers
        has_conflict = find_subsite_conflicts(texts, summary, tumors, order)
        reasons[has_conflict & pd.isna(given_ids) & (reasons == "")] = MAY_BE_NEW_TUMOR
        return [numbers, reasons]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


def get_linker(model: Any) -> TumorLinker | None:
    """Return the `TumorLinker` in front of a fitted model, such as an `AutoCoder`, or None."""
    transformers, classifier = unwrap_classifier(model)
    linkers = [step for step in transformers if isinstance(step, TumorLinker)]
    return next(filter(None, [*linkers, *map(get_linker, classifier.get_subestimators())]), None)


def _predict_groups(estimator: Any, reports: Reports) -> np.ndarray:
    """Return the probabilities of `VALUES` for each report, read alone."""
    classifier: ReportClassifier = unwrap_classifier(estimator)[1]
    alone = check_reports(reports.frame[["text"]].assign(tumor_id=None))
    log_proba = predict_subestimator_log_proba(estimator, alone, classifier.tasks_)
    return group_probabilities(classifier.tasks_, list(map(normalize_log_proba, log_proba)))


def _find_given_ids(reports: Reports) -> np.ndarray:
    """Return each row's tumor ID or a null. A resent report has the ID of its original."""
    ids = pd.Series(get_cells(reports.frame, "tumor_id")).where(reports.identified)
    report_ids = get_cells(reports.frame, "report_id")
    originals = ids.groupby([reports.patients, report_ids]).transform("first")
    return ids.where(reports.identified | (report_ids == ""), originals).to_numpy()


def _compute_days(reports: Reports) -> np.ndarray:
    """Return dates as days, with NaN for a missing one or a number that is not YYYYMMDD."""
    seconds = np.where(np.isfinite(reports.dates), reports.dates, np.nan)
    if "date" in reports.frame and is_numeric_date(reports.frame["date"]):
        digits = [f"{number:08.0f}" for number in seconds]
        dates = pd.to_datetime(digits, format="%Y%m%d", errors="coerce")
        seconds = (dates - pd.Timestamp(0).as_unit("s")).total_seconds().to_numpy()
    return seconds / _SECONDS_PER_DAY


def _estimate_interval(reports: Reports) -> float:
    """Fit an exponential distribution by its median, which late recurrences do not move."""
    rows = reports.group_by_tumor()[0]
    intervals = np.diff(_compute_days(reports)[rows])[np.diff(reports.tumors[rows]) == 0]
    if len(intervals := intervals[intervals > 0]) < _MIN_INTERVAL_COUNT:
        return _DEFAULT_INTERVAL_DAYS
    return max(float(np.median(intervals) / np.log(2)), _MIN_INTERVAL_DAYS)
