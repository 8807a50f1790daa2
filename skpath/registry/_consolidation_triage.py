"""Interpret a triage table, in the same way for the review page and for consolidation."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from skpath.exceptions import InputError
from skpath.icdo import remove_number_format
from skpath.registry._decisions_format import REPORTABLE, TEXT_DIGEST, get_cells, list_tasks

NOT_APPLICABLE = "does not apply to this site"
"""The only reason of `triage` that does not send a report to review: its code is left blank."""

_PASSED_COLUMNS = (
    "patient_id",
    "tumor_id",
    "report_id",
    "link_reason",
    "read_error",
    "model_digest",
    TEXT_DIGEST,
)


@dataclass(frozen=True, repr=False)
class TriageState:
    """What a triage table accepts, and what it leaves to a registrar.

    Attributes
    ----------
    frame : DataFrame
        The reports, with the IDs and reasons that only the triage table has, and a default index.
    tasks : list
    codes : ndarray of str, of shape (n_reports, n_tasks)
        The model's codes, with "" for none.
    is_applicable, is_required : ndarray of bool, of shape (n_reports, n_tasks)
        Whether the task applies to the report's site, and whether its code needs a decision.
    is_screened_out, may_be_unreportable, is_unreadable, has_doubtful_link : ndarray of bool
        The state of each report.
    """

    frame: pd.DataFrame
    tasks: list[Hashable]
    codes: np.ndarray
    is_applicable: np.ndarray
    is_required: np.ndarray
    is_screened_out: np.ndarray
    may_be_unreportable: np.ndarray
    is_unreadable: np.ndarray
    has_doubtful_link: np.ndarray

    @classmethod
    def from_triage(cls, frame: pd.DataFrame, triage: pd.DataFrame) -> Self:
        """Read `triage`, whose cells may be strings, for the reports in `frame`."""
        tasks = _check_triage(frame, triage)
        passed = {name: triage[name].array for name in _PASSED_COLUMNS if name in triage}
        frame = frame.reset_index(drop=True).assign(**passed)
        codes = np.column_stack([_read_codes(triage, task) for task in tasks])
        is_accepted = np.column_stack([_parse_flags(triage, f"{task}_auto") for task in tasks])
        is_whole = _parse_flags(triage, "auto")[:, None]
        reasons = np.column_stack([get_cells(triage, f"{task}_reason") for task in tasks])
        is_applicable = reasons != NOT_APPLICABLE
        reportable = get_cells(triage, REPORTABLE)
        is_unreadable = get_cells(frame, "read_error") != ""
        is_screened_out = (reportable == "no") & ~is_unreadable
        # A report can be rejected as a whole although each of its codes passes alone.
        needs_all = ~is_whole[:, 0] & (is_accepted | ~is_applicable).all(axis=1)
        needs_all |= is_unreadable | (reportable == "review")
        is_required = (~(is_accepted | is_whole) | needs_all[:, None]) & is_applicable
        return cls(
            frame=frame,
            tasks=tasks,
            codes=codes,
            is_applicable=is_applicable,
            is_required=is_required & ~is_screened_out[:, None],
            is_screened_out=is_screened_out,
            may_be_unreportable=reportable == "review",
            is_unreadable=is_unreadable,
            has_doubtful_link=(get_cells(frame, "link_reason") != "") & ~is_screened_out,
        )

    @property
    def needs_review(self) -> np.ndarray:
        """A mask of the reports with a code or a link to decide."""
        return self.is_required.any(axis=1) | self.has_doubtful_link


def _check_triage(frame: pd.DataFrame, triage: pd.DataFrame) -> list[Hashable]:
    if not (isinstance(triage, pd.DataFrame) and "auto" in triage and list_tasks(triage)):
        raise InputError(
            "{parameter} must be a table from AutoCoder.triage or `skpath code`, with the column "
            "auto and, for each task t, the columns t, t_auto and t_reason.",
            parameter="triage",
        )
    if len(triage) != len(frame):
        raise InputError(
            f"{{parameter}} has {len(triage)} rows for {len(frame)} reports.", parameter="triage"
        )
    is_permuted = not triage.index.equals(frame.index) and set(triage.index) == set(frame.index)
    if is_permuted:
        raise InputError(
            "{parameter} has the index of X in another order. Align it with triage.loc[X.index].",
            parameter="triage",
        )
    return list_tasks(triage)


def _read_codes(triage: pd.DataFrame, task: Hashable) -> np.ndarray:
    """Return the task's cells. A spreadsheet may have saved 8500 as 8,500, or 2 as 2.0."""
    indices, cells = pd.factorize(get_cells(triage, task))
    codes = [re.sub(r"^(\d+)\.0+$", r"\1", remove_number_format(cell)) for cell in cells]
    return np.array(codes, dtype=object)[indices]


def _parse_flags(triage: pd.DataFrame, column: str) -> np.ndarray:
    cells = pd.Series(get_cells(triage, column), dtype=object).str.lower()
    if (is_invalid := ~cells.isin(["true", "1", "false", "0"])).any():
        raise InputError(
            f"{column} is neither True nor False in {{rows}}.", column=column, rows=is_invalid
        )
    return cells.isin(["true", "1"]).to_numpy(dtype=bool)
