"""The steps that complete a table of mentions in place: behavior, site, side and reportability."""

import numpy as np

from skpath.terminology import _coding_rules as rules
from skpath.terminology._flags import Assertion, Cue, Role, Section, Word, has_flag
from skpath.terminology._linking import SiteLinker, Spans
from skpath.terminology._matching import Matches
from skpath.terminology._terms import TermIndex

type Columns = dict[str, np.ndarray]

_UROTHELIAL_CARCINOMAS = (8120, 8130)
_MIN_OPTION_COUNT, _MAX_OPTION_DISTANCE = 5, 10


def apply_qualifiers(columns: Columns, qualifiers: np.ndarray, report_flags: np.ndarray) -> None:
    """Set each mention's behavior from its qualifiers. A metastasis keeps the behavior 3."""
    behaviors, histologies = columns["behavior"], columns["histology"]
    qualifiers = np.where(columns["is_histology"], qualifiers, 0)
    columns["metastatic"] = has_flag(qualifiers, Word.METASTATIC) | (behaviors == 6)
    columns["metastatic"] &= ~rules.is_in_ranges(histologies, rules.HEMATOLYMPHOID_HISTOLOGIES)
    columns["invasive"] = has_flag(qualifiers, Word.INVASIVE)
    is_invasive = columns["invasive"] | columns["metastatic"]
    is_in_situ = has_flag(qualifiers, Word.IN_SITU)
    rows, is_urothelial = columns["row"], np.isin(histologies, _UROTHELIAL_CARCINOMAS)
    is_stated_invasive = is_urothelial & is_invasive & (columns["assertion"] == Assertion.AFFIRMED)
    is_urothelial &= (histologies == 8130) | ~np.isin(rows, rows[is_stated_invasive])
    is_in_situ |= is_urothelial & has_flag(report_flags[rows], Cue.NO_INVASION | Cue.IN_SITU_STAGE)
    is_in_situ &= ~is_invasive & rules.is_in_ranges(histologies, rules.IN_SITU_HISTOLOGIES)
    is_malignant = (behaviors > 3) | ((behaviors == 2) & is_invasive)
    is_malignant |= (behaviors == 1) & has_flag(qualifiers, Word.MALIGNANT | Word.METASTATIC)
    is_malignant |= (behaviors == 0) & has_flag(qualifiers, Word.MALIGNANT)
    behaviors = np.where(is_malignant & ~(columns["learned"] & (behaviors < 2)), 3, behaviors)
    columns["behavior"] = np.where(is_in_situ & (behaviors == 3), 2, behaviors)


