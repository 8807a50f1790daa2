"""Validate `X`, `groups` and `sample_weight`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skpath._utils import compute_offsets
from skpath._validation.frames import check_index_order, convert_to_frame
from skpath._validation.identifiers import (
    PATIENT_ID_ALIASES,
    assign_singleton_ids,
    check_id_column,
    compute_date_keys,
    factorize_ids,
    find_column,
    format_ids,
)
from skpath.exceptions import InputError, warn

MAX_CHARACTERS = 1_000_000
MAX_REPORTS = 1_000
COLUMNS = (
    "text",
    "report_id",
    "tumor_id",
    "patient_id",
    "date",
    "source",
    "read_error",
    "link_reason",
)
"""The columns of `X` that skpath reads. Only ``text`` is required."""

# Selecting one cell in Python takes about as long as copying this many bytes.
_BYTES_PER_SELECTED_CELL = 5_000


class _DerivedText(str):
    """Text that exceeds `MAX_CHARACTERS` only because skpath cleaned or joined valid reports."""


@dataclass(frozen=True, repr=False)
class Reports:
    """Validated reports. Every array has one entry for each input row, in input order.

    Attributes
    ----------
    frame : DataFrame
        All columns of `X`, with its index, `groups` as ``tumor_id`` and "" for missing text.
        Inner estimators receive this, or rows of it, as their `X`.
    tumors : ndarray of int
        The tumor, numbered from 0 by first appearance. A row without an ID is a tumor of its own.
    patients : ndarray of int
        The unit of a split: the patient when known, else the tumor. Numbered likewise.
    identified : ndarray of bool
        Whether the row's tumor ID is complete.
    dates : ndarray of float
        Sort keys of the dates; infinite for an undated row.
    positions : ndarray of int
        The row's index in `X`, from 0, for messages about a subset of it.
    weights : ndarray of float or None
        `sample_weight`.
    """

    frame: pd.DataFrame
    tumors: np.ndarray
    patients: np.ndarray
    identified: np.ndarray
    dates: np.ndarray
    positions: np.ndarray
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def texts(self) -> pd.Series:
        return self.frame["text"]

    @property
    def known_columns(self) -> list[str]:
        """The names in `COLUMNS` that `frame` has."""
        return [name for name in COLUMNS if name in self.frame]

    @property
    def has_ids(self) -> bool:
        """Whether `X` has tumor IDs, even blank ones."""
        return "tumor_id" in self.frame

    def group_by_tumor(self) -> tuple[np.ndarray, np.ndarray]:
        """Return `rows, offsets`: tumor t, in date order, is rows[offsets[t]:offsets[t+1]]."""
        return np.lexsort((self.dates, self.tumors)), compute_offsets(np.bincount(self.tumors))

    def take(self, rows: np.ndarray) -> Reports:
        """Return the reports at the indices `rows`, with tumors and patients renumbered."""
        return Reports(
            replace_texts(self.frame, rows, take_texts(self.texts, rows)),
            assign_singleton_ids(self.tumors[rows]),
            assign_singleton_ids(self.patients[rows]),
            self.identified[rows],
            self.dates[rows],
            self.positions[rows],
            None if self.weights is None else self.weights[rows],
        )

    def find_oversized_reports(self) -> np.ndarray:
        """Return a mask of the reports that exceed `MAX_CHARACTERS`."""
        mask = np.array(self.texts.str.len() > MAX_CHARACTERS, dtype=bool)
        mask[mask] = [not isinstance(text, _DerivedText) for text in self.texts[mask]]
        return mask

    def find_oversized_tumors(self) -> np.ndarray:
        """Return a mask of the reports whose tumor exceeds `MAX_REPORTS`."""
        return np.bincount(self.tumors)[self.tumors] > MAX_REPORTS


def check_reports(
    X: Any, groups: Any = None, sample_weight: Any = None, *, limits: bool = True
) -> Reports:
    """Validate the inputs. With ``limits=False``, the caller handles oversized rows."""
    frame = convert_to_frame(attach_groups(X, groups))
    frame = frame.assign(text=_check_texts(frame["text"]))
    if "patient_id" not in frame and (alias := find_column(frame, *PATIENT_ID_ALIASES)):
        frame = frame.assign(patient_id=frame[alias])
    tumors, patients = _number_tumors_and_patients(frame)
    reports = Reports(
        frame,
        assign_singleton_ids(tumors),
        assign_singleton_ids(patients),
        tumors >= 0,
        compute_date_keys(frame["date"]) if "date" in frame else np.full(len(frame), np.inf),
        np.arange(len(frame)),
        None if sample_weight is None else _check_sample_weight(sample_weight, frame),
    )
    if limits:
        _check_limits(reports)
    return reports


def attach_groups(X: Any, groups: Any) -> Any:
    """Return `X` with `groups` as its ``tumor_id`` column. `X` is not modified."""
    if groups is None:
        return X
    frame, ids = convert_to_frame(X), check_id_column(groups, "groups")
    if len(ids) != len(frame):
        raise InputError(
            f"{{parameter}} has {len(ids)} IDs for {len(frame)} reports; pass one for each.",
            parameter="groups",
        )
    check_index_order(frame, groups, "groups")
    if "tumor_id" not in frame:
        return frame.assign(tumor_id=ids.set_axis(frame.index))
    if (is_different := format_ids(ids) != format_ids(frame["tumor_id"], "tumor_id")).any():
        raise InputError(
            '{parameter} and X["tumor_id"] disagree in {rows}; pass only one of them.',
            parameter="groups",
            column="tumor_id",
            rows=is_different,
        )
    return frame


def take_texts(texts: pd.Series, rows: np.ndarray | list[int]) -> list[str]:
    """Return the texts at the indices `rows`.

    pandas copies a whole chunked Arrow column for each selection, which doubles the memory of a
    large corpus and makes a pass over it quadratic.
    """
    column = texts.array
    return [column[row] for row in rows]


def replace_texts(frame: pd.DataFrame, rows: np.ndarray, texts: list[str]) -> pd.DataFrame:
    """Return the rows of a validated frame at the indices `rows`, with `texts` as their text."""
    large_columns = [
        name
        for name, dtype in frame.dtypes.items()
        if name != "text"
        and isinstance(dtype, pd.StringDtype | pd.ArrowDtype)
        and frame[name].nbytes > _BYTES_PER_SELECTED_CELL * len(rows)
    ]
    selected = frame.drop(columns=["text", *large_columns]).iloc[rows]
    selected["text"] = pd.Series(texts, selected.index, dtype=object)
    for name in large_columns:
        selected[name] = pd.array(take_texts(frame[name], rows), dtype=frame[name].dtype)
    return selected[frame.columns]


def mark_derived_texts(texts: Iterable[str]) -> list[str]:
    """Exempt texts that skpath derived from valid reports from `MAX_CHARACTERS`."""
    return [_DerivedText(text) if len(text) > MAX_CHARACTERS else text for text in texts]


def _number_tumors_and_patients(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's tumor and patient, or -1. A patient scopes tumors, and a registry both."""
    has_patients = "patient_id" in frame
    tumors = np.full(len(frame), -1)
    if "tumor_id" in frame:
        tumors = factorize_ids(frame["tumor_id"], "tumor_id", is_scoped=has_patients)
    patients = factorize_ids(frame["patient_id"], "patient_id") if has_patients else tumors
    if registry := find_column(frame, "registryId"):
        registries = factorize_ids(frame[registry], registry, is_scoped=True)
        patients = _combine_numbers(registries + 1, patients)
    return _combine_numbers(patients, tumors), patients


