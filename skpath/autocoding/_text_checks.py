"""Compare one report's codes with what its text states. A check yields violations."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from skpath.autocoding import _reasons
from skpath.autocoding._findings import LOW_GRADE_SEROUS, Findings
from skpath.autocoding._task_codes import TumorCodes
from skpath.autocoding._term_counts import TermCounts
from skpath.terminology import are_sites_related

_MORPHOLOGY_ROLES = ("histology", "behavior", "grade")
_TOPOGRAPHY_ROLES = ("subsite", "laterality")
_DIAGNOSIS_REASONS = {
    "uncertain": _reasons.UNCERTAIN_DIAGNOSIS,
    "historical": _reasons.HISTORICAL_DIAGNOSIS,
}
# A histology without a behavior ("") is invasive, unless the training reports show otherwise.
_BEHAVIOR_DIGITS = {
    "invasive": ("3", "6", "9", ""),
    "metastatic": ("3", "6", "9", ""),
    "in situ": ("2",),
    "borderline": ("1",),
    "benign": ("0",),
}
# Names of whole families, which reports use beside the type: neoplasm, carcinoma (also
# undifferentiated and non-small cell), thymoma, sarcoma, germ cell tumor, glioma, lymphoma
# and leukemia.
_UNSPECIFIC_HISTOLOGIES = frozenset(
    map(str, (8000, 8001, 8010, 8020, 8046, 8580, 8800, 9065, 9380, 9590, 9591, 9800))
)


class Violation(NamedTuple):
    """A reason for review, and the roles of the tasks that it applies to. None is every task."""

    reason: str
    roles: tuple[str, ...] | None = None


@dataclass(frozen=True, repr=False)
class CodingKnowledge:
    """The registry's conventions, and the sites and histologies that have a training label."""

    term_counts: TermCounts
    labeled_codes: set[str]


type Check = Callable[[Findings, TumorCodes, CodingKnowledge], Iterator[Violation]]


def check_diagnosis(findings: Findings, *_: object) -> Iterator[Violation]:
    """Require an affirmed reportable diagnosis."""
    if findings.diagnosis != "affirmed":
        yield Violation(_DIAGNOSIS_REASONS.get(findings.diagnosis, _reasons.NO_DIAGNOSIS))


def check_primaries(findings: Findings, *_: object) -> Iterator[Violation]:
    """Require one primary tumor, in the report and under its tumor ID."""
    if findings.has_conflict:
        yield Violation(_reasons.CONFLICTING_REPORTS)
    if findings.multiple_primaries:
        yield Violation(_reasons.MULTIPLE_PRIMARIES)


def check_behavior(
    findings: Findings, codes: TumorCodes, knowledge: CodingKnowledge
) -> Iterator[Violation]:
    """Require the stated behavior, or one that the histology was learned with."""
    if findings.behavior == "none" or not (codes.histology or codes.behavior):
        return
    condition = "behavior", codes.histology, codes.behavior
    is_stated = codes.behavior in _BEHAVIOR_DIGITS[findings.behavior]
    if not (is_stated or knowledge.term_counts.is_convention(condition, findings.behavior)):
        yield Violation(_reasons.BEHAVIOR_CONFLICT)


def check_site(
    findings: Findings, codes: TumorCodes, knowledge: CodingKnowledge
) -> Iterator[Violation]:
    """Require the stated primary site, or one that the registry codes it as."""
    counts = knowledge.term_counts
    # A histology that the text does not state may have been inferred from the wrong site.
    roles = _TOPOGRAPHY_ROLES if codes.histology in findings.histologies else None
    for site in codes.sites:
        # Conventions hold only for the site's usual tumors: a renal cell carcinoma that extends
        # into the renal pelvis is C64, but a urothelial carcinoma there is not.
        is_usual = not codes.histology or (
            counts.is_recurrent(("histology", site), codes.histology)
            and _is_histology_supported(findings, codes, knowledge)
        )
        if any(
            stated not in knowledge.labeled_codes
            and not (is_usual and counts.is_recurrent(("site", stated), site))
            for stated in (findings.main_sites if is_usual else findings.sites)
        ):
            yield Violation(_reasons.UNLEARNED_SITE, roles)
        elif findings.sites:
            if site not in findings.sites and not any(
                _is_coded_as(stated, site, counts, is_usual) for stated in findings.main_sites
            ):
                yield Violation(_reasons.SITE_CONFLICT, roles)
        elif findings.behavior == "metastatic":
            yield Violation(_reasons.UNSTATED_PRIMARY, _TOPOGRAPHY_ROLES)
        elif not any(are_sites_related(stated, site) for stated in findings.mentioned_sites):
            yield Violation(_reasons.UNSTATED_SITE, _TOPOGRAPHY_ROLES)


def check_histology(
    findings: Findings, codes: TumorCodes, knowledge: CodingKnowledge
) -> Iterator[Violation]:
    """Require a stated histology, or one that the registry codes it as at this site."""
    counts = knowledge.term_counts
    if not (codes.histology and findings.histologies):
        return
    # Without counts, a secondary term cannot be told from a synonym that the registry ignores.
    terms = findings.histologies + findings.variant_histologies
    if any(
        stated not in _UNSPECIFIC_HISTOLOGIES
        and stated not in knowledge.labeled_codes
        and not counts.is_usual_name(stated, codes)
        for stated in (terms if counts.counts else findings.main_histologies)
    ):
        # A site that the text does not state may have been inferred from the wrong histology.
        yield Violation(_reasons.UNLEARNED_HISTOLOGY, _MORPHOLOGY_ROLES if findings.sites else None)
    if not _is_histology_supported(findings, codes, knowledge):
        yield Violation(_reasons.HISTOLOGY_CONFLICT, _MORPHOLOGY_ROLES)


def check_side(findings: Findings, codes: TumorCodes, *_: object) -> Iterator[Violation]:
    """Reject the side that is opposite to the stated one."""
    if findings.sides and codes.side in ("right", "left") and codes.side not in findings.sides:
        yield Violation(_reasons.SIDE_CONFLICT, ("laterality",))


def _is_histology_supported(
    findings: Findings, codes: TumorCodes, knowledge: CodingKnowledge
) -> bool:
    """Return whether the histology is stated, or is how the registry codes the main term."""
    # 8460 meant papillary serous carcinoma before ICD-O-3.2, so its conventions do not apply.
    if findings.is_low_grade_serous:
        return codes.histology == LOW_GRADE_SEROUS
    counts = knowledge.term_counts
    conditions = [("main histology", codes.site, stated) for stated in findings.main_histologies]
    has_counts = any(counts.get_count(*condition) for condition in conditions)
    # A subtype that the registry uses elsewhere does not support the code of its parent.
    is_labeled = bool(counts.counts) and knowledge.labeled_codes >= set(findings.main_histologies)
    terms = findings.histologies if has_counts or is_labeled else findings.named_histologies
    return codes.histology in terms or any(
        counts.is_recoding(condition, codes.histology) for condition in conditions
    )


def _is_coded_as(stated: str, site: str, counts: TermCounts, is_usual: bool) -> bool:
    condition = "main site", stated
    if not are_sites_related(stated, site):
        return is_usual and counts.is_recoding(condition, site)
    return not counts.counts or (is_usual and counts.is_recurrent(condition, site))
