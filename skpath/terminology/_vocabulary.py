"""Map the words of a text to known words, despite synonyms, hyphens, line wraps and OCR errors."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import OSA

from skpath._utils import compute_offsets, compute_segment_ids, select_segments
from skpath.terminology._flags import Layout, Word, has_flag
from skpath.terminology._lexicon import Lexicon
from skpath.terminology._scanner import Scan, fold_word, scan_texts

UNKNOWN_WORD, _UNKNOWN_HEAD, _UNKNOWN_PROCEDURE, _FIRST_WORD_ID = range(4)
_MAX_SHORT_LENGTH, _MIN_STEM_LENGTH, _MIN_LONG_LENGTH = 3, 4, 9
_MIN_JOINED_LENGTH = 6
_MIN_CORRECTED_LENGTH, _MIN_TWO_EDIT_LENGTH, _MAX_CORRECTED_LENGTH = 7, 11, 40
_YEARS, _ANY_YEAR = range(1950, 2100), "2000"
_MAX_CACHE_SIZE = 200_000
_NON_WORD_LISTS = ("prefix", "ending", "head_suffix", "procedure_suffix")
_CASE = Layout.LOWER_CASE | Layout.UPPER_CASE


@dataclass(frozen=True, repr=False)
class Tokens:
    """Word IDs with their spans, flags and rows. Report r is ``offsets[r]:offsets[r + 1]``."""

    word_ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    flags: np.ndarray
    rows: np.ndarray
    offsets: np.ndarray


class Vocabulary:
    """The words of a lexicon and of `terms`. `word_flags` holds the classes of each word ID."""

    def __init__(self, lexicon: Lexicon, terms: Iterable[str]) -> None:
        self._lists = defaultdict(
            tuple, {name: tuple(map(fold_word, words)) for name, words in lexicon.words.items()}
        )
        self._prefix_hashes = scan_texts(self._lists["prefix"]).hashes
        self._word_ids: dict[str, int] = {}
        self._readings: dict[str, tuple[int, ...]] = {}
        self._add_words(lexicon, terms)
        spellings = list(self._readings)
        self._known_hashes = pd.Index(scan_texts(spellings).hashes)
        self._known_readings = list(self._readings.values())
        self._spellings_by_initial = defaultdict(list)
        self._spellings_by_tail = {s[1:]: s for s in spellings if len(s) >= _MIN_LONG_LENGTH}
        for spelling in spellings:
            if len(spelling) >= _MIN_CORRECTED_LENGTH:
                self._spellings_by_initial[spelling[0]].append(spelling)
        self._correction_cache: dict[int, tuple[int, ...]] = {}
        self.word_flags = self._compute_word_flags()

    def get_word_ids(self, word: str) -> tuple[int, ...]:
        """Return the IDs that a known word is read as."""
        return self._readings.get(fold_word(word), ())

    def encode_phrases(self, phrases: Sequence[str]) -> list[list[int]]:
        """Return the word IDs of each phrase."""
        tokens = self.encode_texts(phrases)
        word_ids = tokens.word_ids.tolist()
        return [word_ids[start:end] for start, end in pairwise(tokens.offsets.tolist())]

    def encode_texts(self, texts: Sequence[str]) -> Tokens:
        """Return the tokens of `texts`. An abbreviation gives several tokens with one span."""
        scan = self._join_words(scan_texts(texts), self._known_hashes)
        rows = compute_segment_ids(scan.offsets)
        spelling_ids, readings = self._read_spellings(scan, texts, rows)
        reading_offsets = compute_offsets(np.fromiter(map(len, readings), np.int64, len(readings)))
        positions, token_offsets = select_segments(reading_offsets, spelling_ids)
        word_ids = np.fromiter(chain.from_iterable(readings), np.int32)[positions]
        sources = compute_segment_ids(token_offsets)
        flags = self.word_flags[word_ids]
        flags[token_offsets[:-1]] |= scan.flags
        spans = scan.starts[sources], scan.ends[sources]
        return Tokens(word_ids, *spans, flags, rows[sources], token_offsets[scan.offsets])

    def _read_spellings(
        self, scan: Scan, texts: Sequence[str], rows: np.ndarray
    ) -> tuple[np.ndarray, list[tuple[int, ...]]]:
        """Return the index of each word's distinct spelling, and the word IDs of each spelling."""
        spelling_ids, hashes = pd.factorize(scan.hashes)
        known_indices = self._known_hashes.get_indexer(hashes)
        readings: list[tuple[int, ...]] = [(UNKNOWN_WORD,)] * len(hashes)
        for index in np.flatnonzero(known_indices >= 0).tolist():
            readings[index] = self._known_readings[known_indices[index]]

        examples = np.empty(len(hashes), dtype=np.int64)
        examples[spelling_ids] = np.arange(len(spelling_ids))
        lengths = scan.ends[examples] - scan.starts[examples]
        unknown = np.flatnonzero((known_indices < 0) & (lengths >= _MIN_CORRECTED_LENGTH))
        if len(self._correction_cache) > _MAX_CACHE_SIZE:
            self._correction_cache = {}
        cache = self._correction_cache
        for index, word_hash in zip(unknown.tolist(), hashes[unknown].tolist(), strict=True):
            if word_hash not in cache:
                token = examples[index]
                spelling = fold_word(texts[rows[token]][scan.starts[token] : scan.ends[token]])
                cache[word_hash] = self._correct_word(spelling)
            readings[index] = cache[word_hash]

        # An abbreviation of up to three letters counts only in capitals: "cml" is a misread "cm".
        is_short = (lengths <= _MAX_SHORT_LENGTH) & (np.array([*map(len, readings)]) > 1)
        is_lower_case = np.array([text.islower() for text in texts], dtype=bool)
        short = np.flatnonzero(is_short[spelling_ids])
        is_ignored = ~has_flag(scan.flags[short], Layout.UPPER_CASE) & ~is_lower_case[rows[short]]
        spelling_ids[short[is_ignored]] = len(readings)
        readings.append((UNKNOWN_WORD,))
        return spelling_ids, readings

    def _add_words(self, lexicon: Lexicon, terms: Iterable[str]) -> None:
        tables = lexicon.cues, lexicon.sections
        phrases = [*terms, *(phrase for table in tables for phrase in chain(*table.values()))]
        for name, words in lexicon.words.items():
            phrases += [] if name in _NON_WORD_LISTS else words
        expansions = dict(
            zip(lexicon.synonyms, self._split_words([*lexicon.synonyms]), strict=True)
        )
        synonyms = {
            fold_word(spelling): expansions[key]
            for key, spellings in lexicon.synonyms.items()
            for spelling in spellings
        }
        synonyms |= {str(year): [_ANY_YEAR] for year in _YEARS}
        known = {*chain(*self._split_words(phrases), *expansions.values(), synonyms)} - {""}
        endings = sorted(self._lists["ending"], key=len, reverse=True)
        stems = {word: _remove_ending(word, endings) for word in sorted(known)}
        # An inflected form has the reading of the first known word with its stem.
        spellings = {word: word for word in stems}
        for word, stem in stems.items():
            for ending in endings if len(stem) >= _MIN_STEM_LENGTH else ():
                spellings.setdefault(stem + ending, word)
        for spelling, word in spellings.items():
            self._readings[spelling] = tuple(
                self._word_ids.setdefault(stems[part], len(self._word_ids) + _FIRST_WORD_ID)
                for part in synonyms.get(word) or [word]
            )

    def _split_words(self, phrases: Sequence[str]) -> list[list[str]]:
        scan = self._join_words(scan_texts(phrases), pd.Index([], dtype=np.uint64))
        spans = list(zip(scan.starts.tolist(), scan.ends.tolist(), strict=True))
        return [
            [fold_word(phrase[start:end]) for start, end in spans[first:last]]
            for phrase, (first, last) in zip(phrases, pairwise(scan.offsets), strict=True)
        ]

    def _join_words(self, scan: Scan, known_hashes: pd.Index) -> Scan:
        """Merge a prefix with the next word, and two words whose concatenation is known."""
        is_candidate = known_hashes.get_indexer(scan.joined_hashes) >= 0
        follows_prefix = np.roll(np.isin(scan.hashes, self._prefix_hashes), 1)
        second = np.flatnonzero(is_candidate | follows_prefix)
        flags, lengths = scan.flags[second], scan.ends - scan.starts
        hyphenated = has_flag(flags, Layout.HYPHEN)
        joined_lengths = lengths[second - 1] + lengths[second]
        allows_period = hyphenated | (joined_lengths > _MIN_TWO_EDIT_LENGTH)
        allowed = _CASE | Layout.HYPHEN | Layout.NEWLINE | allows_period * int(Layout.PERIOD)
        allowed |= follows_prefix[second] * int(Layout.DASH)
        is_long = joined_lengths >= _MIN_JOINED_LENGTH
        is_word = (is_long & (hyphenated | (lengths[second - 1] > 1))) | follows_prefix[second]
        second = second[((flags & ~allowed) == 0) & is_word]
        second = second[np.diff(second, prepend=-2) > 1]
        scan.hashes[second - 1], scan.ends[second - 1] = (
            scan.joined_hashes[second],
            scan.ends[second],
        )
        is_kept = np.ones(len(lengths), dtype=bool)
        is_kept[second] = False
        offsets = scan.offsets - np.searchsorted(second, scan.offsets)
        starts, ends, flags, hashes, joined_hashes = (column[is_kept] for column in scan[:-1])
        return Scan(starts, ends, flags, hashes, joined_hashes, offsets)

    def _correct_word(self, spelling: str) -> tuple[int, ...]:
        """Read an unknown word as a misspelling, as two words without a space, or by its suffix."""
        if len(spelling) > _MAX_CORRECTED_LENGTH or not spelling:
            return (UNKNOWN_WORD,)
        nearest = process.extract(
            spelling,
            self._spellings_by_initial.get(spelling[0], ()),
            scorer=OSA.distance,
            score_cutoff=1 + (len(spelling) >= _MIN_TWO_EDIT_LENGTH),
        )
        readings = {self._readings[word] for word, edits, _ in nearest if edits == nearest[0][1]}
        if len(readings) == 1:
            return readings.pop()
        if spelling[1:] in self._spellings_by_tail:
            return self._readings[self._spellings_by_tail[spelling[1:]]]
        if not spelling.startswith(self._lists["prefix"]):
            for split in range(2, len(spelling) - 1):
                first = self._readings.get(spelling[:split])
                second = first and self._readings.get(spelling[split:])
                if first and second and max(split, len(spelling) - split) >= _MIN_JOINED_LENGTH:
                    return first + second
            for suffix in self._lists["entity_suffix"]:
                if spelling.endswith(suffix):
                    return self._readings[suffix]
        if spelling.endswith(self._lists["head_suffix"]):
            return (_UNKNOWN_HEAD,)
        is_procedure = spelling.endswith(self._lists["procedure_suffix"])
        return (_UNKNOWN_PROCEDURE if is_procedure else UNKNOWN_WORD,)

    def _compute_word_flags(self) -> np.ndarray:
        flags = np.zeros(len(self._word_ids) + _FIRST_WORD_ID, dtype=np.int64)
        flags[[_UNKNOWN_HEAD, _UNKNOWN_PROCEDURE]] = Word.HEAD, Word.PROCEDURE
        for word_class in Word:
            name = word_class.name.lower()
            suffixes = self._lists[f"{name}_suffix"]
            for word in [*self._lists[name], *(w for w in self._readings if w.endswith(suffixes))]:
                flags[list(self.get_word_ids(word))] |= word_class
        return flags


def _remove_ending(word: str, endings: list[str]) -> str:
    """Remove the first of `endings` that leaves a stem which is long enough."""
    stems = (word.removesuffix(ending) for ending in endings if word.endswith(ending))
    return next((stem for stem in stems if len(stem) >= _MIN_STEM_LENGTH), word)
