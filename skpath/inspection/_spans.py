"""Convert token weights to a few short phrases of the original text."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skpath._text import find_token_spans, tokenize
from skpath._utils import compile_kernel

_MIN_WORD_COUNT, _MAX_WORD_COUNT = 3, 6
_MIN_RELATIVE_GAIN = 0.1  # of the phrase's weight so far
# Anything else between two words, such as a period, a line break or a tag, ends a phrase.
_PHRASE_SEPARATORS = np.array([ord(character) for character in " \t\xa0,:()-–/+%&=#'’\""])


@dataclass(frozen=True, repr=False)
class WordSpans:
    """A report's words as a reader sees them: ``B-cell`` and ``ER+`` are one word each.

    Word w is ``text[starts[w]:ends[w]]``. It owns the tokens from `first_tokens[w]` up to the
    next word's, including punctuation. A phrase stays within one of the numbered `clauses`.
    """

    first_tokens: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    clauses: np.ndarray

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Find the words of a report."""
        starts, ends = find_token_spans(text)
        first_tokens, last_tokens = _group_tokens(text, starts, ends)
        starts, ends = starts[first_tokens].astype(np.int64), ends[last_tokens].astype(np.int64)
        ends[:-1] = np.minimum(ends[:-1], starts[1:])  # one character can give several tokens
        characters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
        terminators = np.flatnonzero(~np.isin(characters, _PHRASE_SEPARATORS))
        starts_clause = np.searchsorted(terminators, starts[1:]) > np.searchsorted(
            terminators, ends[:-1]
        )
        return cls(first_tokens, starts, ends, np.cumsum(np.append(False, starts_clause)))

    def select_phrases(
        self, token_weights: np.ndarray, max_count: int
    ) -> list[tuple[float, int, int]]:
        """Return the (weight, start, end) of non-overlapping phrases with positive weight."""
        if not len(self.first_tokens):
            return []
        weights = np.add.reduceat(token_weights, self.first_tokens, dtype=np.float64)
        return [
            (weight, int(self.starts[first]), int(self.ends[last]))
            for weight, first, last in _grow_phrases(
                weights, self.clauses, min(max_count, len(weights))
            )
        ]


def _group_tokens(text: str, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and the last token of each word."""
    tokens = tokenize([text])
    is_alphanumeric = np.array([word[0].isalnum() for word in tokens.words])[tokens.ids]
    is_joiner = np.array([word in ("-", "/", "'") for word in tokens.words] + [False])
    is_sign = np.array([word in ("+", "-", "%") for word in tokens.words] + [False])
    indices = np.flatnonzero(is_alphanumeric)
    following = np.append(tokens.ids, len(tokens.words))[indices + 1]
    is_adjacent = np.append(starts[1:] <= ends[:-1], False)
    left, right = indices[:-1], indices[1:]
    is_hyphenated = (
        (right == left + 2) & is_joiner[following[:-1]] & is_adjacent[left] & is_adjacent[left + 1]
    )
    starts_word = ~is_hyphenated & (starts[right] >= ends[left])
    last_tokens = indices + (is_sign[following] & is_adjacent[indices])
    return indices[np.append(True, starts_word)[: len(indices)]], last_tokens[
        np.append(starts_word, True)[: len(indices)]
    ]


@compile_kernel
def _grow_phrases(
    weights: np.ndarray, clauses: np.ndarray, max_count: int
) -> list[tuple[float, int, int]]:
    """Grow each phrase from the heaviest word left, toward the heavier neighbor."""
    remaining, phrases = (
        weights.copy(),
        [(0.0, 0, 0)][:0],
    )  # an empty list whose type numba can infer
    for _ in range(max_count):
        first = last = int(np.argmax(remaining))
        total = remaining[first]
        if not total > 0:
            break
        for size in range(1, _MAX_WORD_COUNT):
            before = _get_neighbor_weight(remaining, clauses, first, first - 1)
            after = _get_neighbor_weight(remaining, clauses, last, last + 1)
            # A short phrase takes even a neutral word, to be readable.
            min_gain = _MIN_RELATIVE_GAIN * (total if size >= _MIN_WORD_COUNT else -total)
            if max(before, after) <= min_gain:
                break
            first, last = (first - 1, last) if before > after else (first, last + 1)
            total += max(before, after)
        remaining[first : last + 1] = -np.inf
        phrases.append((total, first, last))
    return phrases


@compile_kernel(inline="always")
def _get_neighbor_weight(
    remaining: np.ndarray, clauses: np.ndarray, word: int, other: int
) -> float:
    return (
        remaining[other]
        if 0 <= other < len(remaining) and clauses[other] == clauses[word]
        else -np.inf
    )
