"""Select thresholds with an accuracy guarantee, by Learn then Test (Angelopoulos et al.).

A code is accepted if its risk is at most the threshold. Candidate thresholds are ascending.
"""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.stats import binom

from skpath.autocoding._acceptance_counts import AcceptanceCounts, Sample

_CANDIDATE_COUNT = 200
_RESTART_FACTOR = 1.7


@dataclass(frozen=True)
class AlphaSchedule:
    """Where the fallback procedure spends its significance level. It never depends on errors.

    A start with few accepted codes fails by chance, and one with many may be past the target.

    Attributes
    ----------
    max_start_errors : int
        The main start tolerates at most this many errors.
    max_start_fraction : float
        It accepts at most this fraction of the codes that no review rule rejects.
    reserve : float
        The fraction of alpha for restarts, in case the codes of lowest risk include errors.
    early_share : float
        The fraction of alpha for an earlier start, in case the main one is past the target.
    """

    max_start_errors: int = 40
    max_start_fraction: float = 0.55
    reserve: float = 0.02
    early_share: float = 0.25

    def allocate_alpha(
        self, sample_sizes: np.ndarray, target: float, alpha: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a mask of the candidates to test, and the initial alpha of each."""
        sizes, level = np.maximum.accumulate(sample_sizes), alpha * (1 - self.reserve)
        is_tested, start = self._plan_sequence(sizes, target, level)
        alphas, early_level = np.zeros(len(sizes)), alpha * self.early_share
        if early_level:
            main_start = self._plan_sequence(sizes, target, level - early_level)[1]
            is_early, early_start = _EARLY_SCHEDULE._plan_sequence(sizes, target, early_level)
            if early_start < main_start:
                start, alphas[early_start] = main_start, early_level
                is_tested[:start], is_tested[start] = is_early[:start], True
        restarts = np.searchsorted(sizes, sizes[start] * _RESTART_FACTOR ** np.arange(1, 30))
        restarts = np.unique(np.clip(restarts, start, len(sizes) - 1))
        alphas[start] = level - alphas.sum()
        alphas[restarts] += (alpha - level) / len(restarts)
        is_tested[restarts[0] :] = True
        return is_tested, alphas

    def _plan_sequence(
        self, sizes: np.ndarray, target: float, level: float
    ) -> tuple[np.ndarray, int]:
        """Return a mask of the candidates to test at `level`, and the index of the start.

        A candidate is tested only if it tolerates one more error than the previous one: any other
        adds a chance to stop, and little coverage.
        """
        max_errors = binom.ppf(level, np.floor(sizes + 1e-9), 1 - target) - 1
        is_tested = np.diff(max_errors, prepend=-1) > 0
        if not is_tested.any():
            return is_tested, len(sizes) - 1
        can_start = is_tested & (max_errors <= self.max_start_errors)
        can_start &= sizes <= self.max_start_fraction * sizes[-1]
        return is_tested, max(_find_last_index(can_start) or 0, int(np.argmax(is_tested)))


_EARLY_SCHEDULE = AlphaSchedule(max_start_errors=5, max_start_fraction=0.25, early_share=0)
TASK_SCHEDULE = AlphaSchedule()
# The errors of several tasks add up, so whole reports fall below the target at a lower coverage.
WHOLE_REPORT_SCHEDULE = AlphaSchedule(max_start_errors=8, max_start_fraction=0.35, early_share=0)


@dataclass(frozen=True)
class ThresholdCandidates:
    """Candidate thresholds, and the counts of each sample on which they must pass."""

    thresholds: np.ndarray
    acceptance_counts: list[AcceptanceCounts]
    schedule: AlphaSchedule = TASK_SCHEDULE

    @classmethod
    def from_samples(cls, samples: list[Sample], schedule: AlphaSchedule = TASK_SCHEDULE) -> Self:
        """Use quantiles of the first sample's risks as candidates."""
        risks = samples[0].risks[np.isfinite(samples[0].risks)]
        levels = np.linspace(0, 1, _CANDIDATE_COUNT + 1)[1:]
        if len(risks) > 20 * _CANDIDATE_COUNT:
            levels = np.append(levels, np.geomspace(100 / len(risks), 0.1, 20))
        thresholds = np.unique(np.quantile(risks if len(risks) else [0.0], levels, method="lower"))
        counts = [AcceptanceCounts.from_sample(sample, thresholds) for sample in samples]
        return cls(thresholds, counts, schedule)

    def compute_effective_sample_size(self) -> np.ndarray:
        """Return each candidate's minimum over the samples."""
        return np.min([c.compute_effective_sample_size() for c in self.acceptance_counts], axis=0)

    def find_passing_candidates(self, target: float, alpha: float) -> np.ndarray:
        """Return a mask of the candidates that reach `target`, at family-wise error `alpha`."""
        p_values = np.max([c.compute_p_values(target) for c in self.acceptance_counts], axis=0)
        sizes = self.compute_effective_sample_size()
        is_tested, alphas = self.schedule.allocate_alpha(sizes, target, alpha)
        has_passed = np.zeros(len(p_values), dtype=bool)
        has_passed[is_tested] = run_fallback_procedure(p_values[is_tested], alphas[is_tested])
        return has_passed

    def count_required_tumors(self, target: float, alpha: float) -> int:
        """Return how many tumors of these sizes could pass, if all were accepted and correct."""
        patient_count = self.acceptance_counts[0].patient_count[-1]
        sample_size = self.compute_effective_sample_size()[-1]
        design_effect = patient_count / sample_size if sample_size else 1
        return math.ceil(compute_min_sample_size(target, alpha) * design_effect - 1e-9)


@dataclass(frozen=True)
class Calibration:
    """The calibration statistics of one task, or of whole reports.

    Attributes
    ----------
    single_report_candidates : ThresholdCandidates
        For reports that are predicted without context.
    case_candidates : ThresholdCandidates or None
        For reports that are predicted with their case. None if no calibration report was.
    singleton_counts : list of AcceptanceCounts
        For each of the leading samples of `case_candidates`, which hold complete cases: its
        reports without context, counted on the thresholds of `single_report_candidates`.
    """

    single_report_candidates: ThresholdCandidates
    case_candidates: ThresholdCandidates | None = None
    singleton_counts: list[AcceptanceCounts] = field(default_factory=list)

    def get_candidates(self) -> dict[str, ThresholdCandidates]:
        """Return the candidates of each reading: "alone" and, with context, "case"."""
        case = {"case": self.case_candidates} if self.case_candidates else {}
        return {"alone": self.single_report_candidates} | case

    def get_alpha(self, confidence: float) -> float:
        """Return the significance level of each reading, with a Bonferroni correction."""
        return (1 - confidence) / len(self.get_candidates())

    def select_thresholds(self, target: float, confidence: float) -> dict[str, int | None]:
        """Return the index of the largest passing candidate of each reading, or None."""
        alpha = self.get_alpha(confidence)
        has_passed = self.single_report_candidates.find_passing_candidates(target, alpha)
        if self.case_candidates is None:
            return {"alone": _find_last_index(has_passed)}
        case_index = _find_last_index(self.case_candidates.find_passing_candidates(target, alpha))
        # Tumors with one report may be harder than other reports without context, so complete
        # cases, which mix the two readings, are tested too.
        for singletons, cases in zip(
            self.singleton_counts, self.case_candidates.acceptance_counts, strict=False
        ):
            p_values = singletons.add_counts(cases, case_index).compute_p_values(target)
            has_passed &= (p_values <= 1 - confidence) | (singletons.code_count == 0)
        return {"alone": _find_last_index(has_passed), "case": case_index}


def compute_min_sample_size(target: float, alpha: float) -> int:
    """Return the number of accepted tumors that passes the test if none is wrong."""
    return math.ceil(math.log(alpha) / math.log(target))


def run_fallback_procedure(p_values: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """Test `p_values` in order: a rejected hypothesis adds its alpha to the next one's."""
    is_rejected, level = np.zeros(len(p_values), dtype=bool), 0.0
    for index, (p_value, alpha) in enumerate(zip(p_values, alphas, strict=True)):
        level += alpha
        is_rejected[index] = level > 0 and p_value <= level
        level *= is_rejected[index]
    return is_rejected


def _find_last_index(mask: np.ndarray) -> int | None:
    return int(np.flatnonzero(mask)[-1]) if mask.any() else None
