"""Find clauses, and the fixed phrases in them: cues and section headings."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain

import numpy as np

from skpath._utils import compile_kernel, compute_offsets
from skpath.terminology._flags import SEGMENT_START, Cue, Layout, Word, has_flag
from skpath.terminology._vocabulary import Tokens, Vocabulary

_PHRASE_BREAK = SEGMENT_START | Layout.COMMA
_FIELD_BREAK = Layout.CLAUSE_START | Layout.COMMA
_LINE_END = Layout.PERIOD | Layout.NEWLINE


class PhraseIndex:
    """Phrases with integer values, which are combined by bitwise OR for a repeated phrase.

    A phrase with a colon, such as "invasion: absent", may span a colon or dash. One that starts
    with a dash, such as "-ve", matches only after a dash.
    """

    def __init__(self, vocabulary: Vocabulary, phrases: Mapping[int, list[str]]) -> None:
        values: dict[tuple[int, ...], int] = defaultdict(int)
        layouts: dict[tuple[int, ...], int] = defaultdict(int)
        for value, texts in phrases.items():
            for text, word_ids in zip(texts, vocabulary.encode_phrases(texts), strict=True):
                if phrase := tuple(word_ids):
                    values[phrase] |= value
                    layouts[phrase] |= Layout.COLON * (":" in text) | Layout.DASH * (text[0] == "-")
        ordered = sorted(values, key=lambda phrase: (phrase[0], -len(phrase)))
        first_words = [phrase[0] for phrase in ordered]
        self._arrays = (
            np.searchsorted(first_words, np.arange(len(vocabulary.word_flags) + 1)),
            compute_offsets(np.array([len(phrase) for phrase in ordered], dtype=np.int64)),
            np.fromiter(chain.from_iterable(ordered), np.int32),
            np.array([layouts[phrase] for phrase in ordered], dtype=np.int64),
        )
        self._values = np.array([values[phrase] for phrase in ordered], dtype=np.int64)

    def find_phrases(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the first token, last token and value of each leftmost-longest match."""
        first, last, phrase_ids = _find_phrases(tokens.word_ids, tokens.flags, *self._arrays)
        return first, last, self._values[phrase_ids]


def mark_clauses(tokens: Tokens) -> None:
    """Set `Layout.CLAUSE_START`, except where a period or a line break is a line wrap."""
    flags = tokens.flags
    candidates = np.flatnonzero(has_flag(flags, _LINE_END | Layout.STOP | Layout.QUESTION))
    current, rows = flags[candidates], tokens.rows[candidates]
    # Lower case shows a line wrap only in a report that starts most of its lines with a capital.
    is_lower = has_flag(current, Layout.LOWER_CASE)
    capital_counts = np.bincount(rows, ~is_lower, len(tokens.offsets))
    uses_capitals = (4 * capital_counts >= np.bincount(rows, minlength=len(tokens.offsets)))[rows]
    is_wrap = (
        (is_lower & uses_capitals & ~has_flag(current, Layout.DASH))
        | has_flag(current, Layout.COMMA | Layout.COLON | Word.CONNECTIVE)
        | has_flag(flags[candidates - 1], Word.CONNECTIVE | Word.CONTINUATION)
    )
    is_wrap |= ~has_flag(current, _LINE_END)
    flags[candidates[~is_wrap | has_flag(current, Layout.STOP)]] |= Layout.CLAUSE_START


def mark_cues(tokens: Tokens, cues: PhraseIndex) -> None:
    """Set the bits of `Cue` on the tokens of each cue phrase."""
    first, last, values = cues.find_phrases(tokens)
    tokens.flags[first] |= Cue.FIRST_TOKEN
    tokens.flags[last] |= Cue.LAST_TOKEN
    for offset in range((last - first).max(initial=-1) + 1):
        is_inside = first + offset <= last
        tokens.flags[first[is_inside] + offset] |= values[is_inside]


@compile_kernel
def _find_phrases(
    word_ids: np.ndarray,
    flags: np.ndarray,
    offsets_by_word: np.ndarray,
    phrase_offsets: np.ndarray,
    phrase_words: np.ndarray,
    phrase_layouts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    matches = np.empty((len(word_ids), 3), np.int64)
    count = index = 0
    while index < len(word_ids):
        step = 1
        for phrase in range(offsets_by_word[word_ids[index]], offsets_by_word[word_ids[index] + 1]):
            if phrase_layouts[phrase] & ~flags[index] & Layout.DASH:
                continue
            has_colon = phrase_layouts[phrase] & Layout.COLON
            breaks = _FIELD_BREAK if has_colon else _PHRASE_BREAK
            position, length = phrase_offsets[phrase] + 1, 1
            while position < phrase_offsets[phrase + 1] and index + length < len(word_ids):
                is_equal = word_ids[index + length] == phrase_words[position]
                is_skipped = flags[index + length] & ~flags[index + length - 1] & Word.ADVERB
                if flags[index + length] & breaks or not (is_equal or is_skipped):
                    break
                position, length = position + is_equal, length + 1
            if position == phrase_offsets[phrase + 1]:
                matches[count, 0], matches[count, 1] = index, index + length - 1
                matches[count, 2], count, step = phrase, count + 1, length
                break
        index += step
    return matches[:count, 0].copy(), matches[:count, 1].copy(), matches[:count, 2].copy()
