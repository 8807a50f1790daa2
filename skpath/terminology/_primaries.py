"""Decide whether a report diagnoses more than one primary tumor."""

import numpy as np
import pandas as pd

from skpath.terminology import _coding_rules as rules
from skpath.terminology._flags import Role, Section
from skpath.terminology._linking import LEFT, RIGHT

_MAX_SITE_DISTANCE = 40


def find_multiple_primaries(
    diagnoses: pd.DataFrame, affirmed: pd.DataFrame, sites: pd.DataFrame, count: int
) -> np.ndarray:
    """Return whether each report diagnoses tumors in unrelated organs, or on both sides."""
    is_stated = diagnoses["section"].isin([Section.NONE, Section.DIAGNOSIS, Section.SPECIMEN])
    is_primary = (diagnoses["role"] >= Role.SPECIMEN) & ~diagnoses["metastatic"]
    tumors = diagnoses[
        is_stated & is_primary & ~diagnoses["generic"] & (diagnoses["histology"] != 9590)
    ]
    tumors = _relink_incidental_tumors(tumors, sites)[
        ["row", "site", "side", "histology", "behavior", "role", "additional", "has_own_site"]
    ].drop_duplicates()
    # The bound keeps the number of pairs linear in the length of a report.
    tumors = tumors.groupby("row").head(50)
    pairs = tumors.merge(tumors, on="row", suffixes=("", "_other"))
    site, other_site = pairs["site"].to_numpy(), pairs["site_other"].to_numpy()
    is_blood, is_other_blood = (
        rules.is_in_ranges(pairs[name].to_numpy(), rules.HEMATOLYMPHOID_HISTOLOGIES)
        for name in ("histology", "histology_other")
    )
    is_invasive = (pairs["behavior"] == 3) & (pairs["behavior_other"] == 3)
    are_organs = ~np.isin(site, rules.SECONDARY_SITES) & ~np.isin(other_site, rules.SECONDARY_SITES)
    # One lineage in two organs is spread, unless the report names both organs as origins, or names
    # an origin and a different type. Gynecologic tumors spread under many names.
    is_origin = pairs["role"] == Role.PRIMARY
    are_origins = is_origin & (pairs["role_other"] == Role.PRIMARY)
    histologies = pairs[["histology", "histology_other"]].to_numpy()
    lineages = rules.get_lineages(histologies)
    lineages_differ = (lineages[:, 0] != lineages[:, 1]) & lineages.all(axis=1)
    types_differ = (histologies[:, 0] != histologies[:, 1]) & lineages.all(axis=1)
    is_gynecologic = np.isin(site, rules.GYNECOLOGIC_SITES)
    types_differ &= ~is_gynecologic & (histologies[:, 0] != 8140)
    is_same_subtype = histologies[:, 0] == histologies[:, 1]
    is_same_subtype &= ~np.isin(histologies[:, 0], rules.UNSPECIFIED_TYPES)
    are_distinct = lineages_differ | (are_origins & ~is_same_subtype) | (is_origin & types_differ)
    are_separate = ~rules.SITE_RELATIONS[site, other_site]
    are_separate |= (site != other_site) & are_origins & lineages_differ & ~is_gynecologic
    in_two_organs = are_organs & are_separate & are_distinct & ~is_blood
    on_both_sides = (site == other_site) & (pairs["side"] == RIGHT) & (pairs["side_other"] == LEFT)
    on_both_sides &= np.isin(site, rules.BILATERAL_PRIMARY_SITES)
    are_subtypes = ~np.isin(histologies, rules.SUPERTYPES).any(axis=1) & (site == other_site)
    is_additional = pairs["additional"] & ~pairs["additional_other"]
    is_additional &= lineages_differ | (are_subtypes & (abs(np.diff(histologies)[:, 0]) >= 100))
    is_additional &= ~np.isin(histologies, rules.PAPILLARY_THYROID_TYPES).all(axis=1)
    are_renal_types = np.isin(histologies, rules.RENAL_CELL_TYPES).all(axis=1) & (site == 64)
    has_additional = pairs["row"].isin(affirmed["row"][affirmed["additional"]])
    is_additional |= has_additional & are_renal_types & are_subtypes & ~is_same_subtype
    is_additional |= has_additional & _are_types_in(histologies, *rules.LIVER_CELL_TYPES)
    is_additional |= (site == 73) & _are_types_in(histologies, *rules.THYROID_CELL_TYPES)
    # Carcinomas of different cell types, each under its own label, unless a mixed type is named.
    is_mixed = affirmed["histology"].isin(rules.MIXED_TYPES)
    are_labeled = pairs["has_own_site_other"] | (
        (site != other_site) & (pairs["role_other"] == Role.PRIMARY)
    )
    are_labeled &= pairs["has_own_site"] & are_organs
    are_labeled &= ~pairs["row"].isin(affirmed["row"][is_mixed])
    for cell_type in (rules.SQUAMOUS_TYPES, rules.NEUROENDOCRINE_TYPES):
        is_additional |= are_labeled & _are_types_in(histologies, cell_type, rules.GLANDULAR_TYPES)
    is_multiple = (
        ((in_two_organs | is_additional) & is_invasive)
        | on_both_sides
        | (is_blood != is_other_blood)
    )
    return np.bincount(pairs["row"][is_multiple], minlength=count) > 0


def _relink_incidental_tumors(tumors: pd.DataFrame, sites: pd.DataFrame) -> pd.DataFrame:
    """Link a tumor to the organ just before it, if it is an additional one or typical of it.

    Also sets `has_own_site`: whether its site precedes it within `_MAX_SITE_DISTANCE` characters.
    """
    organs = sites.loc[~sites["nested"], ["row", "end", "site"]].sort_values("end", kind="stable")
    tumors = pd.merge_asof(
        tumors.sort_values("start", kind="stable"),
        organs.rename(columns={"end": "start", "site": "organ"}),
        on="start",
        by="row",
        tolerance=_MAX_SITE_DISTANCE,
    )
    organ = tumors["organ"].fillna(-1).astype(int)
    is_thyroid = (organ == 73) & tumors["histology"].isin(rules.PAPILLARY_THYROID_TYPES)
    is_relinked = (organ >= 0) & (organ != tumors["site"]) & (tumors["role"] < Role.PRIMARY)
    is_relinked &= tumors["additional"] | is_thyroid
    return tumors.assign(
        site=np.where(is_relinked, organ, tumors["site"]),
        role=np.where(is_relinked, Role.PRIMARY, tumors["role"]),
        histology=np.where(is_relinked & is_thyroid, 8260, tumors["histology"]),
        has_own_site=organ == tumors["site"],
    )


def _are_types_in(histologies: np.ndarray, first: rules.Ranges, second: rules.Ranges) -> np.ndarray:
    """Return whether each pair has its first histology in `first` and its other in `second`."""
    return rules.is_in_ranges(histologies[:, 0], first) & rules.is_in_ranges(
        histologies[:, 1], second
    )
