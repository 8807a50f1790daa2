"""Convert `X` to a pandas frame, and compare its index with those of other inputs."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from skpath.exceptions import InputError

# The key in `DataFrame.attrs` of a frame whose index skpath generated, and the caller never saw.
_GENERATED_INDEX = "skpath_generated_index"


class _IndexedTexts(list[str]):
    """The texts of a Series, with its index for the predictions at the end of a pipeline."""

    row_index: pd.Index


def attach_index(texts: list[str], index: pd.Index) -> list[str]:
    """Return a list of `texts` that `check_reports` reads as having `index`."""
    if index.identical(pd.RangeIndex(len(texts))):
        return texts
    indexed = _IndexedTexts(texts)
    indexed.row_index = index
    return indexed


def is_frame(table: object) -> bool:
    """Return whether `table` is a pandas or polars frame."""
    return isinstance(table, pd.DataFrame) or (
        hasattr(type(table), "columns") and hasattr(table, "to_pandas")
    )


def to_pandas(table: Any) -> pd.DataFrame:
    """Convert a frame to pandas. Integer columns with missing values stay integers."""
    if not isinstance(table, pd.DataFrame):
        table = mark_generated_index(table.to_pandas(integer_object_nulls=True))
    if table.columns.has_duplicates:
        raise InputError("Two columns of the frame have the same name; rename or drop one.")
    return table


def mark_generated_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Exempt `frame` from `check_index_order`, in place."""
    frame.attrs[_GENERATED_INDEX] = True
    return frame


def check_index_order(X: object, other: object, name: str = "y") -> None:
    """Raise `InputError` if two pandas objects have the same index labels in different orders."""
    if not (
        isinstance(X, pd.DataFrame | pd.Series)
        and isinstance(other, pd.DataFrame | pd.Series)
        and _GENERATED_INDEX not in X.attrs | other.attrs
        and len(X) == len(other)
        and not X.index.equals(other.index)
    ):
        return
    codes = pd.factorize(X.index.append(other.index).to_flat_index())[0].reshape(2, -1)
    is_different = codes[0] != codes[1]
    if is_different.any() and np.array_equal(*np.sort(codes)):
        raise InputError(
            "The indexes of X and {parameter} have the same labels in different orders, in "
            f"{{rows}}, and rows are matched by position. Pass {name}.loc[X.index] to match them "
            "by index, or reset both indexes if the positions are right.",
            parameter=name,
            rows=is_different,
        )


def convert_to_frame(X: Any) -> pd.DataFrame:
    """Return `X` as a pandas frame with a ``text`` column."""
    frame = to_pandas(X) if is_frame(X) else _convert_strings(X)
    if frame.shape[1] == 1:
        return frame.set_axis(["text"], axis=1)
    if "text" not in frame:
        raise InputError(
            f'X has {frame.shape[1]} columns and none is named "text". '
            "Rename the column that holds the reports.",
            parameter="X",
            column="text",
        )
    return frame


def _convert_strings(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.Series):
        return X.to_frame()
    if isinstance(X, str | bytes) or getattr(X, "shape", None) == ():
        raise _build_error("is a single string; pass a list of reports, such as [text].")
    if issparse(X):
        raise _build_error("is a sparse matrix; pass the reports' text, which skpath vectorizes.")
    if isinstance(X, Mapping | Set) or not (isinstance(X, Iterable) or hasattr(X, "__array__")):
        raise _build_error(
            f"must be strings (a list, array or Series) or a frame; got {type(X).__name__}."
        )
    cells = np.asarray(X if hasattr(X, "__array__") else list(X), dtype=object)
    if cells.shape[1:] not in ((), (1,)):
        raise _build_error(
            f"has shape {cells.shape}; pass one string for each report, "
            'or a frame with a "text" column.'
        )
    if isinstance(X, _IndexedTexts) and len(X.row_index) == len(X):
        return pd.DataFrame(cells, X.row_index, dtype=object)
    return mark_generated_index(pd.DataFrame(cells, dtype=object))


def _build_error(cause: str) -> InputError:
    return InputError(f"X {cause}", parameter="X")
