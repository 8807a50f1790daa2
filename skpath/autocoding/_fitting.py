"""Fit the review rules and the risk score of a fitted estimator."""

from typing import Any

import numpy as np

from skpath._meta import apply_transformers, is_frozen, unwrap_classifier
from skpath._validation import MISSING, Reports, Tasks
from skpath.autocoding._code_rules import CodeRules
from skpath.autocoding._findings import extract_findings, merge_in_scope
from skpath.autocoding._inspection import find_unlabeled_classes, takes_lexicon
from skpath.autocoding._risk import TERM_ROLES, RiskScore
from skpath.autocoding._rules import ReviewRules, build_knowledge
from skpath.autocoding._scope import predict_log_proba
from skpath.autocoding._sources import TrustedSources
from skpath.autocoding._split import CalibrationSplit
from skpath.autocoding._task_codes import decode_tumor_codes
from skpath.autocoding._term_counts import TermCounts
from skpath.autocoding._text_rules import TextRules
from skpath.terminology import TermMatcher

_MAX_COUNTED_REPORTS = 50_000


def fit_rules(
    model: Any,
    matcher: TermMatcher,
    reports: Reports,
    tasks: Tasks,
    labels: np.ndarray,
    split: CalibrationSplit,
    salt: str,
) -> tuple[ReviewRules, RiskScore]:
    """Learn from the training rows. `labels` is `MISSING` for a report that is not reportable."""
    training_labels = labels[split.is_training]
    unlabeled_classes = find_unlabeled_classes(model, tasks, training_labels)
    is_used = (labels != MISSING).any(axis=1)
    is_used = np.isin(reports.patients, reports.patients[is_used])
    is_used &= split.is_calibration if is_frozen(model) else split.is_training
    is_used &= reports.patients % (1 + is_used.sum() // _MAX_COUNTED_REPORTS) == 0
    text_rules, term_counts = _fit_text_rules(
        model,
        matcher,
        reports.take(np.flatnonzero(is_used)),
        tasks,
        labels[is_used],
        unlabeled_classes,
    )
    rules = ReviewRules(
        TrustedSources.from_split(reports, split, salt),
        CodeRules.from_labels(tasks, labels, unlabeled_classes, matcher.code_book),
        text_rules,
        term_counts,
    )
    term_roles = [role for rule, role in TERM_ROLES.items() if text_rules.is_enabled(rule)]
    groups = split.groups[split.is_training]
    reads_terms = takes_lexicon(unwrap_classifier(model)[1])
    return rules, RiskScore.from_labels(tasks, training_labels, groups, term_roles, reads_terms)


def _fit_text_rules(
    model: Any,
    matcher: TermMatcher,
    reports: Reports,
    tasks: Tasks,
    labels: np.ndarray,
    unlabeled_classes: list[np.ndarray],
) -> tuple[TextRules, TermCounts]:
    """Count how the stated terms are coded, and select the rules that hold on these reports.

    The reports of a frozen `model` are its calibration reports, so its own predictions stand in
    for their labels.
    """
    transformers, classifier = unwrap_classifier(model)
    if not len(reports):
        vocabulary = None if matcher.lexicon else classifier.get_vocabulary()
        return TextRules.from_vocabulary(tasks, vocabulary), TermCounts({})
    findings, cases = extract_findings(matcher, reports), apply_transformers(transformers, reports)
    counted_labels = labels
    if is_frozen(model):
        log_proba = predict_log_proba(classifier, cases, tasks)[0]
        predictions = np.column_stack([scores.argmax(axis=1) for scores in log_proba])
        counted_labels = np.where(labels == MISSING, MISSING, predictions)
    counts = TermCounts.from_codes(
        merge_in_scope(findings, cases, classifier.get_context_scope()),
        decode_tumor_codes(tasks, counted_labels),
        cases.patients,
    )
    knowledge = build_knowledge(tasks, unlabeled_classes, counts)
    has_lexicon = matcher.lexicon is not None
    return TextRules.from_reports(cases, findings, tasks, labels, knowledge, has_lexicon), counts
