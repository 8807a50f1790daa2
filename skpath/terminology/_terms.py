"""Collect the terms of a lexicon, a code book and a registry into one index of word sets."""

import re
from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

import numpy as np

from skpath._utils import compute_offsets
from skpath.icdo import CodeBook, parse_code
from skpath.terminology._flags import QUALIFIER, Word
from skpath.terminology._lexicon import INTERCHANGEABLE_PREFIX, Lexicon
from skpath.terminology._vocabulary import Vocabulary

type LearnedTerms = dict[str, dict[str, float]]
"""The score of each code, for each wording."""

_PARENTHESIS = re.compile(r"\([^()]*\)")
_MAX_AMBIGUOUS_LENGTH = 3  # "ALL" and "NET" are also ordinary words
_LEXICON_SCORE, _PREFERRED_SCORE, _ALTERNATE_SCORE, _VARIANT_FACTOR = 0.7, 0.75, 0.6, 0.7
_QUALIFIER_RARITY = 0.2
_WEAK_WORD = QUALIFIER & ~Word.IN_SITU | Word.GRADING


class Source(IntEnum):
    """Where a term comes from."""

    LEXICON = 0
    SITE_PART = 1
    CODE_BOOK = 2
    LEARNED = 3


class Term(NamedTuple):
    """One name of one code. `score` estimates how often the name means the code."""

    text: str
    code: str
    score: float
    source: Source


def iter_terms(
    lexicon: Lexicon, code_book: CodeBook | None, learned: LearnedTerms
) -> Iterator[Term]:
    """Yield every name of a subsite, and of a histology with its behavior."""
    for table in (lexicon.histologies, lexicon.sites, lexicon.site_parts):
        source = Source.SITE_PART if table is lexicon.site_parts else Source.LEXICON
        for code, names in table.items():
            yield from (Term(name, code, _LEXICON_SCORE, source) for name in names)
    for code, names in code_book.terms.items() if code_book else ():
        if len(code) <= len("C50"):  # a site or a histology group
            continue
        for rank, name in enumerate(names):
            score = _ALTERNATE_SCORE - 0.001 * min(rank, 100) if rank else _PREFERRED_SCORE
            for text in dict.fromkeys([name, _PARENTHESIS.sub(" ", name)]):
                if len(text.removesuffix(", NOS").strip()) > _MAX_AMBIGUOUS_LENGTH:
                    yield Term(text, code, score, Source.CODE_BOOK)
    for text, scores in learned.items():
        yield from (Term(text, code, score, Source.LEARNED) for code, score in scores.items())


class TermIndex:
    """Distinct pairs of a word set and a code, grouped by their rarest word.

    Term t has the words ``words[word_offsets[t]:word_offsets[t + 1]]``, and word w is the rarest
    of the terms ``offsets_by_word[w]:offsets_by_word[w + 1]``.
    """

    def __init__(self, vocabulary: Vocabulary, lexicon: Lexicon, terms: list[Term]) -> None:
        flags = vocabulary.word_flags
        scores = _merge_terms(vocabulary, lexicon, terms)
        frequencies = Counter(chain.from_iterable({word_set for word_set, _ in scores}))
        rarities = np.zeros(len(flags))
        for word, frequency in frequencies.items():
            is_qualifier = flags[word] & _WEAK_WORD and not flags[word] & Word.HEAD
            rarities[word] = (
                _QUALIFIER_RARITY if is_qualifier else np.log1p(len(scores) / frequency)
            )
            flags[word] |= Word.IN_TERM
        entries = sorted(
            (sorted(word_set, key=lambda word: (frequencies[word], word)), code, *value)
            for (word_set, code), value in scores.items()
        )
        word_lists = [entry[0] for entry in entries]
        self.word_counts = np.array([len(words) for words in word_lists], dtype=np.int64)
        self.word_offsets = compute_offsets(self.word_counts)
        self.words = np.fromiter(chain.from_iterable(word_lists), np.int32)
        anchors = self.words[self.word_offsets[:-1]]
        self.offsets_by_word = np.searchsorted(anchors, np.arange(len(flags) + 1))
        self.rarities = np.array([rarities[words].sum() for words in word_lists])
        self.codes = np.array([entry[1] for entry in entries], dtype=object)
        self.scores = np.array([entry[2] for entry in entries], dtype=np.float64)
        self.sources = np.array([entry[3] for entry in entries], dtype=np.int8)
        self.is_learned = self.sources == Source.LEARNED
        self.texts = [entry[4] for entry in entries]
        numbers = {code: parse_numbers(code) for code in set(self.codes)}
        columns = np.array([numbers[code] for code in self.codes], dtype=np.int64).reshape(-1, 3)
        self.sites, self.histologies, self.behaviors = columns.T
        self.is_histology = self.sites < 0


