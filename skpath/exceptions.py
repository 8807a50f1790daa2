"""The errors and warnings that skpath raises. They never contain report text or IDs."""

import inspect
import os
import warnings
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

__all__ = ["InputError", "ModelFileError", "SkpathWarning"]

_PACKAGE_DIRECTORY = f"{Path(__file__).parent}{os.sep}"
_ROWS_FIELD = "{rows}"
_MAX_LISTED_ROWS = 5


class _Diagnostic(Exception):
    """A message with the parameter, column and rows that it is about."""

    def __init__(
        self,
        message: str,
        *,
        parameter: str | None = None,
        column: Hashable | None = None,
        rows: ArrayLike | None = None,
    ) -> None:
        self.template = message
        self.parameter = parameter
        self.column = column
        self.rows = _to_row_indices(rows)
        super().__init__(self.render_message())

    def render_message(
        self, parameter_names: Mapping[str, str] | None = None, row_numbers: ArrayLike | None = None
    ) -> str:
        """Return the message in the terms of another interface, such as a command line.

        Parameters
        ----------
        parameter_names : dict of str to str, optional
            The name to show for each parameter, which the message marks as ``{parameter}``.
        row_numbers : array-like of int, optional
            The number to show for each row index.

        Returns
        -------
        message : str
        """
        message = self.template
        if self.rows is not None:
            rows = self.rows if row_numbers is None else np.asarray(row_numbers)[self.rows]
            message = message.replace(_ROWS_FIELD, format_row_indices(rows))
        if self.parameter is not None:
            name = (parameter_names or {}).get(self.parameter, self.parameter)
            message = message.replace("{parameter}", name)
        return message

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...], dict[str, Any]]:
        return type(self), self.args, vars(self)


class InputError(_Diagnostic, ValueError):
    """A parameter, a file, `X` or `y` is invalid.

    Parameters
    ----------
    message : str
        The cause. ``{parameter}`` and ``{rows}`` in it are replaced by those attributes.
    parameter : str, optional
        The parameter that is invalid, or that the message advises to change.
    column : hashable, optional
        The column or task that is invalid.
    rows : array-like of int or bool, optional
        The invalid rows, as indices or a mask. The attribute holds all their indices, from 0.

    Examples
    --------
    >>> from skpath.exceptions import InputError
    >>> error = InputError("date is invalid in {rows}.", column="date", rows=[False, True])
    >>> str(error), error.rows.tolist()
    ('date is invalid in row 1.', [1])
    """


class ModelFileError(_Diagnostic, ValueError):
    """A model cannot be saved, or a file cannot be loaded as a model.

    Parameters
    ----------
    message : str
        The cause.
    parameter, column, rows : optional
        As in `InputError`.

    Examples
    --------
    >>> import pathlib, tempfile, skpath
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "model.skpath")
    ...     _ = path.write_text("not a model")
    ...     try:
    ...         skpath.load(path)
    ...     except skpath.exceptions.ModelFileError:
    ...         print("invalid model file")
    invalid model file
    """


class SkpathWarning(_Diagnostic, UserWarning):
    """Valid input that is probably not what the caller intended.

    Parameters
    ----------
    message : str
        The cause.
    parameter, column, rows : optional
        As in `InputError`.

    Examples
    --------
    >>> import warnings
    >>> from skpath import ReportCleaner
    >>> from skpath.exceptions import SkpathWarning
    >>> with warnings.catch_warnings(record=True, action="always", category=SkpathWarning) as log:
    ...     cleaned = ReportCleaner().transform(["Melanoma.", None])
    >>> log[0].message.rows.tolist()
    [1]
    """


def warn(
    message: str,
    *,
    parameter: str | None = None,
    column: Hashable | None = None,
    rows: ArrayLike | None = None,
) -> None:
    """Issue a `SkpathWarning` that points at the first caller outside skpath."""
    frame, stack_level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE_DIRECTORY):
        frame, stack_level = frame.f_back, stack_level + 1
    warning = SkpathWarning(message, parameter=parameter, column=column, rows=rows)
    warnings.warn(warning, stacklevel=stack_level)


def format_row_indices(rows: ArrayLike) -> str:
    """Format row indices, or a boolean mask, as "rows 0, 4, 9 and 12 more"."""
    indices = np.asarray(_to_row_indices(rows))
    listed = ", ".join(map(str, indices[:_MAX_LISTED_ROWS]))
    unlisted_count = len(indices) - _MAX_LISTED_ROWS
    suffix = f" and {unlisted_count} more" if unlisted_count > 0 else ""
    return f"row{'s' if len(indices) > 1 else ''} {listed}{suffix}"


def _to_row_indices(rows: ArrayLike | None) -> np.ndarray | None:
    if rows is None:
        return None
    values = np.asarray(rows)
    return np.flatnonzero(values) if values.dtype == bool else values.astype(np.int64)
