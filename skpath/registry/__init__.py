"""From a feed of reports to a registry's records: linking, decisions, tumors and monitoring."""

from skpath.registry._consolidation import consolidate_tumors
from skpath.registry._consolidation_triage import NOT_APPLICABLE, TriageState
from skpath.registry._decisions import (
    apply_decisions,
    find_decided,
    read_decisions,
)
from skpath.registry._decisions_format import (
    EXPORT_HEADER,
    TEXT_DIGEST,
    compute_text_digests,
    compute_triage_digests,
    get_cells,
    list_tasks,
)
from skpath.registry._decisions_matching import match_decisions
from skpath.registry._iarc import get_histology_group, get_site_group
from skpath.registry._linker import TumorLinker, get_linker
from skpath.registry._monitor import MonitorSummary, monitor_codes
from skpath.registry._monitor_accuracy import assess_accuracy
from skpath.registry._monitor_inputs import describe_inputs
from skpath.registry._monitor_page import write_monitor_page
from skpath.registry._naaccr_xml import write_naaccr_xml

__all__ = [
    "EXPORT_HEADER",
    "NOT_APPLICABLE",
    "TEXT_DIGEST",
    "MonitorSummary",
    "TriageState",
    "TumorLinker",
    "apply_decisions",
    "assess_accuracy",
    "compute_text_digests",
    "compute_triage_digests",
    "consolidate_tumors",
    "describe_inputs",
    "find_decided",
    "get_cells",
    "get_histology_group",
    "get_linker",
    "get_site_group",
    "list_tasks",
    "match_decisions",
    "monitor_codes",
    "read_decisions",
    "write_monitor_page",
    "write_naaccr_xml",
]
