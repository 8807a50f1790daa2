"""The `class_weight` parameter."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from skpath._utils import check_choice, check_number
from skpath._validation.labels import MISSING, Tasks
from skpath.exceptions import InputError, warn
from skpath.icdo import standardize_label

_EXPONENTS = {None: 0.0, "sqrt": 0.5, "balanced": 1.0}


def count_classes(
    tasks: Tasks, labels: np.ndarray, sample_weight: np.ndarray | None = None
) -> list[np.ndarray]:
    """Count the reports of each class, or sum their weights, for each task."""
    return [
        np.bincount(column - MISSING, sample_weight, minlength=size + 1)[1:]
        for column, size in zip(labels.T, tasks.sizes, strict=True)
    ]


def compute_class_weights(
    class_weight: Any, tasks: Tasks, labels: np.ndarray, sample_weight: np.ndarray | None = None
) -> list[np.ndarray]:
    """Return each task's class weights. The named options have a mean of 1 over the reports."""
    if isinstance(class_weight, Mapping):
        return _look_up_weights(class_weight, tasks)
    check_choice("class_weight, unless it is a dict,", class_weight, _EXPONENTS)
    counts = count_classes(tasks, labels, sample_weight)
    return [_balance_counts(count, _EXPONENTS[class_weight]) for count in counts]


def _balance_counts(counts: np.ndarray, exponent: float) -> np.ndarray:
    """Return weights proportional to ``counts ** -exponent``. An absent class has weight 1."""
    weights = np.ones(len(counts))
    if (is_present := counts > 0).any():
        scores = counts[is_present] ** -exponent
        weights[is_present] = scores * counts.sum() / (scores @ counts[is_present])
    return weights


def _look_up_weights(class_weight: Mapping[Any, Any], tasks: Tasks) -> list[np.ndarray]:
    is_nested = all(isinstance(value, Mapping) for value in class_weight.values())
    if not is_nested and len(tasks.names) > 1:
        raise InputError(
            "With several tasks, a {parameter} dict is {task: {label: weight}}.",
            parameter="class_weight",
        )
    by_task = class_weight if is_nested else {tasks.names[0]: class_weight}
    if unknown_tasks := [name for name in by_task if name not in tasks.names]:
        raise InputError(
            f"{{parameter}} names the tasks {unknown_tasks}, but y has {tasks.names}.",
            parameter="class_weight",
        )
    weights = []
    for name, classes in zip(tasks.names, tasks.classes, strict=True):
        by_label = by_task.get(name, {})
        _check_labels(by_label, classes.tolist(), name)
        for weight in by_label.values():
            check_number("A weight in class_weight", weight, "(0, inf)")
        weights.append(np.array([by_label.get(label, 1.0) for label in classes.tolist()], float))
    return weights


def _check_labels(weights: Mapping[Any, Any], classes: list[Any], task: Hashable) -> None:
    """Raise for a label in another spelling. An absent one is valid: a fold may lack a code."""
    absent = weights.keys() - classes
    standard_classes = {standardize_label(label, task) for label in classes}
    if any(standardize_label(label, task) in standard_classes for label in absent):
        raise InputError(
            f"{{parameter}} spells a label of task {task!r} otherwise than y does; "
            "check their type and spelling.",
            parameter="class_weight",
            column=task,
        )
    if weights and len(absent) == len(weights):
        warn(
            f"{{parameter}} has no effect on task {task!r}: it names none of the training labels.",
            parameter="class_weight",
            column=task,
        )
