"""Relate the codes of a code book to the classes of a task."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.sparse import csr_array

from skpath._utils import format_value
from skpath.icdo import (
    CodeBook,
    infer_item,
    infer_task_kind,
    parse_code,
    spell_like,
    standardize_label,
)
from skpath.terminology._coding_rules import IN_SITU_HISTOLOGIES, is_in_ranges

# The laterality code of each mask of sides: none, right, left, both.
_LATERALITIES = ["0", "1", "2", "4"]
_BEHAVIOR_WORDS = {"0": "benign", "1": "borderline", "2": "in situ", "3": "malignant"}


def list_codes(code_book: CodeBook | None) -> tuple[list[str], list[str]]:
    """Return a book's sorted subsites, and its ICD-O-3 histologies with the behaviors 0 to 3.

    A carcinoma or melanoma can be in situ or invasive, whichever of the two the book has.
    """
    if code_book is None:
        return [], []
    listed = (code for group in code_book.site_groups for codes in group.values() for code in codes)
    codes = [code for code in map(parse_code, {*code_book.terms, *listed}) if code]
    subsites = {code.text for code in codes if code.kind == "subsite" and "." in code.text}
    histologies = set()
    for code in codes:
        if code.behavior and not code.is_icdo4:
            behavior = min(code.behavior, "3")
            has_both = behavior >= "2" and is_in_ranges(
                np.array(int(code.text)), IN_SITU_HISTOLOGIES
            )
            histologies |= {f"{code.text}/{digit}" for digit in ("23" if has_both else behavior)}
    return sorted(subsites), sorted(histologies)


def extend_classes(classes: np.ndarray, codes: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Add codes to a task's classes, spelled as the classes are.

    Parameters
    ----------
    classes : ndarray
        The sorted labels of one task. Nothing is added unless they are ICD-O-3 codes.
    codes : sequence of str
        Subsites ("C50.9") and histologies ("8500/3"). Those of the other kind are ignored.

    Returns
    -------
    extended : ndarray
        The sorted classes, with one for each new code.
    indices : ndarray of int
        The index in `extended` of each of `classes`.
    """
    kind = infer_task_kind(classes)
    known = {
        label: code
        for label in classes.tolist()
        if (code := parse_code(label)) and code.kind == kind
    }
    if not known or any(code.is_icdo4 for code in known.values()):
        return classes, np.arange(len(classes))
    example = max(known, key=lambda label: len(known[label].format()))
    present = {code.format() for code in known.values()}
    present |= {f"{code.text}/3" for code in known.values() if code.behavior is None}
    spellings = (
        type(example)(spell_like(code, example))
        for code in map(parse_code, codes)
        if code and code.kind == kind
    )
    added = [label for label in spellings if standardize_label(label, kind) not in present]
    return _add_classes(classes, added)


def extend_behaviors(classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add the behaviors 0 to 3 to a task's classes, as `extend_classes` adds codes."""
    known = {standardize_label(label, "behavior"): label for label in classes.tolist()}
    digit = next((digit for digit in _BEHAVIOR_WORDS if digit in known), None)
    if digit is None:
        return _add_classes(classes, [])
    example, text = known[digit], format_value(known[digit])
    added = [
        type(example)(text.replace(digit, other)) if digit in text else _BEHAVIOR_WORDS[other]
        for other in _BEHAVIOR_WORDS
        if other not in known
    ]
    return _add_classes(classes, added)


def _add_classes(classes: np.ndarray, added: list[object]) -> tuple[np.ndarray, np.ndarray]:
    extended = sorted(
        {*classes.tolist(), *added}, key=lambda label: (isinstance(label, str), label)
    )
    indices = {label: index for index, label in enumerate(extended)}
    return np.array(extended, dtype=classes.dtype), np.array([indices[c] for c in classes.tolist()])


def map_codes_to_classes(
    task: Hashable, classes: np.ndarray, subsites: Sequence[str], histologies: Sequence[str]
) -> tuple[str | None, csr_array | None]:
    """Return what a task codes, and a 0/1 matrix from those codes to its classes."""
    source = infer_item(task) or infer_task_kind(classes)
    keys: list[tuple[str, ...]]
    if source == "subsite":
        keys = [(code, code[:3]) for code in subsites]
    elif source == "histology":
        keys = [(code, code[:4]) for code in histologies]
    elif source == "behavior":
        keys = [(code[-1],) for code in histologies]
    elif source == "laterality":
        keys = [(code,) for code in _LATERALITIES]
    else:
        return None, None
    indices = {standardize_label(label, task): index for index, label in enumerate(classes)}
    columns = np.array(
        [next((indices[k] for k in options if k in indices), -1) for options in keys]
    )
    rows = np.flatnonzero(columns >= 0)
    shape = len(keys), len(classes)
    return source, csr_array((np.ones(len(rows)), (rows, columns[rows])), shape=shape)
