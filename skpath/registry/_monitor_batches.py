"""Read codes files in batches, and compare their accepted codes with the unbiased decisions."""

import os
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from skpath.exceptions import InputError
from skpath.icdo import standardize_label
from skpath.io import convert_day_counts, iter_table, standardize_table
from skpath.registry._consolidation_triage import TriageState
from skpath.registry._decisions import Exports, find_decided
from skpath.registry._decisions_format import (
    INPUT_ROW,
    REPORTABLE,
    TRIAGE_DIGEST,
    compute_triage_digests,
    get_cells,
    list_tasks,
)
from skpath.registry._decisions_matching import match_decisions
from skpath.registry._monitor_inputs import UNKNOWN_FRACTION, UNKNOWN_GROUP, WORD_COUNT

WHOLE_REPORT = "auto"
SCREENED_OUT = "not reportable"
OVERALL = "overall"

# Each match builds an index of the decisions, so the reader's small batches are concatenated.
_READS_PER_BATCH = 10


@dataclass(frozen=True, repr=False)
class CodesBatch:
    """Consecutive rows of a codes file.

    Attributes
    ----------
    state : TriageState
    groups : DataFrame
        Each report's group, with a column for each grouping.
    is_accepted : DataFrame
        Whether each task's code, and under `WHOLE_REPORT` the report, is used without review.
    """

    state: TriageState
    groups: pd.DataFrame
    is_accepted: pd.DataFrame

    @classmethod
    def from_table(cls, table: pd.DataFrame, date_format: str | None) -> Self:
        """Interpret `table`, whose cells may be strings."""
        months = np.full(len(table), "", dtype=object)
        if "date" in table:
            dates = standardize_table(table[["date"]].assign(text=""), date_format=date_format)
            table = table.assign(date=dates["date"].array)
            months = convert_day_counts(table["date"]).dt.strftime("%Y-%m").fillna("").to_numpy()
        state = TriageState.from_triage(table, table)
        names = {"source": get_cells(table, "source"), "model": get_cells(table, "model_digest")}
        groups = pd.DataFrame({OVERALL: "all", "month": months, **names}, dtype=object)
        is_usable = ~(state.is_screened_out | state.has_doubtful_link)
        is_accepted = state.is_applicable & ~state.is_required & is_usable[:, None]
        accepted = pd.DataFrame(is_accepted, columns=state.tasks)
        accepted[WHOLE_REPORT] = is_usable & ~state.needs_review
        return cls(state, groups.mask(groups == "", UNKNOWN_GROUP), accepted)

    def compute_measures(self) -> pd.DataFrame:
        """Return the values whose means describe a group. NaN leaves a report out of a mean."""
        state = self.state
        applies = np.column_stack([state.is_applicable, np.ones(len(state.frame), dtype=bool)])
        coverage = self.is_accepted.astype(float).where(applies & ~state.is_screened_out[:, None])
        coverage.columns = pd.Index([*(f"{task}_coverage" for task in state.tasks), "coverage"])
        inputs = state.frame.reindex(columns=[WORD_COUNT, UNKNOWN_FRACTION])
        # A spreadsheet may have saved the fraction with a decimal comma.
        inputs[UNKNOWN_FRACTION] = inputs[UNKNOWN_FRACTION].astype(str).str.replace(",", ".")
        numbers = inputs.apply(pd.to_numeric, errors="coerce").astype(float)
        return pd.concat([coverage, numbers.where(np.isfinite(numbers))], axis=1)

    def score_codes(self, decisions: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the groups of the decided reports, and whether their accepted codes are right.

        Both are indexed by the position in `decisions`, and by whether that decision was made on
        these very predictions.
        """
        state = self.state
        positions = match_decisions(state.frame, decisions, state.frame)
        rows = np.flatnonzero(positions >= 0)
        matched = decisions.iloc[positions[rows]]
        scores = pd.DataFrame(index=rows)
        for index, task in enumerate(state.tasks):
            pairs = zip(state.codes[rows, index], get_cells(matched, str(task)), strict=True)
            is_equal = [_get_class(code, task) == _get_class(label, task) for code, label in pairs]
            scores[task] = np.where(find_decided(matched, task), is_equal, np.nan)
        # A partly decided report could be shown wrong but never right, which would bias the rate.
        scores[WHOLE_REPORT] = scores.where(state.is_applicable[rows], 1).prod(axis=1, skipna=False)
        digests = compute_triage_digests(state.frame.iloc[rows])
        is_original = digests == get_cells(matched, TRIAGE_DIGEST)
        keys = pd.MultiIndex.from_arrays([positions[rows], is_original])
        scores = scores.where(self.is_accepted.iloc[rows])
        if state.is_screened_out.any():
            reportable = get_cells(matched, REPORTABLE)
            is_checked = state.is_screened_out[rows] & (reportable != "")
            scores[SCREENED_OUT] = np.where(is_checked, reportable == "no", np.nan)
        return self.groups.iloc[rows].set_axis(keys), scores.set_axis(keys)


def iter_codes_batches(codes: Exports, date_format: str | None) -> Iterator[CodesBatch]:
    """Yield the rows of each codes file or frame. A file that is named twice is read once."""
    read_paths = set()
    for source in [codes] if isinstance(codes, str | os.PathLike | pd.DataFrame) else codes:
        if isinstance(source, pd.DataFrame):
            yield from _iter_source_batches(iter([source]), "a frame", date_format)
        elif (path := Path(source).expanduser().resolve()) not in read_paths:
            read_paths.add(path)
            yield from _iter_source_batches(iter_table(source), str(source), date_format)


def _iter_source_batches(
    tables: Iterator[pd.DataFrame], name: str, date_format: str | None
) -> Iterator[CodesBatch]:
    row_count = 0
    for parts in batched(tables, _READS_PER_BATCH, strict=False):
        table = pd.concat(parts, ignore_index=True)
        if WHOLE_REPORT not in table or not list_tasks(table):
            raise InputError(
                f"{{parameter}} has {name}, which is not a table from `skpath code` or "
                "AutoCoder.triage: it needs the columns auto and, for task t, t_auto and t_reason.",
                parameter="codes",
            )
        if INPUT_ROW not in table:
            table[INPUT_ROW] = row_count + np.arange(len(table))
        try:
            if len(table):
                yield CodesBatch.from_table(table, date_format)
        except InputError as cause:
            rows = None if cause.rows is None else cause.rows + row_count
            raise InputError(
                f"In {name}: {cause.template}",
                parameter=cause.parameter,
                column=cause.column,
                rows=rows,
            ) from None
        row_count += len(table)


def _get_class(label: str, task: Hashable) -> str:
    """Return a key that is equal for the spellings of a label. A bare histology stands for /3."""
    return (standardize_label(label, task) or "").removesuffix("/3").casefold()
