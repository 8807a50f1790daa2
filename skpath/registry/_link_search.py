"""Find the most probable partition of one patient's reports into tumors, by beam search."""

from dataclasses import dataclass

import numpy as np

from skpath.registry._link_evidence import Finding, normalize_factors, sum_factors

MAY_BE_NEW_TUMOR = "may be a new primary, not the tumor that it is linked to"
MAY_BE_OTHER_TUMOR = "may belong to another of the patient's tumors"
MAY_BE_SAME_TUMOR = "may be a metastasis or recurrence of another of the patient's tumors"

_BEAM_WIDTH = 48
_BEAM_MARGIN = 25.0
_MIN_LINK_PROBABILITY = 0.8
# Costs are negative log-probabilities. IARC's rules do not depend on time, so the cost of a long
# interval stays below that of a new tumor: dates alone never split a patient.
_NEW_TUMOR_COST = 7.0
_MAX_INTERVAL_COST = 5.5
_TIE_COST = 0.15
# By the bits of a tumor's findings: none, benign, of unknown origin, those two, or a primary.
_FINDING_COSTS = np.array([6.0, 0.0, 2.5, 9.0, 0.0, 0.0, 0.0, 0.0])
# The probability that a new tumor repeats a value of an earlier one, beyond chance.
_REPEAT_PROBABILITY = 0.3


@dataclass(frozen=True)
class PartitionModel:
    """The probability of a partition.

    Attributes
    ----------
    prior : ndarray
        The probability of each value of each factor of a tumor's type.
    interval_days : float
        The usual interval between consecutive reports of a tumor.
    """

    prior: np.ndarray
    interval_days: float

    def link_reports(
        self, ratios: np.ndarray, days: np.ndarray, given: np.ndarray, findings: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the tumor number of each report, and the reason to doubt it or "".

        The reports are in date order. `given` numbers the known tumors from 0, with -1 for a
        report to link. `days` is NaN for an undated report. `findings` holds each `Finding`.
        """
        partitions, scores = self._search_partitions(ratios, days, given, findings)
        weights = np.exp(scores - scores[0])
        reasons = np.full(len(given), "", dtype=object)
        # A benign report has no code, so its tumor is not worth a registrar's time.
        if len(rows := np.flatnonzero((findings != Finding.BENIGN) | (given >= 0))):
            strengths = np.where(given >= 0, np.inf, np.log(ratios).std(axis=1))
            reasons[rows] = _find_doubts(partitions[:, rows], weights, strengths[rows])
        return partitions[0], reasons

    def _search_partitions(
        self, ratios: np.ndarray, days: np.ndarray, given: np.ndarray, findings: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the best partitions, of shape (partitions, reports), and their scores."""
        given_rows, free_rows = np.flatnonzero(given >= 0), np.flatnonzero(given < 0)
        # Each partition has each tumor's posterior, last date and findings, and a free slot.
        counts, scores = np.array([given.max() + 1]), np.zeros(1)
        posteriors = np.tile(self.prior, (1, counts[0] + 1, 1))
        last_days = np.full(posteriors.shape[:2], np.nan)
        stated = np.zeros(posteriors.shape[:2], dtype=int)
        for row in given_rows:
            stated[0, given[row]] |= findings[row]
            posteriors[0, given[row]] = normalize_factors(posteriors[0, given[row]] * ratios[row])
        history = []
        for row in free_rows:
            indices, slots = np.arange(len(scores)), np.arange(posteriors.shape[1])
            posteriors[indices, counts] = self._compute_new_priors(posteriors, counts)
            intervals = np.full(len(slots), np.nan)
            np.fmin.at(intervals, given[given_rows], np.abs(days[row] - days[given_rows]))
            costs = self._compute_interval_costs(np.fmin(intervals, days[row] - last_days))
            costs += _FINDING_COSTS[stated | findings[row]] - _FINDING_COSTS[stated]
            costs[indices, counts] = _NEW_TUMOR_COST + _FINDING_COSTS[findings[row]]
            costs[slots > counts[:, None]] = np.inf
            joint = posteriors * ratios[row]
            candidates = (scores[:, None] + np.log(sum_factors(joint)).sum(axis=2) - costs).ravel()
            best = np.argsort(-candidates, kind="stable")[:_BEAM_WIDTH]
            best = best[candidates[best] > candidates[best[0]] - _BEAM_MARGIN]
            parents, tumors = np.divmod(best, len(slots))
            history.append((parents, tumors))
            scores, counts = candidates[best], np.maximum(counts[parents], tumors + 1)
            # The last slot is free in every partition, so a copy of it is a new free slot.
            kept = np.ix_(parents, np.minimum(np.arange(counts.max() + 1), slots[-1]))
            posteriors, last_days, stated = posteriors[kept], last_days[kept], stated[kept]
            indices = np.arange(len(best))
            posteriors[indices, tumors] = normalize_factors(joint[parents, tumors])
            stated[indices, tumors] |= findings[row]
            last_days[indices, tumors] = days[row]
        partitions, indices = np.tile(given, (len(scores), 1)), np.arange(len(scores))
        for row, (parents, tumors) in zip(free_rows[::-1], history[::-1], strict=True):
            partitions[:, row], indices = tumors[indices], parents[indices]
        return partitions, scores

    def _compute_new_priors(self, posteriors: np.ndarray, counts: np.ndarray) -> np.ndarray:
        is_used = np.arange(posteriors.shape[1]) < counts[:, None]
        repeated = (is_used[:, None] @ posteriors)[:, 0] / np.maximum(counts, 1)[:, None]
        return normalize_factors(
            (1 - _REPEAT_PROBABILITY) * self.prior + _REPEAT_PROBABILITY * repeated
        )

    def _compute_interval_costs(self, intervals: np.ndarray) -> np.ndarray:
        scaled = np.where(np.isnan(intervals), 1.0, intervals / self.interval_days)
        floor = np.exp(-_MAX_INTERVAL_COST)
        costs = -np.log((1 - floor) * np.exp(-scaled) + floor)
        return costs + _TIE_COST * np.log1p(scaled)


def _find_doubts(partitions: np.ndarray, weights: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """Compare each report's tumor in the first partition with its tumor in the others.

    Tumors are identified across partitions by their anchors: their reports of greatest strength.
    A report of infinite strength has a given tumor, and is never in doubt.
    """
    order = np.argsort(-strengths, kind="stable")
    _, firsts, own = np.unique(partitions[0, order], return_index=True, return_inverse=True)
    anchors, own = order[firsts], own[np.argsort(order)]
    has_own = partitions == partitions[:, anchors[own]]
    # Of two tumors that may be one, the doubt goes to the one with the weaker anchor.
    has_any, has_stronger = np.zeros_like(has_own), np.zeros_like(has_own)
    for anchor, rank in zip(anchors, firsts, strict=True):
        is_together = partitions == partitions[:, [anchor]]
        has_any |= is_together
        has_stronger |= is_together & (rank < firsts[own])
    alternatives = np.array([~has_any, ~has_own & has_any, has_own & has_stronger])
    probabilities = weights @ alternatives / weights.sum()
    is_doubtful = (probabilities.sum(axis=0) > 1 - _MIN_LINK_PROBABILITY) & np.isfinite(strengths)
    reasons = np.array([MAY_BE_NEW_TUMOR, MAY_BE_OTHER_TUMOR, MAY_BE_SAME_TUMOR], dtype=object)
    return np.where(is_doubtful, reasons[probabilities.argmax(axis=0)], "")
