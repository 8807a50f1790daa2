"""Split text into words, with their character spans and the punctuation between them."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from skpath._text import map_to_source, normalize_text
from skpath._utils import compile_kernel, compute_offsets
from skpath.terminology._flags import Layout

# A character's class is a bit of `Layout` or one of these, which are negative.
_SPACE, _IGNORED, _LOWER, _UPPER, _DIGIT, _IDEOGRAPH = 0, -1, -2, -3, -4, -5
_PUNCTUATION = {
    character: int(flag)
    for characters, flag in {
        "-\u2010\u2011": Layout.HYPHEN,
        "\u2012\u2013\u2014\u2015\u2212": Layout.DASH,
        ",\uff0c\u3001": Layout.COMMA,
        ":=\uff1a": Layout.COLON,
        ".": Layout.PERIOD,
        "\n\r\v\f\x85\u2028\u2029": Layout.NEWLINE,
        ";!\u2022\u3002\uff1b": Layout.STOP,
        "?": Layout.QUESTION,
        "([{": Layout.OPEN,
        ")]}": Layout.CLOSE,
    }.items()
    for character in characters
}
# Patterns that start with a literal are searched several times faster than their alternation.
_POSSIBLE_MARKUP = [*map(re.compile, (r"<[a-zA-Z/!]", r"&[#\w]{2,32};", r"\\[.A-Z]"))]
_OPEN_MINUS = Layout.OPEN | Layout.DASH
_ZERO_WIDTH_SPACE = 0x200B
_MIN_LEADER_LENGTH = 4
_FNV_OFFSET, _FNV_PRIME = np.uint64(14695981039346656037), np.uint64(1099511628211)


class Scan(NamedTuple):
    """The words of texts, concatenated with `offsets`. Spans are relative to each text.

    `hashes` identify the words without case and accents. `joined_hashes` identify the previous
    word concatenated with this one.
    """

    starts: np.ndarray
    ends: np.ndarray
    flags: np.ndarray
    hashes: np.ndarray
    joined_hashes: np.ndarray
    offsets: np.ndarray


class _FoldingTable(dict[int, str]):
    """A `str.translate` table that keeps only letters and digits, without case and accents."""

    def __missing__(self, code_point: int) -> str:
        character_class, folded = _classify_character(code_point)
        self[code_point] = chr(folded) if character_class < _IGNORED else ""
        return self[code_point]


_FOLDING_TABLE = _FoldingTable()


def fold_word(text: str) -> str:
    """Return the spelling that a word's hash is computed from."""
    return text.translate(_FOLDING_TABLE)


def blank_markup(text: str) -> str:
    """Replace tags and escapes as the tokenizer does, but keep each character's offset and case."""
    if not any(pattern.search(text) for pattern in _POSSIBLE_MARKUP):
        return text
    normalized = np.frombuffer(normalize_text(text), dtype=np.uint8)
    positions = np.arange(len(normalized))
    starts, ends = map_to_source(text, positions, positions + 1)
    original = _encode_code_points(text)
    is_replaced = (ends - starts > 1) | (normalized <= ord(" "))
    result = np.full(len(text), _ZERO_WIDTH_SPACE, dtype=np.uint32)
    result[starts] = np.where(is_replaced, normalized, original[starts])
    return result.tobytes().decode("utf-32-le", "surrogatepass")


def scan_texts(texts: Sequence[str]) -> Scan:
    """Find the words of `texts` in one pass."""
    code_points = _encode_code_points("".join(texts))
    present = [*range(128), *np.unique(code_points[code_points > 127]).tolist()]
    table = np.zeros((present[-1] + 1, 2), dtype=np.int32)
    table[present] = [_classify_character(code_point) for code_point in present]
    bounds = compute_offsets(np.array([len(text) for text in texts], dtype=np.int64))
    return Scan(*_scan(code_points, table, bounds))


def _encode_code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)


