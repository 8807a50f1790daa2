"""What each report says about the type of its tumor, as likelihood ratios.

A type has three factors: origin, histology group and side. An array of evidence has a column for
each value of each factor.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cache

import numpy as np
import pandas as pd

from skpath._utils import compute_offsets
from skpath.registry._iarc import (
    HISTOLOGY_GROUPS,
    ORIGINS,
    SYSTEMIC_GROUPS,
    get_histology_group,
    get_site_group,
    get_systemic_group,
    is_counted_by_side,
)
from skpath.terminology import are_sites_related

SIDES = ("right", "left")
VALUES = (*ORIGINS, *HISTOLOGY_GROUPS, *SIDES)
"""The columns. Saved models depend on their order."""

COLUMN_BY_VALUE: dict[object, int] = {value: column for column, value in enumerate(VALUES)}
_FACTOR_SIZES = np.array([len(ORIGINS), len(HISTOLOGY_GROUPS), len(SIDES)])
_FACTOR_OFFSETS = compute_offsets(_FACTOR_SIZES)
ORIGIN, HISTOLOGY, SIDE = map(slice, _FACTOR_OFFSETS[:-1], _FACTOR_OFFSETS[1:], strict=True)
_IS_PAIRED = np.array([is_counted_by_side(origin, None) for origin in ORIGINS])

# Exponents of the classifier's ratios. Its histology mostly repeats its site, so it counts less.
_MODEL_WEIGHTS = np.array([1.0, 0.3, 0.3])
# Log-ratios of what the text states. A site counts less if the classifier has read it already.
_STATED_WEIGHT = 16.0
_KNOWN_SITE_WEIGHT = 8.0
_RELATED_SITE_FRACTION = 0.7
_MENTIONED_SITE_FRACTION = 0.3
# The probability that a report misleads about each factor, which bounds the evidence of one report.
_PRIMARY_NOISE = np.array([1e-5, 2e-5, 5e-6])
_METASTASIS_NOISE = np.array([0.3, 1e-5, 1.0])
_FINDING_NOISE = np.array([0.03, 0.01, 0.1])
_OTHER_NOISE = np.array([0.1, 0.2, 0.2])
_CLASSIFIER_ONLY_NOISE = np.array([1e-4, 0.01, 0.01])


def sum_factors(values: np.ndarray) -> np.ndarray:
    """Sum the columns of each factor, along the last axis."""
    return np.add.reduceat(values, _FACTOR_OFFSETS[:-1], axis=-1)


def repeat_factors(values: np.ndarray) -> np.ndarray:
    """Repeat one value for each factor over the factor's columns, along the last axis."""
    return np.repeat(values, _FACTOR_SIZES, axis=-1)


def normalize_factors(values: np.ndarray) -> np.ndarray:
    """Scale the columns of each factor to sum to 1."""
    return values / repeat_factors(sum_factors(values))


class Finding(IntEnum):
    """What a report states. The values are bits, so that a tumor's findings can be combined."""

    NONE = 0
    BENIGN = 1
    UNKNOWN_ORIGIN = 2
    PRIMARY = 4


def classify_findings(summary: pd.DataFrame) -> np.ndarray:
    """Return each report's `Finding`. A cancer is `PRIMARY` if the report names its origin."""
    is_cancer = summary["diagnosis"].isin(["affirmed", "uncertain"])
    has_origin = summary["sites"].map(bool).astype(bool)
    is_benign = (summary["behavior"] == "benign") | (summary["diagnosis"] == "negated")
    findings = [Finding.PRIMARY, Finding.UNKNOWN_ORIGIN, Finding.BENIGN]
    return np.select([is_cancer & has_origin, is_cancer, is_benign], findings, Finding.NONE)


