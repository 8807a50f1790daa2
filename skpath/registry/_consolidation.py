"""`consolidate_tumors`."""

from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpath._utils import check_choice
from skpath._validation import check_reports, is_frame, to_pandas
from skpath.exceptions import warn
from skpath.icdo import TOPOGRAPHY_CODES, infer_task_kind, parse_code, standardize_label
from skpath.registry._consolidation_triage import TriageState
from skpath.registry._decisions import (
    Exports,
    find_decided,
    find_moved,
    read_decisions,
)
from skpath.registry._decisions_format import (
    NAME_SEPARATOR,
    REPORTABLE,
    REVIEWED_TASKS,
    REVIEWED_TUMOR,
    get_cells,
)
from skpath.registry._decisions_matching import match_decisions

FINAL = "final"
CODED_BY_SUFFIX = "_coded_by"


def consolidate_tumors(
    X: pd.DataFrame | ArrayLike,
    triage: pd.DataFrame,
    reviewed: Exports | None = None,
    *,
    by: Literal["tumor", "report"] = "tumor",
) -> pd.DataFrame:
    """Combine accepted codes and registrars' decisions into one row for each tumor.

    A decision on any report of a tumor overrides the model. The model's code is used if no report
    of the tumor awaits review for the task, and all accepted codes agree.

    Parameters
    ----------
    X : strings or frame
        The reports that were triaged. A frame needs no text, so a codes file can be both `X` and
        `triage`.
    triage : DataFrame
        The result of `AutoCoder.triage` for `X`.
    reviewed : path, DataFrame, or a list of them, optional
        Exports of the review page.
    by : {"tumor", "report"}, default="tumor"
        With "report", row *i* answers row *i* of `X`, from that report's codes alone. With
        "tumor", reports that are not reportable are left out.

    Returns
    -------
    tumors : DataFrame
        ``patient_id``, ``tumor_id``, ``date`` (the earliest), ``report_count`` and ``report_ids``.
        For each task ``t``, the code ``t`` as a string, and ``t_coded_by``: "registrar" or "model".
        ``model_digest``, if `X` or `triage` has it. ``status`` is "final", "unresolved",
        "conflicting" or, by report, "not reportable", and ``status_reason`` says why. An unresolved
        or conflicting code is missing.

    Examples
    --------
    >>> import pandas as pd
    >>> from skpath.registry import consolidate_tumors
    >>> codes = pd.DataFrame({"tumor_id": ["A", "A", "B"], "grade": [2, 2, 3], "grade_reason": ""})
    >>> codes["auto"] = codes["grade_auto"] = [True, True, False]
    >>> consolidate_tumors(codes, codes)["status"].tolist()
    ['final', 'unresolved']
    """
    check_choice("by", by, ("tumor", "report"))
    source = to_pandas(X) if is_frame(X) else check_reports(X, limits=False).frame
    state = TriageState.from_triage(source, triage)
    if by == "tumor" and "patient_id" in state.frame and "tumor_id" not in state.frame:
        warn(
            "{parameter} has patient_id and no tumor_id, so each report counts as a tumor. Pass "
            "the result of TumorLinker.transform.",
            parameter="X",
        )
    decisions = _align_decisions(state.frame, triage, reviewed)
    frame = state.frame
    # A later export lists a moved report under its new tumor, so the ID is taken from the codes.
    is_moved = find_moved(decisions.assign(tumor_id=get_cells(frame, "tumor_id")))
    is_regrouped = is_moved
    if is_moved.any():
        old_tumors = check_reports(frame.assign(text=""), limits=False).tumors
        is_regrouped = np.isin(old_tumors, old_tumors[is_moved])
        targets = get_cells(decisions, REVIEWED_TUMOR)
        frame = frame.assign(tumor_id=np.where(is_moved, targets, get_cells(frame, "tumor_id")))
    reports = check_reports(frame.assign(text=""), limits=False)

    labels, is_invalid = _read_labels(decisions, state)
    is_decided = np.column_stack([find_decided(decisions, task) for task in state.tasks])
    is_excluded = get_cells(decisions, REPORTABLE) == "no"
    is_excluded |= state.is_screened_out & (labels == "").all(axis=1)
    has_open_link = state.has_doubtful_link & (get_cells(decisions, REVIEWED_TUMOR) == "")
    # The model's codes were accepted for a reportable report, read with the others of its tumor.
    is_invalidated = (is_regrouped | state.is_screened_out | has_open_link)[:, None]
    has_new_site = _find_site_changes(labels, state.codes)[:, None]
    is_open = np.where(state.is_applicable, state.is_required | is_invalidated, has_new_site)
    is_open &= ~is_decided
    accepted = np.where(is_decided | is_open | is_excluded[:, None], "", state.codes)

    rows = np.flatnonzero(~is_excluded) if by == "tumor" else np.arange(len(frame))
    groups = pd.factorize(reports.tumors[rows])[0] if by == "tumor" else rows
    table = _describe_groups(reports.frame.iloc[rows], groups, reports.dates[rows])

    def find_groups(mask: np.ndarray) -> np.ndarray:
        return np.bincount(groups, mask[rows], len(table)) > 0

    is_unreviewed = ~is_decided.any(axis=1)
    unresolved = {
        "a link between reports awaits review": find_groups(has_open_link),
        "a report could not be read": find_groups(state.is_unreadable & is_unreviewed),
        "a report may not be reportable": find_groups(state.may_be_unreportable & is_unreviewed),
    }
    conflicts = {}
    for index, task in enumerate(state.tasks):
        decided_count, decided_label = _count_labels(labels[rows, index], groups, len(table))
        accepted_count, accepted_label = _count_labels(accepted[rows, index], groups, len(table))
        has_invalid = find_groups(is_invalid[:, index])
        unresolved[f"a decision for {task} is not a valid code"] = has_invalid
        decided_count[has_invalid] = -1
        is_pending = (decided_count == 0) & find_groups(is_open[:, index])
        is_automatic = (decided_count == 0) & ~is_pending
        unresolved[f"{task} awaits review"] = is_pending
        conflicts[f"the decisions for {task} differ"] = decided_count > 1
        conflicts[f"the accepted codes for {task} differ"] = is_automatic & (accepted_count > 1)
        is_not_coded = is_automatic & (accepted_count == 0) & find_groups(is_decided[:, index])
        origins = [(decided_count == 1) | is_not_coded, is_automatic & (accepted_count == 1)]
        table[task] = np.select(origins, [decided_label, accepted_label], "")
        table[f"{task}{CODED_BY_SUFFIX}"] = np.select(origins, ["registrar", "model"], "")
    table["model_digest"] = _join_cells(get_cells(frame, "model_digest")[rows], groups, len(table))
    is_flagged = np.any([*unresolved.values(), *conflicts.values()], axis=0)
    unresolved["no task is coded"] = (table[state.tasks] == "").all(axis=1).to_numpy() & ~is_flagged
    table = _assign_status(table, conflicts, unresolved, find_groups(is_excluded))
    blank_columns = table.columns.drop(["date", "report_count", "status_reason"])
    table[blank_columns] = table[blank_columns].mask(table[blank_columns] == "")
    return table.set_axis(source.index) if by == "report" else table


