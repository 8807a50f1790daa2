"""Fit and call the classifiers inside other estimators, always matching classes by label.

A sub-estimator is a classifier, possibly at the end of a `Pipeline`, inside a search, or in a
`FrozenEstimator`. Another library's classifier is used through `ClassifierAdapter`.
"""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.callback import CallbackContext
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skpath._meta.adapter import ClassifierAdapter
from skpath._meta.classes import align_log_proba, extend_tasks
from skpath._meta.routing import fit_with_weights, is_search
from skpath._validation import (
    Reports,
    Tasks,
    apply_in_chunks,
    check_reports,
)
from skpath.base import ReportClassifier
from skpath.exceptions import InputError


def unwrap_classifier(model: Any, name: str = "The model") -> tuple[list[Any], ReportClassifier]:
    """Return the transformers in front of the classifier in `model`, and that classifier."""
    transformers, final = _unwrap(model, name)
    if isinstance(final, ReportClassifier):
        return transformers, final
    if not (hasattr(final, "get_params") and hasattr(final, "predict_proba")):
        raise InputError(
            f"{name} must be a skpath classifier or a scikit-learn text classifier with "
            f"predict_proba; got {type(final).__name__}."
        )
    return [], ClassifierAdapter.wrap(model)


def _unwrap(model: Any, name: str) -> tuple[list[Any], Any]:
    if isinstance(model, Pipeline):
        inner_steps, final = _unwrap(model.steps[-1][1], name)
        steps = [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
        return [*steps, *inner_steps], final
    if isinstance(model, FrozenEstimator):
        return _unwrap(model.estimator, name)
    if is_search(model):
        if not model.refit:
            raise InputError(f"{name} is a search that keeps no classifier; set its refit.")
        return _unwrap(getattr(model, "best_estimator_", model.estimator), name)
    return [], model


def is_frozen(model: Any) -> bool:
    """Return whether the classifier in `model` is in a `FrozenEstimator`."""
    if isinstance(model, Pipeline):
        return is_frozen(model.steps[-1][1])
    return isinstance(model, FrozenEstimator)


def apply_transformers(transformers: list[Any], reports: Reports) -> Reports:
    """Return the reports that the classifier of a pipeline receives.

    Each step gets the whole output of the previous one, as in `Pipeline`, so a step may set IDs
    or add columns. The index, `positions` and `weights` are kept. Limits are not checked.
    """
    if not transformers or not len(reports):
        return reports
    X = reports.frame
    for step in transformers:
        X = step.transform(X)
    output = check_reports(X, limits=False)
    if len(output) != len(reports):
        raise InputError(
            f"The steps in front of the classifier returned {len(output)} rows for "
            f"{len(reports)} reports; a step must return one row for each."
        )
    frame = output.frame.set_axis(reports.frame.index)
    return replace(output, frame=frame, positions=reports.positions, weights=reports.weights)


def fit_subestimator(
    model: Any,
    frame: pd.DataFrame,
    tasks: Tasks,
    labels: np.ndarray,
    seed: int | None = None,
    sample_weight: np.ndarray | None = None,
    callback_context: CallbackContext | None = None,
) -> Any:
    """Fit a clone of `model`. `seed` replaces every `random_state` in it that is None."""
    if isinstance(model, FrozenEstimator):
        return model
    estimator = clone(model)
    if seed is not None:
        unseeded = sorted(
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        )
        estimator.set_params(**{name: seed + index for index, name in enumerate(unseeded)})
    if not isinstance(_unwrap(estimator, "The model")[1], ReportClassifier):
        if is_frozen(estimator):
            return estimator
        estimator = ClassifierAdapter(estimator)
    with (
        callback_context.propagate_callback_context(estimator)
        if callback_context
        else nullcontext()
    ):
        weights = None if is_frozen(estimator) else sample_weight
        return fit_with_weights(estimator, frame, tasks.decode_labels(labels), weights)


def predict_subestimator(
    model: Any, reports: Reports, tasks: Tasks
) -> tuple[list[np.ndarray], np.ndarray | None]:
    """Return a sub-estimator's log-probabilities over the classes of `tasks`, and embeddings."""
    transformers, classifier = unwrap_classifier(model)
    log_proba, embeddings = classifier.predict_with_embeddings(
        apply_transformers(transformers, reports)
    )
    return align_log_proba(log_proba, classifier.tasks_, tasks), embeddings


def predict_subestimator_log_proba(
    model: Any, reports: Reports, tasks: Tasks, mask: np.ndarray | None = None
) -> list[np.ndarray]:
    """Return the log-probabilities of `predict_subestimator` for the rows in `mask`, in chunks."""
    transformers, classifier = unwrap_classifier(model)
    if mask is not None and not mask.all():
        reports = reports.take(np.flatnonzero(mask))
    reports = apply_transformers(transformers, reports)

    def predict(chunk: Reports) -> list[np.ndarray]:
        return align_log_proba(classifier.compute_log_proba(chunk), classifier.tasks_, tasks)

    if classifier.can_predict_in_chunks():
        return apply_in_chunks(predict, reports)
    return predict(reports)


def add_frozen_classes(tasks: Tasks, labels: np.ndarray, model: Any) -> tuple[Tasks, np.ndarray]:
    """Add the classes that frozen classifiers in `model` know and `y` lacks, and renumber."""
    for classifier in _iter_frozen_classifiers(model):
        check_is_fitted(classifier, msg="Fit the estimator before putting it in FrozenEstimator.")
        tasks, labels = extend_tasks(tasks, labels, classifier.tasks_)
    return tasks, labels


def _iter_frozen_classifiers(model: Any) -> Iterator[ReportClassifier]:
    classifier = unwrap_classifier(model)[1]
    if is_frozen(model):
        yield classifier
        return
    for template in classifier.get_subestimator_templates():
        yield from _iter_frozen_classifiers(template)
