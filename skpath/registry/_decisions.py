"""Read the review page's exports, and apply them to training data."""

import os
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from skpath._utils import normalize_column_name
from skpath._validation import factorize_ids
from skpath.exceptions import InputError
from skpath.io import get_standard_column_name, read_reports
from skpath.registry._decisions_format import (
    CASE_COLUMNS,
    EXPORT_HEADER,
    INPUT_ROW,
    NAME_SEPARATOR,
    REPORTABLE,
    REVIEW_SAMPLE,
    REVIEWED_AT,
    REVIEWED_TASKS,
    REVIEWED_TUMOR,
    TEXT_DIGEST,
    WITHDRAWN,
    compute_keys,
    find_listed,
    get_cells,
    split_names,
)
from skpath.registry._decisions_matching import match_decisions

type Export = str | os.PathLike[str] | pd.DataFrame
type Exports = Export | Iterable[Export]


def read_decisions(exports: Exports, date_format: str | None = None) -> pd.DataFrame:
    """Read exports of the review page, and merge them into one row for each report.

    Parameters
    ----------
    exports : path, DataFrame, or a list of them
        They may overlap. Exports without ``reviewed_at`` precede the others, and are ordered by
        their files' modification times.
    date_format : str, optional
        As in `read_reports`, for an export whose dates a spreadsheet has rewritten.

    Returns
    -------
    decisions : DataFrame
        The columns of an export, with the latest decision for each task and for the tumor.

    Examples
    --------
    >>> import pandas as pd
    >>> from skpath.registry import read_decisions
    >>> first = pd.DataFrame({"text": ["..."], "subsite": "C50.9", "reviewed_tasks": "subsite"})
    >>> read_decisions([first, first.assign(subsite="C50.4")])["subsite"].tolist()
    ['C50.4']
    """
    sources = [exports] if isinstance(exports, str | os.PathLike | pd.DataFrame) else list(exports)
    frames = [_read_export(source, date_format) for source in sources]
    if not any(map(len, frames)):
        return frames[0] if frames else pd.DataFrame(columns=["text", REVIEWED_TASKS])
    rows = pd.concat(frames, ignore_index=True)
    export_indices = np.repeat(np.arange(len(frames)), [len(frame) for frame in frames])
    modified = np.array([_get_modification_time(source) for source in sources])[export_indices]
    order = np.lexsort((modified, _parse_times(rows)))
    identities = _identify_reports(rows, export_indices)
    return _merge_rows(rows.iloc[order].reset_index(drop=True), identities[order])


def find_decided(decisions: pd.DataFrame, task: Hashable) -> np.ndarray:
    """Return a mask of the rows in which `task` was decided. A blank decision is "not coded"."""
    return find_listed(decisions, REVIEWED_TASKS, task) | (get_cells(decisions, str(task)) != "")


