"""Decide which labels of a task are one class, and which are missing."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skpath._utils import normalize_column_name
from skpath.exceptions import InputError, warn
from skpath.icdo import (
    ITEM_CODE_NAMES,
    TOPOGRAPHY_CODES,
    infer_item,
    infer_task_kind,
    parse_code,
    standardize_label,
)

MIN_TEXT_LABEL_PATIENTS = 5
"""Among codes, other text is a class only if this many patients have it. Else it is a note."""

MIN_TEXT_LABEL_REPORTS = 25
"""The same limit where no ID repeats, so that the rows of a note may all be one patient's."""

_ICD10_PATTERN = re.compile(r"(?i)[A-Z] ?[0-9]{2}(?:\.?[0-9]{1,2})?")
# Labels that cannot identify anyone, and so are classes however rare they are.
_SAFE_LABEL_PATTERN = re.compile(
    r"(?i).{1,2}|[0-9].{2}|other|rare|benign|normal|negative|no"
    r"|no[nt]?[ _-]?(?:a )?(?:cancer|tumou?r|malignant|malignancy|reportable|applicable)"
)
_TOPOGRAPHY_TASKS = ("site", "subsite", "primarysite", "topography")


@dataclass
class LabelColumn:
    """One task's labels, factorized.

    Attributes
    ----------
    indices : ndarray of int
        Each row's index in `labels`; -1 for a null.
    labels : list
        The distinct labels, as given.
    standard : list of str or None
        The standard spelling of each; None for a missing one.
    """

    task: Hashable
    indices: np.ndarray
    labels: list[Any]
    standard: list[str | None]

    @property
    def counts(self) -> np.ndarray:
        """The number of rows of each label."""
        return np.bincount(self.indices + 1, minlength=len(self.labels) + 1)[1:]

    @property
    def keys(self) -> list[str | None]:
        """A key for each label that is equal within a class. A bare histology stands for /3."""
        return [text and _compute_class_key(text) for text in self.standard]

    def count_behaviors(self) -> Counter[str | None]:
        """Count the rows of each behavior digit; None counts the histologies without one."""
        behaviors: Counter[str | None] = Counter()
        for code, count in zip(map(parse_code, self.standard), self.counts.tolist(), strict=True):
            if code and code.kind == "histology":
                behaviors[code.behavior] += count
        return behaviors

    def drop(self, label_mask: Sequence[bool], cause: str) -> None:
        """Make the labels in `label_mask` missing, and warn of their rows."""
        if any(label_mask):
            rows = np.append(label_mask, False)[self.indices]
            message = f"Task {self.task!r} is read as missing in {{rows}}: {cause}"
            warn(message, column=self.task, rows=rows)
            for index in np.flatnonzero(label_mask):
                self.standard[index] = None


def standardize_labels(values: Any, task: Hashable, patients: np.ndarray | None = None) -> Any:
    """Convert one task's labels to their standard spellings, with the classes that `fit` finds.

    Parameters
    ----------
    values : array-like of shape (n_reports,)
        The labels.
    task : hashable
        The task's name, which identifies laterality, behavior and grade.
    patients : ndarray of int, optional
        `Reports.patients`. By default, each row counts as a patient.

    Returns
    -------
    labels : Series of str or None
        Such as "C50.9", "8500/2" or "2", with the index of a Series. Notes, ICD-10 sites and
        histologies that lack the others' behavior digit are None, with a warning.
    """
    series = values if isinstance(values, pd.Series) else pd.Series(list(values), dtype=object)
    column = factorize_labels(series, task)
    drop_invalid_labels(column, patients)
    spellings = choose_spellings(column, column.standard)
    labels = np.array([*map(spellings.get, column.keys), None], dtype=object)
    return pd.Series(labels[column.indices], series.index, object, series.name)


