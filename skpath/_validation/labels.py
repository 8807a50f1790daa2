"""Validate `y`, and convert between labels and class indices."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from skpath._validation.frames import check_index_order, is_frame, mark_generated_index, to_pandas
from skpath._validation.reports import Reports
from skpath._validation.spellings import (
    LabelColumn,
    choose_spellings,
    drop_bare_histologies,
    drop_invalid_labels,
    factorize_labels,
)
from skpath.exceptions import InputError, warn

MISSING = -1
"""The class index of a missing label."""

Layout = Literal["column", "array", "frame"]

# The key in `attrs` of a `y` from `Tasks.decode_labels`. Its classes were settled on all training
# rows, so an inner estimator must not drop one for being rare in its own rows.
_VALIDATED = "skpath_validated_labels"


class _ValidatedLabelArray(np.ndarray):
    """A 2-D `y` from `Tasks.decode_labels`, which has no `attrs` to hold `_VALIDATED`."""


@dataclass(frozen=True)
class Tasks:
    """The structure of a training `y`: the tasks' names, their sorted classes, and its layout."""

    names: list[Hashable]
    classes: list[np.ndarray]
    layout: Layout

    @property
    def sizes(self) -> list[int]:
        return [len(classes) for classes in self.classes]

    def unwrap(self, per_task: Sequence[Any]) -> Any:
        """Return the item itself for one task and a list for several, as scikit-learn does."""
        return per_task[0] if len(per_task) == 1 else list(per_task)

    def decode(self, class_indices: Sequence[np.ndarray], index: pd.Index | None = None) -> Any:
        """Convert each task's class indices to labels, in the layout of `y`."""
        columns = [
            classes[indices] for classes, indices in zip(self.classes, class_indices, strict=True)
        ]
        if self.layout == "column":
            return columns[0]
        if self.layout == "frame":
            return pd.DataFrame(dict(zip(self.names, columns, strict=True)), index=index)
        has_one_dtype = len({column.dtype for column in columns}) == 1
        return np.stack(columns, axis=1, dtype=None if has_one_dtype else object)

    def decode_labels(self, class_indices: np.ndarray) -> Any:
        """Convert (reports, tasks) class indices, or `MISSING`, to an inner estimator's `y`."""
        columns = {
            name: np.append(classes.astype(object), np.array([None]))[column]
            for name, classes, column in zip(self.names, self.classes, class_indices.T, strict=True)
        }
        frame = mark_generated_index(pd.DataFrame(columns, dtype=object))
        frame.attrs[_VALIDATED] = True
        if self.layout == "column":
            return frame.iloc[:, 0]
        return frame if self.layout == "frame" else frame.to_numpy().view(_ValidatedLabelArray)


def encode_labels(y: Any, reports: Reports | int) -> tuple[Tasks, np.ndarray]:
    """Validate a training `y`. Return its tasks and its class indices, of shape (reports, tasks).

    `reports` is the validated `X`, or only its length. The spellings of a label are one class,
    named by the most frequent of them.
    """
    columns, layout = _split_tasks(y, "y")
    report_count, patients = reports, None
    if isinstance(reports, Reports):
        check_index_order(reports.frame, y)
        report_count, patients = len(reports), reports.patients
    is_validated = isinstance(y, _ValidatedLabelArray) or _VALIDATED in getattr(y, "attrs", ())
    task_classes, task_indices = [], []
    for task, values in columns.items():
        if len(values) != report_count:
            raise InputError(
                f"X and y have inconsistent numbers of rows: {report_count} and {len(values)}.",
                parameter="y",
            )
        column = factorize_labels(values, task)
        if not is_validated:
            drop_invalid_labels(column, patients)
        classes, (indices,) = _encode_columns([column])
        if not len(classes):
            raise InputError(
                f"Task {task!r} has no label in any row; label it or remove it.", column=task
            )
        task_classes.append(classes)
        task_indices.append(indices)
    return Tasks(list(columns), task_classes, layout), np.stack(task_indices, axis=1)


