"""The risk score that thresholds apply to. No calibration label enters it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from skpath._validation import MISSING, Tasks
from skpath.autocoding._findings import Findings
from skpath.autocoding._task_codes import (
    TumorCodes,
    factorize_sites,
    find_tasks,
    format_classes,
    infer_roles,
)
from skpath.autocoding._term_counts import TermCounts

TERM_ROLES = {"histology": "histology", "site": "subsite", "side": "laterality"}
"""By text rule, the role of the tasks whose risk uses the terms while that rule is in force."""

_RARE_CODE_PATIENT_COUNT = 10
# The weights of `compute_term_features` in the log risk. They lie between those that logistic
# regression finds for the out-of-fold errors of an ensemble and of an SVM.
_WEIGHTS = {
    "histology": np.array([0.5, 0.6, 1.1, 1.1]),
    "subsite": np.array([0.7]),
    "laterality": np.array([0.5]),
}
# The probabilities of an estimator that reads terms already reflect the names and their rarity.
_TERM_READER_WEIGHTS = _WEIGHTS | {"histology": np.array([0.25, 0, 0, 0])}


@dataclass(frozen=True, repr=False)
class RiskScore:
    """The runner-up's odds against a code, times factors for rare codes and for stated terms.

    The top probability would count against a code the small mass that a linear model leaves on
    every other one. A model is confidently wrong where the true code is rare, which some sites
    have more of, and where it follows a laboratory's template against the stated diagnosis.

    Attributes
    ----------
    site_task_index : int or None
        The first subsite task.
    rarity_factors : ndarray of shape (classes of that task, tasks)
        The square root of the fraction of the site's patients that are among a code's first ten.
    term_roles : list of str
        The roles of the tasks whose risk depends on the stated terms.
    reads_terms : bool
        Whether the estimator reads the terms itself.
    """

    site_task_index: int | None
    rarity_factors: np.ndarray
    term_roles: list[str]
    reads_terms: bool

    @classmethod
    def from_labels(
        cls,
        tasks: Tasks,
        labels: np.ndarray,
        patients: np.ndarray,
        term_roles: list[str],
        reads_terms: bool = False,
    ) -> Self:
        """Count training labels. Those of calibration would invalidate the guarantee."""
        site_task, sites = factorize_sites(tasks)
        factors = np.ones((len(sites), len(tasks.names)))
        if site_task is None:
            return cls(None, factors, term_roles, reads_terms)
        for task, class_count in enumerate(tasks.sizes):
            is_labeled = (labels[:, [site_task, task]] != MISSING).all(axis=1)
            rows = np.stack([sites[labels[:, site_task]], labels[:, task], patients])
            counts = np.zeros((len(sites), class_count))
            np.add.at(counts, tuple(np.unique(rows[:, is_labeled], axis=1)[:2]), 1)
            rare_counts = np.minimum(counts, _RARE_CODE_PATIENT_COUNT).sum(axis=1)
            factors[:, task] = np.sqrt((rare_counts + 1) / (counts.sum(axis=1) + 1))[sites]
        if reads_terms:
            factors[:, find_tasks(infer_roles(tasks), "histology")] = 1
        return cls(site_task, factors, term_roles, reads_terms)

    def compute_risks(
        self,
        log_proba: list[np.ndarray],
        tasks: Tasks,
        findings: list[Findings],
        codes: list[TumorCodes],
        counts: TermCounts,
    ) -> np.ndarray:
        """Return the risk of each report's most probable codes, of shape (reports, tasks)."""
        risks = np.column_stack([_compute_runner_up_odds(scores) for scores in log_proba])
        if self.site_task_index is not None:
            risks *= self.rarity_factors[log_proba[self.site_task_index].argmax(axis=1)]
        weights = _TERM_READER_WEIGHTS if self.reads_terms else _WEIGHTS
        for task, role in enumerate(infer_roles(tasks)):
            if role in self.term_roles and findings:
                runners_up = format_classes(tasks, task, role)[_find_runners_up(log_proba[task])]
                rows = zip(findings, codes, runners_up, strict=True)
                features = [compute_term_features(role, *row, counts) for row in rows]
                risks[:, task] *= np.exp(np.array(features, dtype=float) @ weights[role])
        return risks


def compute_term_features(
    role: str, findings: Findings, codes: TumorCodes, runner_up: str, counts: TermCounts
) -> tuple[float, ...]:
    """Return the evidence of the stated terms against the predicted code of a task."""
    if role == "subsite":
        return (codes.site not in findings.main_sites,)
    if role == "laterality":
        return (-logit(counts.estimate_side_probability(findings, codes)),)
    return (
        -logit(counts.estimate_histology_probability(findings, codes)),
        codes.histology not in findings.main_histologies,
        runner_up != codes.histology and runner_up in findings.named_histologies,
        codes.histology not in findings.named_histologies,
    )


def _compute_runner_up_odds(log_proba: np.ndarray) -> np.ndarray:
    if log_proba.shape[1] == 1:
        return np.zeros(len(log_proba))
    second, first = np.partition(log_proba, -2, axis=1)[:, -2:].astype(np.float64).T
    return np.exp(second - first)


def _find_runners_up(log_proba: np.ndarray) -> np.ndarray:
    others = log_proba.copy()
    others[np.arange(len(others)), others.argmax(axis=1)] = -np.inf
    return others.argmax(axis=1)