def _align_decisions(
    frame: pd.DataFrame, triage: pd.DataFrame, reviewed: Exports | None
) -> pd.DataFrame:
    """Return the row of the merged exports for each report, which is empty if it has none."""
    decisions = read_decisions([] if reviewed is None else reviewed)
    positions = match_decisions(frame, decisions, triage) if len(decisions) else [-1] * len(frame)
    is_lost = get_cells(decisions, REVIEWED_TASKS) + get_cells(decisions, REVIEWED_TUMOR) != ""
    is_lost &= ~np.isin(np.arange(len(decisions)), positions)
    if is_lost.any():
        warn(
            f"{is_lost.sum()} report(s) decided in {{parameter}} are not among the coded reports, "
            "or were corrected since, so those decisions are not used.",
            parameter="reviewed",
        )
    return decisions.reindex(positions).reset_index(drop=True)


def _read_labels(decisions: pd.DataFrame, state: TriageState) -> tuple[np.ndarray, np.ndarray]:
    """Return the decided labels, with one spelling for each, and a mask of the invalid ones."""
    labels, is_invalid = np.empty_like(state.codes), np.zeros(state.codes.shape, dtype=bool)
    for index, task in enumerate(map(str, state.tasks)):
        cells, codes = get_cells(decisions, task), dict.fromkeys(state.codes[:, index])
        standard = {text: standardize_label(text, task) for text in {*cells, *codes}}
        # The model's spelling comes last, and so takes precedence.
        spellings = {standard[text]: text for text in (*dict.fromkeys(cells), *codes)} | {None: ""}
        labels[:, index] = [spellings[standard[text]] for text in cells]
        has_codes = infer_task_kind(filter(None, codes)) is not None
        invalid = {
            text
            for text, label in standard.items()
            if text and text not in codes and (not label or (has_codes and _is_mistyped(label)))
        }
        is_invalid[:, index] = [text in invalid for text in cells]
    return labels, is_invalid


