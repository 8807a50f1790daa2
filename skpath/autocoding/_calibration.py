"""Predict the calibration reports in each way that reports can arrive, and count the errors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skpath._meta import apply_transformers, is_stateless
from skpath._validation import MISSING, Reports, Tasks, check_reports
from skpath.autocoding._acceptance_counts import AcceptanceCounts, Sample
from skpath.autocoding._predictions import PredictionBatch, Predictor
from skpath.autocoding._risk_control import (
    TASK_SCHEDULE,
    WHOLE_REPORT_SCHEDULE,
    Calibration,
    ThresholdCandidates,
)
from skpath.autocoding._scope import remove_ids
from skpath.autocoding._sources import POOLED
from skpath.autocoding._tables import apply_thresholds
from skpath.autocoding._temperature import fit_temperature

NO_CODE = -2
"""The label of every task of a report that is not reportable: any predicted code is wrong."""


@dataclass(frozen=True, repr=False)
class LabeledPredictions:
    """Predictions for calibration reports, with their labels and split groups."""

    batch: PredictionBatch
    labels: np.ndarray
    patients: np.ndarray

    def score_codes(self, decision: int) -> tuple[Sample, np.ndarray]:
        """Return every row's outcome, and a mask of the rows that count.

        `decision` is a task or, past the last task, the whole report. A report with a missing
        label can be shown to be wrong but not to be right, so it counts only if it is wrong.
        """
        is_error = (self.labels != MISSING) & (self.labels != self.batch.class_indices)
        is_labeled = self.labels != MISSING
        if decision < self.labels.shape[1]:
            is_error, is_labeled = is_error[:, decision], is_labeled[:, decision]
        else:
            is_error = is_error.any(axis=1, where=self.batch.is_applicable)
            is_labeled = is_labeled.all(axis=1, where=self.batch.is_applicable)
        risks = self.batch.compute_decision_risks()[:, decision]
        return Sample(risks, is_error, self.patients), is_error | is_labeled

    def select_sample(self, decision: int, source: int, rows: np.ndarray | bool = True) -> Sample:
        """Return the outcomes that count among `rows`, for the calibration index `source`."""
        sample, is_counted = self.score_codes(decision)
        return sample[is_counted & rows & (self.batch.calibration_indices == source)]


@dataclass(frozen=True, repr=False)
class CalibrationPredictions:
    """The calibration reports, predicted in each way that the thresholds must hold for.

    Attributes
    ----------
    complete : list of LabeledPredictions
        Complete cases: with the given tumor IDs and, if a step links reports, with its own.
    singles, pairs : LabeledPredictions or None
        Every report without context, and two of each case. None if no report had context.
    is_first : ndarray of bool or None
        The mask of each tumor's first report.
    """

    complete: list[LabeledPredictions]
    singles: LabeledPredictions | None = None
    pairs: LabeledPredictions | None = None
    is_first: np.ndarray | None = None

    def build_calibration(self, decision: int, source: int = POOLED) -> Calibration:
        """Count the outcomes of one task, or of whole reports, for one calibration index."""
        task_count = self.complete[0].labels.shape[1]
        schedule = WHOLE_REPORT_SCHEDULE if decision == task_count > 1 else TASK_SCHEDULE
        if self.singles is None or self.pairs is None or self.is_first is None:
            samples = [view.select_sample(decision, source) for view in self.complete]
            return Calibration(ThresholdCandidates.from_samples(samples, schedule))
        single_candidates = ThresholdCandidates.from_samples(
            [self.singles.select_sample(decision, source, rows) for rows in (True, self.is_first)],
            schedule,
        )
        views = [view for view in self.complete if not view.batch.is_single.all()]
        case_candidates = ThresholdCandidates.from_samples(
            [
                view.select_sample(decision, source, ~view.batch.is_single)
                for view in (*views, self.pairs)
            ],
            schedule,
        )
        singleton_counts = [
            AcceptanceCounts.from_sample(
                view.select_sample(decision, source, view.batch.is_single),
                single_candidates.thresholds,
            )
            for view in views
        ]
        if not case_candidates.acceptance_counts[0].code_count[0] and source != POOLED:
            return Calibration(single_candidates)
        return Calibration(single_candidates, case_candidates, singleton_counts)

    def build_calibrations(self, source_count: int) -> list[list[Calibration]]:
        """Return, for each calibration index, the calibration of each task and of whole reports."""
        decisions = range(self.complete[0].labels.shape[1] + 1)
        return [
            [self.build_calibration(decision, source) for decision in decisions]
            for source in range(source_count)
        ]

    def list_accepted_codes(
        self, tasks: Tasks, thresholds: list[pd.DataFrame], sources: np.ndarray
    ) -> pd.DataFrame:
        """Return the task, source, patient and outcome of each accepted, labeled code."""
        view = self.complete[0]
        is_accepted = apply_thresholds(tasks, view.batch, thresholds)[:, :-1] == ""
        rows, columns = np.nonzero(is_accepted & (view.labels != MISSING))
        is_error = (view.labels != view.batch.class_indices)[rows, columns]
        return pd.DataFrame(
            {
                "task": columns,
                "source": sources[rows],
                "patient": view.patients[rows],
                "is_error": is_error,
            }
        )

    def fit_temperatures(self) -> np.ndarray:
        """Return the temperatures, of shape (tasks, 2): without context, and with it.

        They depend on the calibration labels, so risks must not depend on them.
        """
        singles = self.singles or self.complete[0]
        cases = next((view for view in self.complete if not view.batch.is_single.all()), singles)
        temperatures = []
        for view, rows in (
            (singles, slice(None)),
            (cases, slice(None) if cases is singles else ~cases.batch.is_single),
        ):
            labels = np.maximum(view.labels[rows], MISSING)
            log_proba = (scores[rows] for scores in view.batch.log_proba)
            temperatures.append(list(map(fit_temperature, log_proba, labels.T, strict=True)))
        return np.transpose(temperatures)


def predict_calibration_reports(
    predictor: Predictor,
    transformers: list[Any],
    reports: Reports,
    labels: np.ndarray,
    groups: np.ndarray,
    rng: np.random.Generator,
) -> CalibrationPredictions:
    """Predict `reports` as `triage` would: after linking, screening and the review rules."""
    evidence = predictor.read_texts(reports)
    inputs = [apply_transformers(transformers, reports)]
    if reports.identified.any() and not all(map(is_stateless, transformers)):
        linked = apply_transformers(transformers, _hide_tumor_ids(reports))
        if _has_cases(linked):
            inputs.append(linked)
    complete = [
        LabeledPredictions(predictor.predict(view, evidence), labels, groups) for view in inputs
    ]
    for cases, view in zip(inputs, complete, strict=True):
        if view.batch.is_single.all():
            continue
        singles = predictor.predict(remove_ids(cases), evidence)
        rows = _sample_pairs(cases, ~predictor.classifier.find_ignored_rows(cases), rng)
        pairs = predictor.predict(cases.take(rows), evidence.take(rows))
        order, offsets = cases.group_by_tumor()
        return CalibrationPredictions(
            complete,
            LabeledPredictions(singles, labels, groups),
            LabeledPredictions(pairs, labels[rows], groups[rows]),
            np.isin(np.arange(len(cases)), order[offsets[:-1]]),
        )
    return CalibrationPredictions(complete)


def _has_cases(reports: Reports) -> bool:
    return reports.tumors.max() + 1 < len(reports)


def _hide_tumor_ids(reports: Reports) -> Reports:
    """Return the reports as a feed has them: with patients, but without tumors."""
    frame = reports.frame.drop(columns="link_reason", errors="ignore")
    if "patient_id" not in frame:
        frame = frame.assign(patient_id=frame["tumor_id"].where(reports.identified))
    return check_reports(frame.assign(tumor_id=None), limits=False)


def _sample_pairs(
    reports: Reports, is_eligible: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the indices of two random eligible reports of each tumor that has as many."""
    rows = np.flatnonzero(is_eligible)
    draws = pd.Series(rng.random(len(rows))).groupby(reports.tumors[rows])
    return rows[(draws.rank(method="first") <= 2) & (draws.transform("size") > 1)]
