"""The columns of the review page's export, and the keys that identify a report in it."""

import hashlib
from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from skpath._utils import format_value
from skpath._validation import compute_date_keys, format_ids, is_numeric_date

REVIEWED_TASKS = "reviewed_tasks"
INPUT_ROW = "input_row"
REPORTABLE = "reportable"
REVIEWED_TUMOR = "reviewed_tumor_id"
REVIEWED_AT = "reviewed_at"
REVIEW_SAMPLE = "review_sample"
WITHDRAWN = "withdrawn"
TRIAGE_DIGEST = "triage_digest"
TEXT_DIGEST = "text_digest"

EXPORT_HEADER = {
    "tasks": REVIEWED_TASKS,
    "row": INPUT_ROW,
    "reportable": REPORTABLE,
    "tumor": REVIEWED_TUMOR,
    "time": REVIEWED_AT,
    "sample": REVIEW_SAMPLE,
    "withdrawn": WITHDRAWN,
    "digest": TRIAGE_DIGEST,
    "version": TEXT_DIGEST,
}
"""The columns that the page adds to the input columns and the tasks, by the page's key for each."""

NAME_SEPARATOR = "; "
CASE_COLUMNS = ["patient_id", "tumor_id"]

_ID_COLUMNS = ("report_id", "source", *CASE_COLUMNS, REVIEWED_TUMOR)


def get_cells(frame: pd.DataFrame, column: Hashable) -> np.ndarray:
    """Return `column` as trimmed strings, with "" for a missing cell or an absent column."""
    if column not in frame:
        return np.full(len(frame), "", dtype=object)
    if column in _ID_COLUMNS:
        return format_ids(frame[column], str(column))
    indices, values = pd.factorize(frame[column])
    return np.array([*map(format_value, values), ""], dtype=object)[indices]


def split_names(frame: pd.DataFrame, column: str) -> list[list[str]]:
    """Return the field names that each cell of `column` lists."""
    return [cell.split(NAME_SEPARATOR) if cell else [] for cell in get_cells(frame, column)]


def find_listed(frame: pd.DataFrame, column: str, field: Hashable) -> np.ndarray:
    """Return a mask of the rows whose `column` lists `field`."""
    return np.array([str(field) in names for names in split_names(frame, column)], dtype=bool)


def list_tasks(triage: pd.DataFrame) -> list[Hashable]:
    """Return the tasks of a triage table."""
    return [name for name in triage if f"{name}_auto" in triage and f"{name}_reason" in triage]


def compute_triage_digests(triage: pd.DataFrame) -> np.ndarray:
    """Return a digest of each row's probabilities, rounded so that a spreadsheet preserves it."""
    columns = [f"{task}_probability" for task in list_tasks(triage)]
    probabilities = triage.filter(columns).apply(pd.to_numeric, errors="coerce")
    rows = probabilities.to_numpy(dtype=float, na_value=np.nan).round(5).tolist()
    # The letter keeps a spreadsheet from reading a digest such as 12e34 as a number.
    digests = [f"t{hashlib.sha256(repr(row).encode()).hexdigest()[:11]}" for row in rows]
    return np.array(digests, dtype=object)


def compute_text_digests(texts: Iterable[object]) -> np.ndarray:
    """Return a digest of each text's words, which tells the versions of a report apart."""
    # Spreadsheets change line endings, and would read a digest without its letter as a number.
    words = (" ".join(text.split()) if isinstance(text, str) else "" for text in texts)
    digests = (hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest() for text in words)
    return np.array([f"t{digest[:15]}" for digest in digests], dtype=object)


def compute_keys(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the identifying columns that `frame` has, as comparable strings."""
    names = (*_ID_COLUMNS, INPUT_ROW, TRIAGE_DIGEST, TEXT_DIGEST)
    keys = {name: get_cells(frame, name) for name in names if name in frame}
    if "text" in frame:
        keys["text"] = compute_text_digests(frame["text"])
    if "date" in frame and not is_numeric_date(frame["date"]):
        keys["date"] = compute_date_keys(frame["date"]).astype(str).astype(object)
    return pd.DataFrame(keys, index=pd.RangeIndex(len(frame)), dtype=object)
