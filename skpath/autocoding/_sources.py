"""Decide which sources the accuracy guarantee covers, and with which calibration."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import binom

from skpath._validation import Reports
from skpath.autocoding import _reasons
from skpath.autocoding._scope import aggregate_in_scope
from skpath.autocoding._split import CalibrationSplit
from skpath.base import ContextScope
from skpath.registry import get_cells

UNTRUSTED, POOLED = -1, 0
"""Calibration indices. A larger one is a new source's own calibration."""

# A source is represented by the smaller of this count and this fraction of calibration patients.
_MIN_PATIENT_COUNT, _MIN_PATIENT_FRACTION = 20, 0.1


@dataclass(frozen=True, repr=False)
class TrustedSources:
    """The sources whose codes may be accepted. The missing source has the name "".

    Attributes
    ----------
    salt : str
    calibration_indices : dict of str to int
        By the salted digest of a source's name, so that a saved model holds no name.
    inaccurate_tasks : dict of str to list of int
        By digest, the tasks whose accepted calibration codes are significantly below the target.
    """

    salt: str
    calibration_indices: dict[str, int]
    inaccurate_tasks: dict[str, list[int]]

    @classmethod
    def from_split(cls, reports: Reports, split: CalibrationSplit, salt: str) -> Self:
        """Trust the sources that the calibration rows represent. No label is used.

        Sources too small to be represented alone are trusted together, if together they are.
        """
        sources = get_cells(reports.frame, "source")
        rows = pd.DataFrame({"source": sources, "group": split.groups})
        pooled_rows = rows[split.is_calibration & ~split.is_new_source]
        names = pd.unique(sources[split.is_unbiased & ~split.is_new_source])
        names = names[names != ""] if len(names) > 1 else names
        counts = pooled_rows.groupby("source")["group"].nunique().reindex(names, fill_value=0)
        min_count = min(_MIN_PATIENT_COUNT, math.ceil(_MIN_PATIENT_FRACTION * counts.sum()))
        if counts[counts < min_count].sum() < min_count:
            names = names[counts >= min_count]
        indices = dict.fromkeys(names if split.is_unbiased.any() else sources, POOLED)
        new_names = pd.unique(sources[split.is_calibration & split.is_new_source & (sources != "")])
        indices |= {name: index for index, name in enumerate(new_names, POOLED + 1)}
        by_digest = {compute_source_digest(name, salt): index for name, index in indices.items()}
        return cls(salt, dict(sorted(by_digest.items())), {})

    def count_calibrations(self) -> int:
        """Return the number of calibrations: the pooled one, and one for each new source."""
        return max(self.calibration_indices.values(), default=POOLED) + 1

    def get_calibration_index(self, source: str) -> int:
        """Return the index of the calibration that applies to `source`, or `UNTRUSTED`."""
        return self.calibration_indices.get(compute_source_digest(source, self.salt), UNTRUSTED)

    def find_trusted(self, reports: Reports) -> np.ndarray:
        """Return a mask of the rows whose source has a calibration."""
        return self._get_indices(reports) != UNTRUSTED

    def assign_calibrations(self, reports: Reports, scope: ContextScope) -> np.ndarray:
        """Return each row's calibration index. A new source's applies to its whole case."""
        return np.maximum(aggregate_in_scope(self._get_indices(reports), reports, scope, "max"), 0)

    def iter_violations(
        self, reports: Reports, scope: ContextScope, task_count: int
    ) -> Iterator[tuple[np.ndarray, str]]:
        """Yield a mask over rows, or over rows and tasks, with the reason for each rule."""
        sources, is_untrusted = get_cells(reports.frame, "source"), ~self.find_trusted(reports)
        yield is_untrusted & (sources == ""), _reasons.NO_SOURCE
        yield is_untrusted, _reasons.NEW_SOURCE
        # An addendum from a trusted laboratory may take its code from an untrusted one's report.
        in_scope = aggregate_in_scope(is_untrusted, reports, scope, "max")
        yield in_scope, _reasons.UNTRUSTED_SOURCE_IN_CASE
        name_indices, names = pd.factorize(sources)
        is_inaccurate = np.zeros((len(names), task_count), dtype=bool)
        for row, name in zip(is_inaccurate, names, strict=True):
            row[self.inaccurate_tasks.get(compute_source_digest(name, self.salt), [])] = True
        yield is_inaccurate[name_indices], _reasons.INACCURATE_SOURCE

    def exclude_inaccurate(self, outcomes: pd.DataFrame, target: float, alpha: float) -> Self:
        """Return a copy that rejects a source's task if its accuracy is below `target`.

        `outcomes` has the ``task``, ``source``, ``patient`` and ``is_error`` of each accepted
        calibration code. The test is binomial over patients, with a Bonferroni correction.
        """
        inaccurate_tasks: dict[str, list[int]] = {}
        for task, rows in outcomes.groupby("task"):
            error_rates = rows.groupby(["source", "patient"])["is_error"].mean().groupby("source")
            errors = error_rates.sum()
            p_values = binom.sf(np.floor(errors) - 1, error_rates.size(), 1 - target)
            for name in errors.index[p_values <= alpha / len(errors)]:
                digest = compute_source_digest(name, self.salt)
                inaccurate_tasks.setdefault(digest, []).append(int(task))
        return replace(self, inaccurate_tasks=inaccurate_tasks)

    def _get_indices(self, reports: Reports) -> np.ndarray:
        name_indices, names = pd.factorize(get_cells(reports.frame, "source"))
        return np.array(list(map(self.get_calibration_index, names)), dtype=np.intp)[name_indices]


def compute_source_digest(name: str, salt: str) -> str:
    """Return the digest under which a model stores a source."""
    return hashlib.sha256((salt + name).encode(errors="surrogatepass")).hexdigest()