def factorize_labels(values: pd.Series, task: Hashable) -> LabelColumn:
    """Validate the types of `values`, and standardize each distinct label."""
    try:
        indices, distinct = pd.factorize(values)
    except TypeError:
        raise InputError(
            f"Task {task!r} holds lists; a report has one label per task.", column=task
        ) from None
    labels = [label.item() if isinstance(label, np.generic) else label for label in distinct]
    if invalid := [index for index, label in enumerate(labels) if not _is_label(label)]:
        raise InputError(
            f"Unknown label type in task {task!r}, {{rows}}: labels are text or whole numbers, "
            "not continuous values or other objects.",
            column=task,
            rows=np.isin(indices, invalid),
        )
    standard = [standardize_label(label, task) for label in labels]
    if infer_task_kind(text for text in standard if text and text.casefold() != "none"):
        standard = [None if text and text.casefold() == "none" else text for text in standard]
    return LabelColumn(task, indices, labels, standard)


def drop_invalid_labels(column: LabelColumn, patients: np.ndarray | None) -> None:
    """Make missing what must not be trained on: ICD-10 sites, ambiguous histologies and notes."""
    if normalize_column_name(column.task) in _TOPOGRAPHY_TASKS and _has_codes(column):
        column.drop(
            [_is_icd10(text) and text not in TOPOGRAPHY_CODES for text in column.standard],
            "the code is no ICD-O-3 topography. If it is ICD-10, recode it to the primary site.",
        )
    drop_bare_histologies(column)
    if _has_codes(column):
        min_count, unit = MIN_TEXT_LABEL_PATIENTS, "patients"
        if patients is None or pd.Series(patients).is_unique:
            patients = np.arange(len(column.indices))
            min_count, unit = MIN_TEXT_LABEL_REPORTS, "reports"
        column.drop(
            _find_notes(column, patients, min_count),
            f"the label is no code, and fewer than {min_count} {unit} have it.",
        )


def drop_bare_histologies(column: LabelColumn) -> None:
    """Make a histology without behavior missing, if most have one and they are not all /3."""
    behaviors = column.count_behaviors()
    if behaviors.keys() - {None, "3"} and 2 * behaviors[None] <= behaviors.total():
        codes = map(parse_code, column.standard)
        column.drop(
            [bool(code and code.kind == "histology" and not code.behavior) for code in codes],
            "the histology has no behavior digit, and the others do. Add it, as in 8500/3.",
        )


def choose_spellings(column: LabelColumn, spellings: Sequence[Any]) -> dict[str | None, Any]:
    """Map each class key to the most frequent of its `spellings`; the first wins a tie."""
    counts: dict[str | None, Counter[Any]] = {}
    for key, spelling, count in zip(column.keys, spellings, column.counts.tolist(), strict=True):
        if key is not None:
            counts.setdefault(key, Counter())[spelling] += count
    return {key: counter.most_common(1)[0][0] for key, counter in counts.items()}


def _compute_class_key(text: str) -> str:
    if code := parse_code(text):
        return code.format(with_behavior=code.behavior != "3")
    # Letter case may distinguish short symbols, such as "a" and "A", but not words.
    return " ".join(text.casefold().split()) if len(text) > 2 else text


def _is_label(label: object) -> bool:
    return isinstance(label, str | int) or (isinstance(label, float) and label.is_integer())


def _is_icd10(text: str | None) -> bool:
    return text is not None and _ICD10_PATTERN.fullmatch(text) is not None


def _is_code(text: str, task: Hashable) -> bool:
    item = infer_item(task)
    return text in ITEM_CODE_NAMES[item] if item else parse_code(text) is not None


def _has_codes(column: LabelColumn) -> bool:
    """Return whether most labeled rows are codes, or most distinct labels."""
    is_labeled = np.array([text is not None for text in column.standard], dtype=bool)
    is_code = np.array([_is_code(text, column.task) for text in column.standard if text], bool)
    counts = column.counts[is_labeled]
    return bool(2 * counts[is_code].sum() > counts.sum() or 2 * is_code.sum() > len(is_code))


def _find_notes(column: LabelColumn, patients: np.ndarray, min_count: int) -> list[bool]:
    keys = [
        None
        if not text
        or _is_code(text, column.task)
        or _is_icd10(text)
        or _SAFE_LABEL_PATTERN.fullmatch(text)
        else key
        for text, key in zip(column.standard, column.keys, strict=True)
    ]
    if not any(keys):
        return [False] * len(keys)
    row_keys = np.array([*keys, None], dtype=object)[column.indices]
    patient_counts = pd.Series(patients).groupby(row_keys).nunique().to_dict()
    return [key is not None and patient_counts[key] < min_count for key in keys]
