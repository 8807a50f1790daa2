"""Read the reports and the review exports that `skpath train` learns from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from skpath._cli.history import read_exports
from skpath._cli.inputs import ReadOptions, ReportInput
from skpath._cli.labels import format_rejections, select_tasks
from skpath._cli.messages import renumber_rows
from skpath._cli.spool import list_input_columns
from skpath._validation import MISSING, Reports, check_reports, encode_labels
from skpath.exceptions import InputError
from skpath.io import TASKS
from skpath.registry import EXPORT_HEADER, apply_decisions, read_decisions

_REVIEW_COLUMNS = [EXPORT_HEADER[key] for key in ("tasks", "sample", "reportable")]


def read_training_data(
    report_paths: Sequence[Path],
    export_paths: Sequence[Path],
    requested_tasks: Sequence[str],
    options: ReadOptions,
) -> tuple[Reports, pd.DataFrame]:
    """Return the reports and labels, indexed by row number, and print the use of each column."""
    decisions = read_decisions(read_exports(export_paths, options.date_format, keep_text=True))
    if report_paths:
        frame, requested_tasks, column_names = _read_reports(report_paths, requested_tasks, options)
        tasks, rejected = select_tasks(frame, requested_tasks)
    else:
        tasks, rejected = select_tasks(decisions, requested_tasks)
        frame = decisions.iloc[:0].reindex(columns=[*list_input_columns(decisions), *tasks])
        column_names = {name: name for name in frame}
    row_numbers = frame.index.to_numpy()
    if export_paths:
        _check_exports(report_paths, frame, decisions, tasks)
        if "source" in decisions and "source" not in frame:
            frame = frame.assign(source=None)  # A reviewed source is trusted only on its own rows.
        frame = apply_decisions(frame, decisions, tasks)
        appended = row_numbers.max(initial=-1) + 1 + np.arange(len(frame) - len(row_numbers))
        frame.index = pd.Index(np.append(row_numbers, appended))
    with renumber_rows(frame.index):
        reports = check_reports(frame.filter([*list_input_columns(frame), *_REVIEW_COLUMNS]))
        encoded_tasks, labels = encode_labels(frame[tasks], reports)

    def format_column(name: str) -> str:
        return name if column_names[name] == name else f"{name} ({column_names[name]})"

    added = f", with {len(decisions):,} reports from review" if export_paths else ""
    inputs = [name for name in reports.frame if name in column_names]
    ignored = [name for name in column_names if name not in (*inputs, *tasks, "read_error")]
    print(f"Reports: {len(reports):,}, of {reports.tumors.max() + 1:,} tumors{added}")
    print(f"Inputs:  {', '.join(map(format_column, inputs))}")
    for task, size, column in zip(tasks, encoded_tasks.sizes, labels.T, strict=True):
        count = np.count_nonzero(column != MISSING)
        print(f"Task:    {format_column(task)}, {size:,} labels in {count:,} reports")
    print(
        f"Ignored: {', '.join(map(format_column, ignored)) or 'none'}{format_rejections(rejected)}"
    )
    return reports, frame[tasks]


def _read_reports(
    paths: Sequence[Path], requested_tasks: Sequence[str], options: ReadOptions
) -> tuple[pd.DataFrame, list[str], dict[str, str]]:
    """Return the usable columns, skpath's names for `requested_tasks`, and the file's names.

    Each batch is filtered before it is kept, so the text is in memory once.
    """
    with ReportInput(paths, options) as reader:
        tasks = reader.require_columns(requested_tasks, "--task")
        frame = pd.concat(
            batch.filter(
                list(
                    dict.fromkeys([*list_input_columns(batch), *_REVIEW_COLUMNS, *(tasks or TASKS)])
                )
            )
            for batch in reader.iter_readable_batches()
        )
    if frame.empty:
        raise InputError(f"There are no reports in {', '.join(map(str, paths))}.")
    return frame.infer_objects(), tasks, reader.column_names


def _check_exports(
    report_paths: Sequence[Path], frame: pd.DataFrame, decisions: pd.DataFrame, tasks: list[str]
) -> None:
    if len(decisions) and not any(task in decisions for task in tasks):
        raise InputError(f"{{parameter}} has none of the tasks {tasks}.", parameter="reviewed")
    # The shell expands `--reviewed *.csv` to one export and several REPORTS.
    if len(report_paths) > 1 and EXPORT_HEADER["tasks"] in frame:
        raise InputError(
            "REPORTS includes an export of the review page. Give each export its own {parameter}, "
            "or name their directory.",
            parameter="reviewed",
        )
