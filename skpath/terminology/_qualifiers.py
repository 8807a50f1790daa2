"""Attach "in situ", "invasive", "malignant" and "metastatic" to the diagnoses they qualify."""

import numpy as np

from skpath._utils import compile_kernel
from skpath.terminology._flags import QUALIFIER, SEGMENT_START, SEPARATING_WORD, Cue, Layout, Word

_MAX_DISTANCE = 9


@compile_kernel
def attach_qualifiers(flags: np.ndarray) -> np.ndarray:
    """Return, at each head word, the `QUALIFIER` bits that apply to it."""
    qualifiers = np.zeros(len(flags), np.int64)
    for index in range(len(flags)):
        flag = flags[index]
        if not flag & QUALIFIER or flag & (SEPARATING_WORD | Cue.PSEUDO_CUE):
            continue
        head = index if flag & Word.HEAD else -1
        is_attached = not flag & (SEGMENT_START | Layout.COMMA)
        if head < 0 and flag & Word.IN_SITU and is_attached and flags[index - 1] & Word.HEAD:
            head = index - 1
        if head < 0:
            head = _find_next_head(flags, index, Layout.COMMA.value)
        if head < 0:
            head = _find_previous_head(flags, index)
        if head < 0:
            head = _find_next_head(flags, index, 0)
        if head >= 0:
            qualifiers[head] |= flag & QUALIFIER
    return qualifiers


@compile_kernel(inline="always")
def _find_next_head(flags: np.ndarray, qualifier: int, stop_mask: int) -> int:
    for index in range(qualifier + 1, min(qualifier + _MAX_DISTANCE, len(flags))):
        if flags[index] & (SEGMENT_START | SEPARATING_WORD | stop_mask):
            break
        if flags[index] & Word.HEAD:
            return index
    return -1


@compile_kernel(inline="always")
def _find_previous_head(flags: np.ndarray, qualifier: int) -> int:
    following = flags[qualifier + 1] if qualifier + 1 < len(flags) else Layout.CLAUSE_START.value
    if not following & (SEGMENT_START | Layout.COMMA | Layout.OPEN | Layout.CLOSE | Word.IN_TERM):
        return -1  # it qualifies another noun: "carcinoma, in situ component 5%"
    is_own_clause = flags[qualifier] & following & Layout.CLAUSE_START
    for index in range(qualifier - 1, max(qualifier - _MAX_DISTANCE, -1), -1):
        if flags[index + 1] & Layout.STOP or flags[index] & SEPARATING_WORD:
            break
        if flags[index + 1] & Layout.CLAUSE_START and not (
            is_own_clause and index + 1 == qualifier
        ):
            break
        if flags[index] & Word.HEAD:
            return index
    return -1
