"""The estimator that finds sites and histologies in reports."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from skpath._validation import check_reports
from skpath.base import ReportEstimator
from skpath.exceptions import InputError
from skpath.icdo import CodeBook
from skpath.terminology import _coding_rules as rules
from skpath.terminology._flags import Role, Section, format_members
from skpath.terminology._learning import check_mentions, learn_terms
from skpath.terminology._lexicon import Lexicon
from skpath.terminology._reader import TermReader, get_reader
from skpath.terminology._suffixes import SuffixModel, fit_suffix_model
from skpath.terminology._summary import summarize_annotations
from skpath.terminology._terms import LearnedTerms, TermIndex

_MENTION_COLUMNS = ["row", "kind", "code", "start", "end", "assertion", "score"]
_TEXT_COLUMNS = ["kind", "code", "assertion", "section", "site", "side", "role"]
_ASSERTION_NAMES = np.array(["affirmed", "uncertain", "uncertain", "historical", "negated"], object)
_SIDE_NAMES = np.array([None, "right", "left", "both"], dtype=object)


class TermMatcher(ReportEstimator):
    """Find every mention of a site or a histology, and what the report asserts about it.

    Parameters
    ----------
    code_book : CodeBook, optional
        Its names are matched as well as the lexicon's general cancer terms.
    lexicon : Lexicon, optional
        The terms, cues and section headings of the reports' language. The default is English.

    Attributes
    ----------
    terms_ : dict of str to dict of str to float
        The wording learned from `mentions`, with the score of each of its codes.

    Examples
    --------
    >>> from skpath.terminology import TermMatcher
    >>> report = "Breast: ductal carcinoma in situ. No invasive carcinoma."
    >>> TermMatcher().fit().find_mentions([report])[["code", "assertion"]]
         code assertion
    0   C50.9  affirmed
    1  8500/2  affirmed
    2  8010/3   negated
    """

    terms_: LearnedTerms
    suffix_model_: SuffixModel | None

    def __init__(self, code_book: CodeBook | None = None, lexicon: Lexicon | None = None) -> None:
        self.code_book = code_book
        self.lexicon = lexicon

    def fit(self, X: Any = None, mentions: Any = None) -> Self:
        """Check the parameters, and learn a registry's own wording from `mentions`.

        Parameters
        ----------
        X : strings or frame, optional
            The reports that `mentions` refers to.
        mentions : frame, optional
            Coded spans: ``row`` (a position in `X`), ``start``, ``end`` and ``code``. Mark all
            mentions in a report, since unmarked matches lower the score of their term.

        Returns
        -------
        self : object
        """
        check_wording_parameters(self.code_book, self.lexicon)
        if mentions is None:
            self.terms_, self.suffix_model_ = {}, None
            return self
        if X is None:
            raise InputError("{parameter} must hold the reports of mentions.", parameter="X")
        texts = check_reports(X).texts
        spans = check_mentions(mentions, texts)
        terms = learn_terms(texts, spans, self.lexicon, self.code_book)
        matches = _describe_mentions(get_reader(self.lexicon, self.code_book, terms), texts)
        self.suffix_model_ = fit_suffix_model(matches, spans, texts, list(terms))
        self.terms_ = terms
        return self

    def find_mentions(self, X: Any) -> pd.DataFrame:
        """Find the sites and histologies of each report. Of overlapping terms, the longest wins.

        Parameters
        ----------
        X : strings or frame
            The reports.

        Returns
        -------
        mentions : DataFrame
            In text order: ``row`` (the position in `X`), ``kind`` ("subsite" or "histology"),
            ``code``, ``start`` and ``end`` (character offsets), ``assertion`` ("affirmed",
            "negated", "historical" or "uncertain") and ``score`` (from 0 to 1).
        """
        mentions = self.describe_mentions(X)
        return mentions.loc[~mentions["nested"], _MENTION_COLUMNS].reset_index(drop=True)

    def describe_mentions(self, X: Any) -> pd.DataFrame:
        """Find all matches, overlapping ones included, with their features.

        Parameters
        ----------
        X : strings or frame
            The reports.

        Returns
        -------
        mentions : DataFrame
            The columns of `find_mentions`, and:

            - ``section``: "diagnosis", "history", "specimen", "gross", "microscopic",
              "intraoperative", "comment" or "none";
            - ``word_count``, ``gap_count``: the term's words, and other words between them;
            - ``rarity``: the sum of its words' inverse frequencies among all terms;
            - ``nested``: whether a stronger match overlaps it;
            - ``reportable``, ``metastatic``: for a histology;
            - ``site``, ``side``: its own, or those named with a histology;
            - ``role`` of that site: "primary", "specimen", "spread" or "mentioned".
        """
        reader, texts = self._get_reader(), check_reports(X).texts
        mentions = _describe_mentions(reader, texts)
        if self.suffix_model_ is None:
            return mentions
        mentions = pd.concat([mentions, self.suffix_model_.propose_codes(mentions, texts)])
        keys = ["row", "start", "nested", "score"]
        mentions = mentions.sort_values(keys, ascending=[True, True, True, False])
        return mentions.drop_duplicates(["row", "start", "end", "code"], ignore_index=True)

    def summarize_reports(self, X: Any) -> pd.DataFrame:
        """State what each report diagnoses.

        Parameters
        ----------
        X : strings or frame
            The reports.

        Returns
        -------
        summary : DataFrame
            A row for each report, with the index of `X`. Tuples are ordered best first.

            - ``diagnosis``: the strongest assertion of a reportable term, or "none";
            - ``behavior``: "invasive", "metastatic", "in situ", "borderline", "benign" or "none";
            - ``histologies``: the affirmed reportable codes, such as ``("8500/3",)``;
            - ``named_histologies``: those, and the codes of the shorter terms inside them;
            - ``sites``: the primary sites, such as ``("C50",)``;
            - ``metastatic_sites``, ``mentioned_sites``: sites with a metastasis, and all sites;
            - ``sides``: "right" and "left", as named with the first primary site;
            - ``multiple_primaries``: whether it diagnoses two primary tumors.
        """
        reader, texts = self._get_reader(), check_reports(X).texts
        summaries = [summarize_annotations(chunk) for chunk in reader.iter_annotations(texts)]
        return pd.concat(summaries).set_axis(texts.index)

    def _get_reader(self) -> TermReader:
        check_is_fitted(self)
        return get_reader(self.lexicon, self.code_book, self.terms_)


def check_wording_parameters(code_book: object, lexicon: object) -> None:
    """Raise `InputError` unless `code_book` and `lexicon` have their types or are None."""
    for name, value, expected in (
        ("code_book", code_book, CodeBook),
        ("lexicon", lexicon, Lexicon),
    ):
        if not isinstance(value, expected | None):
            raise InputError(
                f"{{parameter}} must be a {expected.__name__} or None; got {type(value).__name__}. "
                f"Read one with load_{name}.",
                parameter=name,
            )


def _describe_mentions(reader: TermReader, texts: pd.Series) -> pd.DataFrame:
    tables = [_format_mentions(mentions, reader.index) for mentions in reader.iter_mentions(texts)]
    return pd.concat(tables, ignore_index=True)


def _format_mentions(mentions: pd.DataFrame, index: TermIndex) -> pd.DataFrame:
    terms = mentions["term"].to_numpy()
    codes, behaviors = index.codes[terms], mentions["behavior"].to_numpy()
    # A metastasis has the behavior 3, unless the learned terms use 6.
    is_verbatim = (index.behaviors[terms] > 3) & (index.behaviors[index.is_learned] > 3).any()
    changed = np.flatnonzero((behaviors != index.behaviors[terms]) & ~is_verbatim)
    codes[changed] = [f"{index.histologies[terms[i]]}/{behaviors[i]}" for i in changed]
    kinds = np.array(["subsite", "histology"], dtype=object)
    return pd.DataFrame(
        {
            "row": mentions["row"],
            "kind": kinds[mentions["is_histology"].to_numpy(dtype=np.int8)],
            "code": codes,
            "start": mentions["start"].astype(np.int64),
            "end": mentions["end"].astype(np.int64),
            "assertion": _ASSERTION_NAMES[mentions["assertion"].to_numpy()],
            "score": mentions["score"],
            "section": format_members(mentions["section"].to_numpy(), Section),
            "word_count": index.word_counts[terms],
            "gap_count": mentions["gap_count"],
            "rarity": index.rarities[terms],
            "nested": mentions["nested"] & ~mentions["alternative"],
            "reportable": mentions["reportable"],
            "metastatic": mentions["metastatic"],
            "site": rules.SITE_NAMES[mentions["site"].to_numpy()],
            "side": _SIDE_NAMES[mentions["side"].to_numpy()],
            "role": format_members(mentions["role"].to_numpy(), Role),
        }
    ).astype(dict.fromkeys(_TEXT_COLUMNS, "str"))
