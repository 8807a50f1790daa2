"""Convert IDs to tumor and patient numbers, and dates to sort keys."""

import datetime
import re
from typing import Any

import numpy as np
import pandas as pd

from skpath._utils import format_value, is_missing_word, normalize_column_name
from skpath.exceptions import InputError

PATIENT_ID_ALIASES = ("patientIdNumber", "medicalRecordNumber", "MRN")
"""Other names of the ``patient_id`` column. The first that a table has is used."""

_MAX_EXACT_FLOAT = 2.0**53
_FLOAT_ID = re.compile(r"[0-9]+\.0+")
_INTEGER_ID = re.compile(r"-?[0-9]{1,30}")
_PLACEHOLDER_ID = re.compile(r"0+|9{3,30}|-1|-9{1,30}")
# A number is part of the column's numbering, and so no placeholder, if another ID is this close.
_MAX_ID_DISTANCE = 500
# With fewer other IDs than this, the numbering is unknown.
_MIN_OTHER_IDS = 10


def check_id_column(ids: Any, name: str) -> pd.Series:
    """Validate that `ids` is one column, and return it with a default index."""
    if isinstance(ids, pd.Series):
        return ids.reset_index(drop=True)
    # polars converts integers with nulls to floats for numpy; a list keeps them exact.
    values = ids.to_list() if hasattr(ids, "to_list") else ids
    cells = values if isinstance(values, np.ndarray) else np.asarray(values, dtype=object)
    if cells.ndim == 2 and cells.shape[1] == 1:
        cells = cells[:, 0]
    if cells.ndim != 1:
        raise InputError(
            "{parameter} must be one column, with one ID for each report.", parameter=name
        )
    return pd.Series(cells, dtype=object if cells.dtype == object else None)


def format_ids(ids: Any, name: str = "groups") -> np.ndarray:
    """Return IDs as trimmed text, with "" for a null or a word such as "NA" or "UNKNOWN"."""
    try:
        indices, distinct = pd.factorize(check_id_column(ids, name))
    except TypeError, NotImplementedError:
        raise InputError(f"{name} holds lists; pass one ID for each report.", column=name) from None
    values = distinct.tolist()
    if any(isinstance(value, float) and abs(value) >= _MAX_EXACT_FLOAT for value in values):
        raise InputError(
            f"{name} holds floats too large to be exact, so different IDs may have merged. "
            "Read the IDs as text.",
            column=name,
        )
    return np.array([*map(_format_id, values), ""], dtype=object)[indices]


def factorize_ids(ids: Any, name: str = "groups", *, is_scoped: bool = False) -> np.ndarray:
    """Number IDs by first appearance, with -1 for a missing one or a placeholder number.

    With `is_scoped`, the IDs count within each patient, and every number is an ID.
    """
    indices, distinct = pd.factorize(format_ids(ids, name))
    missing = {"", *([] if is_scoped else find_placeholder_ids(distinct.tolist()))}
    is_missing = np.array([text in missing for text in distinct], dtype=bool)
    return np.where(is_missing, -1, np.cumsum(~is_missing) - 1)[indices]


def find_placeholder_ids(distinct_ids: list[str]) -> list[str]:
    """Return the IDs such as 0, -1 and 999999 that are outside the numbering of the others."""
    candidates = [text for text in distinct_ids if _PLACEHOLDER_ID.fullmatch(text)]
    if not candidates:
        return []
    others = set(distinct_ids) - {"", *candidates}
    numbers = [int(text) for text in others if _INTEGER_ID.fullmatch(text)]

    def is_placeholder(value: int) -> bool:
        if value < 0:
            return min(numbers, default=0) >= 0
        if any(abs(number - value) <= _MAX_ID_DISTANCE for number in numbers):
            return False
        if value >= 99_999 or (others and not numbers):
            return True
        if len(others) < _MIN_OTHER_IDS:
            return False
        # In a sparse sample of a range, such as a test fold, no ID has a close neighbor.
        mean_distance = (max(numbers) - min(numbers)) / len(numbers)
        return min(abs(number - value) for number in numbers) > 10 * mean_distance

    return [text for text in candidates if is_placeholder(int(text))]


def find_column(frame: pd.DataFrame, *names: str) -> Any:
    """Return the column label that matches the earliest of `names` in any spelling, or None."""
    labels = {normalize_column_name(label): label for label in frame.columns}
    return next((labels[key] for key in map(normalize_column_name, names) if key in labels), None)


def assign_singleton_ids(numbers: np.ndarray) -> np.ndarray:
    """Replace each -1 by a unique number, and renumber from 0 by first appearance."""
    return pd.factorize(np.where(numbers < 0, -1 - np.arange(len(numbers)), numbers))[0]


def compute_date_keys(dates: pd.Series, name: str = "date") -> np.ndarray:
    """Convert dates to floats that sort like them, with infinity for an undated row.

    Numbers are unchanged. Datetimes and ISO text become seconds since 1970, in UTC.
    """
    dates = _mask_missing_words(dates)
    if is_numeric_date(dates):
        return pd.to_numeric(dates).to_numpy(dtype=float, na_value=np.inf)
    if not pd.api.types.is_datetime64_any_dtype(dates):
        dates = dates.astype(object).map(_format_date, na_action="ignore")
    timestamps = pd.to_datetime(dates, format="ISO8601", utc=True, errors="coerce")
    if (is_invalid := timestamps.isna().to_numpy() & dates.notna().to_numpy()).any():
        raise InputError(
            f"{name} is not a datetime, ISO text (2021-03-04) or a number in {{rows}}. "
            "Day and month are never guessed: convert it with pandas.to_datetime(..., format=...).",
            column=name,
            rows=is_invalid,
        )
    seconds = (timestamps - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds()
    return seconds.to_numpy(dtype=float, na_value=np.inf)


def is_numeric_date(dates: pd.Series) -> bool:
    """Return whether `dates` holds plain numbers, such as 20210304 or a position."""
    numeric = ("integer", "floating", "mixed-integer-float", "decimal")
    return pd.api.types.infer_dtype(_mask_missing_words(dates), skipna=True) in numeric


def _format_id(value: object) -> str:
    text = format_value(value)
    if text.isdigit():
        return text
    if _FLOAT_ID.fullmatch(text):
        return text.partition(".")[0]
    return "" if is_missing_word(text) else text


def _mask_missing_words(dates: pd.Series) -> pd.Series:
    if dates.dtype.kind != "O":
        return dates
    cells = dates.astype(object)
    is_word = [isinstance(cell, str) and is_missing_word(cell.strip()) for cell in cells]
    return cells.mask(np.array(is_word, dtype=bool) | cells.isna().to_numpy())


def _format_date(value: object) -> str:
    text = value.isoformat() if isinstance(value, datetime.date) else format_value(value)
    return text if text[:1].isdigit() else "?"  # pandas would parse "now" and "today".
