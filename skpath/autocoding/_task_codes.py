"""Interpret the classes of each task as a site, a histology, a behavior or a side."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from skpath._validation import Tasks
from skpath.icdo import infer_item, infer_task_kind, parse_code, standardize_label

_SIDES = {"1": "right", "2": "left"}


class TumorCodes(NamedTuple):
    """A report's codes, in the terms of `TermMatcher`. An absent one is ""."""

    sites: tuple[str, ...]
    histology: str
    behavior: str
    side: str

    @property
    def site(self) -> str:
        """The site of the first subsite task."""
        return self.sites[0] if self.sites else ""


def infer_roles(tasks: Tasks) -> list[str | None]:
    """Return "subsite", "histology", "behavior", "laterality", "grade" or None for each task."""
    return [
        infer_task_kind(classes.tolist()) or infer_item(name)
        for name, classes in zip(tasks.names, tasks.classes, strict=True)
    ]


def find_tasks(roles: list[str | None], *selected_roles: str) -> list[int]:
    """Return the indices of the tasks that have one of `selected_roles`."""
    return [task for task, role in enumerate(roles) if role in selected_roles]


def factorize_sites(tasks: Tasks) -> tuple[int | None, np.ndarray]:
    """Return the first subsite task, and an index of the site (C50) of each of its classes."""
    for task in find_tasks(infer_roles(tasks), "subsite"):
        return task, pd.factorize(format_classes(tasks, task, "subsite")[:-1])[0]
    return None, np.zeros(0, dtype=np.intp)


def format_classes(tasks: Tasks, task: int, part: str) -> np.ndarray:
    """Return one `part` of each class of `task`, or "". An extra "" is for `MISSING`."""
    parts = (_format_label(label, tasks.names[task], part) for label in tasks.classes[task])
    return np.array([*parts, ""], dtype=object)


def decode_tumor_codes(tasks: Tasks, class_indices: np.ndarray) -> list[TumorCodes]:
    """Convert class indices of shape (reports, tasks). A behavior task overrides 8500/2's digit."""
    roles = infer_roles(tasks)

    def decode_part(part: str, role: str) -> list[np.ndarray]:
        return [
            format_classes(tasks, task, part)[class_indices[:, task]]
            for task in find_tasks(roles, role)
        ]

    blank = np.full(len(class_indices), "", dtype=object)
    behaviors = decode_part("behavior", "behavior") + decode_part("digit", "histology")
    return [
        TumorCodes(tuple(dict.fromkeys(filter(None, sites))), histology, behavior, side)
        for histology, behavior, side, *sites in zip(
            *(
                columns[0] if columns else blank
                for columns in (
                    decode_part("histology", "histology"),
                    behaviors,
                    decode_part("laterality", "laterality"),
                )
            ),
            *decode_part("subsite", "subsite"),
            strict=True,
        )
    ]


def _format_label(label: object, task_name: Hashable, part: str) -> str:
    if part in ("behavior", "laterality"):
        item_code = standardize_label(label, task_name) or ""
        return _SIDES.get(item_code, item_code) if part == "laterality" else item_code
    code = parse_code(label)
    if code is None or (code.kind == "subsite") != (part == "subsite"):
        return ""
    return {"subsite": code.parent, "histology": code.text, "digit": code.behavior or ""}[part]
