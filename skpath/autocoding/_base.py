"""The fit of `AutoCoder`, and its implementation of the classifier protocol."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skpath._meta import (
    MetaClassifier,
    add_frozen_classes,
    apply_transformers,
    compute_subestimator_attributions,
    fit_subestimator,
    is_frozen,
    unwrap_classifier,
)
from skpath._text import TrainingRecord
from skpath._validation import MISSING, Reports, check_reports
from skpath.autocoding._calibration import NO_CODE, predict_calibration_reports
from skpath.autocoding._fitting import fit_rules
from skpath.autocoding._inspection import check_frozen_parts, find_code_book, find_lexicon
from skpath.autocoding._oov import VocabularyCoverage
from skpath.autocoding._predictions import Predictor
from skpath.autocoding._scope import find_single_reports, predict_log_proba
from skpath.autocoding._screening import encode_screening_labels, fit_screen
from skpath.autocoding._split import (
    CalibrationSplit,
    apply_id_steps,
    compute_default_fraction,
    split_reports,
)
from skpath.autocoding._tables import build_threshold_table, warn_if_too_few
from skpath.autocoding._temperature import apply_temperature
from skpath.base import TokenAttributions, create_generator
from skpath.icdo import CodeBook
from skpath.registry import get_cells
from skpath.terminology import Lexicon, TermMatcher


class BaseAutoCoder(MetaClassifier):
    """The parameters and attributes are documented in `AutoCoder`."""

    estimator: Any
    target_accuracy: float
    confidence: float
    calibration_size: float | None
    code_book: CodeBook | None
    random_state: Any
    lexicon: Lexicon | None

    def _fit(self, reports: Reports, labels: np.ndarray) -> None:
        rng = create_generator(self.random_state)
        grouped = apply_id_steps(self.estimator, reports, self.tasks_.decode_labels(labels))
        fraction = self.calibration_size or compute_default_fraction(grouped.patients.max() + 1)
        split = split_reports(grouped, labels, None if is_frozen(self.estimator) else fraction, rng)
        self.estimator_, seed = self.estimator, int(rng.integers(2**30))
        if not is_frozen(self.estimator):
            training = reports.take(np.flatnonzero(split.is_training))
            self.estimator_ = fit_subestimator(
                self.estimator,
                training.frame,
                self.tasks_,
                labels[split.is_training],
                seed,
                training.weights,
                self._create_subtask("fit"),
            )
        frozen = FrozenEstimator(self.estimator_)
        self.tasks_, labels = add_frozen_classes(self.tasks_, labels, frozen)
        self._calibrate(reports, labels, split, rng)
        thresholds = self._select_thresholds(self.target_accuracy)[0]
        warn_if_too_few(thresholds, self.target_accuracy, self.confidence)

    def _fit_without_labels(self, X: Any, groups: Any) -> None:
        """Fit an estimator that needs no labels. With no calibration rows, nothing is accepted."""
        reports = check_reports([] if X is None else X, groups)
        estimator = clone(self.estimator).fit(reports.frame, None)
        self.estimator_, self.tasks_ = estimator, unwrap_classifier(estimator)[1].tasks_
        no_classes = replace(self.tasks_, classes=[classes[:0] for classes in self.tasks_.classes])
        self.training_record_ = TrainingRecord.from_reports([], no_classes)
        labels = np.zeros((0, len(self.tasks_.names)), dtype=np.intp)
        rng = create_generator(self.random_state)
        self._calibrate(check_reports([]), labels, CalibrationSplit.create_empty(), rng)

    def _calibrate(
        self,
        reports: Reports,
        labels: np.ndarray,
        split: CalibrationSplit,
        rng: np.random.Generator,
    ) -> None:
        rows = np.flatnonzero(split.is_calibration)
        held_out = reports.take(rows)
        check_frozen_parts(self.estimator_, held_out)
        self.code_book_ = self.code_book or find_code_book(self.estimator_)
        self.lexicon_ = self.lexicon or find_lexicon(self.estimator_)
        screening_labels = encode_screening_labels(reports, self.tasks_, labels)
        is_negative = (screening_labels == 0)[:, None]
        self.rules_, self.risk_score_ = fit_rules(
            self.estimator_,
            self._build_matcher(),
            reports,
            self.tasks_,
            np.where(is_negative, MISSING, labels),
            split,
            salt=rng.bytes(16).hex(),
        )
        # With a frozen estimator the screen learns from the calibration rows, so it must not
        # filter them.
        is_external = is_frozen(self.estimator)
        screened = np.flatnonzero(split.is_training | is_external)
        self.screen_ = fit_screen(
            reports.take(screened), screening_labels[screened], self.code_book_, self.lexicon_
        )
        predictions = predict_calibration_reports(
            replace(self._build_predictor(), screen=None if is_external else self.screen_),
            unwrap_classifier(self.estimator_)[0],
            held_out,
            np.where(is_negative, NO_CODE, labels)[rows],
            split.groups[rows],
            rng,
        )
        self.calibrations_ = predictions.build_calibrations(
            self.rules_.sources.count_calibrations()
        )
        self.temperatures_ = predictions.fit_temperatures()
        if len(set(sources := get_cells(held_out.frame, "source"))) > 1:
            thresholds = self._select_thresholds(self.target_accuracy)
            outcomes = predictions.list_accepted_codes(self.tasks_, thresholds, sources)
            accurate_sources = self.rules_.sources.exclude_inaccurate(
                outcomes, self.target_accuracy, 1 - self.confidence
            )
            self.rules_ = replace(self.rules_, sources=accurate_sources)

    def _select_thresholds(self, target: float) -> list[pd.DataFrame]:
        """Return a threshold table for each calibration index."""
        return [
            build_threshold_table(self.tasks_, calibrations, target, self.confidence)
            for calibrations in self.calibrations_
        ]

    def _build_matcher(self) -> TermMatcher:
        return TermMatcher(self.code_book_, self.lexicon_).fit()

    def _build_predictor(self) -> Predictor:
        classifier, matcher = unwrap_classifier(self.estimator_)[1], self._build_matcher()
        return Predictor(
            classifier, self.tasks_, self.rules_, self.risk_score_, matcher, self.screen_
        )

    def _apply_temperatures(
        self, log_proba: list[np.ndarray], is_single: np.ndarray
    ) -> list[np.ndarray]:
        return [
            apply_temperature(scores, np.where(is_single, *temperatures))
            for scores, temperatures in zip(log_proba, self.temperatures_, strict=True)
        ]

    def compute_log_proba(self, reports: Reports) -> list[np.ndarray]:
        transformers, classifier = unwrap_classifier(self.estimator_)
        reports = apply_transformers(transformers, reports)
        log_proba, _, is_single = predict_log_proba(classifier, reports, self.tasks_)
        return self._apply_temperatures(log_proba, is_single)

    def get_subestimator_templates(self) -> list[Any]:
        return [self.estimator]

    def get_subestimators(self) -> list[Any]:
        return [self.estimator_]

    def find_rows_without_context(self, reports: Reports) -> np.ndarray:
        transformers, classifier = unwrap_classifier(self.estimator_)
        inputs = apply_transformers(transformers, reports)
        coverage = VocabularyCoverage.from_reports(classifier, inputs)
        is_single = find_single_reports(classifier, inputs, coverage)
        return is_single | super().find_rows_without_context(reports)

    def compute_token_attributions(
        self, texts: list[str], class_indices: np.ndarray, alone: bool = False
    ) -> TokenAttributions:
        return compute_subestimator_attributions(
            self.estimator_, texts, self.tasks_, class_indices, alone
        )
