"""Link and triage spooled reports, for `skpath code` and `skpath evaluate`."""

from collections.abc import Iterator

import pandas as pd
from tqdm import tqdm

from skpath._cli.messages import renumber_rows
from skpath._cli.spool import Spool, list_input_columns
from skpath._meta import get_context_scope
from skpath.autocoding import AutoCoder
from skpath.base import ContextScope
from skpath.exceptions import warn
from skpath.registry import get_linker


def iter_triaged_chunks(
    coder: AutoCoder, spool: Spool, target_accuracy: float | None
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Yield each chunk's linked reports and its triage, which equals that of the whole input."""
    linker = get_linker(coder) if "patient_id" in spool.table else None
    if linker is None and "tumor_id" not in spool.table:
        _warn_of_missing_ids(coder, "patient_id" in spool.table)
    with tqdm(total=len(spool.table), desc="coding", unit=" reports", disable=None) as progress:
        for chunk in spool.iter_chunks(by_patient=linker is not None):
            reports = chunk[list_input_columns(chunk)]
            with renumber_rows(reports.index):
                if linker is not None:
                    reports = linker.transform(reports)
                triage = coder.triage(add_tumor_column(coder, reports), None, target_accuracy)
            yield reports, triage
            progress.update(len(chunk))


def add_tumor_column(coder: AutoCoder, reports: pd.DataFrame) -> pd.DataFrame:
    """Return `reports` with blank tumor IDs if it has none, since a context model requires them."""
    if "tumor_id" in reports or get_context_scope(coder) is ContextScope.OWN:
        return reports
    return reports.assign(tumor_id=None)


def _warn_of_missing_ids(coder: AutoCoder, has_patients: bool) -> None:
    if has_patients:
        warn(
            "The reports have no tumor_id and the model has no TumorLinker, so each report is read "
            "alone, and counts as a tumor. `skpath train` makes a model that links them.",
            column="tumor_id",
        )
    elif get_context_scope(coder) is not ContextScope.OWN:
        warn(
            "The reports have no tumor_id or patient_id, so each report is read alone, though the "
            "model can read whole cases. If a column identifies either, map it with {parameter}.",
            parameter="columns",
            column="tumor_id",
        )
