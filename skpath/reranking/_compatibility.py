"""Make the codes of a report's tasks agree with each other."""

from collections.abc import Sequence

import numpy as np

from skpath._validation import MISSING, Tasks
from skpath.icdo import CodeBook, infer_item, infer_task_kind, parse_code, standardize_label

_TIE_MARGIN = 1e-3
_UNKNOWN_COMPATIBILITY = 0.5


def infer_kinds(tasks: Tasks) -> list[str | None]:
    """Return "subsite", "histology", "behavior" or None for each task."""
    return [
        infer_task_kind(classes) or ("behavior" if infer_item(name) == "behavior" else None)
        for name, classes in zip(tasks.names, tasks.classes, strict=True)
    ]


def list_partners(kinds: Sequence[str | None]) -> list[int | None]:
    """Return the task that each task must be compatible with: a histology's site, or vice versa."""
    partner_kinds = {"subsite": "histology", "histology": "subsite", "behavior": "histology"}
    expected = (partner_kinds.get(kind or "") for kind in kinds)
    return [kinds.index(kind) if kind and kind in kinds else None for kind in expected]


def build_compatibility(
    tasks: Tasks, labels: np.ndarray, task: int, partner: int, code_book: CodeBook
) -> np.ndarray:
    """Return which classes of `partner` (rows) go with which of `task`, in the book or in `labels`.

    A class that neither source pairs with anything is neither favored nor excluded.
    """
    kinds = infer_kinds(tasks)
    histology, other = (task, partner) if kinds[task] == "histology" else (partner, task)
    codes = [code.format() if code else "" for code in map(parse_code, tasks.classes[histology])]
    if kinds[other] == "behavior":
        keys = [standardize_label(label, "behavior") for label in tasks.classes[other]]
        pairs = {(code[-1], code) for code in code_book.terms if "/" in code}
    else:
        keys = [code.parent if code else "" for code in map(parse_code, tasks.classes[other])]
        pairs = {
            (site, code)
            for group in code_book.site_groups
            for site in {subsite[:3] for subsite in group["subsites"]}
            for code in group["histologies"]
        }
    pairs |= {(key, code.partition("/")[0]) for key, code in pairs}
    observed = np.unique(labels[:, [other, histology]], axis=0)
    pairs |= {(keys[i], codes[j]) for i, j in observed[(observed != MISSING).all(axis=1)]}
    rows = {key: [(key, code) in pairs for code in codes] for key in set(keys)}
    matrix = np.array([rows[key] for key in keys], dtype=np.float32)
    matrix[:, ~matrix.any(axis=0)] = _UNKNOWN_COMPATIBILITY
    return matrix if task == histology else np.ascontiguousarray(matrix.T)


def keep_non_codes(
    scores: np.ndarray, log_proba: np.ndarray, term_indices: np.ndarray, classes: np.ndarray
) -> None:
    """Restore `log_proba` in `scores` where both models select a label such as "not cancer".

    No report names such a label, so any named code would outscore it, even one that the registry
    never reports.
    """
    is_code = np.array([parse_code(label) is not None for label in classes])
    is_agreed = (log_proba.argmax(axis=1) == term_indices) & ~is_code[term_indices]
    rows = is_agreed & (scores.argmax(axis=1) != term_indices)
    scores[rows] = log_proba[rows]


def resolve_contradictions(
    log_proba: list[np.ndarray], tasks: Tasks, kinds: Sequence[str | None]
) -> None:
    """Make a site ("C50") match the subsite, and a behavior the histology's digit, in place.

    The matching class is raised to just above the best one, so its probability shows the doubt.
    """
    codes = [list(map(parse_code, classes)) for classes in tasks.classes]
    for source, target in np.ndindex(len(kinds), len(kinds)):
        if kinds[source] == kinds[target] == "subsite" and source != target:
            implied = [code.parent if code and "." in code.text else None for code in codes[source]]
        elif (kinds[source], kinds[target]) == ("histology", "behavior"):
            implied = [code.behavior if code else None for code in codes[source]]
        else:
            continue
        index_by_code = {
            standardize_label(label, kinds[target]): index
            for index, label in enumerate(tasks.classes[target])
        }
        mapping = np.array(
            [index_by_code.get(code, MISSING) if code else MISSING for code in implied]
        )
        scores, expected = log_proba[target], mapping[log_proba[source].argmax(axis=1)]
        rows = np.flatnonzero((expected != MISSING) & (expected != scores.argmax(axis=1)))
        scores[rows, expected[rows]] = scores[rows].max(axis=1) + _TIE_MARGIN
