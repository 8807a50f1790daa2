"""The changes to `skpath.autocoding` since format 1."""

from dataclasses import replace

import numpy as np
from sklearn.frozen import FrozenEstimator

from skpath import autocoding
from skpath._meta import unwrap_classifier
from skpath._persistence.declarations import Migration, State
from skpath._persistence.migrations.core import CLASSIFIER


def _convert_rules(state: State) -> State:
    """Split the rules by subject. `_convert_autocoder` adds what depends on the estimator."""
    digests = state["sources"] or [autocoding.compute_source_digest("", state["salt"])]
    return {
        "sources": autocoding.TrustedSources(state["salt"], dict.fromkeys(digests, 0), {}),
        # No task is optional: the whole-report threshold was calibrated without such reports.
        "code_rules": autocoding.CodeRules([], state["seldom"], [], state["pairs"]),
        "text_rules": autocoding.TextRules({}),
        "term_counts": autocoding.TermCounts({}),
    }


def _convert_autocoder(state: State) -> State:
    """Enable the text rules that need no fit, if the tasks and the vocabulary suit them."""
    if "estimator_" not in state:
        return state
    estimator, tasks, rules = state["estimator_"], state["tasks_"], state["rules_"]
    no_labels = np.zeros((0, len(tasks.names)), dtype=np.intp)
    unlabeled = autocoding.find_unlabeled_classes(FrozenEstimator(estimator), tasks, no_labels)
    vocabulary = unwrap_classifier(estimator)[1].get_vocabulary()
    rules = replace(
        rules,
        code_rules=replace(rules.code_rules, unlabeled_classes=unlabeled),
        text_rules=autocoding.TextRules.from_vocabulary(tasks, vocabulary),
    )
    code_book = state["code_book"] or autocoding.find_code_book(estimator)
    return state | {
        "rules_": rules,
        "code_book_": code_book,
        "calibrations_": [state["calibrations_"]],
    }


MIGRATIONS = {
    "AutoCoder": Migration(
        base=CLASSIFIER,
        added={"lexicon": None, "lexicon_": None, "screen_": None},
        convert=_convert_autocoder,
    ),
    "Calibration": Migration(
        renamed={"alone": "single_report_candidates", "case": "case_candidates"},
        added={"singleton_counts": lambda state: [state["lone"]] if state["lone"] else []},
        removed="lone",
    ),
    "Evidence": Migration(
        new_name="ThresholdCandidates",
        renamed={"candidates": "thresholds", "tallies": "acceptance_counts"},
        added={"schedule": autocoding.AlphaSchedule(4, 0.35, 0.1, early_share=0)},
    ),
    "ReviewRules": Migration(convert=_convert_rules),
    "RiskScore": Migration(
        renamed={"site_task": "site_task_index", "factors": "rarity_factors"},
        added={"term_roles": [], "reads_terms": False},
    ),
    "Tally": Migration(
        new_name="AcceptanceCounts",
        renamed={
            "total": "code_count",
            "patients": "patient_count",
            "accepted": "accepted_sum",
            "accepted_2": "accepted_square_sum",
            "accepted_3": "accepted_cube_sum",
            "wrong": "error_sum",
            "wrong_2": "error_square_sum",
            "right_2": "correct_square_sum",
        },
    ),
}
