"""`AutoCoder`."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skpath._meta import apply_transformers, unwrap_classifier
from skpath._utils import check_number, format_value
from skpath._validation import Reports, apply_in_chunks, check_reports
from skpath.autocoding._base import BaseAutoCoder
from skpath.autocoding._inspection import overlaps_frozen_parts
from skpath.autocoding._sources import POOLED, UNTRUSTED
from skpath.autocoding._tables import (
    apply_thresholds,
    build_curve_table,
    build_triage_table,
    check_task_names,
    summarize_batch,
)
from skpath.exceptions import InputError
from skpath.icdo import CodeBook
from skpath.terminology import Lexicon, TermMatcher


class AutoCoder(BaseAutoCoder):
    """Decide which codes are safe to accept without review.

    With probability `confidence`, at least `target_accuracy` of the codes that `triage` accepts
    for a task are correct, on reports from the distribution of the fit. `predict` returns the
    suggested codes, and `predict_proba` their calibrated probabilities.

    Parameters
    ----------
    estimator : classifier
        A text classifier, or a pipeline that ends in one. A clone of it is fitted. One in
        `FrozenEstimator` is used as it is: all rows calibrate, and it must have seen none of them.
    target_accuracy : float, default=0.97
        The minimum fraction of accepted codes that are correct.
    confidence : float, default=0.95
        The minimum probability that a calibration reaches `target_accuracy`.
    calibration_size : float, optional
        The fraction of tumors (patients, when known) that are held out to calibrate. The default
        is 0.3 for up to 10,000 of them, and falls to 0.2 at 15,000.
    code_book : CodeBook, optional
        The names and the validation list that the review rules use. The default is the code book
        of `estimator`, if it has one.
    random_state : int or RandomState, optional
        Seeds the split, and the estimator if it has no seed.
    lexicon : Lexicon, optional
        The wording of the reports' language, for the review rules. The default is the lexicon of
        `estimator`, or else English.

    Attributes
    ----------
    classes_ : ndarray or list of ndarray
        The labels of each task.
    estimator_ : classifier
        The fitted estimator.
    code_book_ : CodeBook or None
        The code book in use.
    lexicon_ : Lexicon or None
        The lexicon in use; None for English.

    Examples
    --------
    >>> from skpath import AutoCoder, NaiveBayesClassifier, datasets
    >>> reports = datasets.make_registry(200, random_state=0)
    >>> coder = AutoCoder(NaiveBayesClassifier(), target_accuracy=0.7, random_state=0)
    >>> coder = coder.fit(reports, reports["site"])
    >>> triage = coder.triage(["Diagnosis: Left breast, biopsy: no ductal carcinoma is seen."])
    >>> triage.loc[0, ["site_reason", "reportable"]].tolist()
    ['no reportable diagnosis is stated', 'review']
    """

    def __init__(
        self,
        estimator: Any,
        target_accuracy: float = 0.97,
        confidence: float = 0.95,
        calibration_size: float | None = None,
        code_book: CodeBook | None = None,
        random_state: Any = None,
        lexicon: Lexicon | None = None,
    ) -> None:
        self.estimator = estimator
        self.target_accuracy = target_accuracy
        self.confidence = confidence
        self.calibration_size = calibration_size
        self.code_book = code_book
        self.random_state = random_state
        self.lexicon = lexicon

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Fit the estimator and the review rules, and select thresholds on held-out tumors.

        Parameters
        ----------
        X : strings or frame or None
            The reports. A patient with a filled ``reviewed_tasks`` cell was selected for review,
            and only trains, unless ``review_sample`` is "batch". A column ``reportable`` ("yes"
            or "no") trains the screen.
        y : array-like or frame or None
            One column of labels, or a column for each task. A blank cell is a missing label. With
            None, `estimator` must need no labels, like `TermClassifier`, and nothing is accepted.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.
        sample_weight : array-like, optional
            The weight of each report in training. Calibration only omits those of weight 0.

        Returns
        -------
        self : object
        """
        unwrap_classifier(self.estimator, "estimator")
        self._check_target(None)
        if self.calibration_size is not None:
            check_number("calibration_size", self.calibration_size, "(0, 1)")
        TermMatcher(self.code_book, self.lexicon).fit()  # validates both
        if y is None:
            self._fit_without_labels(X, groups)
            return self
        return super().fit(X, y, groups, sample_weight)

    def triage(
        self, X: Any, groups: Any = None, target_accuracy: float | None = None
    ) -> pd.DataFrame:
        """Code reports, and decide which codes need no review.

        Parameters
        ----------
        X : strings or frame
            The reports. A row with a filled ``read_error`` or ``link_reason`` goes to review.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.
        target_accuracy : float, optional
            Overrides the model's own target for this call.

        Returns
        -------
        triage : DataFrame
            ``report_id``, if `X` has it. For each task ``t``: the code ``t`` (missing for an
            oversized report, or if the task does not apply to the site), ``t_probability``,
            ``t_auto``, ``t_reason`` (why not, or "") and ``t_runners_up``. Then ``auto``, whether
            all the report's codes may be accepted at once, and ``reportable``: "yes", "no" or
            "review".
        """
        check_is_fitted(self)
        thresholds = self._select_thresholds(self._check_target(target_accuracy))
        reports, predictor = check_reports(X, groups, limits=False), self._build_predictor()

        def triage_chunk(chunk: Reports) -> list[np.ndarray]:
            batch = predictor.predict(chunk, predictor.read_texts(reports.take(chunk.positions)))
            log_proba = self._apply_temperatures(batch.log_proba, batch.is_single)
            reasons = apply_thresholds(self.tasks_, batch, thresholds)
            return summarize_batch(self.tasks_, batch, log_proba, reasons)

        inputs = _drop_rows(
            reports, reports.find_oversized_reports() | reports.find_oversized_tumors()
        )
        inputs = apply_transformers(unwrap_classifier(self.estimator_)[0], inputs)
        inputs = _drop_rows(inputs, inputs.find_oversized_tumors())
        can_chunk = predictor.classifier.can_predict_in_chunks()
        arrays = apply_in_chunks(triage_chunk, inputs) if can_chunk else triage_chunk(inputs)
        is_predicted = np.isin(reports.positions, inputs.positions)
        return build_triage_table(reports, is_predicted, self.tasks_, arrays)

    def thresholds(self, target_accuracy: float | None = None, source: Any = None) -> pd.DataFrame:
        """Return the thresholds, and what they accept of the calibration reports.

        Parameters
        ----------
        target_accuracy : float, optional
            Overrides the model's own target.
        source : str, optional
            Return the thresholds of this source. One that is known only from fully reviewed
            batches has its own.

        Returns
        -------
        thresholds : DataFrame
            A row for each ``task`` (the whole report is ``"auto"``) and ``reading`` (``"alone"``,
            and for a context model ``"case"``). ``threshold`` is the highest risk accepted,
            ``coverage`` the fraction accepted and ``accuracy`` the fraction of those that are
            correct. ``n_tumors`` could be used, and ``tumors_needed`` is the minimum that could
            pass. Where nothing is accepted, ``threshold`` is missing and ``reason`` says why.
        """
        check_is_fitted(self)
        sources = self.rules_.sources
        index = POOLED if source is None else sources.get_calibration_index(format_value(source))
        if index == UNTRUSTED:
            raise InputError(
                "{parameter} has no thresholds: too few of its reports calibrated the model.",
                parameter="source",
            )
        return self._select_thresholds(self._check_target(target_accuracy))[index]

    def coverage_curve(self) -> pd.DataFrame:
        """Return accuracy against coverage on the calibration reports, after the review rules.

        Returns
        -------
        curve : DataFrame
            ``task``, ``reading``, ``threshold``, ``coverage`` and ``accuracy``, as in
            `thresholds`, for every candidate threshold in ascending order.
        """
        check_is_fitted(self)
        return build_curve_table(self.tasks_, self.calibrations_[POOLED])

    def rules(self) -> pd.DataFrame:
        """List the review rules that depend on the fit, and whether each is in force.

        Returns
        -------
        rules : DataFrame
            ``rule``, ``in_force``, and in ``note`` the cause if it is not.
        """
        check_is_fitted(self)
        return self.rules_.list_rules(self._build_predictor().can_screen())

    def check_unseen(self, X: Any) -> None:
        """Raise `InputError` if the model was fitted on `X`, or on a substantial part of it.

        Parameters
        ----------
        X : strings or frame
            The reports that the model is about to be evaluated on.
        """
        check_is_fitted(self)
        reports, record = check_reports(X, limits=False), self.get_training_record()
        reports = _drop_rows(
            reports, reports.find_oversized_reports() | reports.find_oversized_tumors()
        )
        is_seen = record is not None and record.overlaps(reports.texts)
        if is_seen or overlaps_frozen_parts(self.estimator_, reports):
            raise InputError(
                "The model was fitted on reports of {parameter}, so its accuracy on them says "
                "nothing about new reports. Evaluate it on other patients.",
                parameter="X",
            )

    def _fit(self, reports: Reports, labels: np.ndarray) -> None:
        check_task_names(self.tasks_.names)
        super()._fit(reports, labels)

    def _check_target(self, target_accuracy: float | None) -> float:
        target = self.target_accuracy if target_accuracy is None else target_accuracy
        check_number("target_accuracy", target, "(0, 1)")
        check_number("confidence", self.confidence, "(0, 1)")
        return target


def _drop_rows(reports: Reports, mask: np.ndarray) -> Reports:
    return reports.take(np.flatnonzero(~mask)) if mask.any() else reports