def _merge_terms(
    vocabulary: Vocabulary, lexicon: Lexicon, terms: list[Term]
) -> dict[tuple[frozenset[int], str], tuple[float, Source, str]]:
    """Return the score, source and wording of each distinct word set and code."""
    flags = vocabulary.word_flags.tolist()
    groups = [
        {word_id for word in words for word_id in vocabulary.get_word_ids(word)}
        for name, words in lexicon.words.items()
        if name.startswith(INTERCHANGEABLE_PREFIX)
    ]
    by_source: dict[tuple[frozenset[int], str], dict[Source, float]] = {}
    variants, texts = [], {}
    for term, word_ids in zip(
        terms, vocabulary.encode_phrases([t.text for t in terms]), strict=True
    ):
        word_set = frozenset(word for word in word_ids if not flags[word] & Word.STOP)
        is_ambiguous = len(word_set) <= 2 and any(flags[w] & Word.AMBIGUOUS for w in word_set)
        strong_words = {word for word in word_set if not flags[word] & Word.GRADING}
        # "Poorly differentiated carcinoma" grades a carcinoma far more often than it names a type.
        is_graded = strong_words < word_set and any(strong_words <= group for group in groups)
        if term.source == Source.CODE_BOOK and (is_ambiguous or is_graded):
            continue
        if word_set:
            texts[word_set] = term.text
            scores = by_source.setdefault((word_set, term.code), {})
            scores[term.source] = max(scores.get(term.source, 0.0), term.score)
        for group in groups if term.source != Source.LEARNED else ():
            others = word_set - group
            if len(word_set & group) == 1 and not all(
                flags[word] & (_WEAK_WORD | Word.IN_SITU) for word in others
            ):
                variants += [(others | {word}, term) for word in group - word_set]
    learned_sets = {key[0] for key, scores in by_source.items() if Source.LEARNED in scores}
    merged = {}
    for key, scores in by_source.items():
        if Source.LEARNED in scores:
            merged[key] = scores[Source.LEARNED], Source.LEARNED, texts[key[0]]
        elif key[0] not in learned_sets:
            # Sources that agree raise the score, as independent evidence does.
            merged[key] = (
                1 - float(np.prod([1 - s for s in scores.values()])),
                min(scores),
                texts[key[0]],
            )
    exact_sets = {word_set for word_set, _ in by_source}
    for word_set, term in variants:
        if word_set not in exact_sets:
            variant = _VARIANT_FACTOR * term.score, term.source, ""
            merged[word_set, term.code] = max(merged.get((word_set, term.code), variant), variant)
    return merged


def parse_numbers(label: str) -> tuple[int, int, int]:
    """Return a code's site, histology and behavior as integers, with -1 for those it lacks.

    Anything after the behavior digit is ignored, and a label that is no code is a histology.
    """
    code = parse_code(label) or parse_code(label[: len("8500/3")])
    if code is None:
        return -1, -1, -1
    if code.kind == "subsite":
        return int(code.text[1:3]), -1, -1
    return -1, int(code.text) if code.text.isdigit() else -1, int(code.behavior or -1)