def apply_current_behaviors(columns: Columns, parents: np.ndarray) -> None:
    """Make a borderline subtype of a malignant type malignant, as thymomas have become."""
    behaviors, histologies = columns["behavior"], columns["histology"]
    is_supertype = (behaviors == 3) & (histologies // 10 == histologies[parents] // 10)
    is_supertype &= (behaviors[parents] == 1) & ~columns["generic"] & ~columns["learned"][parents]
    is_supertype &= ~rules.is_in_ranges(histologies, rules.OVARIAN_CYSTIC_HISTOLOGIES)
    behaviors[parents[is_supertype]] = 3


def mark_checklists(columns: Columns, matches: Matches) -> None:
    """Make a long run of different histologies uncertain: it is a form's list of options."""
    is_named = columns["is_histology"] & ~columns["nested"] & ~columns["generic"]
    is_named &= columns["assertion"] != Assertion.NEGATED
    named = np.flatnonzero(is_named & (columns["behavior"] == 3))
    distances = matches.first[named][1:] - matches.last[named][:-1]
    starts_run = (distances > _MAX_OPTION_DISTANCE) | (np.diff(columns["row"][named]) > 0)
    runs = np.cumsum(np.append(0, starts_run))[: len(named)]
    type_counts = np.bincount(
        np.unique(runs * 10_000 + np.maximum(columns["histology"][named], 0)) // 10_000
    )
    is_option = np.isin(matches.parents, named[type_counts[runs] >= _MIN_OPTION_COUNT])
    columns["assertion"][is_option & (columns["assertion"] == 0)] = Assertion.UNCERTAIN


def mark_container_labels(columns: Columns, has_diagnosis: np.ndarray) -> None:
    """Make a tumor historical if only the surgeon's label names it, and the diagnosis does not."""
    is_affirmed = columns["reportable"] & (columns["assertion"] == Assertion.AFFIRMED)
    is_label = (columns["section"] == Section.SPECIMEN) & columns["in_label"]
    is_confirmed = np.isin(columns["row"], columns["row"][is_affirmed & ~is_label])
    is_unconfirmed = is_affirmed & ~is_confirmed & has_diagnosis[columns["row"]]
    columns["assertion"][is_unconfirmed] = Assertion.HISTORICAL


def link_sites(columns: Columns, linker: SiteLinker, matches: Matches) -> None:
    """Add each site's role and side, and the site, role and side of each histology."""
    count = len(matches.terms)
    is_site, is_outer = ~columns["is_histology"], ~columns["nested"]
    roles, sides = np.zeros(count, dtype=np.int64), linker.get_sides(matches.first)
    # The origin of a metastasis is often historical: "from the known lung primary".
    is_recalled = (columns["assertion"] == Assertion.HISTORICAL) & (
        columns["section"] != Section.HISTORY
    )
    is_recalled &= linker.follows_in_segment(matches.first, Word.METASTATIC)
    is_stated = columns["assertion"] <= Assertion.UNCERTAIN
    sites = np.flatnonzero(is_site & is_outer & (is_stated | is_recalled))
    site_spans = Spans(matches.first[sites], matches.last[sites], columns["site"][sites])
    roles[sites] = linker.find_roles(site_spans, columns["section"][sites] == Section.SPECIMEN)

    diagnoses = np.flatnonzero(~is_site & is_outer)
    implied_sites = rules.get_implied_sites(columns["histology"][diagnoses])
    spans = Spans(matches.first[diagnoses], matches.last[diagnoses], implied_sites)
    links = linker.link_diagnoses(spans, matches.heads[diagnoses], site_spans, roles[sites])
    is_secondary = linker.follows_in_segment(spans.first, Cue.SECONDARY_BEFORE)
    roles[diagnoses] = np.where(
        is_secondary & (links.roles < Role.PRIMARY), Role.SPREAD, links.roles
    )
    columns["site"][diagnoses], sides[diagnoses] = links.sites, links.sides

    # A specimen whose first diagnosis is a metastasis, or that has one from another organ, holds a
    # metastasis whatever it is called elsewhere.
    is_candidate = (columns["assertion"][diagnoses] == 0) & (columns["behavior"][diagnoses] == 3)
    is_candidate &= (links.labels >= 0) & (links.sites != rules.LYMPH_NODES)
    labels, first = np.unique(links.labels[is_candidate], return_index=True)
    is_metastatic = columns["metastatic"][diagnoses[is_candidate][first]]
    is_foreign = is_candidate & columns["metastatic"][diagnoses] & (links.roles == Role.PRIMARY)
    is_foreign &= ~rules.SITE_RELATIONS[links.sites, links.label_sites]
    in_metastasis = np.isin(links.labels, [*labels[is_metastatic], *links.labels[is_foreign]])
    columns["metastatic"][diagnoses[in_metastasis]] = True
    metastatic_sites = np.full(count, -1)
    is_located = columns["metastatic"][diagnoses] & (links.roles != Role.PRIMARY)
    metastatic_sites[diagnoses] = np.select(
        [is_located, in_metastasis], [links.sites, links.label_sites], default=-1
    )
    owners = np.where(is_site, np.arange(count), matches.parents)
    columns["site"], columns["metastatic"] = columns["site"][owners], columns["metastatic"][owners]
    columns["role"], columns["side"] = roles[matches.parents], sides[matches.parents]
    columns["in_label"] = linker.has_in_field(matches.first, Word.PROCEDURE)
    columns["additional"] = linker.follows_in_segment(matches.first, Cue.ADDITIONAL_BEFORE)
    columns["metastatic_site"] = metastatic_sites[matches.parents]


def mark_reportable(columns: Columns, index: TermIndex) -> None:
    """Add whether each mention is a malignant, in situ or intracranial tumor."""
    is_gland = np.isin(index.codes, rules.INTRACRANIAL_GLAND_SUBSITES)[columns["term"]]
    is_intracranial = np.isin(columns["site"], rules.NERVOUS_SYSTEM_SITES)
    is_intracranial |= (columns["site"] == 75) & np.isin(columns["row"], columns["row"][is_gland])
    is_intracranial |= rules.is_in_ranges(columns["histology"], rules.INTRACRANIAL_HISTOLOGIES)
    is_benign = np.isin(columns["behavior"], (0, 1))
    columns["reportable"] = columns["is_histology"] & (~is_benign | is_intracranial)
