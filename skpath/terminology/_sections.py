"""Assign each token to a section of its report, from the headings."""

import numpy as np

from skpath._utils import compile_kernel
from skpath.terminology._flags import SEGMENT_START, Layout, Section, Word, has_flag
from skpath.terminology._phrases import PhraseIndex
from skpath.terminology._vocabulary import Tokens

# A history whose next heading was lost or is unknown must not extend over the diagnosis.
_MAX_HISTORY_LENGTH = 80
_LINE_START = SEGMENT_START | Layout.PERIOD | Layout.NEWLINE | Layout.SYMBOL


def find_sections(tokens: Tokens, headings: PhraseIndex) -> tuple[np.ndarray, np.ndarray]:
    """Return each token's `Section`, and whether it may be past the unmarked end of a history.

    The values of `headings` are ``1 << section``. The start of a heading becomes a clause start.
    """
    first, last, values = headings.find_phrases(tokens)
    current = tokens.flags[first]
    following = np.append(tokens.flags, Layout.STOP)[last + 1]
    starts_line, is_lower = has_flag(current, _LINE_START), has_flag(current, Layout.LOWER_CASE)
    is_upper = has_flag(current, Layout.UPPER_CASE)
    has_colon = has_flag(following, Layout.COLON)
    changes_case = is_upper & ~has_flag(following, Layout.UPPER_CASE | Layout.LOWER_CASE)
    ends_line = has_flag(following, _LINE_START & ~Layout.SYMBOL | Layout.HYPHEN | Layout.OPEN)
    is_heading = has_colon & (starts_line | ~is_lower | (last > first))
    is_heading |= starts_line & ~is_lower & (ends_line | changes_case | (is_upper & (last > first)))
    is_heading &= ~has_flag(following, Word.GENITIVE) | has_colon
    heading_sections = np.zeros(len(tokens.flags), dtype=np.int8)
    heading_sections[first[is_heading]] = np.log2(values[is_heading]).astype(np.int8)
    tokens.flags[first[is_heading]] |= Layout.CLAUSE_START
    body_starts = np.zeros(len(tokens.flags), dtype=np.int64)
    body_starts[first[is_heading]] = last[is_heading] + 1
    return _extend_sections(heading_sections, body_starts, tokens.flags, tokens.offsets)


@compile_kernel
def _extend_sections(
    headings: np.ndarray, body_starts: np.ndarray, flags: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    sections, is_doubtful = np.zeros(len(flags), np.int8), np.zeros(len(flags), np.bool_)
    for row in range(len(offsets) - 1):
        section, body_start, clause_start = Section.NONE.value, 0, 0
        has_procedure = has_diagnosis = False
        for index in range(offsets[row], offsets[row + 1]):
            if headings[index]:
                section, body_start = int(headings[index]), body_starts[index]
            elif section == Section.HISTORY and clause_start > body_start:
                # "Colon, biopsy:" is a specimen's label, which starts the diagnosis.
                if has_procedure and flags[index] & (Layout.COLON | Layout.DASH):
                    section = Section.NONE.value
                    sections[clause_start:index] = section
                    has_diagnosis = True
                elif (
                    flags[index] & Layout.CLAUSE_START and index - body_start > _MAX_HISTORY_LENGTH
                ):
                    section = Section.NONE.value
            if flags[index] & Layout.CLAUSE_START:
                clause_start, has_procedure = index, False
            has_procedure |= (flags[index] & Word.PROCEDURE) != 0
            has_diagnosis |= section == Section.DIAGNOSIS
            sections[index] = section
            is_doubtful[index] = section == Section.HISTORY and clause_start > body_start
        if has_diagnosis:
            is_doubtful[offsets[row] : offsets[row + 1]] = False
    return sections, is_doubtful
