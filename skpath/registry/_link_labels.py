"""Convert a registry's labels, and a classifier's probabilities, to IARC's groups."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from skpath._validation import Tasks
from skpath.icdo import infer_item, infer_task_kind, standardize_label
from skpath.registry._iarc import (
    HISTOLOGY_GROUPS,
    SYSTEMIC_GROUPS,
    get_histology_group,
    get_site_group,
    get_systemic_group,
)
from skpath.registry._link_evidence import COLUMN_BY_VALUE, ORIGIN, VALUES

_SIDE_BY_CODE: dict[str | None, str] = {"1": "right", "2": "left"}


def group_labels(tasks: Tasks, labels: np.ndarray) -> pd.DataFrame:
    """Return those of ``site``, ``histology`` and ``laterality`` that `labels` has, as groups.

    A group is named by one of its codes. Other labels are None.
    """
    converters: dict[str, Callable[[object], str | None]] = {
        "site": lambda label: group if (group := get_site_group(label)) in VALUES else None,
        "histology": _get_group_code,
        "laterality": _get_side_code,
    }
    columns = {
        name: np.array([*map(converters[name], tasks.classes[task]), None])[labels[:, task]]
        for name, task in _find_tasks(tasks).items()
    }
    return pd.DataFrame(columns, dtype=object).dropna(axis=1, how="all")


def group_probabilities(tasks: Tasks, probabilities: list[np.ndarray]) -> np.ndarray:
    """Sum the probabilities of each task's classes into the columns of `VALUES`."""
    grouped = np.zeros((len(probabilities[0]), len(VALUES)))
    task_indices = _find_tasks(tasks)

    def add_task(name: str, get_value: Callable[[object], object], scale: np.ndarray | int) -> None:
        if name in task_indices:
            task = task_indices[name]
            values = map(get_value, tasks.classes[task])
            columns = np.array([COLUMN_BY_VALUE.get(value, -1) for value in values])
            grouped[:] += scale * probabilities[task] @ (columns[:, None] == np.arange(len(VALUES)))

    add_task("histology", get_histology_group, 1)
    add_task("histology", get_systemic_group, 1)
    add_task("laterality", lambda label: _SIDE_BY_CODE.get(_get_side_code(label)), 1)
    # A systemic cancer is its own origin, whatever its site.
    add_task("site", get_site_group, (1 - grouped[:, ORIGIN].sum(axis=1, keepdims=True)).clip(0))
    return grouped


def _find_tasks(tasks: Tasks) -> dict[str, int]:
    """Return the index of the first task of each kind."""
    indices: dict[str, int] = {}
    for index, (name, classes) in enumerate(zip(tasks.names, tasks.classes, strict=True)):
        if kind := infer_task_kind(classes):
            indices.setdefault("site" if kind == "subsite" else kind, index)
        elif infer_item(name) == "laterality":
            indices.setdefault("laterality", index)
    return indices


def _get_group_code(label: object) -> str | None:
    if group := get_histology_group(label):
        return HISTOLOGY_GROUPS[group]
    return SYSTEMIC_GROUPS.get(get_systemic_group(label) or "")


def _get_side_code(label: object) -> str | None:
    code = standardize_label(label, "laterality")
    return code if code in _SIDE_BY_CODE else None