def compute_evidence(
    summary: pd.DataFrame,
    probabilities: np.ndarray,
    mean_probabilities: np.ndarray,
    prior: np.ndarray,
    reads_sites: bool,
) -> np.ndarray:
    """Combine the terms of each report with a classifier's probabilities.

    Parameters
    ----------
    summary : DataFrame
        From `TermMatcher.summarize_reports`.
    probabilities : ndarray of shape (n_reports, len(VALUES))
    mean_probabilities : ndarray of shape (len(VALUES),)
        Their mean over training reports; 0 for a value that the classifier does not know.
    prior : ndarray of shape (len(VALUES),)
    reads_sites : bool
        Whether the terms cover the reports' language. If not, the classifier alone may split.

    Returns
    -------
    ratios : ndarray of shape (n_reports, len(VALUES))
        Positive, with a mean of 1 under `prior` in each factor.
    """
    is_known = mean_probabilities > 0
    log_ratios = _compute_model_log_ratios(probabilities, mean_probabilities)
    log_ratios[:, SIDE] *= (probabilities[:, ORIGIN] @ _IS_PAIRED)[:, None]
    site_weights = np.where(is_known, _KNOWN_SITE_WEIGHT, _STATED_WEIGHT)[ORIGIN]
    findings = classify_findings(summary)
    noise = np.where((findings == Finding.NONE)[:, None], _OTHER_NOISE, _FINDING_NOISE)
    for row, report in enumerate(summary.itertuples(index=False)):
        scores, histologies = log_ratios[row], report.histologies
        systemic = _get_columns(map(get_systemic_group, histologies))
        if systemic and all(map(get_systemic_group, histologies)):
            scores[ORIGIN] = 0
            scores[systemic] = _STATED_WEIGHT
            noise[row] = _PRIMARY_NOISE
        elif report.behavior == "metastatic":
            # The organ that holds a metastasis is no evidence for its origin.
            hosts = _get_columns(map(get_site_group, report.metastatic_sites))
            scores[hosts] = np.minimum(scores[hosts], np.median(scores[ORIGIN]))
            scores[ORIGIN] += site_weights * _match_sites(report.sites)
            noise[row] = _METASTASIS_NOISE
            if report.sites:
                noise[row, 0] = _PRIMARY_NOISE[0]
        elif report.sites:
            scores[ORIGIN] += site_weights * _match_sites(report.sites)
            noise[row] = _PRIMARY_NOISE
            if is_counted_by_side(report.sites[0], next(iter(histologies), None)):
                scores[_get_columns(report.sides)] += _STATED_WEIGHT
        else:
            fraction = 1.0 if findings[row] == Finding.BENIGN else _MENTIONED_SITE_FRACTION
            scores[ORIGIN] += fraction * site_weights * _match_sites(report.mentioned_sites)
        scores[_get_columns(map(get_histology_group, histologies))] += _STATED_WEIGHT
    if not reads_sites:
        noise = np.minimum(noise, _CLASSIFIER_ONLY_NOISE)
    ratios = normalize_factors(np.exp(log_ratios) * prior) / prior
    noise = repeat_factors(noise)
    return (1 - noise) * ratios + noise


def _compute_model_log_ratios(probabilities: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Return weighted log-ratios to `means`. An unknown value gets the median of its factor."""
    log_ratios = np.zeros(probabilities.shape)
    for factor, weight in zip((ORIGIN, HISTOLOGY, SIDE), _MODEL_WEIGHTS, strict=True):
        if len(known := factor.start + np.flatnonzero(means[factor])):
            values = weight * np.log(np.maximum(probabilities[:, known], 1e-12) / means[known])
            log_ratios[:, factor] = np.minimum(np.median(values, axis=1, keepdims=True), 0)
            log_ratios[:, known] = values
    return log_ratios


def _get_columns(values: Iterable[object]) -> list[int]:
    return list({COLUMN_BY_VALUE[value] for value in values if value in COLUMN_BY_VALUE})


def _match_sites(sites: Sequence[str]) -> np.ndarray:
    """Return 1 for the origins of `sites`, less for their neighbors, and 0 for the others."""
    return np.max([np.zeros(len(ORIGINS)), *map(_match_site, sites)], axis=0)


@cache
def _match_site(site: str) -> np.ndarray:
    matches = np.zeros(len(ORIGINS))
    if (group := get_site_group(site)) in COLUMN_BY_VALUE:
        is_related = [
            origin not in SYSTEMIC_GROUPS and are_sites_related(site, origin) for origin in ORIGINS
        ]
        matches[is_related] = _RELATED_SITE_FRACTION
        matches[COLUMN_BY_VALUE[group]] = 1
    return matches
