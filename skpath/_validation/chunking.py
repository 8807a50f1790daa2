"""Process a corpus of any size in chunks of whole patients."""

from collections.abc import Callable, Iterator

import numpy as np

from skpath._validation.reports import Reports

_CHUNK_REPORT_COUNT = 20_000


def apply_in_chunks(
    function: Callable[[Reports], list[np.ndarray]],
    reports: Reports,
    mask: np.ndarray | None = None,
) -> list[np.ndarray]:
    """Return the arrays that `function` returns for the reports in `mask`, one row for each.

    Only the result grows with the corpus. At a registry's size, one array of all reports by all
    classes is over a gigabyte, and a model's intermediate steps hold several.
    """
    rows = np.arange(len(reports)) if mask is None else np.flatnonzero(mask)
    if len(rows) <= _CHUNK_REPORT_COUNT:
        return function(reports if len(rows) == len(reports) else reports.take(rows))
    results: list[np.ndarray] = []
    for indices in iter_tumor_chunks(reports.patients[rows]):
        outputs = function(reports.take(rows[indices]))
        results = results or [np.empty((len(rows), *out.shape[1:]), out.dtype) for out in outputs]
        for result, output in zip(results, outputs, strict=True):
            result[indices] = output
    return results


def iter_tumor_chunks(tumors: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the row indices of each chunk, given each row's tumor or patient."""
    chunk_ids = (np.cumsum(np.bincount(tumors)) // _CHUNK_REPORT_COUNT)[tumors]
    return (np.flatnonzero(chunk_ids == chunk_id) for chunk_id in np.unique(chunk_ids))
