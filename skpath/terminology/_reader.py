"""Run the components over texts, and return a table of mentions with integer columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from skpath._text import iter_text_chunks
from skpath.icdo import CodeBook
from skpath.terminology import _coding_rules as rules
from skpath.terminology import _mention_steps as steps
from skpath.terminology._assertions import find_assertions
from skpath.terminology._flags import Assertion, Cue, Section, has_flag
from skpath.terminology._forms import apply_symbolic_negation
from skpath.terminology._lexicon import Lexicon, load_default_lexicon
from skpath.terminology._linking import SiteLinker
from skpath.terminology._matching import Matches, find_matches
from skpath.terminology._phrases import PhraseIndex, mark_clauses, mark_cues
from skpath.terminology._qualifiers import attach_qualifiers
from skpath.terminology._scanner import blank_markup
from skpath.terminology._sections import find_sections
from skpath.terminology._terms import LearnedTerms, TermIndex, iter_terms
from skpath.terminology._vocabulary import Tokens, Vocabulary

_GAP_FACTOR, _NESTED_FACTOR = 0.7, 0.25
_REPORT_CUES = Cue.MULTIPLE_PRIMARIES | Cue.IN_SITU_STAGE | Cue.NO_INVASION


class Annotations(NamedTuple):
    """The mentions of some texts in text order, and each text's affirmed report-level cues."""

    mentions: pd.DataFrame
    report_flags: np.ndarray


class TermReader:
    """The indexes of one lexicon, code book and set of learned terms."""

    def __init__(self, lexicon: Lexicon, code_book: CodeBook | None, learned: LearnedTerms) -> None:
        terms = list(iter_terms(lexicon, code_book, learned))
        self.vocabulary = vocabulary = Vocabulary(lexicon, (term.text for term in terms))
        self.index = TermIndex(vocabulary, lexicon, terms)
        cues = {int(Cue[name.upper()]): phrases for name, phrases in lexicon.cues.items()}
        headings = {1 << Section[name.upper()]: texts for name, texts in lexicon.sections.items()}
        self._cues, self._headings = (PhraseIndex(vocabulary, table) for table in (cues, headings))

    def iter_annotations(self, texts: pd.Series) -> Iterator[Annotations]:
        """Yield the annotations of consecutive chunks of `texts`, and at least one."""
        for chunk in iter_text_chunks(texts) if len(texts) else [[]]:
            yield self.annotate_texts(chunk)

    def iter_mentions(self, texts: pd.Series) -> Iterator[pd.DataFrame]:
        """Yield the mentions of each chunk, with their positions in `texts` as ``row``."""
        first_row = 0
        for mentions, report_flags in self.iter_annotations(texts):
            yield mentions.assign(row=mentions["row"] + first_row)
            first_row += len(report_flags)

    def annotate_texts(self, texts: Sequence[str]) -> Annotations:
        """Find the mentions of `texts`, nested ones included."""
        texts = [blank_markup(text) for text in texts]
        tokens = self.vocabulary.encode_texts(texts)
        mark_clauses(tokens)
        sections, is_doubtful = find_sections(tokens, self._headings)
        mark_cues(tokens, self._cues)
        assertions = find_assertions(tokens.flags, tokens.rows)
        apply_symbolic_negation(texts, tokens, assertions)
        history = np.where(is_doubtful, Assertion.UNCERTAIN, Assertion.HISTORICAL).astype(np.int8)
        np.maximum(assertions, history, out=assertions, where=sections == Section.HISTORY)

        report_flags = np.zeros(len(texts), dtype=np.int64)
        cues = np.flatnonzero(has_flag(tokens.flags, _REPORT_CUES) & (assertions == 0))
        np.bitwise_or.at(report_flags, tokens.rows[cues], tokens.flags[cues] & _REPORT_CUES)

        matches = find_matches(tokens, self.index)
        columns = self._describe_matches(tokens, matches)
        columns["section"] = sections[matches.heads]
        columns["assertion"] = np.maximum(assertions[matches.first], assertions[matches.heads])
        attached = attach_qualifiers(tokens.flags)
        # A term can end with two heads, as "carcinoid tumor" does.
        qualifiers = (
            attached[matches.heads] | attached[np.maximum(matches.heads - 1, matches.first)]
        )
        steps.apply_qualifiers(columns, qualifiers, report_flags)
        steps.apply_current_behaviors(columns, matches.parents)
        steps.mark_checklists(columns, matches)
        steps.link_sites(columns, SiteLinker(tokens), matches)
        steps.mark_reportable(columns, self.index)
        in_diagnosis = tokens.rows[sections == Section.DIAGNOSIS]
        steps.mark_container_labels(columns, np.bincount(in_diagnosis, minlength=len(texts)) > 0)
        # "Carcinoma" inside "intraductal carcinoma" does not name an invasive tumor.
        is_kept = columns["behavior"] == columns["behavior"][matches.parents]
        is_kept |= columns["learned"]
        return Annotations(pd.DataFrame({k: v[is_kept] for k, v in columns.items()}), report_flags)

    def _describe_matches(self, tokens: Tokens, matches: Matches) -> steps.Columns:
        index, terms = self.index, matches.terms
        is_nested = matches.parents != np.arange(len(terms))
        is_covered = is_nested & (
            index.word_counts[terms] < index.word_counts[terms][matches.parents]
        )
        is_same_span = (matches.first == matches.first[matches.parents]) & (
            matches.last == matches.last[matches.parents]
        )
        factors = _GAP_FACTOR**matches.gap_counts * np.where(is_covered, _NESTED_FACTOR, 1.0)
        return {
            "row": tokens.rows[matches.first],
            "term": terms,
            "start": tokens.starts[matches.first],
            "end": tokens.ends[matches.last],
            "score": index.scores[terms] * factors,
            "gap_count": matches.gap_counts,
            "nested": is_nested,
            "alternative": is_nested & is_same_span & index.is_learned[terms] & ~is_covered,
            "learned": index.is_learned[terms],
            "is_histology": index.is_histology[terms],
            "histology": index.histologies[terms],
            "behavior": index.behaviors[terms],
            "site": index.sites[terms],
            "generic": rules.is_in_ranges(index.histologies[terms], rules.GENERIC_HISTOLOGIES),
        }


@dataclass(frozen=True, eq=False)
class _Identity[T]:
    """A cache key that compares by identity, for a value that is not hashable."""

    value: T

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


def get_reader(
    lexicon: Lexicon | None, code_book: CodeBook | None, learned: LearnedTerms | None = None
) -> TermReader:
    """Return the reader of these objects. It is built on first use, and no estimator stores it."""
    lexicon = lexicon or load_default_lexicon()
    return _build_reader(_Identity(lexicon), _Identity(code_book), _Identity(learned or None))


@lru_cache(maxsize=8)
def _build_reader(
    lexicon: _Identity[Lexicon],
    code_book: _Identity[CodeBook | None],
    learned: _Identity[LearnedTerms | None],
) -> TermReader:
    return TermReader(lexicon.value, code_book.value, learned.value or {})
