"""Read terse English statements whose meaning depends on the punctuation around them."""

import re

from skpath.terminology import TermMatcher

# Only at the start of a sentence: "vascular invasion is not seen" describes an invasive tumor.
_NO_INVASION = re.compile(
    r"(?:^|[.;]\s)\s{0,9}(?:Invasion|INVASION)(?i:(?: is| was|:) {1,9}"
    r"(?:absent|none|negative|not (?:seen|identified|present|found|demonstrated)))\b"
)
_INVASIVE = re.compile(r"\b(?:invasive|invad|infiltrat|metasta)", re.IGNORECASE)
_METASTASIS = re.compile(r"(?<!with )\b([a-z]{3,20}) (?:mets?|secondary|secondaries) ?(?:[.;]|$)")
_LOW_GRADE = re.compile(r"low\W{1,3}grade")
_HIGH_GRADE = re.compile(r"high\W{1,3}grade")


def denies_invasion(text: str) -> bool:
    """Return whether a sentence denies all invasion, and nothing in `text` states any."""
    return bool(_NO_INVASION.search(text)) and not _INVASIVE.search(text)


def is_low_grade(text: str) -> bool:
    """Return whether `text` states a low grade and no high grade."""
    text = text.lower()
    return bool(_LOW_GRADE.search(text)) and not _HIGH_GRADE.search(text)


def find_ambiguous_metastases(matcher: TermMatcher, texts: list[str]) -> list[bool]:
    """Return whether each text has a phrase like "colonic secondary" or "liver met".

    The organ in such a phrase can be the origin or the location of the metastasis.
    """
    modifiers = ["; ".join(_METASTASIS.findall(text.lower())) for text in texts]
    distinct = list(filter(None, dict.fromkeys(modifiers)))
    sites = matcher.summarize_reports(distinct)["mentioned_sites"] if distinct else []
    organs = {modifier for modifier, codes in zip(distinct, sites, strict=True) if codes}
    return [modifier in organs for modifier in modifiers]
