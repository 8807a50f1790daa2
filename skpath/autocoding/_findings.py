"""What the text of a report, or of its case, states about the tumor."""

from collections.abc import Collection
from itertools import accumulate, pairwise, product, starmap
from typing import NamedTuple

import numpy as np

from skpath._validation import Reports
from skpath.autocoding._shorthand import denies_invasion, find_ambiguous_metastases, is_low_grade
from skpath.autocoding._statements import find_stated_behaviors
from skpath.autocoding._variants import find_variant_histologies
from skpath.base import ContextScope
from skpath.registry import get_histology_group
from skpath.terminology import TermMatcher, are_sites_related

_ASSERTIONS = ("affirmed", "uncertain", "historical", "negated", "none")
_BEHAVIORS = ("invasive", "metastatic", "in situ", "borderline", "benign", "none")
_CHUNK_REPORT_COUNT = 5_000
# A tumor of both ovaries or tubes is one primary.
_BILATERAL_SITES = frozenset({"C56", "C57"})
# A carcinoma in pleura, bone, marrow, peritoneum, soft tissue or lymph nodes has spread there.
_NON_EPITHELIAL_SITES = frozenset({"C38", "C40", "C41", "C42", "C48", "C49", "C76", "C77", "C80"})
_FIRST_NON_CARCINOMA = "8590"
# Liver, larynx, prostate, bladder and thyroid have a right and a left part.
_UNPAIRED_SITES = frozenset({"C22", "C32", "C61", "C67", "C73"})
# Urothelial, hepatocellular, renal cell, endometrioid, serous and lobular carcinoma.
_ORGAN_SPECIFIC_TYPES = frozenset({"8120", "8170", "8312", "8380", "8441", "8520"})
# Combined small cell, hepatocellular-cholangio, adenoneuroendocrine and adenosquamous carcinoma.
_COMPONENT_TYPES = {
    "8045": ("8041", "8070", "8140"),
    "8180": ("8160", "8170"),
    "8244": ("8140", "8240", "8246"),
    "8560": ("8070", "8140"),
}
LOW_GRADE_SEROUS = "8460"


class Findings(NamedTuple):
    """A row of `TermMatcher.summarize_reports`, or the union of those of a tumor's reports.

    Histologies have no behavior digit. `main_histologies` and `main_sites` hold the best
    supported one of each report. `has_conflict` says that two reports name different tumors.
    `variant_histologies` are those that the tumor only has features of.
    """

    diagnosis: str
    behavior: str
    main_histologies: tuple[str, ...]
    histologies: tuple[str, ...]
    named_histologies: tuple[str, ...]
    main_sites: tuple[str, ...]
    sites: tuple[str, ...]
    mentioned_sites: tuple[str, ...]
    sides: tuple[str, ...]
    multiple_primaries: bool
    has_conflict: bool = False
    variant_histologies: tuple[str, ...] = ()
    is_low_grade_serous: bool = False


def extract_findings(matcher: TermMatcher, reports: Reports) -> list[Findings]:
    """Return the findings of each report by itself."""
    findings = []
    for start in range(0, len(reports), _CHUNK_REPORT_COUNT):
        chunk = reports.take(np.arange(start, min(start + _CHUNK_REPORT_COUNT, len(reports))))
        rows = matcher.summarize_reports(chunk.texts).itertuples()
        texts = chunk.texts.tolist()
        for row, text, is_ambiguous, variants, digits in zip(
            rows,
            texts,
            find_ambiguous_metastases(matcher, texts),
            find_variant_histologies(matcher, chunk.texts),
            find_stated_behaviors(matcher, chunk.texts),
            strict=True,
        ):
            is_stated = "3" in digits if row.behavior == "invasive" else bool(digits)
            is_indirect = row.diagnosis == "affirmed" and not is_stated
            # Disease in situ beside an invasive tumor is not coded.
            invasive = tuple(code for code in row.histologies if code.endswith("/3"))
            histologies = _remove_behaviors(invasive or row.histologies)
            named = _remove_behaviors(row.named_histologies)
            components = _COMPONENT_TYPES.get(histologies[0], ()) if histologies else ()
            histologies, named = (
                tuple(code for code in codes if code not in components)
                for codes in (histologies, named)
            )
            behavior, sites = row.behavior, row.sites
            if behavior == "invasive" and is_ambiguous:
                behavior, sites = "metastatic", ()
            elif behavior == "invasive" and denies_invasion(text):
                behavior = "in situ"
            findings.append(
                Findings(
                    diagnosis="uncertain" if is_indirect else row.diagnosis,
                    behavior=behavior,
                    main_histologies=histologies[:1],
                    histologies=histologies,
                    named_histologies=named,
                    main_sites=sites[:1],
                    sites=sites,
                    mentioned_sites=row.mentioned_sites,
                    sides=row.sides,
                    multiple_primaries=row.multiple_primaries,
                    variant_histologies=_remove_behaviors(variants),
                    is_low_grade_serous=histologies[:1] == (LOW_GRADE_SEROUS,)
                    and is_low_grade(text),
                )
            )
    return findings