@cache
def _classify_character(code_point: int) -> tuple[int, int]:
    """Return a character's class, and its code point without case and accent."""
    character = chr(code_point)
    folded = ord(unicodedata.normalize("NFKD", character.lower())[0])
    if character in _PUNCTUATION:
        return _PUNCTUATION[character], folded
    if character.isspace():
        return _SPACE, folded
    if unicodedata.category(character) in ("Mn", "Mc", "Cf"):
        return _IGNORED, folded
    if not (character.isalnum() and chr(folded).isalnum()):
        return int(Layout.SYMBOL), folded
    if unicodedata.east_asian_width(character) == "W":
        return _IDEOGRAPH, code_point
    return _DIGIT if character.isdigit() else _LOWER if character.islower() else _UPPER, folded


@compile_kernel(inline="always")
def _ends_dot_leader(code_points: np.ndarray, index: int) -> bool:
    """Return whether `index` ends a run of periods, which joins a field's name to its value."""
    result = index >= _MIN_LEADER_LENGTH
    for distance in range(1, min(_MIN_LEADER_LENGTH, index)):
        result &= code_points[index - distance] == code_points[index]
    return result


@compile_kernel
def _scan(code_points: np.ndarray, table: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, ...]:
    size = len(code_points)
    starts, ends = np.empty(size, np.int32), np.empty(size, np.int32)
    hashes, joined_hashes = np.empty(size, np.uint64), np.empty(size, np.uint64)
    flags, offsets = np.empty(size, np.int64), np.zeros(len(bounds), np.int64)
    count = 0
    for row in range(len(bounds) - 1):
        index, limit = bounds[row], bounds[row + 1]
        separator, word_hash, previous_end = Layout.STOP.value, _FNV_OFFSET, -1
        while index < limit:
            first_class = table[code_points[index], 0]
            if first_class >= _IGNORED:
                if first_class == Layout.QUESTION and index == previous_end:
                    flags[count - 1] |= Layout.BEFORE_QUESTION
                    separator |= Layout.STOP
                elif first_class == Layout.CLOSE and previous_end >= 0 and separator == _OPEN_MINUS:
                    flags[count - 1] |= Layout.BEFORE_MINUS
                    separator = Layout.COMMA.value
                elif first_class == Layout.PERIOD and _ends_dot_leader(code_points, index):
                    separator = separator & ~Layout.PERIOD | Layout.COLON
                elif first_class == Layout.HYPHEN and index != previous_end:
                    separator |= Layout.DASH
                elif first_class != _IGNORED:
                    separator |= first_class
                index += 1
                continue
            is_fraction = first_class == _DIGIT and index == previous_end + 1
            if is_fraction and table[code_points[index - 2], 0] == _DIGIT:
                separator &= ~(Layout.PERIOD | Layout.COMMA | Layout.COLON)
            start, joined_hash, word_hash, has_lower_case = index, word_hash, _FNV_OFFSET, False
            while index < limit:
                character_class, folded = table[code_points[index]]
                if character_class > _IGNORED:
                    break
                if index > start and _IDEOGRAPH in (first_class, character_class):
                    break
                if character_class != _IGNORED:
                    word_hash = (word_hash ^ np.uint64(folded)) * _FNV_PRIME
                    joined_hash = (joined_hash ^ np.uint64(folded)) * _FNV_PRIME
                    has_lower_case |= character_class == _LOWER
                index += 1
            if first_class == _LOWER:
                separator |= Layout.LOWER_CASE
            elif first_class == _UPPER and not has_lower_case:
                separator |= Layout.UPPER_CASE
            starts[count], ends[count] = start - bounds[row], index - bounds[row]
            flags[count], hashes[count], joined_hashes[count] = separator, word_hash, joined_hash
            count, separator, previous_end = count + 1, 0, index
        offsets[row + 1] = count
    spans = starts[:count], ends[:count]
    return (*spans, flags[:count], hashes[:count], joined_hashes[:count], offsets)
