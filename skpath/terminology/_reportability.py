"""The estimator that screens out reports without a reportable tumor."""

import re
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from scipy.special import log_softmax
from scipy.stats import binom
from sklearn.utils import Tags

from skpath._text import compute_split_groups
from skpath._utils import check_number, format_value
from skpath._validation import MISSING, Reports, Tasks, check_reports, encode_labels
from skpath.base import ReportClassifier
from skpath.icdo import CodeBook, infer_item, infer_task_kind
from skpath.terminology._correction import (
    fit_correction,
    fit_vectorizer,
    stack_features,
    subsample_rows,
)
from skpath.terminology._flags import Assertion
from skpath.terminology._lexicon import Lexicon
from skpath.terminology._matcher import check_wording_parameters
from skpath.terminology._reader import Annotations, get_reader
from skpath.terminology._summary import find_diagnosis_assertions

# The log-odds of a reportable tumor for each `Assertion`, and for a report with no such term.
_PRIOR_LOG_ODDS = np.array([5.0, 1.5, -2.0, -2.5, -4.5, -4.0])
_ALPHA = 0.05
_MAX_CALIBRATION_COUNT = 3000
_MIN_TRAINING_COUNT = 30
_PENALTY, _MAX_FEATURES = 0.03, 50_000
_BOOLEANS = {"true": 1, "yes": 1, "y": 1, "1": 1, "false": 0, "no": 0, "n": 0, "0": 0}
_NEGATIVE_LABEL = re.compile(
    r"(?i)no[nt]?[ _-]?(?:a )?(?:cancer|tumou?r|malignant|malignancy|reportable)"
)
_NEGATIVE_CODE = re.compile(r"(?i)benign|normal|negative|no")


