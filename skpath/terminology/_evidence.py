"""Turn mentions into probabilities of subsites, histologies and behaviors that agree."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpath.icdo import CodeBook
from skpath.terminology import _coding_rules as rules
from skpath.terminology._flags import Assertion, Role
from skpath.terminology._reader import Annotations
from skpath.terminology._summary import (
    compute_section_weights,
    find_behaviors,
    find_primary_sites,
    find_sides,
)
from skpath.terminology._terms import TermIndex

# The weight of each `Assertion`, and of each `Role` for a site and for a subsite within its site.
_ASSERTION_WEIGHTS = np.array([1.0, 0.2, 0.02, 0.3, 0.0])
_SITE_ROLE_WEIGHTS = np.array([0.2, 0.02, 0.15, 0.5])
_SUBSITE_ROLE_WEIGHTS = np.array([0.6, 0.1, 1.0, 2.0])
_CANCER_FACTOR, _CARCINOMA_FACTOR, _SUPERTYPE_FACTOR = 0.02, 0.1, 0.25
_MINOR_FINDING_FACTOR = 0.2
_REPETITION_WEIGHT = 0.3
# A probability is proportional to ``(evidence + _MIN_EVIDENCE) ** exponent``.
_MIN_EVIDENCE, _UNSPECIFIED_SUBSITE_EVIDENCE = 0.01, 0.3
_TOPOGRAPHY_EXPONENT, _HISTOLOGY_EXPONENT = 1.6, 2.5
_UNLISTED_PAIR_FACTOR, _USUAL_PAIR_FACTOR = 0.05, 10.0
_MAX_NARROWING_RATIO = 4.0
_RECODED_FRACTION = 0.9


class Evidence(NamedTuple):
    """Each report's non-negative support for each subsite, site and histology, and its sides."""

    subsites: np.ndarray
    sites: np.ndarray
    histologies: np.ndarray
    sides: np.ndarray


