"""Build the data that the page's script reads."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from skpath._review.choices import describe_tasks
from skpath._review.selection import Selection
from skpath._utils import format_value
from skpath.inspection import explain
from skpath.io import FORMULA_PATTERN
from skpath.registry import EXPORT_HEADER, compute_text_digests, compute_triage_digests, get_cells

if TYPE_CHECKING:
    from skpath.autocoding import AutoCoder

type ByRowAndTask[T] = defaultdict[tuple[int, int], list[T]]
type Span = tuple[int, int, int, float]  # source row, start, end, weight

_RUNNER_UP_COUNT = 2
_MIN_RUNNER_UP_PROBABILITY = 0.005
_AUDIT = "audit: accepted automatically, and drawn at random for you to check"
_SCREEN_AUDIT = "audit: screened out as not reportable. Accept that, or type its code"
_MAY_BE_UNREPORTABLE = "may not be reportable"
_CONFLICT = "the tumor's reports have different codes"
_WHOLE_REPORT = "each code is likely, but not all of them together"


def build_payload(
    coder: AutoCoder,
    selection: Selection,
    triage: pd.DataFrame,
    columns: list[str],
    kept_columns: list[str],
) -> dict[str, object]:
    """Return the JSON object with the tasks, the selected reports and the export's format."""
    state, reports, book = selection.state, selection.reports, coder.code_book
    rows = selection.list_rows()
    classes = coder.classes_ if isinstance(coder.classes_, list) else [coder.classes_]
    labels = [[format_value(label) for label in task_classes] for task_classes in classes]
    runners_up, spans = _explain_queue(coder, selection, labels)
    codes = _describe_codes(selection, triage, rows)
    for row, report_codes in zip(rows.tolist(), codes, strict=True):
        for task, code in enumerate(report_codes):
            code.update(others=runners_up[row, task], spans=spans[row, task])
    sources = pd.factorize(get_cells(state.frame, "source"))[0]
    is_counted = ~state.is_screened_out & ~selection.is_earlier
    source_sizes = np.bincount(sources, is_counted).astype(int).tolist()
    sources[selection.is_earlier] = -1
    descriptions = _describe_reports(selection, rows, [*columns, *kept_columns])
    digests = compute_triage_digests(triage.iloc[rows])
    versions = compute_text_digests(reports.texts.iloc[rows])
    sites = (f"C{number:02}" for number in range(81))
    return {
        "id": selection.batch_digest,
        "header": EXPORT_HEADER,
        "columns": [*columns, *kept_columns],
        "keep": kept_columns,
        "formula": FORMULA_PATTERN.pattern,
        "hasPatients": "patient_id" in reports.frame,
        "acceptedCount": int((~selection.is_queued & is_counted).sum()),
        "screenedOutCount": int((state.is_screened_out & ~selection.is_earlier).sum()),
        "sourceSizes": source_sizes,
        "tasks": describe_tasks([str(task) for task in state.tasks], labels, book),
        "siteGroups": book.site_groups if book else [],
        "siteNames": {site: book.name(site) for site in sites} if book else {},
        "reports": [
            description
            | {"codes": own_codes, "source": source, "digest": digest, "version": version}
            for description, own_codes, source, digest, version in zip(
                descriptions, codes, sources[rows].tolist(), digests, versions, strict=True
            )
        ],
    }


def _explain_queue(
    coder: AutoCoder, selection: Selection, labels: list[list[str]]
) -> tuple[ByRowAndTask[tuple[str, float]], ByRowAndTask[Span]]:
    """Return the runners-up and the evidence for the tumors that have a queued report."""
    runners_up: ByRowAndTask[tuple[str, float]] = defaultdict(list)
    spans: ByRowAndTask[Span] = defaultdict(list)
    state, reports = selection.state, selection.reports
    is_explained = np.isin(reports.tumors, reports.tumors[selection.is_queued])
    is_oversized = reports.find_oversized_reports() | reports.find_oversized_tumors()
    rows = np.flatnonzero(is_explained & ~is_oversized & ~state.is_unreadable).tolist()
    if not rows:
        return runners_up, spans
    frame = reports.take(np.array(rows)).frame
    probabilities = coder.predict_proba(frame)
    by_task = probabilities if isinstance(probabilities, list) else [probabilities]
    for task, matrix in enumerate(by_task):
        ranks = np.argsort(-matrix, axis=1, kind="stable")[:, : _RUNNER_UP_COUNT + 1]
        for row, indices, values in zip(rows, ranks, matrix, strict=True):
            runners_up[row, task] = [
                (labels[task][index], round(float(values[index]), 4))
                for index in indices
                if labels[task][index] != state.codes[row, task]
                and values[index] >= _MIN_RUNNER_UP_PROBABILITY
            ][:_RUNNER_UP_COUNT]
    task_indices = {str(task): index for index, task in enumerate(state.tasks)}
    for span in explain(coder, frame).itertuples():
        position = rows[span.source_row], int(span.start), int(span.end)
        weight = float(f"{span.weight:.3g}")
        spans[rows[span.row], task_indices[str(span.task)]].append((*position, weight))
    return runners_up, spans