def merge_in_scope(
    findings: list[Findings], reports: Reports, scope: ContextScope
) -> list[Findings]:
    """Return the union of the findings in each row's scope.

    Conflicts between the reports of one tumor ID count in every scope.
    """
    merged = list(findings)
    order, offsets = (array.tolist() for array in reports.group_by_tumor())
    for rows in (order[start:end] for start, end in pairwise(offsets) if end - start > 1):
        unions = list(accumulate((findings[row] for row in rows), _merge_pair))
        for row, earlier in zip(rows, unions, strict=True):
            if scope is ContextScope.OWN:
                merged[row] = findings[row]._replace(has_conflict=unions[-1].has_conflict)
            else:
                merged[row] = earlier if scope is ContextScope.EARLIER else unions[-1]
    return merged


def _merge_pair(first: Findings, second: Findings) -> Findings:
    unions = {
        name: tuple(dict.fromkeys(values + other_values))
        for name, values, other_values in zip(Findings._fields, first, second, strict=True)
        if isinstance(values, tuple) and isinstance(other_values, tuple)
    }
    return Findings(
        diagnosis=min(first.diagnosis, second.diagnosis, key=_ASSERTIONS.index),
        behavior=min(first.behavior, second.behavior, key=_BEHAVIORS.index),
        multiple_primaries=first.multiple_primaries or second.multiple_primaries,
        has_conflict=first.has_conflict or _are_different_tumors(first, second),
        is_low_grade_serous=first.is_low_grade_serous or second.is_low_grade_serous,
        **unions,
    )


def _are_different_tumors(first: Findings, second: Findings) -> bool:
    """Return whether the two name unrelated sites, opposite sides or different IARC groups."""
    checks = _are_different_sites, _are_opposite_sides, _are_different_groups
    return any(check(first, second) for check in checks)


def _are_different_sites(first: Findings, second: Findings) -> bool:
    """An organ-specific type in two organs has spread, as has a tumor in a specimen of both."""
    sites, other_sites = _list_origins(first), _list_origins(second)
    if not (sites and other_sites) or any(starmap(are_sites_related, product(sites, other_sites))):
        return False
    shared_types = set(first.histologies) & set(second.histologies)
    has_both_organs = not (
        set(sites).isdisjoint(second.mentioned_sites)
        and set(other_sites).isdisjoint(first.mentioned_sites)
    )
    return not (shared_types and (has_both_organs or shared_types & _ORGAN_SPECIFIC_TYPES))


def _are_opposite_sides(first: Findings, second: Findings) -> bool:
    """The side beside a metastasis is that of the specimen."""
    sites = set(first.sites + second.sites)
    if "metastatic" in (first.behavior, second.behavior) or sites & _BILATERAL_SITES:
        return False
    return not (sites and sites <= _UNPAIRED_SITES) and _are_disjoint(first.sides, second.sides)


def _are_different_groups(first: Findings, second: Findings) -> bool:
    """A subtype in another group is no conflict if its name includes that of its parent."""
    groups = [
        set(map(get_histology_group, histologies)) - {None}
        for row in (first, second)
        for histologies in (row.histologies, row.histologies + row.named_histologies)
    ]
    return _are_disjoint(groups[0], groups[2]) and _are_disjoint(groups[1], groups[3])


def _are_disjoint(values: Collection[object], other_values: Collection[object]) -> bool:
    """Return whether both are non-empty, and share no value."""
    return bool(values and other_values) and set(values).isdisjoint(other_values)


def _list_origins(findings: Findings) -> list[str]:
    is_carcinoma = all(code < _FIRST_NON_CARCINOMA for code in findings.histologies)
    return [site for site in findings.sites if not (is_carcinoma and site in _NON_EPITHELIAL_SITES)]


def _remove_behaviors(histologies: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(code.partition("/")[0] for code in histologies))