def _is_mistyped(label: str) -> bool:
    """Return whether `label` has digits but is no code, unlike a label such as "not cancer"."""
    if code := parse_code(label):
        return code.kind == "subsite" and code.text not in TOPOGRAPHY_CODES
    return any(map(str.isdigit, label))


def _find_site_changes(labels: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return a mask of the reports corrected to another site, to which other tasks may apply."""
    has_new_site = np.zeros(len(labels), dtype=bool)
    for row, task in np.argwhere((labels != "") & (labels != codes)):
        decided, predicted = parse_code(labels[row, task]), parse_code(codes[row, task])
        if decided and predicted and decided.kind == "subsite":
            has_new_site[row] |= decided.parent != predicted.parent
    return has_new_site


def _describe_groups(frame: pd.DataFrame, groups: np.ndarray, dates: np.ndarray) -> pd.DataFrame:
    order = np.lexsort((dates, groups))
    _, starts, counts = np.unique(groups[order], return_index=True, return_counts=True)
    earliest = frame.iloc[order[starts]]
    return pd.DataFrame(
        {
            "patient_id": get_cells(earliest, "patient_id"),
            "tumor_id": get_cells(earliest, "tumor_id"),
            "date": earliest["date"].array if "date" in frame else pd.NaT,
            "report_count": counts,
            "report_ids": _join_cells(
                get_cells(frame, "report_id")[order], groups[order], len(counts)
            ),
        }
    )


def _join_cells(cells: np.ndarray, groups: np.ndarray, group_count: int) -> list[str]:
    """Join the distinct, non-blank cells of each group."""
    distinct: list[dict[str, None]] = [{} for _ in range(group_count)]
    for group, cell in zip(groups[cells != ""].tolist(), cells[cells != ""], strict=True):
        distinct[group][cell] = None
    return [NAME_SEPARATOR.join(values) for values in distinct]


def _count_labels(
    labels: np.ndarray, groups: np.ndarray, group_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of distinct non-blank labels in each group, and one of them or ""."""
    pairs = pd.DataFrame({"group": groups, "label": labels})[labels != ""].drop_duplicates()
    examples = np.full(group_count, "", dtype=object)
    examples[pairs["group"]] = pairs["label"]
    return np.bincount(pairs["group"], minlength=group_count), examples


def _assign_status(
    table: pd.DataFrame,
    conflicts: dict[str, np.ndarray],
    unresolved: dict[str, np.ndarray],
    is_excluded: np.ndarray,
) -> pd.DataFrame:
    reasons = np.array([*conflicts, *unresolved], dtype=object)
    masks = np.column_stack([*conflicts.values(), *unresolved.values()]) & ~is_excluded[:, None]
    conditions = [is_excluded, masks[:, : len(conflicts)].any(axis=1), masks.any(axis=1)]
    return table.assign(
        status=np.select(conditions, ["not reportable", "conflicting", "unresolved"], FINAL),
        status_reason=[NAME_SEPARATOR.join(reasons[mask]) for mask in masks],
    )
