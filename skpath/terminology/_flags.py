"""The bits of a token's flags, and the enumerations that the components share.

The flags fill 63 bits of an int64. Compiled kernels in other modules hold their values, and numba
does not notice a change here: delete `__pycache__` after one.
"""

from enum import IntEnum

import numpy as np


class Layout(IntEnum):
    """The punctuation before a token, its letter case, and the boundaries that follow from them."""

    HYPHEN = 1 << 0
    DASH = 1 << 1
    COMMA = 1 << 2
    COLON = 1 << 3
    PERIOD = 1 << 4
    NEWLINE = 1 << 5
    STOP = 1 << 6  # a semicolon, a bullet or the start of a report: never a line wrap
    QUESTION = 1 << 7
    OPEN = 1 << 8
    CLOSE = 1 << 9
    SYMBOL = 1 << 10
    LOWER_CASE = 1 << 11
    UPPER_CASE = 1 << 12  # no lower-case letter
    CLAUSE_START = 1 << 13
    BEFORE_MINUS = 1 << 14  # "(-)"
    BEFORE_QUESTION = 1 << 15


class Word(IntEnum):
    """Word classes. All but `IN_TERM` are keys of `Lexicon.words`."""

    STOP = 1 << 16
    BARRIER = 1 << 17
    HEAD = 1 << 18
    CONNECTIVE = 1 << 19
    CONTINUATION = 1 << 20
    CONJUNCTION = 1 << 21
    DISJUNCTION = 1 << 22
    FILLER = 1 << 23
    GENITIVE = 1 << 24
    IN_SITU = 1 << 25
    INVASIVE = 1 << 26
    MALIGNANT = 1 << 27
    METASTATIC = 1 << 28
    PROCEDURE = 1 << 29
    GRADING = 1 << 30
    AMBIGUOUS = 1 << 31
    IN_TERM = 1 << 32
    ADVERB = 1 << 33


class Cue(IntEnum):
    """Cue phrases, set on each of their tokens. All but `*_TOKEN` are keys of `Lexicon.cues`."""

    NEGATION_LIST = 1 << 34
    NEGATION_BEFORE = 1 << 35
    NEGATION_AFTER = 1 << 36
    NEGATION_FINAL = 1 << 37
    HISTORY_LIST = 1 << 38
    HISTORY_BEFORE = 1 << 39
    HISTORY_AFTER = 1 << 40
    UNCERTAINTY_BEFORE = 1 << 41
    UNCERTAINTY_AFTER = 1 << 42
    HYPOTHESIS_BEFORE = 1 << 43
    HYPOTHESIS_AFTER = 1 << 44
    SCOPE_END = 1 << 45
    CONCLUSION = 1 << 46
    HISTORY_END = 1 << 47
    PSEUDO_CUE = 1 << 48
    PSEUDO_TERM = 1 << 49
    ORIGIN_BEFORE = 1 << 50
    ORIGIN_AFTER = 1 << 51
    SPREAD_BEFORE = 1 << 52
    SECONDARY_BEFORE = 1 << 53
    MARGIN = 1 << 54
    RIGHT = 1 << 55
    LEFT = 1 << 56
    MULTIPLE_PRIMARIES = 1 << 57
    ADDITIONAL_BEFORE = 1 << 58
    IN_SITU_STAGE = 1 << 59
    NO_INVASION = 1 << 60
    FIRST_TOKEN = 1 << 61
    LAST_TOKEN = 1 << 62


QUALIFIER = Word.IN_SITU | Word.INVASIVE | Word.MALIGNANT | Word.METASTATIC
NEGATION_CUE = Cue.NEGATION_LIST | Cue.NEGATION_BEFORE
HISTORY_CUE = Cue.HISTORY_LIST | Cue.HISTORY_BEFORE
FORWARD_CUE = NEGATION_CUE | HISTORY_CUE | Cue.UNCERTAINTY_BEFORE | Cue.HYPOTHESIS_BEFORE
BACKWARD_CUE = (
    Cue.NEGATION_AFTER
    | Cue.NEGATION_FINAL
    | Cue.HISTORY_AFTER
    | Cue.UNCERTAINTY_AFTER
    | Cue.HYPOTHESIS_AFTER
)
# A token that separates the words before it from those after it, for terms and qualifiers.
SEPARATING_WORD = (
    Word.BARRIER
    | FORWARD_CUE
    | BACKWARD_CUE
    | Cue.SCOPE_END
    | Cue.CONCLUSION
    | Cue.SPREAD_BEFORE
    | Cue.SECONDARY_BEFORE
    | Cue.NO_INVASION
)
SEGMENT_START = Layout.CLAUSE_START | Layout.COLON | Layout.DASH


class Assertion(IntEnum):
    """What a report states about a term. Of two that apply, the larger value holds."""

    AFFIRMED = 0
    UNCERTAIN = 1
    HYPOTHETICAL = 2  # shown as "uncertain"
    HISTORICAL = 3
    NEGATED = 4


class Section(IntEnum):
    """The parts of a report. All but the first are keys of `Lexicon.sections`."""

    NONE = 0
    DIAGNOSIS = 1
    HISTORY = 2
    SPECIMEN = 3
    GROSS = 4
    MICROSCOPIC = 5
    INTRAOPERATIVE = 6
    COMMENT = 7


class Role(IntEnum):
    """Why a site is named, or how a histology was linked to its site."""

    MENTIONED = 0
    SPREAD = 1
    SPECIMEN = 2
    PRIMARY = 3


def has_flag(flags: np.ndarray, mask: int) -> np.ndarray:
    """Return whether each item of `flags` has any bit of `mask`."""
    return (flags & int(mask)) != 0


def format_members(values: np.ndarray, enumeration: type[IntEnum]) -> np.ndarray:
    """Return the lower-case name of each value of an enumeration that counts from 0."""
    return np.array([member.name.lower() for member in enumeration], dtype=object)[values]
