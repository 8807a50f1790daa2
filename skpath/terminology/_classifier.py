"""The classifier that codes reports from a code book's names, with or without labels."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, vstack
from scipy.special import log_softmax, logsumexp
from sklearn.utils import Tags

from skpath._text import TrainingRecord
from skpath._utils import compute_class_contrasts
from skpath._validation import MISSING, Reports, Tasks, check_reports, mark_derived_texts
from skpath.base import ReportClassifier, TokenAttributions
from skpath.exceptions import InputError
from skpath.icdo import CodeBook, infer_item
from skpath.terminology._attribution import compute_mention_support, spread_over_tokens
from skpath.terminology._classes import (
    extend_behaviors,
    extend_classes,
    list_codes,
    map_codes_to_classes,
)
from skpath.terminology._correction import (
    fit_correction,
    fit_vectorizer,
    stack_features,
    subsample_rows,
)
from skpath.terminology._evidence import CodeSpace
from skpath.terminology._lexicon import Lexicon
from skpath.terminology._matcher import check_wording_parameters
from skpath.terminology._reader import get_reader

_MIN_PROBABILITY, _MIN_SIDE_PROBABILITY = 1e-4, 0.1
_PENALTY, _MAX_FEATURES, _MAX_ITER = 0.3, 1500, 30
_SIDE_MASK_COUNT = 4
_ABSENCE_RATE = 30.0


class TermClassifier(ReportClassifier):
    """Code reports by the terms that they affirm. It needs no labels, and learns from any.

    Without labels it predicts a frame of ``subsite``, ``histology`` and ``behavior``. The histology
    is the best one at the predicted subsite, and the behavior is that histology's.

    With labels it predicts their tasks, and learns how they differ from the terms. The classes of
    a subsite or histology task are its labels and all codes of the book, spelled like the labels.
    A behavior task likewise gains the behaviors 0 to 3.

    Parameters
    ----------
    code_book : CodeBook
        The codes to predict, their names, and their usual pairs.
    lexicon : Lexicon, optional
        The wording of the reports' language. The default is English.

    Examples
    --------
    >>> from skpath.datasets import make_code_book
    >>> from skpath.terminology import TermClassifier
    >>> model = TermClassifier(make_code_book()).fit()
    >>> model.predict(["Breast, left, biopsy: ductal carcinoma in situ."])
      subsite histology behavior
    0   C50.9      8500        2
    """

    def __init__(self, code_book: CodeBook, lexicon: Lexicon | None = None) -> None:
        self.code_book = code_book
        self.lexicon = lexicon

    def fit(
        self, X: Any = None, y: Any = None, groups: Any = None, sample_weight: Any = None
    ) -> Self:
        """Fit the classifier. Without `y` it needs no reports, and does not use `X`.

        Parameters
        ----------
        X, y, groups, sample_weight : optional
            As in `ReportClassifier.fit`.

        Returns
        -------
        self : object
        """
        check_wording_parameters(self.code_book, self.lexicon)
        subsites, histologies = list_codes(self.code_book)
        if not (subsites and histologies):
            raise InputError(
                "{parameter} must name or list ICD-O-3 subsites and histologies. Read one with "
                "load_code_book or fetch_code_book.",
                parameter="code_book",
            )
        if y is not None:
            return super().fit(X, y, groups, sample_weight)
        self._reset_to_terms()
        columns = subsites, [code[:4] for code in histologies], [code[-1] for code in histologies]
        classes = [np.array(sorted(set(column)), dtype=object) for column in columns]
        self.tasks_ = Tasks(["subsite", "histology", "behavior"], classes, "frame")
        unlabeled = Tasks(self.tasks_.names, [task[:0] for task in classes], "frame")
        self.training_record_ = TrainingRecord.from_reports([], unlabeled)
        return self

    def _fit(self, reports: Reports, labels: np.ndarray) -> None:
        self._reset_to_terms()
        codes = [*self.subsites_, *self.histologies_]
        extended = [
            extend_behaviors(classes)
            if infer_item(name) == "behavior"
            else extend_classes(classes, codes)
            for name, classes in zip(self.tasks_.names, self.tasks_.classes, strict=True)
        ]
        self.tasks_ = Tasks(self.tasks_.names, [pair[0] for pair in extended], self.tasks_.layout)
        self.labeled_classes_ = [pair[1] for pair in extended]
        selected, weights = subsample_rows(labels, reports.weights)
        reports, labels = reports.take(selected), labels[selected]
        self.vectorizer_ = fit_vectorizer(reports, 1, _MAX_FEATURES)
        chunks = [
            (
                csr_matrix(evidence),
                list(map(_merge_unlabeled, log_proba, self.labeled_classes_, strict=True)),
            )
            for evidence, log_proba in self._read_terms(reports)
        ]
        evidence = vstack([chunk[0] for chunk in chunks], format="csr")
        self.evidence_columns_ = np.unique(evidence.indices)
        features = stack_features(evidence[:, self.evidence_columns_], self.vectorizer_, reports)
        for task, column in enumerate(labels.T):
            rows = column != MISSING
            offsets = np.concatenate([chunk[1][task] for chunk in chunks])[rows]
            self.coefs_.append(
                fit_correction(
                    features[rows], offsets, column[rows], weights[rows], _PENALTY, _MAX_ITER
                )
            )

    def compute_log_proba(self, reports: Reports) -> list[np.ndarray]:
        """Return each task's log-probabilities, of shape (n_reports, n_classes)."""
        return self.predict_with_embeddings(reports)[0]

    def has_embeddings(self) -> bool:
        """Return True: the embeddings are the log-probabilities from the terms alone."""
        return True

    def predict_with_embeddings(self, reports: Reports) -> tuple[list[np.ndarray], np.ndarray]:
        """Return the log-probabilities, and those of all tasks before the labels' correction."""
        evidence, chunks = zip(*self._read_terms(reports), strict=True)
        log_proba = [np.concatenate(task) for task in zip(*chunks, strict=True)]
        uncorrected = np.hstack(log_proba)
        if not (self.coefs_ and len(reports)):
            return log_proba, uncorrected
        selected = np.concatenate([chunk[:, self.evidence_columns_] for chunk in evidence])
        features = stack_features(selected, self.vectorizer_, reports)
        for task, (labeled, coefficients) in enumerate(
            zip(self.labeled_classes_, self.coefs_, strict=True)
        ):
            columns = np.full(log_proba[task].shape[1], len(labeled))
            columns[labeled] = np.arange(len(labeled))
            logits = log_proba[task] + (features @ coefficients)[:, columns]
            log_proba[task] = log_softmax(logits, axis=1)
        return log_proba, uncorrected

    def compute_token_attributions(
        self, texts: list[str], class_indices: np.ndarray, alone: bool = False
    ) -> TokenAttributions:
        """Return weights for the tokens of the affirmed mentions that support `class_indices`."""
        reports = check_reports(mark_derived_texts(texts))
        reader = get_reader(self.lexicon, self.code_book)
        mentions = pd.concat(reader.iter_mentions(reports.texts), ignore_index=True)
        codes = reader.index.codes[mentions["term"]]
        tasks = zip(self.tasks_.names, self.tasks_.classes, class_indices.T, strict=True)
        support = np.column_stack(
            [compute_mention_support(mentions, codes, *task) for task in tasks]
        )
        _, probabilities = compute_class_contrasts(self.compute_log_proba(reports), class_indices)
        return TokenAttributions(*spread_over_tokens(texts, mentions, support), probabilities)

    def _reset_to_terms(self) -> None:
        self.subsites_, self.histologies_ = list_codes(self.code_book)
        self.vectorizer_, self.evidence_columns_ = None, np.zeros(0, dtype=np.int64)
        self.labeled_classes_ = []
        self.coefs_: list[np.ndarray] = []

    def _read_terms(self, reports: Reports) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
        """Yield each chunk's evidence, and each task's log-probabilities from the terms alone."""
        reader = get_reader(self.lexicon, self.code_book)
        space = CodeSpace(self.subsites_, self.histologies_, self.code_book)
        mappings = [
            map_codes_to_classes(name, classes, self.subsites_, self.histologies_)
            for name, classes in zip(self.tasks_.names, self.tasks_.classes, strict=True)
        ]
        numbers = np.array([int(code[:4]) for code in self.histologies_])
        for annotations in reader.iter_annotations(reports.texts):
            evidence = space.collect_evidence(annotations, reader.index)
            subsites, histologies = space.compute_probabilities(evidence)
            is_best = numbers == numbers[_find_best_type(histologies, numbers)][:, None]
            sides = np.eye(_SIDE_MASK_COUNT)[evidence.sides]
            sources = {
                "subsite": subsites,
                "histology": histologies,
                "behavior": histologies * is_best,
                "laterality": sides,
            }
            absence = np.exp(-_ABSENCE_RATE * evidence.histologies.max(axis=1))
            log_proba = []
            for (source, mapping), size in zip(mappings, self.tasks_.sizes, strict=True):
                if source is None or mapping is None:
                    log_proba.append(np.full((len(sides), size), -np.log(size), dtype=np.float32))
                    continue
                proba = sources[source] @ mapping
                proba /= np.maximum(proba.sum(axis=1, keepdims=True), _MIN_PROBABILITY)
                if source in ("subsite", "histology"):  # for a class such as "not cancer"
                    proba += np.outer(absence, mapping.sum(axis=0) == 0)
                floor = _MIN_SIDE_PROBABILITY if source == "laterality" else _MIN_PROBABILITY
                log_proba.append(log_softmax(np.log(proba + floor), axis=1).astype(np.float32))
            features = np.minimum(np.column_stack([*evidence[:-1], sides]), 1).astype(np.float32)
            yield features, log_proba

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags


def _find_best_type(histologies: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Return a column of each row's most probable histology, summed over its behaviors."""
    starts = np.flatnonzero(np.diff(numbers, prepend=0))
    return starts[np.add.reduceat(histologies, starts, axis=1).argmax(axis=1)]


def _merge_unlabeled(log_proba: np.ndarray, labeled: np.ndarray) -> np.ndarray:
    """Return the columns of the `labeled` classes, and one for all others, which share weights."""
    others = np.delete(log_proba, labeled, axis=1)
    merged = logsumexp(others, axis=1) if others.size else np.full(len(log_proba), -50.0)
    return np.column_stack([log_proba[:, labeled], merged])
