"""Find the terms whose words occur close together, in any order, and resolve overlaps."""

from typing import NamedTuple

import numpy as np

from skpath._utils import compile_kernel
from skpath.terminology._coding_rules import SITE_COUNT
from skpath.terminology._flags import QUALIFIER, SEPARATING_WORD, Cue, Layout, Word
from skpath.terminology._terms import Source, TermIndex
from skpath.terminology._vocabulary import Tokens

_MAX_HISTOLOGY_GAP_COUNT, _MAX_SITE_GAP_COUNT = 3, 1
_MAX_LEARNED_GAP_COUNT = 2
_EXTRA_RADIUS = 6
_GAP_PENALTY = 1.5
_FREE_GAP = Word.STOP | Word.GRADING | QUALIFIER | Cue.PSEUDO_CUE


class Matches(NamedTuple):
    """Matches in text order. `parents` is the index of the strongest one that each overlaps."""

    terms: np.ndarray
    first: np.ndarray
    last: np.ndarray
    heads: np.ndarray
    gap_counts: np.ndarray
    parents: np.ndarray


def find_matches(tokens: Tokens, index: TermIndex) -> Matches:
    """Match all terms of `index`. The cost per token is bounded by the index, not by the text."""
    max_gap_counts = np.where(index.is_histology, _MAX_HISTOLOGY_GAP_COUNT, _MAX_SITE_GAP_COUNT)
    # A learned term is a whole span as it was written, so it tolerates fewer other words.
    max_gap_counts[index.is_learned] = _MAX_LEARNED_GAP_COUNT
    arrays = index.offsets_by_word, index.word_offsets, index.words, max_gap_counts
    table = _match_terms(tokens.word_ids, tokens.flags, *arrays)
    terms, first = table[:, 0], table[:, 1]
    is_part = index.sources[terms] == Source.SITE_PART
    site_keys = tokens.rows[first] * SITE_COUNT + index.sites[terms]
    has_organ = np.isin(site_keys, site_keys[~is_part & ~index.is_histology[terms]])
    table = table[~is_part | has_organ]
    terms, first, last, heads, gap_counts = table[np.argsort(table[:, 1], kind="stable")].T.copy()
    strengths = index.rarities[terms] - _GAP_PENALTY * gap_counts + 0.01 * index.scores[terms]
    order = np.argsort(-strengths, kind="stable")
    parents = _resolve_overlaps(order, first, last, index.is_histology[terms], len(tokens.flags))
    return Matches(terms, first, last, heads, gap_counts, parents)


@compile_kernel
def _match_terms(
    word_ids: np.ndarray,
    flags: np.ndarray,
    offsets_by_word: np.ndarray,
    word_offsets: np.ndarray,
    words: np.ndarray,
    max_gap_counts: np.ndarray,
) -> np.ndarray:
    table, count = np.empty((1024, 5), np.int64), 0
    for anchor in range(len(word_ids)):
        if flags[anchor] & Cue.PSEUDO_TERM:
            continue
        for term in range(offsets_by_word[word_ids[anchor]], offsets_by_word[word_ids[anchor] + 1]):
            begin, end = word_offsets[term], word_offsets[term + 1]
            first = last = anchor
            for position in range(begin + 1, end):
                radius = end - begin + _EXTRA_RADIUS
                nearest = _find_nearest(word_ids, flags, anchor, words[position], radius)
                first, last = min(first, nearest), max(last, nearest)
                if nearest < 0:
                    break
            if first < 0:
                continue
            head, gap_count = _check_span(word_ids, flags, first, last, words[begin:end])
            if 0 <= gap_count <= max_gap_counts[term]:
                if count == len(table):
                    table = np.concatenate((table, table))
                table[count, 0], table[count, 1], table[count, 2] = term, first, last
                table[count, 3], table[count, 4] = head, gap_count
                count += 1
    return table[:count]


@compile_kernel(inline="always")
def _find_nearest(
    word_ids: np.ndarray, flags: np.ndarray, anchor: int, word: int, radius: int
) -> int:
    """Return the position of `word` with the fewest tokens and boundaries to `anchor`, or -1."""
    nearest, min_cost = -1, 4 * radius
    for step in (1, -1):
        index, cost = anchor, 0
        for _ in range(radius):
            separator = flags[min(max(index, index + step), len(flags) - 1)]
            index += step
            if index < 0 or index >= len(flags) or separator & Layout.STOP:
                break
            cost += 1 + ((separator & Layout.COMMA) != 0)
            cost += radius * ((separator & Layout.CLAUSE_START) != 0)
            if word_ids[index] == word and not flags[index] & Cue.PSEUDO_TERM:
                if cost < min_cost:
                    nearest, min_cost = index, cost
                break
    return nearest


@compile_kernel(inline="always")
def _check_span(
    word_ids: np.ndarray, flags: np.ndarray, first: int, last: int, words: np.ndarray
) -> tuple[int, int]:
    """Return a span's head token, and its number of other words: -1 if it is not one term."""
    head, gap_count, previous_in_term = -1, 0, True
    for index in range(first, last + 1):
        flag, in_term = flags[index], False
        for word in words:
            in_term |= word == word_ids[index]
        # A line wrap in upper-case text is taken for a clause start: "SQUAMOUS CELL. CARCINOMA".
        if index > first and flag & Layout.CLAUSE_START:
            is_wrap = in_term and previous_in_term and head < 0 and gap_count == 0
            if not is_wrap or not flag & (Layout.UPPER_CASE | Layout.NEWLINE) or flag & Layout.DASH:
                return head, -1
        if index > first and flag & Layout.COLON:
            gap_count += 1 if head >= 0 else 2
        if head >= 0 and word_ids[index] == word_ids[head]:
            return head, -1  # "ductal carcinoma and lobular carcinoma in situ" is two terms
        if in_term:
            head = index if flag & Word.HEAD else head
        elif flag & (SEPARATING_WORD | Word.HEAD):
            return head, -1
        elif not flag & _FREE_GAP:
            gap_count += 1
        previous_in_term = in_term
    if 0 <= head < last and _modifies_next_head(flags, last):
        return head, -1
    return (last if head < 0 else head), gap_count


@compile_kernel(inline="always")
def _modifies_next_head(flags: np.ndarray, last: int) -> bool:
    """Return whether a trailing word starts another term: "carcinoma and tubular adenoma"."""
    if last + 1 == len(flags) or flags[last] & QUALIFIER:
        return False
    following = flags[last + 1]
    separator = Layout.CLAUSE_START | Layout.COMMA | Layout.COLON | Layout.OPEN | Layout.CLOSE
    return (following & Word.HEAD) != 0 and (following & (separator | Layout.DASH)) == 0


@compile_kernel
def _resolve_overlaps(
    order: np.ndarray, first: np.ndarray, last: np.ndarray, layers: np.ndarray, token_count: int
) -> np.ndarray:
    """Assign tokens to matches in `order`. Sites and histologies are separate `layers`."""
    owners = np.full((2, token_count), -1, np.int32)
    parents = np.empty(len(order), np.int64)
    for match in order:
        span = owners[int(layers[match]), first[match] : last[match] + 1]
        parents[match] = span.max()
        if parents[match] < 0:
            span[:], parents[match] = match, match
    return parents
