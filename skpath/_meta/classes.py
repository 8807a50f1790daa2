"""Match the tasks and classes of a sub-estimator to those of its meta-estimator."""

from dataclasses import replace

import numpy as np

from skpath._validation import MISSING, Tasks, match_tasks, merge_classes

UNKNOWN_CLASS_LOG_PROBA = -30.0
"""The log-probability of a class that a sub-estimator rules out or does not know."""


def match_classes(target: Tasks, source: Tasks) -> list[tuple[int, np.ndarray]]:
    """Return, for each task of `target`, its index in `source` and the source classes' indices.

    Labels match in any spelling. A class that `target` lacks has the index `MISSING`.
    """
    matches = []
    for name, classes, task in zip(
        target.names, target.classes, match_tasks(target, source), strict=True
    ):
        index_by_label = {label: index for index, label in enumerate(classes.tolist())}
        indices = np.array([index_by_label.get(label, MISSING) for label in source.classes[task]])
        if MISSING in indices:
            union, (in_target, in_source) = merge_classes(name, classes, source.classes[task])
            mapping = np.full(len(union) + 1, MISSING)
            mapping[in_target[in_target != MISSING]] = np.flatnonzero(in_target != MISSING)
            indices = np.where(indices == MISSING, mapping[in_source], indices)
        matches.append((task, indices))
    return matches


def align_log_proba(log_proba: list[np.ndarray], source: Tasks, target: Tasks) -> list[np.ndarray]:
    """Reorder tasks and classes from those of `source` to those of `target`."""
    aligned = []
    for (task, indices), size in zip(match_classes(target, source), target.sizes, strict=True):
        scores = log_proba[task]
        if not np.array_equal(indices, np.arange(size)):
            # The extra column receives `MISSING`. Of two spellings of a class, the larger stays.
            columns = np.full((size + 1, len(scores)), -np.inf, np.float32)
            for index, column in zip(indices, scores.T, strict=True):
                np.maximum(columns[index], column, out=columns[index])
            scores = np.nan_to_num(columns[:-1].T, neginf=UNKNOWN_CLASS_LOG_PROBA)
        aligned.append(scores)
    return aligned


def extend_tasks(tasks: Tasks, labels: np.ndarray, other: Tasks) -> tuple[Tasks, np.ndarray]:
    """Add the classes of `other` to `tasks`, and renumber `labels`."""
    classes, columns = [], []
    for task, other_task in enumerate(match_tasks(tasks, other)):
        union, (indices, _) = merge_classes(
            tasks.names[task], tasks.classes[task], other.classes[other_task]
        )
        classes.append(union)
        columns.append(np.append(indices, MISSING)[labels[:, task]])
    return replace(tasks, classes=classes), np.stack(columns, axis=1)
