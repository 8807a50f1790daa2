"""How the registry codes each stated term: "papillary carcinoma" of the thyroid is 8260."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from skpath.autocoding._findings import Findings
from skpath.autocoding._task_codes import TumorCodes

type Key = tuple[str, ...]

_MIN_CONVENTION_COUNT, _MIN_CONVENTION_FRACTION = 3, 0.1
_MIN_SYNONYM_FRACTION = 1 / 3
_PRIOR_WEIGHT = 2
_MIN_PROBABILITY = 0.005


@dataclass(frozen=True, repr=False)
class TermCounts:
    """Counts of training patients by condition and outcome. Both consist of codes, never of text.

    Attributes
    ----------
    counts : dict of str to int
        A key is a condition, or a condition and an outcome, joined by "|".
    """

    counts: dict[str, int]

    @classmethod
    def from_codes(
        cls, findings: list[Findings], codes: list[TumorCodes], patients: np.ndarray
    ) -> Self:
        """Count each event once for each patient. Reports of several primaries are omitted."""
        events = {
            (patient, key)
            for patient, row, row_codes in zip(patients.tolist(), findings, codes, strict=True)
            if not row.multiple_primaries
            for condition, outcome in _iter_events(row, row_codes)
            for key in ("|".join(condition), "|".join((*condition, outcome)))
        }
        return cls(dict(sorted(Counter(key for _, key in events).items())))

    def get_count(self, *key: str) -> int:
        """Return the count of a condition, or of a condition and an outcome."""
        return self.counts.get("|".join(key), 0)

    def is_recurrent(self, condition: Key, outcome: str) -> bool:
        """Return whether several patients have `outcome` under `condition`."""
        return self.get_count(*condition, outcome) >= _MIN_CONVENTION_COUNT

    def is_convention(self, condition: Key, outcome: str) -> bool:
        """Return whether `outcome` is recurrent, and no exception, under `condition`."""
        min_count = _MIN_CONVENTION_FRACTION * self.get_count(*condition)
        return self.get_count(*condition, outcome) >= max(_MIN_CONVENTION_COUNT, min_count)

    def is_recoding(self, condition: Key, outcome: str) -> bool:
        """Return whether `outcome` is a convention for the stated code that ends `condition`.

        If most patients have the stated code itself, the other codes are label noise.
        """
        is_kept = 2 * self.get_count(*condition, condition[-1]) > self.get_count(*condition)
        return not is_kept and self.is_convention(condition, outcome)

    def is_usual_name(self, stated: str, codes: TumorCodes) -> bool:
        """Return whether many tumors of this site and histology have the term `stated`.

        A subtype that the training labels lack is coded as its parent too, but is a small part.
        """
        count = self.get_count("named histology", codes.site, stated, codes.histology)
        total = self.get_count("histology", codes.site, codes.histology)
        return count >= max(_MIN_CONVENTION_COUNT, _MIN_SYNONYM_FRACTION * total)

    def estimate_histology_probability(self, findings: Findings, codes: TumorCodes) -> float:
        """Return the probability of the histology, given the site and the stated histologies."""
        return self._estimate(_list_histology_conditions(findings, codes.site), codes.histology)

    def estimate_side_probability(self, findings: Findings, codes: TumorCodes) -> float:
        """Return the probability of the side, given the site and the stated sides."""
        return self._estimate(_list_side_conditions(findings, codes.site), codes.side)

    def _estimate(self, conditions: list[Key], outcome: str) -> float:
        """Shrink the relative frequency under each condition toward that under the previous one."""
        probability = 0.5
        for condition in conditions:
            count = self.get_count(*condition, outcome) + _PRIOR_WEIGHT * probability
            probability = count / (self.get_count(*condition) + _PRIOR_WEIGHT)
        return min(max(probability, _MIN_PROBABILITY), 1 - _MIN_PROBABILITY)


def _list_histology_conditions(findings: Findings, site: str) -> list[Key]:
    return [
        ("histology", site),
        ("main histologies", site, " ".join(sorted(findings.main_histologies))),
        ("histologies", site, " ".join(sorted(findings.histologies))),
    ]


def _list_side_conditions(findings: Findings, site: str) -> list[Key]:
    sides = " ".join(sorted(findings.sides))
    return [("sides", sides), ("sides at site", site, sides)]


def _iter_events(findings: Findings, codes: TumorCodes) -> Iterator[tuple[Key, str]]:
    if site := codes.site:
        yield from ((("main site", stated), site) for stated in findings.main_sites)
        yield from ((("site", stated), site) for stated in findings.sites)
    if histology := codes.histology:
        yield from ((key, histology) for key in _list_histology_conditions(findings, site))
        for stated in findings.main_histologies:
            yield ("main histology", site, stated), histology
        for stated in findings.named_histologies:
            yield ("named histology", site, stated), histology
    if (histology or codes.behavior) and findings.behavior != "none":
        yield ("behavior", histology, codes.behavior), findings.behavior
    if codes.side:
        yield from ((key, codes.side) for key in _list_side_conditions(findings, site))
