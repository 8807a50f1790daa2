"""HiSAN's lines: steps 12 to 14 of Gao et al. (2020)."""

from string import ascii_lowercase

import numpy as np

MAX_WORDS = 50

_FIRST_MARKS = frozenset(".:;/?~*<#")
_SECOND_MARKS = frozenset(",-_=")
_LIST_LETTERS = frozenset(ascii_lowercase) - {"a"}


def split_lines(
    ids: np.ndarray, offsets: np.ndarray, words: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Insert line breaks until no line has over 50 words. Every token is kept.

    A long line is split after each of ``. : ; / ? ~ * < #``. A piece that is still long is split
    after each of ``, - _ =`` and before each single letter but "a", which often opens an item of a
    list. A piece that is still long is split every 50 words.

    Parameters
    ----------
    ids : int array of shape (tokens,)
        Indices into `words`.
    offsets : int array of shape (reports + 1,)
        Report r is ``ids[offsets[r]:offsets[r + 1]]``.
    words : list of str
        The distinct tokens. The first is the line break.

    Returns
    -------
    ids, offsets : arrays
        The same reports with the added breaks.
    """
    # Both masks index the boundary before each token, and the one after the last.
    is_existing_break = np.zeros(len(ids) + 1, dtype=bool)
    is_existing_break[offsets] = True
    breaks = np.flatnonzero(ids == 0)
    is_existing_break[breaks] = is_existing_break[breaks + 1] = True
    is_break = is_existing_break.copy()

    def find_tokens_in(marks: frozenset[str]) -> np.ndarray:
        return np.flatnonzero(np.array([word in marks for word in words], dtype=bool)[ids])

    _split_long_lines(is_break, find_tokens_in(_FIRST_MARKS) + 1)
    _split_long_lines(
        is_break, np.concatenate([find_tokens_in(_SECOND_MARKS) + 1, find_tokens_in(_LIST_LETTERS)])
    )
    edges = np.flatnonzero(is_break)
    position_in_line = np.arange(len(ids)) - np.repeat(edges[:-1], np.diff(edges))
    is_break[:-1] |= position_in_line % MAX_WORDS == 0
    added = np.flatnonzero(is_break & ~is_existing_break)
    return np.insert(ids, added, 0), offsets + np.searchsorted(added, offsets)


def _split_long_lines(is_break: np.ndarray, candidates: np.ndarray) -> None:
    """Set `is_break` at those `candidates` that lie in a line of over `MAX_WORDS` tokens."""
    edges = np.flatnonzero(is_break)
    line = np.searchsorted(edges, candidates) - 1  # a candidate on an edge is already set
    is_break[candidates[np.diff(edges)[line] > MAX_WORDS]] = True
