"""Find the diagnoses that a report states directly, as opposed to those that it only discusses.

No list of cues covers every denial, but a denial needs function words, which are a closed class.
A mention among them counts only in a known affirmative construction, or if the report affirms
the tumor again.
"""

import re

import pandas as pd

from skpath.terminology import TermMatcher

_CONTEXT_LENGTH = 80
_MIN_REPETITION_COUNT = 2
_MODALS = "may|might|can|cannot|could|would|should|had|if|whether|neither|nil|too"
_AUXILIARIES = f"{_MODALS}|is|are|was|were|be|been|has|have|does|do|did|appears|seems|remains"
_MODAL = re.compile(rf"\b(?:{_MODALS})\b")
_AUXILIARY = re.compile(rf"\b(?:{_AUXILIARIES})\b")
_FUNCTION_WORD = re.compile(
    rf"\b(?:{_AUXILIARIES}|of|for|to|as|on|at|from|about|than|that|like|so|against|towards?)\b"
)
_AFFIRMATIVE_LINK = re.compile(
    r".*(?:,|\b(?:with|by|show(?:s|ed|ing|n)?|reveal\w*|contain\w*|demonstrat\w+|confirm\w*"
    r"|represent\w*|(?:is|are|was) an?|(?:there|diagnosis|tumou?r) (?:is|are)|positive for"
    r"|(?:well|moderately|differentiated) to|(?:supportive|variant|type|inclusion|parts?) of"
    r"|(?:those|that|diagnostic|typical|focus|foci|fragments?|consists?|composed|features|picture"
    r"|infiltrat\w+|presence|nests|areas?|cores?) of|correspond\w* to|amount\w* to)\b)"
)
_AFFIRMATIVE_PREDICATE = re.compile(
    r"\b(?:is|are|was|were) (?:also )?(?:present|identified|seen|noted|found|confirmed|located"
    r"|observed|composed|invading|infiltrating)\b|\b(?:which|that)\b.*"
)
_PARENTHESIS = re.compile(r"\([^()]*\)")
_CLAUSE_BOUNDARY = re.compile(r"[.:;\n]")
_PHRASE_BOUNDARY = re.compile(r"[.;,(\n]")


def find_stated_behaviors(matcher: TermMatcher, texts: pd.Series) -> list[set[str]]:
    """Return the behavior digits of each report's directly stated, reportable diagnoses."""
    mentions = matcher.describe_mentions(texts)
    mentions = mentions[(mentions["assertion"] == "affirmed") & ~mentions["nested"]]
    is_tumor = mentions["code"].str.contains("^8000|/3$")
    tumor_counts = is_tumor.groupby(mentions["row"]).transform("sum")
    mentions = mentions.assign(is_repeated=tumor_counts >= _MIN_REPETITION_COUNT)
    diagnoses = mentions.loc[mentions["reportable"], ["row", "code", "start", "end", "is_repeated"]]
    values = texts.tolist()
    behaviors: list[set[str]] = [set() for _ in values]
    for row, code, start, end, is_repeated in diagnoses.itertuples(index=False):
        digit = code.partition("/")[2] or "3"
        if is_repeated or _is_direct_statement(values[row], start, end):
            behaviors[row].add(digit)
    return behaviors


def _is_direct_statement(text: str, start: int, end: int) -> bool:
    prefix = _CLAUSE_BOUNDARY.split(text[max(start - _CONTEXT_LENGTH, 0) : start].lower())[-1]
    suffix = _PHRASE_BOUNDARY.split(text[end : end + _CONTEXT_LENGTH].lower())[0]
    prefix = _PARENTHESIS.sub("", prefix)
    link = _AFFIRMATIVE_LINK.match(prefix)
    return not (
        _MODAL.search(prefix)
        or _FUNCTION_WORD.search(prefix, link.end() if link else 0)
        or _AUXILIARY.search(_AFFIRMATIVE_PREDICATE.sub("", suffix))
    )