class CodeSpace:
    """The subsites ("C50.9") and histologies ("8500/3") to choose from, and how they combine."""

    def __init__(
        self, subsites: Sequence[str], histologies: Sequence[str], code_book: CodeBook
    ) -> None:
        self._subsites, self._histologies = pd.Index(subsites), pd.Index(histologies)
        self._sites = np.array([int(subsite[1:3]) for subsite in subsites])
        self._numbers = np.array([int(code[:4]) for code in histologies])
        self._behaviors = np.array([int(code[-1]) for code in histologies])
        self._compatibility = self._compute_compatibility(code_book)

    def collect_evidence(self, annotations: Annotations, index: TermIndex) -> Evidence:
        """Weigh the mentions of each report by their section, assertion and specificity."""
        count, mentions = len(annotations.report_flags), annotations.mentions
        weights = compute_section_weights(mentions) * _ASSERTION_WEIGHTS[mentions["assertion"]]
        mentions = mentions.assign(weight=weights * mentions["score"])
        named = mentions[mentions["is_histology"]]
        affirmed = named[(named["assertion"] == Assertion.AFFIRMED) & ~named["nested"]]
        diagnoses = affirmed[affirmed["reportable"]]
        sites = mentions[~mentions["is_histology"] & ~mentions["nested"]]
        votes = find_primary_sites(diagnoses, sites)
        return Evidence(
            self._weigh_subsites(sites, index, count),
            _weigh_sites(sites, diagnoses, votes, count),
            self._weigh_histologies(
                named, index, find_behaviors(affirmed, annotations.report_flags)
            ),
            find_sides(diagnoses, sites, votes, count),
        )

    def compute_probabilities(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        """Return the probabilities of the subsites, and of the histologies at the best subsite."""
        is_unspecified = self._subsites.str.endswith(".9")
        within = np.where(is_unspecified, _UNSPECIFIED_SUBSITE_EVIDENCE, evidence.subsites)
        within = (within + _MIN_EVIDENCE) ** _TOPOGRAPHY_EXPONENT
        within /= within @ (self._sites[:, None] == self._sites)
        sites = (evidence.sites + _MIN_EVIDENCE) ** _TOPOGRAPHY_EXPONENT
        # The codes that are not named are many, so each gets only a part of the minimum.
        histologies = (evidence.histologies + _MIN_EVIDENCE) ** _HISTOLOGY_EXPONENT
        histologies -= 0.99 * _MIN_EVIDENCE**_HISTOLOGY_EXPONENT
        subsites = sites[:, self._sites] * within * (histologies @ self._compatibility.T)
        subsites /= subsites.sum(axis=1, keepdims=True)
        best = subsites.argmax(axis=1)
        histologies *= np.where(evidence.histologies > 0, self._compatibility[best], 1.0)
        for site, named, coded in rules.SITE_SPECIFIC_CODES:
            source, target = self._histologies.get_indexer([named, coded])
            rows = np.flatnonzero((self._sites[best] == site) & (min(source, target) >= 0))
            histologies[rows, target] += _RECODED_FRACTION * histologies[rows, source]
            histologies[rows, source] *= 1 - _RECODED_FRACTION
        return subsites, histologies / histologies.sum(axis=1, keepdims=True)

    def _weigh_histologies(
        self, named: pd.DataFrame, index: TermIndex, report_behaviors: np.ndarray
    ) -> np.ndarray:
        rows, numbers, behaviors = (named[c].to_numpy() for c in ("row", "histology", "behavior"))
        behaviors = np.where((report_behaviors == "in situ")[rows] & (behaviors == 3), 2, behaviors)
        is_minor = np.isin(report_behaviors, ["invasive", "metastatic"])[rows] & (behaviors < 3)
        minor_counts = 1 * is_minor + ~named["reportable"] + named["metastatic"]
        specificities = np.select(
            [numbers == 8010, named["generic"], np.isin(numbers, rules.SUPERTYPES)],
            [_CARCINOMA_FACTOR, _CANCER_FACTOR, _SUPERTYPE_FACTOR],
            default=1.0,
        )
        weights = named["weight"] * specificities * _MINOR_FINDING_FACTOR**minor_counts
        weights *= 0.5 * index.rarities[named["term"]] ** 0.25
        keys = pd.Index(10 * self._numbers + self._behaviors)
        columns = keys.get_indexer(10 * numbers + behaviors)
        return _pool_weights(rows, columns, weights, (len(report_behaviors), len(keys)))

    def _weigh_subsites(self, sites: pd.DataFrame, index: TermIndex, count: int) -> np.ndarray:
        is_routine = np.isin(index.codes, rules.ROUTINE_SUBSITES)[sites["term"]]
        roles = np.where(is_routine & (sites["role"] != Role.PRIMARY), Role.SPREAD, sites["role"])
        columns = self._subsites.get_indexer(index.codes)[sites["term"]]
        weights = sites["weight"] * _SUBSITE_ROLE_WEIGHTS[roles]
        return _pool_weights(sites["row"], columns, weights, (count, len(self._subsites)))

    def _compute_compatibility(self, code_book: CodeBook) -> np.ndarray:
        """Return a factor for each pair of a subsite and a histology."""
        shape = len(self._subsites), len(self._histologies)
        factors = np.full(shape, _UNLISTED_PAIR_FACTOR if code_book.site_groups else 1.0)
        for group in code_book.site_groups:
            rows = self._subsites.isin(group["subsites"])
            factors[np.ix_(rows, self._histologies.isin(group["histologies"]))] = 1.0
        for site, named, _ in rules.SITE_SPECIFIC_CODES:
            factors[np.ix_(self._sites == site, self._histologies == named)] = 1.0
        for prefix, ranges in (*rules.USUAL_SITES.items(), *rules.IMPLIED_SITES.items()):
            rows = self._subsites.str.startswith(prefix)
            factors[np.ix_(rows, rules.is_in_ranges(self._numbers, ranges))] = _USUAL_PAIR_FACTOR
        return factors


def _weigh_sites(
    sites: pd.DataFrame, diagnoses: pd.DataFrame, votes: pd.DataFrame, count: int
) -> np.ndarray:
    """Add the links of the diagnoses to the weaker evidence of all other site mentions."""
    mention_weights = sites["weight"] * _SITE_ROLE_WEIGHTS[sites["role"]]
    weights = _pool_weights(sites["row"], sites["site"], mention_weights, (count, rules.SITE_COUNT))
    metastases = diagnoses[diagnoses["metastatic_site"] >= 0]
    weights[metastases["row"], metastases["metastatic_site"]] *= _MINOR_FINDING_FACTOR
    weights[:, rules.SECONDARY_SITES] *= _MINOR_FINDING_FACTOR
    weights[votes["row"], votes["site"]] += votes["weight"]
    # A metastasis whose origin nothing indicates has an unknown primary site.
    unknown = np.setdiff1d(metastases["row"], votes["row"])
    weights[unknown, rules.UNKNOWN_SITE] += _MINOR_FINDING_FACTOR
    for broad, narrow in rules.BROADER_SITES.items():
        narrowed = np.minimum(weights[:, [broad]], _MAX_NARROWING_RATIO * weights[:, narrow])
        weights[:, narrow] += narrowed
    return weights


def _pool_weights(
    rows: ArrayLike, columns: ArrayLike, weights: ArrayLike, shape: tuple[int, int]
) -> np.ndarray:
    """Return each cell's largest weight plus a part of their sum. Column -1 is dropped."""
    cells = np.asarray(rows), np.asarray(columns)
    largest, total = np.zeros((2, shape[0], shape[1] + 1))
    np.maximum.at(largest, cells, np.asarray(weights))
    np.add.at(total, cells, np.asarray(weights))
    return (largest + _REPETITION_WEIGHT * total)[:, :-1]