def apply_decisions(
    frame: pd.DataFrame, decisions: pd.DataFrame, tasks: Sequence[Hashable]
) -> pd.DataFrame:
    """Correct and extend training data with the decisions from review.

    Parameters
    ----------
    frame : DataFrame
        The reports with their labels.
    decisions : DataFrame
        As `read_decisions` returns it.
    tasks : list
        The columns of labels.

    Returns
    -------
    frame : DataFrame
        The rows of `frame`, in which a decision replaces the report's label or tumor, and then the
        other reports of `decisions`. It also has ``reviewed_tasks``, ``review_sample`` and
        ``reportable``. The index is reset.

    Examples
    --------
    >>> import pandas as pd
    >>> from skpath.registry import apply_decisions
    >>> past = pd.DataFrame({"text": ["a", "b"], "grade": ["1", "1"]})
    >>> decisions = pd.DataFrame({"text": ["b", "c"], "grade": "3", "reviewed_tasks": "grade"})
    >>> apply_decisions(past, decisions, ["grade"])["grade"].tolist()
    ['1', '3', '3']
    """
    positions = match_decisions(frame, decisions)
    appended = np.setdiff1d(np.arange(len(decisions)), positions)
    if len(appended):
        frame = _align_id_columns(frame, decisions)
    added = decisions.iloc[appended].filter([name for name in frame if name not in tasks])
    result = pd.concat([frame, added] if len(added) else [frame], ignore_index=True)
    positions = np.concatenate([positions, appended])

    def copy_cells(source: Hashable, target: Hashable, mask: np.ndarray) -> None:
        cells = np.append(get_cells(decisions, source), "")[positions]
        previous = result[target] if target in result else pd.Series(None, result.index, object)
        result[target] = previous.astype(object).mask(mask, np.where(cells == "", None, cells))

    def select(decision_mask: np.ndarray) -> np.ndarray:
        return np.append(decision_mask, False)[positions]

    # A corrected report stays in the calibration pool: removing the hard cases would bias it.
    is_from_review = result.filter(tasks).isna().all(axis=1).to_numpy() & (positions >= 0)
    for name in (REVIEWED_TASKS, REVIEW_SAMPLE):
        copy_cells(name, name, is_from_review)
    for task in tasks:
        copy_cells(str(task), task, select(find_decided(decisions, task)))
    copy_cells(REPORTABLE, REPORTABLE, select(get_cells(decisions, REPORTABLE) != ""))
    if "tumor_id" in result:
        copy_cells(REVIEWED_TUMOR, "tumor_id", select(find_moved(decisions)))
    return result