def align_labels(y_true: Any, *others: Any) -> dict[Hashable, tuple[np.ndarray, list[np.ndarray]]]:
    """Encode `y_true` and other label sets (predictions, training labels) on shared classes.

    Frames are matched by column name, anything else by position. Returns, for each task of
    `y_true`, ``(classes, [class indices of y_true, and of each other])``, with `MISSING` for a
    missing label. A class has the spelling of the first set that has it. Lengths are not compared.
    """
    true_columns, layout = _split_tasks(y_true, "y_true")
    matched = [_match_columns(Tasks(list(true_columns), [], layout), other) for other in others]
    aligned = {}
    for task, values in true_columns.items():
        columns = [factorize_labels(v, task) for v in (values, *(other[task] for other in matched))]
        drop_bare_histologies(columns[0])
        _check_behavior_digits(columns)
        aligned[task] = _encode_columns(columns)
    return aligned


def merge_classes(task: Hashable, *class_lists: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the union of the classes of several models, and each list's indices in it.

    A class has the spelling of the first list that has it. A word for missing has `MISSING`.
    """
    return _encode_columns([factorize_labels(_convert_to_series(c), task) for c in class_lists])


def match_tasks(tasks: Tasks, other: Tasks) -> list[int]:
    """Return the index in `other` of each task: by name, or by position unless both are frames."""
    if all(name in other.names for name in tasks.names):
        return [other.names.index(name) for name in tasks.names]
    if len(other.names) == len(tasks.names) and not tasks.layout == other.layout == "frame":
        return list(range(len(other.names)))
    raise InputError(
        f"y has the tasks {tasks.names}, but the predictions have {other.names}.", parameter="y"
    )


def _match_columns(tasks: Tasks, y: Any) -> dict[Hashable, pd.Series]:
    columns, layout = _split_tasks(y, "y_pred")
    names = list(columns)
    indices = match_tasks(tasks, Tasks(names, [], layout))
    return {name: columns[names[index]] for name, index in zip(tasks.names, indices, strict=True)}


def _split_tasks(y: Any, name: str) -> tuple[dict[Hashable, pd.Series], Layout]:
    if y is None:
        cause = "This estimator requires {parameter} to be passed, but the target y is None."
    elif issparse(y):
        cause = "{parameter} is sparse; pass one column of labels for each task."
    elif is_frame(y):
        frame = to_pandas(y)
        if frame.shape[1]:
            return {task: frame[task] for task in frame.columns.tolist()}, "frame"
        cause = "{parameter} has no columns; pass one column of labels for each task."
    elif isinstance(y, pd.Series) or (hasattr(y, "to_frame") and not isinstance(y, pd.Index)):
        column = y if isinstance(y, pd.Series) else to_pandas(y.to_frame()).iloc[:, 0]
        return {"code" if y.name in (None, "") else y.name: column}, "column"
    else:
        cells = y if isinstance(y, np.ndarray) else np.asarray(y, dtype=object)
        if cells.ndim == 1:
            return {"code": _convert_to_series(cells)}, "column"
        if cells.ndim == 2 and cells.shape[1]:
            return {str(task): _convert_to_series(row) for task, row in enumerate(cells.T)}, "array"
        cause = f"{{parameter}} must be one column, or a column for each task; got {cells.shape}."
    raise InputError(cause, parameter=name)


def _convert_to_series(cells: np.ndarray) -> pd.Series:
    return pd.Series(cells, dtype=None if cells.dtype.kind in "biuf" else object)


def _encode_columns(columns: Sequence[LabelColumn]) -> tuple[np.ndarray, list[np.ndarray]]:
    spellings: dict[str | None, Any] = {}
    for column in columns:
        spellings = choose_spellings(column, column.labels) | spellings
    classes = sorted(set(spellings.values()), key=lambda label: (isinstance(label, str), label))
    index_of_class = {label: index for index, label in enumerate(classes)}
    index_of_key = {key: index_of_class[label] for key, label in spellings.items()}
    indices = [
        np.array([*(index_of_key.get(key, MISSING) for key in column.keys), MISSING])[
            column.indices
        ]
        for column in columns
    ]
    is_numeric = len({type(label) for label in classes}) == 1 and not isinstance(classes[0], str)
    return np.array(classes, dtype=None if is_numeric else object), indices


def _check_behavior_digits(columns: Sequence[LabelColumn]) -> None:
    """Warn if one label set has behavior digits throughout, not all /3, and another has none."""
    behaviors = [column.count_behaviors().keys() for column in columns]
    if {None} in behaviors and any(None not in digits and digits - {"3"} for digits in behaviors):
        warn(
            f"Task {columns[0].task!r} compares histologies with and without behavior digits, and "
            "one without counts as /3. To compare histologies alone, apply "
            "skpath.icdo.normalize_codes to both.",
            column=columns[0].task,
        )
