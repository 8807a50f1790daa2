"""Context that needs no training: the mean over a case, and the case as one text.

Rows are in case order: tumor t is ``offsets[t]:offsets[t + 1]``.
"""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from skpath._text import find_duplicate_texts
from skpath._utils import compute_offsets, compute_segment_ids, split_by_size
from skpath._validation import (
    MISSING,
    Reports,
    assign_singleton_ids,
    mark_derived_texts,
    replace_texts,
    take_texts,
)

_MAX_PREFIX_COUNT = 16
_CHUNK_CHARACTERS = 50_000_000


def compute_case_mean(values: np.ndarray, offsets: np.ndarray, online: bool) -> np.ndarray:
    """Average rows over their tumor; online, over the rows so far."""
    tumors = compute_segment_ids(offsets)
    if online:
        counts = np.arange(len(tumors)) - offsets[tumors] + 1
        sums = pd.DataFrame(values).groupby(tumors).cumsum().to_numpy()
        return sums / counts[:, None].astype(values.dtype)
    sums = np.add.reduceat(values, offsets[:-1])
    return (sums / np.diff(offsets)[:, None].astype(values.dtype))[tumors]


def compute_tumor_labels(labels: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each tumor's label in each task, and a mask of the tumors whose labels differ."""
    tumor_labels = np.maximum.reduceat(labels, offsets[:-1])
    is_different = (labels != MISSING) & (labels != tumor_labels[compute_segment_ids(offsets)])
    return tumor_labels, np.logical_or.reduceat(is_different.any(axis=1), offsets[:-1])


def get_min_tumors(encoder: Any) -> int:
    """Return the largest `min_tumors` in the encoder's parameters, or 1."""
    counts = [count for name, count in encoder.get_params().items() if name.endswith("min_tumors")]
    return max((int(count) for count in counts if isinstance(count, Integral)), default=1)


def join_training_cases(
    reports: Reports, labels: np.ndarray, prefixes: bool, min_tumors: int
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray | None]:
    """Return the frame, labels and weights of each tumor's joined reports, or of its prefixes.

    A text that several patients hold is not joined. Its copies would no longer be identical, and
    a name in a report that was filed under `min_tumors` IDs would enter the vocabulary.
    """
    weights = reports.weights
    if not prefixes:
        rows, offsets = reports.group_by_tumor()
        labels = compute_tumor_labels(labels[rows], offsets)[0][reports.tumors]
        if weights is not None:
            weights = compute_case_mean(weights[rows, None], offsets, False)[np.argsort(rows), 0]
    if min_tumors > 1:
        tumors = np.where(find_duplicate_texts(reports, min_tumors), -1, reports.tumors)
        reports = replace(reports, tumors=assign_singleton_ids(tumors))
    rows, offsets = reports.group_by_tumor()
    ends = _select_training_prefixes(labels[rows], offsets) if prefixes else offsets[1:] - 1
    frame = pd.concat(iter_joined_cases(reports.frame, rows, offsets, ends))
    return frame, labels[rows[ends]], None if weights is None else weights[rows[ends]]


def _select_training_prefixes(labels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Select the last rows of the training prefixes: at most 16 of each case.

    Every prefix would make the training text grow with the square of the case's length. A class
    that this would lose keeps its first row.
    """
    tumors = compute_segment_ids(offsets)
    from_end = offsets[tumors + 1] - 1 - np.arange(len(tumors))
    step = -(-np.diff(offsets) // _MAX_PREFIX_COUNT)
    is_selected = from_end % step[tumors] == 0
    for column in labels.T:
        classes, first_rows = np.unique(column, return_index=True)
        is_selected[first_rows[~np.isin(classes, [MISSING, *np.unique(column[is_selected])])]] = (
            True
        )
    return np.flatnonzero(is_selected)


def iter_joined_cases(
    frame: pd.DataFrame, rows: np.ndarray, offsets: np.ndarray, ends: np.ndarray
) -> Iterator[pd.DataFrame]:
    """Yield the frame's ``rows[ends]``, in chunks, each with its tumor's text up to its own."""
    texts, starts = frame["text"], offsets[compute_segment_ids(offsets)[ends]]
    character_offsets = compute_offsets(texts.str.len().to_numpy(dtype=np.int64)[rows])
    for chunk in split_by_size(
        character_offsets[ends + 1] - character_offsets[starts], _CHUNK_CHARACTERS
    ):
        first, last = starts[chunk].min(initial=len(rows)), ends[chunk].max(initial=-1)
        parts = take_texts(texts, rows[first : last + 1])
        spans = zip(starts[chunk] - first, ends[chunk] - first, strict=True)
        cases = mark_derived_texts("\n".join(parts[start : end + 1]) for start, end in spans)
        yield replace_texts(frame, rows[ends[chunk]], cases)
