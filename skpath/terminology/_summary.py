"""Reduce a report's mentions to its diagnosis, behavior, primary site and side."""

from itertools import pairwise

import numpy as np
import pandas as pd

from skpath.terminology import _coding_rules as rules
from skpath.terminology._flags import Assertion, Cue, Role, Section, has_flag
from skpath.terminology._primaries import find_multiple_primaries
from skpath.terminology._reader import Annotations

_SECTION_WEIGHTS = {
    Section.NONE: 0.9,
    Section.DIAGNOSIS: 1.0,
    Section.HISTORY: 0.1,
    Section.SPECIMEN: 0.6,
    Section.GROSS: 0.3,
    Section.MICROSCOPIC: 0.5,
    Section.INTRAOPERATIVE: 0.3,
    Section.COMMENT: 0.4,
}
_ROLE_WEIGHTS = {Role.MENTIONED: 0.3, Role.SPREAD: 0.0, Role.SPECIMEN: 1.0, Role.PRIMARY: 2.0}
_MIN_SITE_FRACTION, _REPETITION_WEIGHT = 0.35, 0.15
_DIAGNOSIS_NAMES = np.array(["affirmed", "uncertain", "none", "historical", "negated", "none"])
_SIDE_TUPLES = (), ("right",), ("left",), ("right", "left")


def compute_section_weights(mentions: pd.DataFrame) -> np.ndarray:
    """Return how much each mention counts, given its section: 1 in the diagnosis."""
    return np.array(list(_SECTION_WEIGHTS.values()))[mentions["section"].to_numpy()]


def find_diagnosis_assertions(annotations: Annotations) -> np.ndarray:
    """Return the strongest `Assertion` of each report's reportable terms, or one more than all."""
    mentions = annotations.mentions
    mentions = mentions[mentions["reportable"].to_numpy() & ~mentions["nested"].to_numpy()]
    # "Brain tumor" is reportable, but it often names a specimen that turns out not to be one.
    is_vague = mentions["generic"].to_numpy() & (mentions["behavior"].to_numpy() < 2)
    assertions = np.maximum(mentions["assertion"].to_numpy(), is_vague * Assertion.UNCERTAIN)
    strongest = np.full(len(annotations.report_flags), len(Assertion))
    np.minimum.at(strongest, mentions["row"].to_numpy(), assertions)
    return strongest


def summarize_annotations(annotations: Annotations) -> pd.DataFrame:
    """Return the table of `TermMatcher.summarize_reports`."""
    mentions, count = annotations.mentions, len(annotations.report_flags)
    mentions = mentions.assign(weight=compute_section_weights(mentions) * mentions["score"])
    affirmed = mentions[mentions["is_histology"] & (mentions["assertion"] == Assertion.AFFIRMED)]
    outer = affirmed[~affirmed["nested"]]
    named = affirmed[affirmed["reportable"] & ~(affirmed["generic"] & (affirmed["behavior"] < 2))]
    diagnoses = named[~named["nested"]]
    specific = diagnoses[~(diagnoses["generic"] & _has_row(diagnoses, ~diagnoses["generic"]))]
    sites = mentions[~mentions["is_histology"] & (mentions["section"] != Section.HISTORY)]
    votes = find_primary_sites(diagnoses, sites)
    metastases = diagnoses[diagnoses["metastatic_site"] >= 0]
    has_statement = has_flag(annotations.report_flags, Cue.MULTIPLE_PRIMARIES)
    has_distinct_tumors = find_multiple_primaries(diagnoses, outer, sites, count)
    return pd.DataFrame(
        {
            "diagnosis": _DIAGNOSIS_NAMES[find_diagnosis_assertions(annotations)],
            "behavior": find_behaviors(outer, annotations.report_flags),
            "histologies": _collect_histologies(specific, count),
            "named_histologies": _collect_histologies(named, count),
            "sites": _collect_sites(votes, "site", count),
            "metastatic_sites": _collect_sites(metastases, "metastatic_site", count),
            "mentioned_sites": _collect_sites(sites, "site", count),
            "sides": [_SIDE_TUPLES[mask] for mask in find_sides(diagnoses, sites, votes, count)],
            "multiple_primaries": has_statement | has_distinct_tumors,
        }
    )


def find_primary_sites(diagnoses: pd.DataFrame, sites: pd.DataFrame) -> pd.DataFrame:
    """Return the row, site and weight of each primary site, best first within a row."""
    is_origin = diagnoses["role"] == Role.PRIMARY
    linked = diagnoses[(diagnoses["site"] >= 0) & (is_origin | ~diagnoses["metastatic"])]
    weights = np.array(list(_ROLE_WEIGHTS.values()))[linked["role"].to_numpy()]
    linked = linked.assign(weight=linked["weight"] * weights * np.where(linked["generic"], 0.3, 1))
    stated = sites[(sites["role"] == Role.PRIMARY) & ~sites["nested"]]
    stated = stated[stated["row"].isin(diagnoses["row"])]
    # A site's best link counts most: a report repeats a minor finding as often as the main one.
    groups = pd.concat([linked[linked["weight"] > 0], stated]).groupby(["row", "site"], sort=False)
    votes = (groups["weight"].max() + _REPETITION_WEIGHT * groups["weight"].sum()).reset_index()
    is_secondary = votes["site"].isin(rules.SECONDARY_SITES)
    votes["weight"] *= np.where(is_secondary, 0.3, 1.0)
    can_be_nodal = rules.is_in_ranges(diagnoses["histology"], rules.HEMATOLYMPHOID_HISTOLOGIES)
    is_nodal_metastasis = ~votes["row"].isin(diagnoses["row"][can_be_nodal])
    votes = votes[~((votes["site"] == rules.LYMPH_NODES) & is_nodal_metastasis)]
    max_weights = votes.groupby("row")["weight"].transform("max")
    return _sum_weights(votes[votes["weight"] >= _MIN_SITE_FRACTION * max_weights], "site")


