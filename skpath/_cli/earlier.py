"""Add the patients' earlier reports to a run, so that their tumors keep their IDs."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from skpath._cli.history import read_history
from skpath._cli.inputs import ReadOptions, ReportInput
from skpath._cli.spool import Spool
from skpath.autocoding import WHOLE_REPORT
from skpath.exceptions import InputError, warn
from skpath.registry import (
    EXPORT_HEADER,
    TEXT_DIGEST,
    compute_text_digests,
    consolidate_tumors,
    get_cells,
    list_tasks,
    match_decisions,
)


@dataclass(frozen=True)
class EarlierRuns:
    """The options ``--earlier``, ``--earlier-codes`` and ``--reviewed`` of `skpath code`."""

    report_paths: Sequence[Path]
    codes_paths: Sequence[Path]
    export_paths: Sequence[Path]


def append_earlier_reports(
    spool: Spool, earlier: EarlierRuns, options: ReadOptions
) -> pd.DataFrame:
    """Append the earlier reports of the patients in `spool`, and restore their tumor IDs.

    Return the codes that stand for the appended rows, as far as they are known.
    """
    scope = next((name for name in ("patient_id", "tumor_id") if name in spool.table), None)
    if not len(spool.table) or scope is None:
        if len(spool.table):
            warn("--earlier has no effect, since the reports have no patient_id or tumor_id.")
        return pd.DataFrame()
    report_count = len(spool.table)
    with ReportInput(earlier.report_paths, options) as reader:
        spool.append_batches(_iter_related_batches(reader, spool.table, scope), report_count)
    known_codes = pd.DataFrame()
    if earlier.codes_paths:
        codes, decisions = read_history(
            earlier.codes_paths, earlier.export_paths, options.date_format
        )
        positions = match_decisions(codes, decisions, codes)
        row_by_key = {key: row for row, key in enumerate(_build_keys(codes))}
        rows = np.array([row_by_key.get(key, -1) for key in _build_keys(spool.table)])
        decided_ids = np.append(get_cells(decisions, EXPORT_HEADER["tumor"]), "")[positions]
        spool.table = _restore_tumor_ids(spool.table, codes, decided_ids, rows)
        used = np.setdiff1d(rows[report_count:], -1)
        matched = decisions.iloc[np.setdiff1d(positions[used], -1)]
        known_codes = _resolve_codes(codes.iloc[used], matched).reindex(rows[report_count:])
    is_unidentified = get_cells(spool.table, "tumor_id")[report_count:] == ""
    if is_unidentified.any() and "tumor_id" not in reader.column_names:
        raise InputError(
            f"{is_unidentified.sum():,} of these patients' reports in --earlier have no tumor_id, "
            "so their tumors could not keep their IDs. Name the codes of every earlier run with "
            "--earlier-codes.",
            column="tumor_id",
        )
    return known_codes.reset_index(drop=True).reindex(range(len(spool.table) - report_count))


def build_earlier_triage(known_codes: pd.DataFrame, tasks: list[Hashable]) -> pd.DataFrame:
    """Return a triage table that accepts `known_codes`, so that only a conflict queues a report."""
    names = [name for task in tasks for name in (task, f"{task}_probability")]
    flags = {f"{task}_auto": True for task in tasks} | {WHOLE_REPORT: True}
    return known_codes.reindex(columns=[*names, EXPORT_HEADER["reportable"]]).assign(**flags)


def _resolve_codes(codes: pd.DataFrame, decisions: pd.DataFrame) -> pd.DataFrame:
    """Return each report's decided codes, and its accepted ones that no decision overrides."""
    reports = consolidate_tumors(codes, codes, decisions, by="report")
    tumors = [reports[name].fillna("") for name in ("patient_id", "tumor_id")]
    resolved = codes.filter(like="_probability")
    for task in list_tasks(codes):
        is_decided = (reports[f"{task}_coded_by"] == "registrar") & reports[task].notna()
        resolved[task] = reports[task].where(
            is_decided | ~is_decided.groupby(tumors).transform("any")
        )
    resolved[EXPORT_HEADER["reportable"]] = np.where(
        reports["status"] == "not reportable", "no", ""
    )
    return resolved


def _iter_related_batches(
    reader: ReportInput, new_reports: pd.DataFrame, scope: str
) -> Iterator[pd.DataFrame]:
    """Yield the rows that share the ID `scope` with a new report, and are no version of one."""
    ids, new_keys = set(get_cells(new_reports, scope)) - {""}, set(_build_keys(new_reports))
    for batch in reader.iter_readable_batches():
        if len(batch) and scope not in batch:
            raise InputError(f"The reports have {scope}, and --earlier does not.", column=scope)
        if scope != "patient_id":  # Beside these, the new reports' patients would be missing.
            batch = batch.drop(columns="patient_id", errors="ignore")
        batch = batch[np.array([cell in ids for cell in get_cells(batch, scope)], dtype=bool)]
        batch = batch.assign(**{TEXT_DIGEST: compute_text_digests(batch["text"])})
        yield batch[np.array([key not in new_keys for key in _build_keys(batch)], dtype=bool)]


def _restore_tumor_ids(
    table: pd.DataFrame, codes: pd.DataFrame, decided_ids: np.ndarray, rows: np.ndarray
) -> pd.DataFrame:
    """Fill the missing tumor IDs of `table` from its `rows` in `codes`, or from `decided_ids`."""
    is_decided = decided_ids != ""
    links = {
        "tumor_id": np.where(is_decided, decided_ids, get_cells(codes, "tumor_id")),
        "link_reason": np.where(is_decided, "", get_cells(codes, "link_reason")),
    }
    is_given = get_cells(table, "tumor_id") != ""
    return table.assign(
        **{
            name: np.where(is_given, get_cells(table, name), np.append(cells, "")[rows])
            for name, cells in links.items()
        }
    )


def _build_keys(frame: pd.DataFrame) -> list[tuple[str, str, str]]:
    """Identify each report by its patient, its source, and its ``report_id`` or else its text."""
    report_ids = get_cells(frame, "report_id")
    names = np.where(report_ids == "", get_cells(frame, TEXT_DIGEST), report_ids)
    return list(zip(get_cells(frame, "patient_id"), get_cells(frame, "source"), names, strict=True))