def _align_id_columns(frame: pd.DataFrame, decisions: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with the ID columns of `decisions`, so that no case is split or pooled."""
    # Patients stay whole without tumor IDs, which the linker supplies.
    for name in ["patient_id"] if "patient_id" in frame else CASE_COLUMNS:
        if name in frame and name not in decisions:
            raise InputError(
                f"The reports have {name}, and the exports in {{parameter}} do not. "
                "Give both the same ID columns.",
                parameter="reviewed",
                column=name,
            )
        if name in decisions and name not in frame:
            # A tumor ID means nothing beside a blank patient ID, so each tumor is a patient.
            ids = get_cells(frame, "tumor_id")
            frame = frame.assign(**{name: np.where(factorize_ids(ids) >= 0, "tumor " + ids, None)})
    return frame


def find_moved(decisions: pd.DataFrame) -> np.ndarray:
    """Return a mask of the reports that were moved to another tumor."""
    targets = get_cells(decisions, REVIEWED_TUMOR)
    return (targets != "") & (targets != get_cells(decisions, "tumor_id"))


def _read_export(source: Export, date_format: str | None) -> pd.DataFrame:
    frame = (
        source
        if isinstance(source, pd.DataFrame)
        else read_reports(source, date_format=date_format)
    )
    header = {
        normalize_column_name(name): name for name in EXPORT_HEADER.values() if name not in frame
    }
    frame = frame.rename(columns=lambda name: header.get(normalize_column_name(name), name))
    if REVIEWED_TASKS not in frame:
        name = "a frame" if isinstance(source, pd.DataFrame) else source
        raise InputError(
            f"{{parameter}} has {name}, which is not an export of the review page: it lacks the "
            f"column {REVIEWED_TASKS}.",
            parameter="reviewed",
            column=REVIEWED_TASKS,
        )
    # read_reports renames a task such as "primarySite", which reviewed_tasks spells as the model.
    renamed = {
        get_standard_column_name(task): task
        for task in _list_decided_tasks(frame)
        if task not in frame
    }
    return frame.rename(columns=renamed)


def _list_decided_tasks(rows: pd.DataFrame) -> list[str]:
    names = chain(*split_names(rows, REVIEWED_TASKS), *split_names(rows, WITHDRAWN))
    tasks = set(names) - {REVIEWED_TUMOR}
    return [name for name in rows if name in tasks] + sorted(tasks - set(rows))


def _get_modification_time(source: Export) -> int:
    return 0 if isinstance(source, pd.DataFrame) else Path(source).expanduser().stat().st_mtime_ns


def _parse_times(rows: pd.DataFrame) -> np.ndarray:
    """Return sort keys for ``reviewed_at``; a blank cell sorts first."""
    cells = get_cells(rows, REVIEWED_AT)
    times = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
    if (is_invalid := times.isna() & (cells != "")).any():
        raise InputError(
            f"{REVIEWED_AT} is not an ISO 8601 time in {{rows}} of {{parameter}}, so the order of "
            "the decisions is unknown. Export the file again.",
            parameter="reviewed",
            column=REVIEWED_AT,
            rows=is_invalid,
        )
    return times.asi8


def _identify_reports(rows: pd.DataFrame, export_indices: np.ndarray) -> np.ndarray:
    """Return a number for each row that is equal for the rows of one version of a report."""
    names = ["text", *CASE_COLUMNS, "date", "source", "report_id", TEXT_DIGEST, INPUT_ROW]
    keys = compute_keys(rows).reindex(columns=names, fill_value="")
    content = keys.groupby(["text", *CASE_COLUMNS, "date", "source"], sort=False).ngroup()
    # An export that lacks one of these takes it from another export of the same text.
    for name in ("report_id", TEXT_DIGEST):
        cells = keys[name].mask(keys[name] == "")
        keys[name] = cells.fillna(cells.groupby(content).transform("first")).fillna("")
    keys["content"] = content.where(keys["report_id"] == "", 0)
    identity = ["content", "report_id", "source", "patient_id", TEXT_DIGEST]
    identities = keys.groupby(identity, sort=False).ngroup()
    # Rows of one export that look alike are different reports.
    is_repeated = pd.DataFrame({"report": identities, "export": export_indices}).duplicated()
    input_rows = keys[INPUT_ROW].where(identities.isin(identities[is_repeated]), "")
    return keys.groupby([identities, input_rows], sort=False).ngroup().to_numpy()


def _merge_rows(rows: pd.DataFrame, identities: np.ndarray) -> pd.DataFrame:
    """Merge `rows`, which are sorted by time, field by field."""
    merged = rows.groupby(identities).last()

    def find_latest(mask: np.ndarray) -> np.ndarray:
        """Return each report's last row in `mask`, or -1."""
        latest = np.full(len(merged), -1)
        np.maximum.at(latest, identities[mask], np.flatnonzero(mask))
        return latest

    def take_cells(name: str, latest: np.ndarray) -> np.ndarray:
        cells = np.append(get_cells(rows, name), "")[latest]
        cells[cells == ""] = None
        return cells

    tasks = _list_decided_tasks(rows)
    is_decided = np.zeros((len(merged), len(tasks)), dtype=bool)
    has_task = np.zeros(len(rows), dtype=bool)
    for index, task in enumerate(tasks):
        decided = find_decided(rows, task)
        is_stated = decided | find_listed(rows, WITHDRAWN, task)
        latest = find_latest(is_stated)
        merged[task] = take_cells(task, latest)
        is_decided[:, index] = np.append(decided, False)[latest]
        has_task |= is_stated
    merged[REVIEWED_TASKS] = [NAME_SEPARATOR.join(np.array(tasks)[row]) for row in is_decided]
    merged[REVIEWED_TASKS] = merged[REVIEWED_TASKS].mask(merged[REVIEWED_TASKS] == "")
    has_reportable = has_task | (get_cells(rows, REPORTABLE) != "")
    merged[REPORTABLE] = take_cells(REPORTABLE, find_latest(has_reportable))
    has_tumor = get_cells(rows, REVIEWED_TUMOR) != ""
    has_tumor |= find_listed(rows, WITHDRAWN, REVIEWED_TUMOR)
    merged[REVIEWED_TUMOR] = take_cells(REVIEWED_TUMOR, find_latest(has_tumor))
    samples = get_cells(rows, REVIEW_SAMPLE)
    latest = find_latest(samples == "batch")
    latest = np.where(latest < 0, find_latest(samples != ""), latest)
    merged[REVIEW_SAMPLE] = take_cells(REVIEW_SAMPLE, latest)
    return merged.drop(columns=WITHDRAWN, errors="ignore").reset_index(drop=True)