def find_behaviors(affirmed: pd.DataFrame, report_flags: np.ndarray) -> np.ndarray:
    """Return the name of the behavior that each report's affirmed histologies state."""
    count = len(report_flags)

    def has_any(mask: pd.Series) -> np.ndarray:
        return np.bincount(affirmed["row"][mask], minlength=count) > 0

    behaviors, is_specific = affirmed["behavior"], ~affirmed["generic"]
    is_malignant, is_in_situ = behaviors == 3, behaviors == 2
    # After "carcinoma in situ", a plain "the carcinoma" refers to the same tumor.
    rows, histologies = affirmed["row"], affirmed["histology"]
    is_antecedent = is_in_situ & ~histologies.isin(rules.DYSPLASIAS)
    follows_in_situ = is_antecedent.groupby(rows).cummax()
    codes, lineages = rows * 10_000 + histologies, rows * 100 + rules.get_lineages(histologies)
    is_repeated = histologies.isin(rules.UNSPECIFIED_TYPES) & lineages.isin(lineages[is_antecedent])
    is_repeated = follows_in_situ & (is_repeated | codes.isin(codes[is_antecedent]))
    is_explicit = affirmed["invasive"] | (affirmed["metastatic"] & (histologies != 8000))
    is_named = is_specific | ((histologies != 8000) & ~_has_row(affirmed, is_antecedent))
    has_in_situ_stage = has_flag(report_flags, Cue.IN_SITU_STAGE)
    is_certain = has_any(is_malignant & is_explicit)
    is_certain |= has_any(is_malignant & is_named & ~is_repeated) & ~has_in_situ_stage
    has_malignant = has_any(is_malignant)
    in_situ = (has_any(is_in_situ) | (has_in_situ_stage & has_malignant)) & ~is_certain
    is_local = is_malignant & ~affirmed["metastatic"]
    has_local = has_any(is_local & (affirmed["histology"] != 8000))
    has_local |= has_any(is_local) & ~has_any(affirmed["metastatic"])
    conditions = {
        "in situ": in_situ,
        "invasive": has_local,
        "metastatic": has_malignant,
        "borderline": has_any((behaviors == 1) & is_specific),
        "benign": has_any(behaviors == 0),
    }
    return np.select(list(conditions.values()), list(conditions), default="none")


def find_sides(
    diagnoses: pd.DataFrame, sites: pd.DataFrame, votes: pd.DataFrame, count: int
) -> np.ndarray:
    """Return a mask of the sides of the best site's diagnoses, or else of its specimens."""
    best = votes.drop_duplicates("row")
    best_sites = np.full(count, -2)
    best_sites[best["row"]] = best["site"]
    masks = np.zeros(count, dtype=np.int64)
    specific = diagnoses[~diagnoses["metastatic"] & (diagnoses["histology"] != 8000)]
    # The side beside the origin of a metastasis is usually the side of the specimen.
    is_origin = (sites["role"] == Role.PRIMARY) & sites["row"].isin(specific["row"])
    for table in (specific, sites[is_origin | (sites["role"] == Role.SPECIMEN)]):
        rows = table["row"].to_numpy()
        is_used = (table["site"].to_numpy() == best_sites[rows]) & (masks[rows] == 0)
        np.bitwise_or.at(masks, rows[is_used], table["side"].to_numpy()[is_used])
    return masks


def _has_row(table: pd.DataFrame, mask: pd.Series) -> pd.Series:
    """Return whether `mask` holds for any mention of each mention's report."""
    return table["row"].isin(table["row"][mask])


def _sum_weights(table: pd.DataFrame, column: str) -> pd.DataFrame:
    totals = table.groupby(["row", column], as_index=False, sort=False)["weight"].sum()
    return totals.iloc[np.lexsort((-totals["weight"], totals["row"]))]


def _collect_histologies(table: pd.DataFrame, count: int) -> list[tuple[str, ...]]:
    table = table[(table["histology"] >= 0) & (table["behavior"] >= 0)]
    totals = _sum_weights(table.assign(code=10 * table["histology"] + table["behavior"]), "code")
    names = [f"{code // 10}/{code % 10}" for code in totals["code"].tolist()]
    return _split_by_row(totals["row"], names, count)


def _collect_sites(table: pd.DataFrame, column: str, count: int) -> list[tuple[str, ...]]:
    totals = _sum_weights(table, column)
    return _split_by_row(totals["row"], rules.SITE_NAMES[totals[column].to_numpy()].tolist(), count)


def _split_by_row(rows: pd.Series, values: list[str], count: int) -> list[tuple[str, ...]]:
    offsets = np.searchsorted(rows.to_numpy(), np.arange(count + 1)).tolist()
    return [tuple(values[start:end]) for start, end in pairwise(offsets)]
