"""Select the columns that `skpath train` learns."""

from collections.abc import Sequence

import pandas as pd

from skpath._validation import COLUMNS
from skpath.exceptions import InputError
from skpath.icdo import infer_task_kind
from skpath.io import TASKS

_TASK_KINDS = {"site": "subsite", "subsite": "subsite", "histology": "histology"}
_MAX_LABEL_COUNT = 30  # Laterality, behavior and grade have a few codes each.


def select_tasks(
    labels: pd.DataFrame, requested: Sequence[str]
) -> tuple[list[str], dict[str, str]]:
    """Return the tasks, and the reason why each other column named in `TASKS` is ignored."""
    if inputs := [name for name in requested if name in COLUMNS]:
        message = f"--task names {inputs[0]}, which is an input. Name a column of codes."
        raise InputError(message, column=inputs[0])
    if requested:
        return list(requested), {}
    reasons = {name: _get_rejection_reason(labels[name]) for name in TASKS if name in labels}
    rejected = {name: reason for name, reason in reasons.items() if reason}
    if len(rejected) == len(reasons):
        raise InputError(
            f"There are no codes to learn{format_rejections(rejected)}. Name their column with "
            f"--task, or map it to one of {', '.join(TASKS)} with --column. With no codes at all, "
            "give only --code-book."
        )
    return [name for name in reasons if name not in rejected], rejected


def format_rejections(rejected: dict[str, str]) -> str:
    """Format the reasons of `select_tasks` as the end of a sentence."""
    return "".join(f"; {name} {reason}" for name, reason in rejected.items())


def _get_rejection_reason(column: pd.Series) -> str:
    """Return why `column` is not the task of its name, or "": a ``site`` is often a hospital."""
    labels = column.dropna().unique()
    if not len(labels):
        return "is empty"
    if kind := _TASK_KINDS.get(str(column.name)):
        return "" if infer_task_kind(labels) == kind else "holds no ICD-O-3 codes"
    return "" if len(labels) <= _MAX_LABEL_COUNT else f"has {len(labels):,} different values"
