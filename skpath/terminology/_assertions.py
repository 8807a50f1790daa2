"""Decide which tokens are negated, historical or uncertain, from the scopes of cues."""

import numpy as np

from skpath._utils import compile_kernel
from skpath.terminology._flags import (
    BACKWARD_CUE,
    FORWARD_CUE,
    HISTORY_CUE,
    NEGATION_CUE,
    QUALIFIER,
    SEGMENT_START,
    SEPARATING_WORD,
    Assertion,
    Cue,
    Layout,
    Word,
)

_MAX_SCOPE_LENGTH = 24
_MAX_UNLISTED_SCOPE_LENGTH = 10
_LIST_CUE = Cue.NEGATION_LIST | Cue.HISTORY_LIST
_LIST_END = SEGMENT_START | SEPARATING_WORD & ~Cue.SPREAD_BEFORE
_VALUE_END = SEGMENT_START | Layout.OPEN | Layout.COMMA | Layout.PERIOD
_COPULA = Word.CONNECTIVE | Word.FILLER
_FIRST_BULLET = Layout.COLON | Layout.DASH | Layout.NEWLINE  # "Negative for:", then "- item"
_AFFIRMED, _UNCERTAIN, _HYPOTHETICAL, _HISTORICAL, _NEGATED = map(int, Assertion)


