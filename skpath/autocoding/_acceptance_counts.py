"""The sufficient statistics of a calibration sample, and the test of its accuracy."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy.special import betaincc


@dataclass(frozen=True)
class Sample:
    """Predicted codes of calibration reports. The risk is infinite where a review rule applies."""

    risks: np.ndarray
    is_error: np.ndarray
    patients: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.risks[rows], self.is_error[rows], self.patients[rows])


@dataclass(frozen=True)
class AcceptanceCounts:
    """Power sums over patients of their accepted, wrong and correct codes, for each threshold."""

    code_count: np.ndarray
    patient_count: np.ndarray
    accepted_sum: np.ndarray
    accepted_square_sum: np.ndarray
    accepted_cube_sum: np.ndarray
    error_sum: np.ndarray
    error_square_sum: np.ndarray
    correct_square_sum: np.ndarray

    @classmethod
    def from_sample(cls, sample: Sample, thresholds: np.ndarray) -> Self:
        """Accumulate the increment of each patient's powers as their codes are accepted."""
        size = len(thresholds)
        sample = sample[np.lexsort((sample.risks, sample.patients))]
        bins, errors = np.searchsorted(thresholds, sample.risks), sample.is_error.astype(float)
        patient_starts = np.searchsorted(sample.patients, sample.patients)
        prior_codes = np.arange(len(bins)) - patient_starts
        prior_errors = np.cumsum(errors) - errors
        prior_errors -= prior_errors[patient_starts]

        def accumulate(increments: np.ndarray | None) -> np.ndarray:
            return np.cumsum(np.bincount(bins, increments, size)[:size], dtype=float)

        return cls(
            code_count=np.full(size, float(len(bins))),
            patient_count=accumulate(prior_codes == 0),
            accepted_sum=accumulate(None),
            accepted_square_sum=accumulate(2 * prior_codes + 1),
            accepted_cube_sum=accumulate(3 * prior_codes * (prior_codes + 1) + 1),
            error_sum=accumulate(errors),
            error_square_sum=accumulate(errors * (2 * prior_errors + 1)),
            correct_square_sum=accumulate((1 - errors) * (2 * (prior_codes - prior_errors) + 1)),
        )

    def add_counts(self, other: Self, index: int | None) -> Self:
        """Add the counts of `other` at its threshold `index` to those of every threshold."""
        if index is None:
            return self
        names = (field.name for field in fields(self))
        return type(self)(*(getattr(self, name) + getattr(other, name)[index] for name in names))

    def compute_effective_sample_size(self) -> np.ndarray:
        """Return the equivalent number of independent codes. It does not depend on errors."""
        return self.accepted_sum / self._compute_cluster_size()

    def compute_p_values(self, target: float) -> np.ndarray:
        """Test the null hypothesis that the accuracy of the accepted codes is below `target`.

        This is a Bayesian bootstrap over patients, with one added patient whose codes are all
        wrong. The weighted sums of wrong and of correct codes are moment-matched by gamma
        distributions. With one code per patient, or equally many that are wrong together, it is
        the exact binomial test.
        """
        cluster_size = np.maximum(
            self._compute_cluster_size(), self.error_square_sum / np.maximum(self.error_sum, 1)
        )
        error_mean = self.error_sum + cluster_size
        error_variance = self.error_square_sum + cluster_size**2
        correct_mean = np.maximum(self.accepted_sum - self.error_sum, 1)
        correct_variance = np.maximum(self.correct_square_sum, 1)
        error_scale = target * error_variance / error_mean
        correct_scale = (1 - target) * correct_variance / correct_mean
        p_values = betaincc(
            error_mean**2 / error_variance,
            correct_mean**2 / correct_variance,
            correct_scale / (error_scale + correct_scale),
        )
        return np.where(self.accepted_sum > self.error_sum, p_values, 1.0)

    def _compute_cluster_size(self) -> np.ndarray:
        """Return the expected code count of a wrong patient, if errors are proportional to it.

        A strict threshold may exclude the large cases by chance, so the size at the loosest
        threshold is a lower bound.
        """
        sizes = np.maximum(self.accepted_cube_sum, 1) / np.maximum(self.accepted_square_sum, 1)
        return np.maximum(sizes, sizes[-1])
