"""Detect reports without evidence, such as cover pages, which must not affect their case."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from skpath._meta import iter_classifiers
from skpath._text import (
    SPECIAL_TOKENS,
    UNKNOWN_ID,
    NGrams,
    is_word,
    iter_text_chunks,
    learn_vocabulary,
    map_token_ids,
    tokenize,
)
from skpath._utils import compute_segment_ids
from skpath._validation import MISSING, Reports, assign_singleton_ids
from skpath.context._administrative import find_administrative_tokens, find_function_tokens
from skpath.context._pooling import compute_tumor_labels, get_min_tumors

_MIN_TUMOR_COUNT, _MAX_TUMOR_COUNT = 3, 10_000
_MAX_NGRAM_COUNT = 200_000
_PRIOR_COUNT = 5  # the tumors' worth of class prior that smooths an n-gram's class distribution
# An n-gram is evidence with this information gain, or with the second after its gain is shrunk
# by n / (n + _SHRINKAGE * N), where n of N tumors use it. One hospital's template rarely passes.
_MIN_GAIN, _MIN_SHRUNK_GAIN, _SHRINKAGE = 0.75, 0.1, 0.02
_MAX_FRACTION_WITHOUT_EVIDENCE = 0.1  # of the training tumors; else both thresholds are lowered


class Selection(NamedTuple):
    """The `reports` to read, which are the input's `rows`, and each input row's index in them."""

    reports: Reports
    rows: np.ndarray
    sources: np.ndarray

    @classmethod
    def from_all(cls, reports: Reports) -> Self:
        """Select every report."""
        return cls(reports, np.arange(len(reports)), np.arange(len(reports)))

    def select_labels(self, labels: np.ndarray) -> np.ndarray:
        """Return the labels of `reports`. Those of the removed rows fill in missing ones."""
        merged = np.full((len(self.rows), labels.shape[1]), MISSING)
        np.maximum.at(merged, self.sources, labels)
        return np.where(labels[self.rows] == MISSING, merged, labels[self.rows])


@dataclass(frozen=True, repr=False)
class EvidenceFilter:
    """The words and word pairs that predict a label.

    Attributes
    ----------
    bigrams : NGrams
        The pairs that are evidence, and the vocabulary.
    word_mask : ndarray of bool
        Whether each word ID is evidence. So is a word that the encoder reads but training lacks,
        such as the name of an unseen code.
    """

    bigrams: NGrams
    word_mask: np.ndarray

    @classmethod
    def learn(cls, reports: Reports, labels: np.ndarray, encoder: Any) -> Self:
        """Score the n-grams over the vocabulary of the fitted `encoder`."""
        vocabularies = [classifier.get_vocabulary() for classifier in iter_classifiers(encoder)]
        vocabulary = None if None in vocabularies else vocabularies[0]  # None reads any word
        min_tumors = max(get_min_tumors(encoder), _MIN_TUMOR_COUNT)
        step = 1 + reports.tumors.max() // _MAX_TUMOR_COUNT
        if step > 1:
            rows = np.flatnonzero(reports.tumors % step == 0)
            reports, labels = reports.take(rows), labels[rows]
        corpus = learn_vocabulary(reports, min_tumors, given=vocabulary, extra=SPECIAL_TOKENS)
        ngrams, matrix = NGrams.learn(corpus, [1, 2], min_tumors, _MAX_NGRAM_COUNT)
        rows, offsets = reports.group_by_tumor()
        presence = (csr_matrix((np.ones(len(rows)), rows, offsets)) @ matrix).sign()
        names = [name.split() for name in ngrams.get_names()]
        scores = _score_ngrams(presence, compute_tumor_labels(labels[rows], offsets)[0])
        scores *= np.array(list(map(_can_be_evidence, names)))
        tumor_scores = presence.multiply(scores).max(axis=1).toarray()
        threshold = min(1, np.quantile(tumor_scores, _MAX_FRACTION_WITHOUT_EVIDENCE))
        is_evidence = scores >= threshold
        word_mask = np.array(list(map(is_word, corpus.tokens.words)))
        word_mask[UNKNOWN_ID] = vocabulary is None
        for words, value in zip(names, is_evidence, strict=True):
            if len(words) == 1:
                word_mask[corpus.vocabulary[words[0]]] = value
        is_kept = is_evidence & [len(words) == 2 for words in names]
        return cls(ngrams.select(is_kept), word_mask)

    def find_evidence(self, texts: pd.Series) -> np.ndarray:
        """Return a mask of the texts that have evidence."""
        masks = []
        for tokens in map(tokenize, iter_text_chunks(texts)):
            ids = map_token_ids(tokens, self.bigrams.words)
            is_administrative = find_administrative_tokens(tokens)
            ids[is_administrative] = UNKNOWN_ID
            is_content = np.array(list(map(is_word, tokens.words)))[tokens.ids]
            is_content &= ~(is_administrative | find_function_tokens(tokens))
            hits = (self.bigrams.find_columns(ids, tokens.offsets) >= 0).any(axis=1)
            hits &= is_content | np.roll(is_content, -1)
            hits |= self.word_mask[ids] & is_content
            report_count = len(tokens.offsets) - 1
            masks.append(np.bincount(compute_segment_ids(tokens.offsets), hits, report_count) > 0)
        return np.concatenate(masks)

    def select_reports(self, reports: Reports, online: bool) -> Selection:
        """Select the reports that a context model reads.

        A report without evidence gets the prediction of the latest earlier report with evidence
        or, offline, of the next. If there is none, the longest visible report is read alone.
        """
        rows, offsets = reports.group_by_tumor()
        has_evidence = np.diff(offsets)[reports.tumors] == 1
        if len(unchecked := np.flatnonzero(~has_evidence)):
            has_evidence[unchecked] = self.find_evidence(reports.take(unchecked).texts)
        if has_evidence.all():
            return Selection.from_all(reports)
        tumors = reports.tumors[rows]
        sources = pd.Series(rows).where(has_evidence[rows]).groupby(tumors).ffill()
        lengths = pd.Series(reports.texts.str.len().to_numpy(dtype=np.int64)[rows])
        previous_max = lengths.groupby(tumors).cummax().groupby(tumors).shift(fill_value=-1)
        longest = pd.Series(rows).where(lengths > previous_max).ffill()
        if not online:
            sources, longest = (
                sources.groupby(tumors).bfill(),
                longest.groupby(tumors).transform("last"),
            )
        source_rows = sources.fillna(longest).to_numpy(np.int64)[np.argsort(rows)]
        kept, source_indices = np.unique(source_rows, return_inverse=True)
        kept_tumors = assign_singleton_ids(np.where(has_evidence, reports.tumors, -1)[kept])
        return Selection(replace(reports.take(kept), tumors=kept_tumors), kept, source_indices)


def _can_be_evidence(words: list[str]) -> bool:
    """Exclude n-grams of layout: those without a word, or with punctuation other than a sign."""
    is_plain = all(word.isalnum() or word in "+-" for word in words)
    return is_plain and any(map(is_word, words))


def _score_ngrams(presence: csr_matrix, tumor_labels: np.ndarray) -> np.ndarray:
    """Return each n-gram's best score over the tasks, scaled so that the threshold is 1.

    The gain is the mean leave-one-out log of P(class | n-gram) / P(class) over the tumors that use
    the n-gram, as a fraction of the task's entropy.
    """
    scores = np.zeros(presence.shape[1])
    for labels in tumor_labels.T:
        if not len(tumors := np.flatnonzero(labels != MISSING)):
            continue
        _, classes, class_counts = np.unique(
            labels[tumors], return_inverse=True, return_counts=True
        )
        prior = class_counts / len(tumors)
        membership = csr_matrix(
            (np.ones(len(tumors)), (classes, tumors)), (len(prior), len(labels))
        )
        joint = (membership @ presence).tocoo()
        counts = np.bincount(joint.col, joint.data, len(scores))
        lifts = ((joint.data - 1) / prior[joint.row] + _PRIOR_COUNT) / (
            counts[joint.col] - 1 + _PRIOR_COUNT
        )
        totals = np.bincount(joint.col, joint.data * np.log(lifts), len(scores))
        totals = totals / max(-(prior @ np.log(prior)), np.log(2))
        gains = totals / np.maximum(counts, 1)
        shrunk_gains = totals / (counts + _SHRINKAGE * len(tumors))
        scores = np.max([scores, gains / _MIN_GAIN, shrunk_gains / _MIN_SHRUNK_GAIN], axis=0)
    return scores
