"""`TermReranker`."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from skpath._meta import (
    MetaClassifier,
    add_frozen_classes,
    align_log_proba,
    compute_subestimator_attributions,
    extend_tasks,
    fit_subestimator,
    get_context_scope,
    predict_subestimator,
    predict_subestimator_log_proba,
    unwrap_classifier,
)
from skpath._text import cache_texts
from skpath._utils import compute_segment_ids
from skpath._validation import MISSING, Reports
from skpath.base import ContextScope, OptionalEmbeddingMixin, TokenAttributions
from skpath.icdo import CodeBook, parse_code
from skpath.reranking._compatibility import (
    build_compatibility,
    infer_kinds,
    keep_non_codes,
    list_partners,
    resolve_contradictions,
)
from skpath.reranking._features import WEIGHTS, iter_features
from skpath.reranking._inputs import blank_ignored_reports, link_reports, take_last_labels
from skpath.terminology import Lexicon, TermClassifier, TermMatcher

_MAX_COUNTED_REPORTS = 10_000
# The documented attributes of the classifiers that `make_coder` wraps.
_DELEGATED_ATTRIBUTES = (
    "encoder_",
    "case_encoder_",
    "history_",
    "estimators_",
    "named_estimators_",
)


class TermReranker(OptionalEmbeddingMixin, MetaClassifier):
    """Rerank a classifier's codes by the terms that each report affirms.

    A `TermClassifier` reads the same reports as `estimator`, cases included. Their probabilities
    are pooled, and the terms count for more the rarer a code is in the training labels. So any code
    of the book can be predicted. Other tasks than site, histology and behavior are `estimator`'s.

    `set_params` also takes the parameters of `estimator` without the prefix ``estimator__``.
    `transform` returns the embeddings of `estimator`, if it has any.

    Parameters
    ----------
    estimator : classifier
        It is cloned and fitted, unless it is in `FrozenEstimator`.
    code_book : CodeBook
        The codes to predict, their names, and their usual pairs.
    lexicon : Lexicon, optional
        The wording of the reports' language. The default is English.

    Attributes
    ----------
    classes_ : ndarray or list of ndarray
        The labels of each task, and the book's other codes in the same spelling.
    estimator_ : classifier
        The fitted estimator.
    term_estimator_ : classifier or None
        The fitted `TermClassifier`, under context if `estimator` is. None without ICD-O-3 tasks.

    Examples
    --------
    >>> from skpath import SVMClassifier, TermReranker, datasets
    >>> reports = datasets.make_registry(60, random_state=0).query("histology != '8720'")
    >>> model = TermReranker(SVMClassifier(), datasets.make_code_book())
    >>> model.fit(reports, reports["histology"]).predict(["Skin, excision: melanoma."]).tolist()
    ['8720']
    """

    def __init__(self, estimator: Any, code_book: CodeBook, lexicon: Lexicon | None = None) -> None:
        self.estimator = estimator
        self.code_book = code_book
        self.lexicon = lexicon

    def __getattr__(self, name: str) -> Any:
        if name in _DELEGATED_ATTRIBUTES:
            return getattr(self.estimator_, name)
        return super().__getattribute__(name)  # raises the original AttributeError

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A name that is not this class's own is one of `estimator`.

        Parameters
        ----------
        **params : dict
            The new values.

        Returns
        -------
        self : object
        """
        own_names = self.get_params(deep=False)
        return super().set_params(
            **{
                name if name.partition("__")[0] in own_names else f"estimator__{name}": value
                for name, value in params.items()
            }
        )

    def _fit(self, reports: Reports, labels: np.ndarray) -> None:
        unwrap_classifier(self.estimator, "estimator")
        terms = TermClassifier(self.code_book, self.lexicon).fit()  # checks both, before the fit
        self.tasks_, labels = add_frozen_classes(self.tasks_, labels, self.estimator)
        subtask = self._create_subtask("estimator")
        self.estimator_ = fit_subestimator(
            self.estimator, reports.frame, self.tasks_, labels, None, reports.weights, subtask
        )
        self.term_estimator_: Any = None
        self.kinds_ = infer_kinds(self.tasks_)
        self.class_counts_: list[np.ndarray] = []
        self.name_counts_: list[np.ndarray] = []
        if any(self.kinds_):
            reports = link_reports(self.estimator_, reports)
            self.term_estimator_ = self._fit_terms(terms, reports, labels)
            term_tasks = unwrap_classifier(self.term_estimator_)[1].tasks_
            self.tasks_, labels = extend_tasks(self.tasks_, labels, term_tasks)
            self._count_classes(reports, labels)
        self.compatibilities_ = [
            None
            if partner is None
            else build_compatibility(self.tasks_, labels, task, partner, self.code_book)
            for task, partner in enumerate(list_partners(self.kinds_))
        ]

    def _fit_terms(self, terms: Any, reports: Reports, labels: np.ndarray) -> Any:
        if (scope := get_context_scope(self.estimator_)) is not ContextScope.OWN:
            from skpath.context import CaseContextClassifier  # it imports torch

            terms = CaseContextClassifier(terms, "concat", online=scope is ContextScope.EARLIER)
            if scope is ContextScope.CASE:
                labels = take_last_labels(labels, reports)
        return fit_subestimator(
            terms, reports.frame, self.tasks_, labels, sample_weight=reports.weights
        )

    def _count_classes(self, reports: Reports, labels: np.ndarray) -> None:
        """Count each class's patients by their labels, and estimate them by the names alone."""
        step = 1 + len(reports) // _MAX_COUNTED_REPORTS
        rows = np.flatnonzero(reports.patients % step == 0)
        _, name_log_proba = self._predict_terms(reports.take(rows))
        for column, size, log_proba in zip(
            labels.T, self.tasks_.sizes, name_log_proba, strict=True
        ):
            classes = np.unique([column, reports.patients], axis=1)[0]
            counts = np.bincount(classes[classes != MISSING], minlength=size)
            is_labeled = column[rows] != MISSING
            fractions = np.exp(log_proba[is_labeled]).sum(axis=0) / max(is_labeled.sum(), 1)
            self.class_counts_.append(counts)
            self.name_counts_.append(fractions * counts.sum())

    def _predict_terms(self, reports: Reports) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Return the log-probabilities of the fitted terms, and those of the names alone."""
        source: Any = unwrap_classifier(self.term_estimator_)[1]
        log_proba, embeddings = source.predict_with_embeddings(reports)
        name_log_proba = np.hsplit(embeddings, np.cumsum(source.tasks_.sizes)[:-1])
        return (
            align_log_proba(log_proba, source.tasks_, self.tasks_),
            align_log_proba(name_log_proba, source.tasks_, self.tasks_),
        )

    @cache_texts()
    def compute_log_proba(self, reports: Reports) -> list[np.ndarray]:
        log_proba = predict_subestimator_log_proba(self.estimator_, reports, self.tasks_)
        return self._rerank(reports, log_proba)

    def has_embeddings(self) -> bool:
        return unwrap_classifier(self.estimator)[1].has_embeddings()

    @cache_texts()
    def predict_with_embeddings(
        self, reports: Reports
    ) -> tuple[list[np.ndarray], np.ndarray | None]:
        log_proba, embeddings = predict_subestimator(self.estimator_, reports, self.tasks_)
        return self._rerank(reports, log_proba), embeddings

    def _rerank(self, reports: Reports, log_proba: list[np.ndarray]) -> list[np.ndarray]:
        if self.term_estimator_ is None:
            return log_proba
        scores = list(log_proba)
        for task, features in self.iter_task_features(reports, log_proba):
            weights = WEIGHTS[str(self.kinds_[task])]
            scores[task] = np.zeros_like(log_proba[task])
            for name, values in features:
                scores[task] += weights.get(name, 0.0) * values
                if name == "terms":
                    term_indices = values.argmax(axis=1)
            if self.kinds_[task] != "behavior":
                classes = self.tasks_.classes[task]
                keep_non_codes(scores[task], log_proba[task], term_indices, classes)
        resolve_contradictions(scores, self.tasks_, self.kinds_)
        return [log_softmax(task_scores, axis=1) for task_scores in scores]

    def iter_task_features(
        self, reports: Reports, log_proba: list[np.ndarray]
    ) -> Iterator[tuple[int, Iterator[tuple[str, np.ndarray]]]]:
        """Yield each reranked task with the features of its classes.

        Parameters
        ----------
        reports : Reports
            The validated input.
        log_proba : list of ndarray
            The log-probabilities of `estimator_`, over `classes_`.

        Yields
        ------
        task : int
        features : iterator of (str, ndarray)
        """
        reports = blank_ignored_reports(
            link_reports(self.estimator_, reports),
            self.find_ignored_rows(reports),
            TermMatcher(self.code_book, self.lexicon),
        )
        term_log_proba, name_log_proba = self._predict_terms(reports)
        for task, partner in enumerate(list_partners(self.kinds_)):
            if self.kinds_[task] is None:
                continue
            compatibility = np.ones(1, np.float32)
            if partner is not None:
                partner_proba = (np.exp(log_proba[partner]) + np.exp(term_log_proba[partner])) / 2
                compatibility = partner_proba @ self.compatibilities_[task]
            sources = [np.exp(each[task]) for each in (log_proba, term_log_proba, name_log_proba)]
            classes = self.tasks_.classes[task]
            counts = self.class_counts_[task], self.name_counts_[task]
            parents = [code.parent if code else "" for code in map(parse_code, classes)]
            yield (
                task,
                iter_features(sources, compatibility, *counts, pd.factorize(np.array(parents))[0]),
            )

    def compute_token_attributions(
        self, texts: list[str], class_indices: np.ndarray, alone: bool = False
    ) -> TokenAttributions:
        """Add the terms' weights to the estimator's, with the best term as strong as its best."""
        arguments = texts, self.tasks_, class_indices, alone
        attributions = compute_subestimator_attributions(self.estimator_, *arguments)
        if self.term_estimator_ is None:
            return attributions
        terms = compute_subestimator_attributions(self.term_estimator_, *arguments)
        rows = compute_segment_ids(terms.offsets)
        maxima = np.zeros((2, *class_indices.shape), np.float32)
        np.maximum.at(maxima[0], rows, attributions.tokens)
        np.maximum.at(maxima[1], rows, terms.tokens)
        scales = np.where(maxima[0] > 0, maxima[0], 1) / np.where(maxima[1] > 0, maxima[1], np.inf)
        scales *= [kind is not None for kind in self.kinds_]
        return attributions._replace(
            tokens=attributions.tokens + scales[rows] * terms.tokens,
            probabilities=np.maximum(attributions.probabilities, terms.probabilities),
        )

    def get_subestimator_templates(self) -> list[Any]:
        return [self.estimator]

    def get_subestimators(self) -> list[Any]:
        return [self.estimator_]
