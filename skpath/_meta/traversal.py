"""Implement the protocol of `ReportClassifier` from the classifiers that a model holds."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skpath._meta.classes import match_classes
from skpath._meta.routing import is_stateless
from skpath._meta.subestimators import apply_transformers, unwrap_classifier
from skpath._validation import MISSING, Reports, Tasks
from skpath.base import ContextScope, ReportClassifier, TokenAttributions


class MetaClassifier(ReportClassifier):
    """A classifier whose vocabulary, context scope and evidence are its sub-estimators'."""

    def get_vocabulary(self) -> set[str] | None:
        vocabularies = [
            vocabulary
            for model in self.get_subestimators()
            if (vocabulary := unwrap_classifier(model)[1].get_vocabulary()) is not None
        ]
        return set().union(*vocabularies) if vocabularies else None

    def get_context_scope(self) -> ContextScope:
        is_fitted = "tasks_" in vars(self)
        models = self.get_subestimators() if is_fitted else self.get_subestimator_templates()
        return max(map(get_context_scope, models), default=ContextScope.OWN)

    def find_rows_without_context(self, reports: Reports) -> np.ndarray:
        masks = [
            classifier.find_rows_without_context(inputs)
            for classifier, inputs in self._iter_context_models(reports)
        ]
        return np.any([np.zeros(len(reports), dtype=bool), *masks], axis=0)

    def find_ignored_rows(self, reports: Reports) -> np.ndarray:
        masks = [
            classifier.find_ignored_rows(inputs)
            for classifier, inputs in self._iter_context_models(reports)
        ]
        if len(masks) < len(self.get_subestimators()):  # the others read every report
            return np.zeros(len(reports), dtype=bool)
        return np.all(masks, axis=0)

    def can_predict_in_chunks(self) -> bool:
        # A step in front of a context model may combine any rows into a tumor.
        return all(
            classifier.can_predict_in_chunks()
            and (
                classifier.get_context_scope() is ContextScope.OWN or all(map(is_stateless, steps))
            )
            for steps, classifier in map(unwrap_classifier, self.get_subestimators())
        )

    def _iter_context_models(self, reports: Reports) -> Iterator[tuple[ReportClassifier, Reports]]:
        """Yield each sub-estimator that reads context, with its input."""
        for transformers, classifier in map(unwrap_classifier, self.get_subestimators()):
            if classifier.get_context_scope() is not ContextScope.OWN:
                yield classifier, apply_transformers(transformers, reports)

    def _count_subtasks(self) -> int | None:
        return None


def iter_classifiers(model: Any) -> Iterator[ReportClassifier]:
    """Yield the classifier in a fitted model, and every classifier inside that one."""
    classifier = unwrap_classifier(model)[1]
    yield classifier
    for subestimator in classifier.get_subestimators():
        yield from iter_classifiers(subestimator)


def get_context_scope(model: Any) -> ContextScope:
    """Return the context scope of the classifier in `model`."""
    return unwrap_classifier(model)[1].get_context_scope()


def compute_subestimator_attributions(
    model: Any, texts: list[str], tasks: Tasks, class_indices: np.ndarray, alone: bool
) -> TokenAttributions:
    """Return the attributions of a sub-estimator, whose tasks and classes may not be `tasks`."""
    classifier = unwrap_classifier(model)[1]
    matches = match_classes(tasks, classifier.tasks_)
    inner_indices = np.full((len(texts), len(classifier.tasks_.names)), MISSING)
    for task, (inner_task, indices) in enumerate(matches):
        mapping = np.full(tasks.sizes[task] + 1, MISSING)
        mapping[indices[indices != MISSING]] = np.flatnonzero(indices != MISSING)
        inner_indices[:, inner_task] = mapping[class_indices[:, task]]
    task_indices = [inner_task for inner_task, _ in matches]
    tokens, offsets, probabilities = classifier.compute_token_attributions(
        texts, inner_indices, alone
    )
    return TokenAttributions(tokens[:, task_indices], offsets, probabilities[:, task_indices])