def _describe_codes(
    selection: Selection, triage: pd.DataFrame, rows: np.ndarray
) -> list[list[dict[str, object]]]:
    state = selection.state
    is_required = state.is_required | selection.is_conflicting
    is_required |= (selection.is_audit & ~state.is_screened_out)[:, None] & state.is_applicable
    has_own_reason = state.is_unreadable | state.may_be_unreportable | state.has_doubtful_link
    by_task = []
    for index, task in enumerate(state.tasks):
        reasons = get_cells(triage, f"{task}_reason")
        reasons[(reasons == "") & state.is_required[:, index] & ~has_own_reason] = _WHOLE_REPORT
        reasons[~state.is_required[:, index] | state.is_unreadable] = ""
        reasons[selection.is_conflicting[:, index]] = _CONFLICT
        probabilities = pd.to_numeric(triage[f"{task}_probability"]).to_numpy(float).round(6)
        # No code is suggested for a report without text, so that no keystroke records one.
        codes = np.where(state.is_unreadable, "", state.codes[:, index])
        by_task.append(
            [
                {
                    "code": codes[row],
                    "probability": None if np.isnan(probabilities[row]) else probabilities[row],
                    "reason": reasons[row],
                    "isRequired": bool(is_required[row, index]),
                    "isApplicable": bool(state.is_applicable[row, index]),
                }
                for row in rows
            ]
        )
    return [list(codes) for codes in zip(*by_task, strict=True)]


def _describe_reports(
    selection: Selection, rows: np.ndarray, columns: list[str]
) -> list[dict[str, object]]:
    state, reports, is_queued = selection.state, selection.reports, selection.is_queued
    records = reports.take(rows).frame[columns].astype(object).to_dict("records")
    link_reasons = np.where(state.has_doubtful_link, get_cells(state.frame, "link_reason"), "")
    read_errors = get_cells(state.frame, "read_error")
    # A tumor ID means nothing beside a blank patient ID.
    is_movable = (get_cells(state.frame, "patient_id") != "") | ("patient_id" not in state.frame)
    return [
        {
            "row": row,
            "tumor": str(reports.tumors[row]),
            "patient": int(reports.patients[row]),
            "cells": {name: _format_cell(name, cell) for name, cell in record.items()},
            "hasTumorId": bool(reports.identified[row]),
            "isQueued": bool(is_queued[row]),
            "isEarlier": bool(selection.is_earlier[row]),
            "isAudit": bool(selection.is_audit[row]),
            "isScreenedOut": bool(state.is_screened_out[row]),
            "isMovable": bool(is_movable[row] or link_reasons[row]),
            "linkReason": link_reasons[row],
            "readError": read_errors[row],
            "reasons": [
                reason
                for reason, applies in (
                    ("could not be read", state.is_unreadable[row]),
                    (_MAY_BE_UNREPORTABLE, state.may_be_unreportable[row] and not read_errors[row]),
                    (
                        _SCREEN_AUDIT if state.is_screened_out[row] else _AUDIT,
                        selection.is_audit[row],
                    ),
                )
                if applies
            ],
        }
        for row, record in zip(rows.tolist(), records, strict=True)
    ]


def _format_cell(name: str, cell: object) -> str:
    if not isinstance(cell, str):
        cell = "" if pd.isna(cell) is True else format_value(cell)
    return cell.removesuffix(" 00:00:00") if name == "date" else cell
