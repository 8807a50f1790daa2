"""Predict codes with their risks, and apply the review rules."""

from dataclasses import dataclass

import numpy as np

from skpath._validation import Reports, Tasks
from skpath.autocoding import _reasons
from skpath.autocoding._findings import Findings, extract_findings, merge_in_scope
from skpath.autocoding._inspection import takes_lexicon
from skpath.autocoding._risk import RiskScore
from skpath.autocoding._rules import ReviewRules, add_reasons, build_knowledge
from skpath.autocoding._scope import aggregate_in_scope, predict_log_proba
from skpath.autocoding._screening import decide_reportability
from skpath.autocoding._task_codes import decode_tumor_codes, find_tasks, infer_roles
from skpath.autocoding._unlearned import select_plausible_terms
from skpath.base import ReportClassifier
from skpath.registry import get_cells
from skpath.terminology import ReportabilityClassifier, TermMatcher


@dataclass(frozen=True, repr=False)
class PredictionBatch:
    """The predictions for some reports. Lists and second axes run over the tasks.

    Attributes
    ----------
    log_proba : list of ndarray
    class_indices, risks : ndarray of shape (reports, tasks)
    reasons : ndarray of shape (reports, tasks)
        The first review rule that applies, or "".
    is_single : ndarray of bool
        Whether the report was predicted without context.
    calibration_indices : ndarray of int
        The calibration of the report's source.
    reportable : ndarray
        "yes", "no" or "review".
    """

    log_proba: list[np.ndarray]
    class_indices: np.ndarray
    risks: np.ndarray
    reasons: np.ndarray
    is_single: np.ndarray
    calibration_indices: np.ndarray
    reportable: np.ndarray

    @property
    def is_applicable(self) -> np.ndarray:
        """The mask of the cells whose task applies to the predicted site."""
        return self.reasons != _reasons.NOT_APPLICABLE

    def compute_decision_risks(self) -> np.ndarray:
        """Return each task's risk, then the whole report's. A review rule makes it infinite."""
        risks = np.where(self.reasons == "", self.risks, np.inf)
        return np.column_stack([risks, risks.sum(axis=1, where=self.is_applicable)])


@dataclass(frozen=True, repr=False)
class TextEvidence:
    """What the terms and the screen say of each report by itself, before any transformer."""

    findings: list[Findings]
    is_flagged: np.ndarray

    def take(self, rows: np.ndarray) -> TextEvidence:
        """Return the evidence at the indices `rows`."""
        return TextEvidence([self.findings[row] for row in rows], self.is_flagged[rows])


@dataclass(frozen=True, repr=False)
class Predictor:
    """The parts of an `AutoCoder` that precede its thresholds, in calibration as in use."""

    classifier: ReportClassifier
    tasks: Tasks
    rules: ReviewRules
    risk_score: RiskScore
    matcher: TermMatcher
    screen: ReportabilityClassifier | None

    def read_texts(self, reports: Reports) -> TextEvidence:
        """Match terms in `reports`, and screen them."""
        is_flagged = np.ones(len(reports), dtype=bool)
        if self.screen is not None and len(reports):
            is_flagged = self.screen.predict(reports.texts)
        return TextEvidence(extract_findings(self.matcher, reports), is_flagged)

    def predict(self, reports: Reports, evidence: TextEvidence) -> PredictionBatch:
        """Predict `reports`, which have passed through the transformers of the estimator."""
        tasks, rules, scope = self.tasks, self.rules, self.classifier.get_context_scope()
        log_proba, coverage, is_single = predict_log_proba(self.classifier, reports, tasks)
        class_indices = np.column_stack([scores.argmax(axis=1) for scores in log_proba])
        codes = decode_tumor_codes(tasks, class_indices)
        findings = merge_in_scope(evidence.findings, reports, scope)
        read_errors, link_reasons = (
            get_cells(reports.frame, column) for column in ("read_error", "link_reason")
        )
        reasons = np.full(class_indices.shape, "", dtype=object)
        add_reasons(
            reasons,
            [
                (read_errors != "", read_errors),
                (coverage.is_empty, _reasons.EMPTY),
                (coverage.is_mostly_unknown, _reasons.UNKNOWN_WORDS),
            ],
        )
        is_illegible = reasons[:, 0] != ""
        reportable = decide_reportability(
            findings if rules.text_rules.is_enabled("diagnosis") else None,
            is_flagged=aggregate_in_scope(evidence.is_flagged, reports, scope, "max"),
            can_dismiss=self.can_screen() & rules.sources.find_trusted(reports),
        )
        reportable[is_illegible] = "review"
        knowledge = build_knowledge(tasks, rules.code_rules.unlabeled_classes, rules.term_counts)
        stated = findings
        if takes_lexicon(self.classifier):
            stated = select_plausible_terms(findings, log_proba, tasks, knowledge.labeled_codes)
        add_reasons(
            reasons,
            [
                (reportable == "no", _reasons.NOT_REPORTABLE),
                (link_reasons != "", link_reasons),
                *rules.sources.iter_violations(reports, scope, len(tasks.names)),
                *rules.text_rules.iter_violations(stated, codes, tasks, knowledge),
                (reportable == "review", _reasons.DOUBTFUL_REPORTABILITY),
                *rules.code_rules.iter_violations(tasks, class_indices),
            ],
        )
        # A task is left blank only on the strength of a site that no rule disputes.
        has_site = (reasons[:, find_tasks(infer_roles(tasks), "subsite")] == "").all(axis=1)
        is_blank = has_site[:, None] & ~rules.code_rules.find_applicable(tasks, class_indices)
        reasons[is_blank] = _reasons.NOT_APPLICABLE
        return PredictionBatch(
            log_proba,
            class_indices,
            self.risk_score.compute_risks(log_proba, tasks, findings, codes, rules.term_counts),
            reasons,
            is_single,
            rules.sources.assign_calibrations(reports, scope),
            reportable,
        )

    def can_screen(self) -> bool:
        """Return whether labeled reports support removing a report from the queue."""
        return self.screen is not None and bool(self.screen.sensitivity_supported_)
