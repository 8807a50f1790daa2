"""Read what `AutoCoder` needs to know of a fitted estimator, through its protocol."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from skpath._meta import apply_transformers, is_frozen, iter_classifiers, unwrap_classifier
from skpath._validation import Reports, Tasks, align_labels, match_tasks
from skpath.base import ReportClassifier
from skpath.exceptions import InputError, warn
from skpath.icdo import CodeBook
from skpath.terminology import Lexicon


def find_code_book(model: Any) -> CodeBook | None:
    """Return the first code book among the parameters of the classifiers in `model`."""
    return _find_parameter(model, CodeBook)


def find_lexicon(model: Any) -> Lexicon | None:
    """Return the first lexicon among the parameters of the classifiers in `model`."""
    return _find_parameter(model, Lexicon)


def takes_lexicon(classifier: ReportClassifier) -> bool:
    """Return whether `classifier` has the parameter `lexicon`, and so reads terms itself."""
    return "lexicon" in classifier.get_params(deep=False)


def find_unlabeled_classes(model: Any, tasks: Tasks, labels: np.ndarray) -> list[np.ndarray]:
    """Return each task's classes that neither `labels` nor a frozen part's fit had."""
    masks = [
        np.isin(np.arange(size), column) for size, column in zip(tasks.sizes, labels.T, strict=True)
    ]
    for classifier, _ in _iter_frozen_parts(model):
        record = classifier.get_training_record()
        labeled = record.tasks if record else classifier.tasks_
        for task, other_task in enumerate(match_tasks(tasks, labeled)):
            classes = pd.Series(tasks.classes[task], name=tasks.names[task])
            ((_, (indices, others)),) = align_labels(classes, labeled.classes[other_task]).values()
            masks[task] |= np.isin(indices, others)
    return [np.flatnonzero(~mask) for mask in masks]


def overlaps_frozen_parts(model: Any, reports: Reports) -> bool:
    """Return whether a frozen part of `model` was fitted on `reports`."""
    return any(
        record.overlaps(apply_transformers(transformers, reports).texts)
        for classifier, transformers in _iter_frozen_parts(model)
        if (record := classifier.get_training_record())
    )


def check_frozen_parts(model: Any, reports: Reports) -> None:
    """Raise `InputError` if a frozen part of `model` was fitted on the calibration `reports`."""
    if overlaps_frozen_parts(model, reports):
        raise InputError(
            "The model in FrozenEstimator was fitted on reports of {parameter}, so calibrating on "
            "them would overstate its accuracy. Calibrate on other patients, or remove "
            "FrozenEstimator so that AutoCoder holds some out.",
            parameter="X",
        )
    if not is_frozen(model) and any(
        classifier.get_training_record() is None for classifier, _ in _iter_frozen_parts(model)
    ):
        warn(
            "A part of {parameter} is in FrozenEstimator, with no record of its training reports. "
            "If it was fitted on any patient of X, target_accuracy is not guaranteed: unfreeze it, "
            "or fit the whole estimator and calibrate it frozen, on other patients.",
            parameter="estimator",
        )


def _find_parameter[T](model: Any, parameter_type: type[T]) -> T | None:
    values = (
        value
        for classifier in iter_classifiers(model)
        for value in classifier.get_params(deep=False).values()
    )
    return next((value for value in values if isinstance(value, parameter_type)), None)


def _iter_frozen_parts(model: Any) -> Iterator[tuple[ReportClassifier, list[Any]]]:
    """Yield each frozen classifier in a fitted model, with all transformers in front of it."""
    transformers, classifier = unwrap_classifier(model)
    if is_frozen(model):
        yield classifier, transformers
    for subestimator in classifier.get_subestimators():
        for part, inner_transformers in _iter_frozen_parts(subestimator):
            yield part, [*transformers, *inner_transformers]
