"""Find each report's row among the decisions."""

import numpy as np
import pandas as pd

from skpath.registry._decisions_format import (
    CASE_COLUMNS,
    INPUT_ROW,
    TEXT_DIGEST,
    TRIAGE_DIGEST,
    compute_keys,
    compute_triage_digests,
    get_cells,
)


def match_decisions(
    X: pd.DataFrame, decisions: pd.DataFrame, triage: pd.DataFrame | None = None
) -> np.ndarray:
    """Return the position in `decisions` of each report of `X`, or -1.

    Reports match by ``report_id``, else by text and IDs. Without text, they match by IDs, date and
    ``input_row`` (by default the position in `X`), or by a digest of the text or of `triage`. A
    decision with a ``text_digest`` holds only for that version of the report.
    """
    report_keys, decision_keys = compute_keys(X), compute_keys(decisions)
    if INPUT_ROW not in report_keys:
        report_keys[INPUT_ROW] = np.arange(len(X)).astype(str).astype(object)
    if triage is not None:
        report_keys[TRIAGE_DIGEST] = compute_triage_digests(triage)
    if "text" in report_keys:
        report_keys[TEXT_DIGEST] = report_keys["text"]
    positions = np.full(len(X), -1)
    exact_cells = [
        (get_cells(report_keys, name), get_cells(decision_keys, name))
        for name in ("report_id", TEXT_DIGEST)
    ]

    def match_by(required: list[str], optional: list[str], is_reusable: bool = False) -> None:
        """Match the remaining reports that have any column of `required`."""
        shared = [name for name in report_keys if name in decision_keys]
        names = [name for name in shared if name in required + optional]
        has_key = (report_keys[[name for name in names if name in required]] != "").any(axis=1)
        unused = decision_keys if is_reusable else decision_keys.drop(positions[positions >= 0])
        index = dict(zip(map(tuple, unused[names].to_numpy()), unused.index, strict=True))
        candidates = report_keys.loc[has_key & (positions < 0), names]
        if TRIAGE_DIGEST in names:  # Reports that are read as one case can share a digest.
            candidates = candidates.drop_duplicates(keep=False)
        for row, key in zip(candidates.index, map(tuple, candidates.to_numpy()), strict=True):
            if (position := index.get(key)) is not None and all(
                len({own[row], other[position]} - {""}) < 2 for own, other in exact_cells
            ):
                positions[row] = position

    match_by(["report_id"], ["source", "patient_id", TEXT_DIGEST, INPUT_ROW])
    match_by(["report_id"], ["source", "patient_id", TEXT_DIGEST])
    match_by(["report_id"], ["source", "patient_id", INPUT_ROW])
    match_by(["report_id"], ["source", "patient_id"])
    if "text" in X and "text" in decisions:
        match_by(["text"], [*CASE_COLUMNS, "date", INPUT_ROW])
        match_by(["text"], [*CASE_COLUMNS, "date"], is_reusable=True)
        return positions
    context = [*CASE_COLUMNS, "date", "source"]
    for digest in (TEXT_DIGEST, TRIAGE_DIGEST):
        match_by([digest], [*context, INPUT_ROW])
        match_by([digest], context)
    match_by(CASE_COLUMNS, [*context, INPUT_ROW])
    if TRIAGE_DIGEST not in decisions and not any(name in decisions for name in CASE_COLUMNS):
        match_by([INPUT_ROW], context)
    return positions