class ReportabilityClassifier(ReportClassifier):
    """Predict True for a report that a registry must look at.

    Without labels, that is a report that affirms or suspects a malignant or in situ tumor, or any
    tumor of the brain or meninges. Labels of both classes correct that rule.

    Parameters
    ----------
    code_book : CodeBook, optional
        Its names are matched as well as the lexicon's general cancer terms.
    target_sensitivity : float, default=0.99
        The fraction of patients with a reportable report who must have none missed. With enough
        labels, the threshold reaches it with 95% confidence.
    lexicon : Lexicon, optional
        The wording of the reports' language. The default is English.

    Attributes
    ----------
    sensitivity_supported_ : bool
        Whether held-out labels support `target_sensitivity`.
    threshold_ : float
        The log-odds above which a report is reportable, never above 0. `predict_proba` is shifted
        so that it is 0.5 there.

    Examples
    --------
    >>> from skpath.terminology import ReportabilityClassifier
    >>> reports = ["Colon: invasive adenocarcinoma.", "Colon: adenoma. Negative for carcinoma."]
    >>> ReportabilityClassifier().fit(reports).predict(reports).tolist()
    [True, False]
    """

    def __init__(
        self,
        code_book: CodeBook | None = None,
        target_sensitivity: float = 0.99,
        lexicon: Lexicon | None = None,
    ) -> None:
        self.code_book = code_book
        self.target_sensitivity = target_sensitivity
        self.lexicon = lexicon

    def fit(
        self, X: Any = None, y: Any = None, groups: Any = None, sample_weight: Any = None
    ) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X : strings or frame, optional
            The reports. Without `y` they are not used.
        y : array-like or frame, optional
            Booleans, or codes among which ``not cancer`` marks the reports that are not reportable.
        groups : array-like, optional
            Tumor IDs; shorthand for ``X["tumor_id"]``.
        sample_weight : array-like, optional
            The weight of each report in the loss.

        Returns
        -------
        self : object
        """
        check_wording_parameters(self.code_book, self.lexicon)
        check_number("target_sensitivity", self.target_sensitivity, "(0, 1)")
        if y is None:
            self.__dict__.pop("training_record_", None)
            self._reset_to_rule()
            return self
        frame, booleans = _convert_to_booleans(X, y, groups)
        return super().fit(frame, booleans, sample_weight=sample_weight)

    def _fit(self, reports: Reports, labels: np.ndarray) -> None:
        rows = np.flatnonzero(labels[:, 0] != MISSING)
        is_positive = self.tasks_.classes[0].astype(bool)[labels[rows, 0]]
        self._reset_to_rule()
        if is_positive.all() or not is_positive.any():
            return
        reports = reports.take(rows)
        # Patients who share a text are one group, which is on one side and counts once in the test.
        groups = compute_split_groups(reports)
        is_training, is_calibration = _split_calibration(
            groups, is_positive, self.target_sensitivity
        )
        rows = np.flatnonzero(is_training)
        weights = len(rows) / (2 * np.bincount(is_positive[rows])[is_positive[rows] * 1])
        weights *= 1.0 if reports.weights is None else reports.weights[rows]
        selected, weights = subsample_rows(is_positive[rows, None], weights)
        training, targets = reports.take(rows[selected]), is_positive[rows[selected]] * 1
        self.vectorizer_ = fit_vectorizer(training, 2, _MAX_FEATURES)
        assertions = self._find_assertions(training)
        offsets = np.column_stack([np.zeros(len(targets)), _PRIOR_LOG_ODDS[assertions]])
        features = self._build_features(assertions, training)
        coefficients = fit_correction(features, offsets, targets, weights, _PENALTY)
        self.coef_ = coefficients[:, 1] - coefficients[:, 0]
        if is_calibration.any():
            calibration = reports.take(np.flatnonzero(is_calibration))
            log_odds = pd.Series(self._compute_log_odds(calibration))
            scores = np.sort(log_odds.groupby(groups[is_calibration]).min())
            miss_count = _count_allowed_misses(len(scores), self.target_sensitivity)
            # A lower threshold misses fewer, and also keeps wording that the labels lacked.
            self.threshold_ = min(float(scores[miss_count]) - 1e-4, 0.0)
            self.sensitivity_supported_ = True

    def compute_log_proba(self, reports: Reports) -> list[np.ndarray]:
        """Return the log-probabilities of False and True."""
        log_odds = self._compute_log_odds(reports) - self.threshold_
        return [log_softmax(np.column_stack([np.zeros(len(reports)), log_odds]), axis=1)]

    def score(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> float:
        """Compute the accuracy on the labeled reports.

        Parameters
        ----------
        X, y, sample_weight, groups : array-like
            As in `fit`.

        Returns
        -------
        accuracy : float
        """
        frame, booleans = _convert_to_booleans(X, y, groups)
        return super().score(frame, booleans, sample_weight)

    def _reset_to_rule(self) -> None:
        self.tasks_ = Tasks(["reportable"], [np.array([False, True])], "column")
        self.vectorizer_ = None
        self.coef_ = np.zeros(1 + len(_PRIOR_LOG_ODDS), dtype=np.float32)
        self.threshold_, self.sensitivity_supported_ = 0.0, False

    def _find_assertions(self, reports: Reports) -> np.ndarray:
        chunks = get_reader(self.lexicon, self.code_book).iter_annotations(reports.texts)
        return np.concatenate([find_screening_assertions(chunk) for chunk in chunks])

    def _build_features(self, assertions: np.ndarray, reports: Reports) -> csr_matrix:
        return stack_features(np.eye(len(_PRIOR_LOG_ODDS))[assertions], self.vectorizer_, reports)

    def _compute_log_odds(self, reports: Reports) -> np.ndarray:
        if not len(reports):
            return np.zeros(0)
        assertions = self._find_assertions(reports)
        return _PRIOR_LOG_ODDS[assertions] + self._build_features(assertions, reports) @ self.coef_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        tags.classifier_tags.multi_class = False
        return tags


def find_screening_assertions(annotations: Annotations) -> np.ndarray:
    """Return `find_diagnosis_assertions`, but suspect a tumor that is described and not typed."""
    assertions, mentions = find_diagnosis_assertions(annotations), annotations.mentions
    affirmed = mentions[
        mentions["is_histology"]
        & ~mentions["nested"]
        & (mentions["assertion"] == Assertion.AFFIRMED)
    ]
    is_untyped = affirmed["generic"] & (affirmed["behavior"] == 1)
    untyped_counts, typed_counts = (
        np.bincount(affirmed["row"][mask], minlength=len(assertions))
        for mask in (is_untyped, ~is_untyped)
    )
    is_suspected = (untyped_counts >= 2) & (typed_counts == 0) & (assertions != Assertion.NEGATED)
    return np.where(is_suspected, np.minimum(assertions, Assertion.UNCERTAIN), assertions)


def encode_reportability(y: Any, reports: Reports) -> np.ndarray:
    """Return 1 for a reportable report, 0 for another, and `MISSING` for one without a label."""
    tasks, indices = encode_labels(y, reports)
    values = np.full(indices.shape, MISSING)
    for task, (name, classes) in enumerate(zip(tasks.names, tasks.classes, strict=True)):
        texts = [format_value(label).casefold() for label in classes]
        is_flag = len(tasks.names) == 1 or "reportab" in str(name).casefold()
        if is_flag and infer_item(name) is None and set(texts) <= set(_BOOLEANS):
            meanings = [_BOOLEANS[text] for text in texts]
        else:
            has_codes = is_flag or infer_task_kind(classes) is not None
            meanings = [
                int(
                    not (
                        _NEGATIVE_LABEL.fullmatch(text)
                        or (has_codes and _NEGATIVE_CODE.fullmatch(text))
                    )
                )
                for text in texts
            ]
        values[:, task] = np.array([*meanings, MISSING])[indices[:, task]]
    return np.where((values == 0).any(axis=1), 0, values.max(axis=1))


def _convert_to_booleans(X: Any, y: Any, groups: Any) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the validated `X`, and `y` as True, False or None."""
    reports = check_reports(X, groups)
    return reports.frame, np.array([False, True, None], dtype=object)[
        encode_reportability(y, reports)
    ]


def _split_calibration(
    groups: np.ndarray, is_positive: np.ndarray, target_sensitivity: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the training rows and of the held-out reportable rows.

    Nothing is held out if that would leave too few groups for the test or for training.
    """
    candidates = np.random.default_rng(0).permutation(np.unique(groups[is_positive]))
    min_count = int(np.ceil(np.log(_ALPHA) / np.log(target_sensitivity)))
    count = max(min_count, min(len(candidates) // 2, _MAX_CALIBRATION_COUNT))
    is_held_out = np.isin(groups, candidates[:count])
    if len(candidates) < count + _MIN_TRAINING_COUNT or is_positive[~is_held_out].all():
        is_held_out[:] = False
    return ~is_held_out, is_held_out & is_positive


def _count_allowed_misses(patient_count: int, target_sensitivity: float) -> int:
    """Return the most misses with which the exact binomial test still rejects a lower target."""
    p_values = binom.cdf(np.arange(patient_count), patient_count, 1 - target_sensitivity)
    return int((p_values <= _ALPHA).sum()) - 1