def find_assertions(flags: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the `Assertion` of each token, given its report and flags with clauses and cues."""
    assertions = _apply_forward_cues(flags)
    _apply_backward_cues(flags, rows, assertions)
    return assertions


@compile_kernel
def _apply_forward_cues(flags: np.ndarray) -> np.ndarray:
    assertions = np.zeros(len(flags), np.int8)
    state, scope_start = _AFFIRMED, 0
    is_list = in_brackets = opened_in_brackets = follows_finding = follows_margin = False
    for index in range(len(flags)):
        flag = flags[index]
        is_bullet = is_list and flag & (Layout.DASH | Layout.STOP) == Layout.DASH
        is_bullet = is_bullet and index - scope_start < _MAX_UNLISTED_SCOPE_LENGTH
        is_bullet = is_bullet and flags[scope_start] & _FIRST_BULLET == _FIRST_BULLET
        if flag & SEGMENT_START:
            follows_finding = False
        if flag & (Layout.CLAUSE_START | Layout.COMMA | Cue.MARGIN):
            follows_margin = (flag & Cue.MARGIN) != 0
        if flag & (Cue.CONCLUSION | Cue.SECONDARY_BEFORE) and flag & Cue.FIRST_TOKEN:
            follows_finding |= not flag & Word.BARRIER
        if flag & (Layout.CLOSE | Layout.CLAUSE_START):
            in_brackets = False
        if flag & Layout.OPEN:
            in_brackets = True
        if state != _AFFIRMED and (
            (opened_in_brackets and not in_brackets)
            or (not is_bullet and _ends_scope(flags, index, index - scope_start, state, is_list))
        ):
            state = _AFFIRMED
        if flag & Layout.QUESTION and not flag & Layout.CLAUSE_START and state == _AFFIRMED:
            state, scope_start, is_list, opened_in_brackets = _UNCERTAIN, index, False, in_brackets
        assertions[index] = state
        if flag & Cue.LAST_TOKEN and flag & FORWARD_CUE:
            if flag & NEGATION_CUE:
                cue_state = _NEGATED
            elif flag & HISTORY_CUE:
                # "Involved by the known lymphoma" is about this specimen too.
                is_current = follows_finding and not flag & Cue.HISTORY_LIST
                cue_state = _UNCERTAIN if is_current else _HISTORICAL
            else:
                cue_state = _HYPOTHETICAL if flag & Cue.HYPOTHESIS_BEFORE else _UNCERTAIN
            # "Cannot definitely exclude" is a doubt about this specimen, not a hypothesis.
            if cue_state >= state and (state, cue_state) != (_UNCERTAIN, _HYPOTHETICAL):
                is_list = (flag & _LIST_CUE) != 0 or (is_list and state == cue_state)
                # "Margins free of tumor, squamous cell carcinoma" is not a negated list.
                is_list &= not follows_margin
                opened_in_brackets = in_brackets and (state == _AFFIRMED or opened_in_brackets)
                state, scope_start = cue_state, index + 1
    return assertions


@compile_kernel(inline="always")
def _ends_scope(flags: np.ndarray, index: int, distance: int, state: int, is_list: bool) -> bool:
    """Return whether the scope that began `distance` tokens earlier ends before `index`."""
    flag = flags[index]
    if distance == 0:
        # "Negative for: carcinoma" continues; "Invasion: no. Carcinoma ..." does not.
        return (flag & Layout.CLAUSE_START) != 0 or (not is_list and (flag & Layout.COMMA) != 0)
    if flag & SEGMENT_START or distance > _MAX_SCOPE_LENGTH:
        return True
    if flag & Cue.SCOPE_END or (flag & Cue.HISTORY_END and state == _HISTORICAL):
        return True
    if flag & Cue.CONCLUSION and flag & Cue.FIRST_TOKEN:
        if flags[index - 1] & (Word.CONJUNCTION | Word.DISJUNCTION) == Word.CONJUNCTION:
            return True
        # "Liver without cirrhosis containing carcinoma", unlike "no node containing carcinoma".
        if flag & Cue.HISTORY_END and flags[index - distance - 1] & Word.CONTINUATION:
            return True
        return is_list or (flag & (Layout.COMMA | Word.BARRIER)) != 0 or state == _HISTORICAL
    # The cue's object is complete in "no perineural invasion adenocarcinoma".
    is_bare_head = flag & (Word.HEAD | Layout.COMMA | Layout.SYMBOL) == Word.HEAD
    if flags[index - 1] & Cue.SPREAD_BEFORE and is_bare_head and state == _NEGATED:
        return True
    if is_list:
        return False
    if flag & Layout.COMMA:
        return not _is_in_list(flags, index, index - distance)
    return state != _NEGATED and distance > _MAX_UNLISTED_SCOPE_LENGTH


@compile_kernel(inline="always")
def _is_in_list(flags: np.ndarray, index: int, scope_start: int) -> bool:
    """Return whether the comma at `index` is in "A, B or C", or in "A, B, C identified"."""
    for ahead in range(index, min(index + _MAX_SCOPE_LENGTH, len(flags))):
        if flags[ahead] & _LIST_END:
            is_predicate = flags[ahead] & (Cue.SCOPE_END | _VALUE_END) == Cue.SCOPE_END
            is_final = ahead + 1 == len(flags) or flags[ahead + 1] & Layout.CLAUSE_START != 0
            comma_count = np.count_nonzero(flags[scope_start:ahead] & Layout.COMMA.value)
            return is_predicate and is_final and bool(comma_count >= 2)
        if flags[ahead] & Word.DISJUNCTION:
            return True
    return False


@compile_kernel
def _apply_backward_cues(flags: np.ndarray, rows: np.ndarray, assertions: np.ndarray) -> None:
    cue_start = 0
    for index in range(len(flags)):
        flag = flags[index]
        if flag & Layout.BEFORE_QUESTION:
            assertions[index] = max(assertions[index], _UNCERTAIN)
        if flag & Layout.BEFORE_MINUS:
            assertions[index] = _NEGATED
        if flag & Cue.FIRST_TOKEN:
            cue_start = index
        # "Carcinoma is not ..." with an unknown predicate may deny the diagnosis.
        is_negator = flag & Cue.LAST_TOKEN and flag & Cue.NEGATION_BEFORE and cue_start == index > 0
        if is_negator and flags[index - 1] & _COPULA == _COPULA:
            _mark_preceding_terms(flags, assertions, cue_start, _UNCERTAIN, True)
        if not (flag & Cue.LAST_TOKEN and flag & BACKWARD_CUE):
            continue
        following = flags[index + 1] if index + 1 < len(flags) else Layout.CLAUSE_START.value
        if flag & Cue.NEGATION_FINAL:
            is_count = following & Layout.SYMBOL and index > cue_start  # "in 0/12 nodes"
            is_final = following & _VALUE_END or is_count
            if not (is_final or flags[cue_start] & Layout.HYPHEN) or flags[cue_start] & (
                Layout.COMMA | Layout.OPEN
            ):
                continue
        if flag & (Cue.NEGATION_AFTER | Cue.NEGATION_FINAL):
            # A cue that fills a line, or follows a question, is the value of the field before it.
            opening = flags[cue_start]
            is_line = opening & (Layout.NEWLINE | Layout.PERIOD | Layout.STOP) == Layout.NEWLINE
            is_answer = cue_start > 0 and flags[cue_start - 1] & Layout.BEFORE_QUESTION
            is_answer = is_answer and rows[cue_start - 1] == rows[cue_start]
            if following & Layout.CLAUSE_START and (is_line or is_answer):
                flags[cue_start] &= ~Layout.CLAUSE_START
            _mark_preceding_terms(flags, assertions, cue_start, _NEGATED, True)
        elif flag & Cue.UNCERTAINTY_AFTER:
            _mark_preceding_terms(flags, assertions, cue_start, _UNCERTAIN, True)
        else:
            state = _HISTORICAL if flag & Cue.HISTORY_AFTER else _HYPOTHETICAL
            if not flags[cue_start] & (SEGMENT_START | Layout.COMMA) or index > cue_start:
                _mark_preceding_terms(flags, assertions, cue_start, state, False)
            # Any one word may precede a phrase of time: "carcinoma three years ago".
            is_phrase = state == _HISTORICAL and index > cue_start > 0
            if is_phrase and not (flags[cue_start] | flags[cue_start - 1]) & SEGMENT_START:
                _mark_preceding_terms(flags, assertions, cue_start - 1, state, False)


@compile_kernel(inline="always")
def _mark_preceding_terms(
    flags: np.ndarray, assertions: np.ndarray, cue_start: int, state: int, allows_list: bool
) -> None:
    """Apply `state` to the term before a cue, and to a list of terms that ends with it."""
    has_head = has_conjunction = False
    aside_start = 0  # the punctuation that opens "(NST)" or ", acinar type," before the cue
    for index in range(cue_start - 1, max(cue_start - _MAX_SCOPE_LENGTH, 0) - 1, -1):
        flag, separator = flags[index], flags[index + 1]
        if separator & Layout.CLAUSE_START:
            return
        is_aside_start = separator & aside_start
        if is_aside_start:
            aside_start = 0
        elif not (has_head or aside_start or flag & Word.HEAD):
            if separator & Layout.CLOSE:
                aside_start = Layout.OPEN.value
            elif separator & Layout.COMMA and separator & _COPULA == _COPULA:
                aside_start = Layout.COMMA.value
        if index + 1 < cue_start and separator & (Layout.COLON | Layout.DASH):
            return
        if aside_start:
            continue
        allows_comma = has_conjunction or is_aside_start != 0
        if index + 1 < cue_start and separator & Layout.COMMA and not allows_comma:
            return
        if flag & SEPARATING_WORD and not flag & Word.FILLER:
            return
        is_neutral = flag & (Word.FILLER | Word.STOP | QUALIFIER)
        if not (is_neutral or flag & Word.HEAD or has_head or _follows_genitive(flags, index)):
            return
        if has_head and flag & Word.CONJUNCTION:
            if not allows_list:
                return
            has_conjunction = True
        elif has_head and flag & Word.HEAD and not (has_conjunction or _are_apposed(flags, index)):
            return
        has_head |= (flag & (Word.HEAD | Word.MALIGNANT)) != 0
        assertions[index] = max(assertions[index], state)


@compile_kernel(inline="always")
def _follows_genitive(flags: np.ndarray, index: int) -> bool:
    """Return whether a token is the organ in a phrase such as "carcinoma of the prostate"."""
    result = False
    for before in range(max(index - 3, 1), index):
        result |= (flags[before] & Word.GENITIVE) != 0 and (flags[before - 1] & Word.HEAD) != 0
    return result and (flags[index] & (Word.IN_TERM | Cue.RIGHT | Cue.LEFT)) != 0


@compile_kernel(inline="always")
def _are_apposed(flags: np.ndarray, index: int) -> bool:
    """Return whether a bracket, slash or head follows a head: "carcinoma in situ (DCIS)"."""
    following = flags[index + 1] | flags[min(index + 2, len(flags) - 1)]
    return (following & (Layout.OPEN | Layout.SYMBOL | Word.HEAD)) != 0
