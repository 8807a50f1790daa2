"""Accept codes with an accuracy guarantee."""

from skpath.autocoding._acceptance_counts import AcceptanceCounts
from skpath.autocoding._autocoder import AutoCoder
from skpath.autocoding._code_rules import CodeRules
from skpath.autocoding._inspection import find_code_book, find_unlabeled_classes
from skpath.autocoding._reasons import NOT_APPLICABLE
from skpath.autocoding._risk import RiskScore
from skpath.autocoding._risk_control import AlphaSchedule, Calibration, ThresholdCandidates
from skpath.autocoding._rules import ReviewRules
from skpath.autocoding._sources import TrustedSources, compute_source_digest
from skpath.autocoding._split import REVIEWED_COLUMN
from skpath.autocoding._tables import WHOLE_REPORT
from skpath.autocoding._term_counts import TermCounts
from skpath.autocoding._text_rules import TEXT_RULES, TextRules

__all__ = [
    "NOT_APPLICABLE",
    "REVIEWED_COLUMN",
    "TEXT_RULES",
    "WHOLE_REPORT",
    "AcceptanceCounts",
    "AlphaSchedule",
    "AutoCoder",
    "Calibration",
    "CodeRules",
    "ReviewRules",
    "RiskScore",
    "TermCounts",
    "TextRules",
    "ThresholdCandidates",
    "TrustedSources",
    "compute_source_digest",
    "find_code_book",
    "find_unlabeled_classes",
]
