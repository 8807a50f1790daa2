"""The tokenizer's kernels. They read the bytes of `normalize_text`."""

import numpy as np

from skpath._utils import compile_kernel

# The first words of every scan. A token of one of these kinds needs no look-up.
SPECIAL_TOKENS = ("\n", "floattoken", "largeinttoken")
_BREAK, _FLOAT, _LARGE, _WORD = 0, 1, 2, 3
_NEWLINE, _SPACE, _PERIOD, _ZERO, _DELETE = 10, 32, 46, 48, 127

_ABBREVIATIONS = (b"dr", b"am", b"pm")
_ID_LABELS = (b"registry", b"patient", b"tumor", b"document")


@compile_kernel(inline="always")
def _is_digit(byte: int) -> bool:
    return (byte >= 48) & (byte <= 57)


@compile_kernel(inline="always")
def _is_alphanumeric(byte: int) -> bool:
    return _is_digit(byte) | ((byte >= 97) & (byte <= 122))


@compile_kernel(inline="always")
def _matches_word(data: np.ndarray, start: int, end: int, word: bytes) -> bool:
    if end - start != len(word):
        return False
    for index in range(len(word)):  # noqa: SIM110  (numba compiles no generators here)
        if data[start + index] != word[index]:
            return False
    return True


@compile_kernel(inline="always")
def _read_word(data: np.ndarray, start: int) -> tuple[int, int]:
    """Return the end and kind of the token that starts with a letter or digit (steps 6 and 7)."""
    end = start
    while _is_alphanumeric(data[end]):
        end += 1
    if not _is_digit(data[end - 1]):
        return end, _WORD
    digits_start = end - 1
    while digits_start > start and _is_digit(data[digits_start - 1]):
        digits_start -= 1
    if data[end] == _PERIOD and _is_digit(data[end + 1]):
        if digits_start == start:
            end += 1
            while _is_digit(data[end]):
                end += 1
            return end, _FLOAT
        is_subsite = data[start] == 99 and digits_start == start + 1 and end == start + 3  # c50.9
        if not is_subsite:
            end = digits_start  # the "x" of "x3.5": its number is the next token
            return end, _WORD
    if digits_start > start:
        return end, _WORD
    value = 0
    for index in range(start, end):
        value = min(10 * value + data[index] - _ZERO, 1000)
    return end, _LARGE if value > 100 else _WORD


@compile_kernel
def _skip_identifier(data: np.ndarray, index: int) -> int:
    """Return the index after the value of "patient id:", or `index` if it has no digit."""
    end = index
    while data[end] == _SPACE:
        end += 1
    has_digit = False
    while _SPACE < data[end] <= _DELETE:
        has_digit |= _is_digit(data[end])
        end += 1
    return end if has_digit else index


