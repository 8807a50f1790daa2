"""Read the codes files and review exports of several runs as one table each."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from skpath._utils import prefix_error
from skpath._validation import find_column
from skpath.autocoding import NOT_APPLICABLE, REVIEWED_COLUMN, WHOLE_REPORT
from skpath.exceptions import InputError
from skpath.io import ReportReader, iter_table, standardize_table
from skpath.registry import (
    EXPORT_HEADER,
    TEXT_DIGEST,
    compute_text_digests,
    get_cells,
    list_tasks,
    read_decisions,
)

CODED_AT = "coded_at"

_CONVERTED_COLUMNS = ["report_id", "patient_id", "tumor_id", "source", "date"]
_REPORT_COLUMNS = [*_CONVERTED_COLUMNS, "link_reason", "read_error", "reportable", "model_digest"]
_TASK_SUFFIXES = ("", "_probability", "_auto", "_reason")
_ADDENDUM_SUFFIX = "/addendum"


def list_files(paths: Sequence[Path]) -> list[Path]:
    """Return each file of `paths` once. A directory stands for its visible files, in name order."""
    files: dict[Path, Path] = {}
    for path in map(Path.expanduser, paths):
        children = sorted(path.glob("[!.~]*")) if path.is_dir() else [path]
        files |= {child.resolve(): child for child in children}
    return list(files.values())


def read_history(
    codes_paths: Sequence[Path], export_paths: Sequence[Path], date_format: str | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the latest row of each coded report, and the merged decisions.

    Neither holds text: the decisions' ``text`` is its digest.
    """
    codes = _read_codes(codes_paths, date_format)
    exports = read_exports(export_paths, date_format, keep_text=False)
    return codes[~_find_replaced_rows(codes)].reset_index(drop=True), read_decisions(exports)


def read_exports(
    paths: Sequence[Path], date_format: str | None, *, keep_text: bool
) -> list[pd.DataFrame]:
    """Read the review page's exports, oldest file first, as `read_decisions` takes them."""

    def read_export(path: Path, date_format: str | None) -> pd.DataFrame:
        with ReportReader(path, date_format=date_format) as reader:
            if find_column(next(reader.iter_batches(1)), REVIEWED_COLUMN) is None:
                raise InputError(
                    f"{{parameter}} names {path}, which is not an export of the review page: it "
                    f"lacks the column {REVIEWED_COLUMN}.",
                    parameter="reviewed",
                )
            return pd.concat(
                batch if keep_text else batch.assign(text=compute_text_digests(batch["text"]))
                for batch in reader.iter_batches()
            )

    ordered = sorted(paths, key=lambda path: path.stat().st_mtime_ns)
    return [_read_own_file(read_export, path, date_format) for path in ordered]


def _read_own_file(
    read: Callable[[Path, str | None], pd.DataFrame], path: Path, date_format: str | None
) -> pd.DataFrame:
    """Use `date_format` only if a spreadsheet has rewritten the ISO dates that skpath wrote."""
    try:
        return read(path, None)
    except InputError as error:
        if error.parameter != "date_format" or date_format is None:
            raise
    return read(path, date_format)


def _read_codes(paths: Sequence[Path], date_format: str | None) -> pd.DataFrame:
    """Concatenate the files in the order of their runs, which ``run`` numbers."""
    tables = [_read_own_file(_read_codes_file, path, date_format) for path in paths]
    if not (tables := [table for table in tables if len(table.columns)]):
        raise InputError("{parameter} names no file with codes.", parameter="codes")
    tables.sort(key=lambda table: max(get_cells(table.head(1), CODED_AT), default=""))
    tasks = dict.fromkeys(task for table in tables for task in list_tasks(table))
    for run, table in enumerate(tables):
        table["run"] = run
        for task in tasks:
            if task not in table:  # That run's model did not have the task.
                table[f"{task}_auto"], table[f"{task}_reason"] = "False", NOT_APPLICABLE
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)


def _read_codes_file(path: Path, date_format: str | None) -> pd.DataFrame:
    """Read the columns that consolidation needs, with IDs and dates as in `read_reports`."""
    if path.suffix.lower() == ".jsonl" and not path.stat().st_size:
        return pd.DataFrame()  # Without rows, JSON Lines has no header.
    table = pd.concat(_select_columns(batch, path) for batch in iter_table(path))
    try:
        converted = standardize_table(
            table.filter(_CONVERTED_COLUMNS).assign(text=""), date_format=date_format
        )
    except InputError as error:
        raise prefix_error(error, f"Cannot read {path}: ") from None
    columns = {name: converted[name] for name in _CONVERTED_COLUMNS if name in converted}
    return table.assign(**columns, **{EXPORT_HEADER["row"]: np.arange(len(table))})


def _select_columns(batch: pd.DataFrame, path: Path) -> pd.DataFrame:
    if WHOLE_REPORT not in batch or not (tasks := list_tasks(batch)):
        hint = " Give each export its own --reviewed." if REVIEWED_COLUMN in batch else ""
        raise InputError(f"{path} is not a file of codes from `skpath code`.{hint}")
    task_columns = [f"{task}{suffix}" for task in tasks for suffix in _TASK_SUFFIXES]
    return batch.filter(
        [*_REPORT_COLUMNS, "registryId", *task_columns, WHOLE_REPORT, TEXT_DIGEST, CODED_AT]
    )


def _find_replaced_rows(codes: pd.DataFrame) -> np.ndarray:
    """Return a mask of the rows whose report a later run coded again.

    As within a feed, a number with both another patient and another date has been reused, and a
    report may have several addenda.
    """
    is_replaced = np.zeros(len(codes), dtype=bool)
    if "report_id" not in codes or codes["run"].nunique() < 2:
        return is_replaced
    keys = codes.reindex(columns=["report_id", "source", "patient_id", "date", TEXT_DIGEST, "run"])
    keys = keys[keys["report_id"].notna() & keys["report_id"].duplicated(keep=False)]
    keys[TEXT_DIGEST] = keys[TEXT_DIGEST].where(keys["report_id"].str.endswith(_ADDENDUM_SUFFIX))
    for name, rows in (("patient_id", keys), ("date", keys[keys["date"].notna()])):
        runs = rows.groupby(["report_id", "source", TEXT_DIGEST, name], dropna=False)["run"]
        is_replaced[rows.index[rows["run"] < runs.transform("max")]] = True
    return is_replaced
