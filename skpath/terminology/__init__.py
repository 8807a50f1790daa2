"""Sites and histologies in a report's own words, and what the report asserts about them."""

from skpath.terminology._classes import extend_classes as extend_classes
from skpath.terminology._classes import list_codes as list_codes
from skpath.terminology._classifier import TermClassifier
from skpath.terminology._coding_rules import are_sites_related
from skpath.terminology._lexicon import Lexicon, load_lexicon
from skpath.terminology._matcher import TermMatcher
from skpath.terminology._reportability import ReportabilityClassifier
from skpath.terminology._reportability import encode_reportability as encode_reportability
from skpath.terminology._suffixes import SuffixModel as SuffixModel

__all__ = [
    "Lexicon",
    "ReportabilityClassifier",
    "TermClassifier",
    "TermMatcher",
    "are_sites_related",
    "load_lexicon",
]