@compile_kernel
def find_tokens(
    data: np.ndarray, bounds: np.ndarray, lines: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the tokens' `starts`, `ends` and `kinds`, and each report's `offsets` among them.

    Report r is ``data[bounds[r]:bounds[r + 1]]`` and ends with two line breaks, so no look-ahead
    leaves it. With `lines`, one break token separates two lines that have tokens.
    """
    starts, ends = np.empty(len(data), np.int32), np.empty(len(data), np.int32)
    kinds, offsets = np.empty(len(data), np.uint8), np.zeros(len(bounds), np.int64)
    count = 0
    for report in range(len(bounds) - 1):
        index, first = bounds[report], count
        while index < bounds[report + 1]:
            byte, start, kind = data[index], index, _WORD
            if _is_alphanumeric(byte):
                end, kind = _read_word(data, index)
                index = end
                if end - start == 2 and data[end] == _PERIOD:  # step 5
                    for word in _ABBREVIATIONS:
                        while _matches_word(data, start, end, word) and data[index] == _PERIOD:
                            index += 1
            elif byte > _DELETE:  # one kana or Han character, of three or four bytes
                index = end = index + (3 if byte < 0xF0 else 4)
            elif byte > _SPACE and byte != _DELETE:  # steps 9 and 10
                while data[index] == byte:
                    index += 1
                end = start + 1
                if (byte == 58 or byte == 35) and _ends_with_id_label(
                    data, starts, ends, first, count
                ):
                    count, index = count - 2, _skip_identifier(data, index)  # step 1, at ":" or "#"
                    continue
            else:
                index = end = index + 1
                if byte != _NEWLINE or count == first or kinds[count - 1] == _BREAK:
                    continue
                kind = _BREAK
            starts[count], ends[count], kinds[count] = start, end, kind
            count += 1
        if count > first and kinds[count - 1] == _BREAK:
            count -= 1
        if not lines:
            count = _remove_line_breaks(starts, ends, kinds, first, count)
        offsets[report + 1] = count
    return starts[:count], ends[:count], kinds[:count], offsets


@compile_kernel(inline="always")
def _ends_with_id_label(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, first: int, count: int
) -> bool:
    if count - first < 2 or not _matches_word(data, starts[count - 1], ends[count - 1], b"id"):
        return False
    found = False
    for word in _ID_LABELS:
        found |= _matches_word(data, starts[count - 2], ends[count - 2], word)
    return found


@compile_kernel(inline="always")
def _remove_line_breaks(
    starts: np.ndarray, ends: np.ndarray, kinds: np.ndarray, first: int, count: int
) -> int:
    kept_count = first
    for index in range(first, count):
        starts[kept_count], ends[kept_count], kinds[kept_count] = (
            starts[index],
            ends[index],
            kinds[index],
        )
        kept_count += kinds[index] != _BREAK
    return kept_count


@compile_kernel
def factorize_tokens(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, kinds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each token's word ID, and the distinct words as space-terminated bytes."""
    special_count = len(SPECIAL_TOKENS)
    size = 1024
    slots = np.full(size, -1, np.int32)
    hashes, first_tokens = np.empty(len(starts), np.uint64), np.empty(len(starts), np.int32)
    word_bytes = np.empty(len(data) + len(starts), np.uint8)
    ids = np.empty(len(starts), np.int32)
    word_count = byte_count = 0
    for token in range(len(starts)):
        if kinds[token] != _WORD:
            ids[token] = kinds[token]
            continue
        start, end = starts[token], ends[token]
        key = np.uint64(14695981039346656037)  # FNV-1a
        for index in range(start, end):
            key = (key ^ np.uint64(data[index])) * np.uint64(1099511628211)
        slot = np.int64(key >> np.uint64(32)) & (size - 1)
        while slots[slot] >= 0:
            other = first_tokens[slots[slot]]
            if hashes[slots[slot]] == key and _are_equal(
                data, start, end, starts[other], ends[other]
            ):
                break
            slot = (slot + 1) & (size - 1)
        if slots[slot] >= 0:
            ids[token] = special_count + slots[slot]
            continue
        slots[slot], hashes[word_count], first_tokens[word_count] = word_count, key, token
        ids[token] = special_count + word_count
        word_bytes[byte_count : byte_count + end - start] = data[start:end]
        word_bytes[byte_count + end - start] = _SPACE
        word_count, byte_count = word_count + 1, byte_count + end - start + 1
        if 2 * word_count > size:
            size *= 4
            slots = _build_hash_table(hashes[:word_count], size)
    return ids, word_bytes[:byte_count]


@compile_kernel
def renumber_in_place(ids: np.ndarray, word_count: int) -> np.ndarray:
    """Number the words in `ids` as `factorize_tokens` does, and return their former IDs."""
    count = len(SPECIAL_TOKENS)
    new_ids, old_ids = np.arange(word_count), np.arange(word_count)
    new_ids[count:] = -1
    for index in range(len(ids)):
        if new_ids[ids[index]] < 0:
            new_ids[ids[index]], old_ids[count] = count, ids[index]
            count += 1
        ids[index] = new_ids[ids[index]]
    return old_ids[:count]


@compile_kernel(inline="always")
def _are_equal(data: np.ndarray, start: int, end: int, other_start: int, other_end: int) -> bool:
    is_equal = end - start == other_end - other_start
    for index in range(end - start if is_equal else 0):
        is_equal &= data[start + index] == data[other_start + index]
    return is_equal


@compile_kernel
def _build_hash_table(hashes: np.ndarray, size: int) -> np.ndarray:
    slots = np.full(size, -1, np.int32)
    for word in range(len(hashes)):
        slot = np.int64(hashes[word] >> np.uint64(32)) & (size - 1)
        while slots[slot] >= 0:
            slot = (slot + 1) & (size - 1)
        slots[slot] = word
    return slots
