"""`skpath evaluate`."""

from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from skpath import metrics
from skpath._cli.inputs import ReadOptions, ReportInput
from skpath._cli.messages import renumber_rows
from skpath._cli.models import load_coder
from skpath._cli.spool import open_spool
from skpath._cli.tables import format_task, print_table
from skpath._cli.triage import iter_triaged_chunks
from skpath._validation import MISSING, align_labels, check_reports, standardize_labels
from skpath.autocoding import NOT_APPLICABLE, WHOLE_REPORT
from skpath.exceptions import InputError, warn
from skpath.registry import assess_accuracy


def evaluate_model(
    model_path: Path,
    report_paths: Sequence[Path],
    read_options: ReadOptions,
    target_accuracy: float | None,
    device: str | None,
) -> bool:
    """Print the scores, and return whether accepted codes are significantly below the target."""
    coder = load_coder(model_path, target_accuracy, device)
    tasks = coder.tasks_.names
    with ReportInput(report_paths, read_options) as reader:
        columns = {task: name for task in tasks if (name := reader.find_column(task))}
        with open_spool(list(columns.values())) as spool:
            spool.append_batches(reader.iter_readable_batches())
            reader.close()
            patients = check_reports(spool.table, limits=False).patients
            y_true = _read_labels(spool.table, columns, tasks, patients)
            for chunk in spool.iter_chunks():
                coder.check_unseen(chunk)
            chunks = iter_triaged_chunks(coder, spool, target_accuracy)
            triage = pd.concat(triage for _, triage in chunks).sort_index()

    with renumber_rows(y_true.index):
        is_correct = _compare_codes(y_true, triage, is_complete=len(y_true.columns) == len(tasks))
        scores = metrics.report(y_true, triage[list(y_true)])
    is_accepted = pd.DataFrame(
        {task: triage[task if task == WHOLE_REPORT else f"{task}_auto"] for task in is_correct}
    )
    target = target_accuracy or coder.target_accuracy
    assessment = assess_accuracy(is_correct.where(is_accepted), patients, target).set_index("task")
    table = {
        "task": list(map(format_task, is_correct)),
        "n": is_correct.count(),
        "accepted": is_accepted.astype(float).where(is_correct.notna()).mean(),
        "accepted_accuracy": assessment["accuracy"],
        "accuracy": is_correct.mean(),
        "macro_f1": scores["macro_f1"],
        "parent_accuracy": scores["parent_accuracy"],
    }
    print_table(pd.DataFrame(table, index=is_correct.columns))
    print(f"\nThe target for accepted codes is {100 * target:g}%.")
    if failed_tasks := list(assessment.index[assessment["below_target"]]):
        print(f"Significantly below the target: {', '.join(map(format_task, failed_tasks))}.")
    return bool(failed_tasks)


def _read_labels(
    table: pd.DataFrame, columns: dict[Hashable, str], tasks: list[Hashable], patients: np.ndarray
) -> pd.DataFrame:
    """Return the standardized labels of each task that has any."""
    with renumber_rows(table.index):
        labels = {
            task: standardize_labels(table[name], task, patients) for task, name in columns.items()
        }
    y_true = pd.DataFrame(labels).dropna(axis=1, how="all")
    if y_true.empty:
        raise InputError(
            f"The reports have no codes for any of the model's tasks, {tasks}. Map their columns "
            "with {parameter}.",
            parameter="columns",
        )
    if absent := [task for task in tasks if task not in y_true]:
        warn(f"The reports have no codes for {absent}, so those and whole reports are not scored.")
    return y_true


def _compare_codes(y_true: pd.DataFrame, triage: pd.DataFrame, is_complete: bool) -> pd.DataFrame:
    """Return 1 for a correct code, 0 for a wrong one and NaN for a missing label."""
    is_correct = pd.DataFrame(index=y_true.index)
    for task, (_, (true, predicted)) in align_labels(y_true, triage[list(y_true)]).items():
        is_correct[task] = np.where(true == MISSING, np.nan, true == predicted)
    if is_complete:
        # A report with a missing label could be shown wrong but never right, so it is left out.
        is_applicable = triage[[f"{task}_reason" for task in y_true]].to_numpy() != NOT_APPLICABLE
        is_correct[WHOLE_REPORT] = is_correct.where(is_applicable, 1).prod(axis=1, skipna=False)
    return is_correct