def _combine_numbers(scopes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    pairs = pd.factorize(scopes * len(numbers) + numbers)[0]
    return np.where((scopes < 0) | (numbers < 0), -1, pairs)


def _check_texts(texts: pd.Series) -> pd.Series:
    is_missing = texts.isna().to_numpy()
    if not isinstance(texts.dtype, pd.StringDtype):
        texts = texts.astype(object)
        is_string = np.fromiter((isinstance(text, str) for text in texts), bool, len(texts))
        if (is_invalid := ~is_string & ~is_missing).any():
            raise InputError(
                f"X holds {type(texts[is_invalid].iloc[0]).__name__} where text is expected, in "
                "{rows}. Pass each report as a string.",
                parameter="X",
                column="text",
                rows=is_invalid,
            )
    if is_missing.any():
        warn(
            f"{is_missing.sum()} report(s) have no text and are read as empty: {{rows}}.",
            column="text",
            rows=is_missing,
        )
        texts = texts.where(~is_missing, "")
    return texts


def _check_sample_weight(sample_weight: Any, frame: pd.DataFrame) -> np.ndarray:
    def build_error(cause: str, rows: np.ndarray | None = None) -> InputError:
        return InputError(f"{{parameter}} {cause}.", parameter="sample_weight", rows=rows)

    try:
        weights = np.array(sample_weight, dtype=np.float64)
    except TypeError, ValueError:
        raise build_error("must be numbers") from None
    if weights.ndim == 0:
        weights = np.full(len(frame), weights)
    if weights.shape != (len(frame),):
        raise build_error(f"has shape {weights.shape}; expected ({len(frame)},)")
    check_index_order(frame, sample_weight, "sample_weight")
    if (is_invalid := ~np.isfinite(weights) | (weights < 0)).any():
        raise build_error("is negative, infinite or missing in {rows}", is_invalid)
    if len(weights) and not weights.any():
        raise build_error("is zero for every report")
    return weights


def _check_limits(reports: Reports) -> None:
    if (mask := reports.find_oversized_reports()).any():
        raise InputError(
            f"A report has over {MAX_CHARACTERS:,} characters, in {{rows}}. "
            "Reports are never truncated: split it or remove it.",
            column="text",
            rows=mask,
        )
    if (mask := reports.find_oversized_tumors()).any():
        raise InputError(
            f"A tumor has over {MAX_REPORTS:,} reports, in {{rows}}. "
            "If its ID is a placeholder, make it blank.",
            column="tumor_id",
            rows=mask,
        )
