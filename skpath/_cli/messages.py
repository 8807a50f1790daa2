"""Format errors and warnings as single lines that name options instead of parameters.

`skpath.exceptions` imports numpy, so it is imported late: ``--help`` loads no heavy library.
"""

import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_SAME_NAME_PARAMETERS = (
    "audit_fraction",
    "calibration_size",
    "code_book",
    "confidence",
    "context",
    "date_format",
    "device",
    "encoding",
    "keep",
    "online",
    "reviewed",
    "target_accuracy",
)
_OPTION_NAMES = {name: f"--{name.replace('_', '-')}" for name in _SAME_NAME_PARAMETERS} | {
    "columns": "--column",
    "X": "REPORTS",
    "y": "REPORTS",
    "codes": "CODES",
    "triage": "CODES",
}
_WITHHELD = "Its message is withheld, since it may quote a report."


def print_message(line: str) -> None:
    """Write a line to standard error, above any progress bar."""
    from tqdm import tqdm

    tqdm.write(line, file=sys.stderr)


def format_error(error: Exception) -> str:
    """Return the cause of `error`. Another library's message is withheld."""
    if hasattr(error, "format_message"):  # A usage error, whose class depends on Typer's release.
        return f"{_join_lines(error.format_message())} See --help."
    from skpath.exceptions import InputError, ModelFileError

    if isinstance(error, InputError | ModelFileError):
        return _join_lines(error.render_message(_OPTION_NAMES))
    if isinstance(error, OSError) and error.strerror:
        return error.strerror + (f": {error.filename}" if error.filename else ".")
    if isinstance(error, MemoryError):
        return "There is not enough memory."
    frames = traceback.extract_tb(error.__traceback__)
    frame = [frame for frame in frames if _PACKAGE_DIRECTORY in Path(frame.filename).parents][-1]
    is_own = frame is frames[-1] and (frame.line or "").startswith("raise ")
    if is_own and isinstance(error, ValueError | OSError | ImportError):
        return _join_lines(str(error))
    return (
        f"Unexpected {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}, a fault "
        f"in skpath. {_WITHHELD}"
    )


def format_warning(warning: Warning | str) -> str:
    """Return the message of `warning`. Another library's message is withheld."""
    from skpath.exceptions import SkpathWarning

    if isinstance(warning, SkpathWarning):
        return _join_lines(warning.render_message(_OPTION_NAMES))
    from sklearn.exceptions import ConvergenceWarning

    if isinstance(warning, ConvergenceWarning):
        return _join_lines(str(warning))
    return f"Another library issued a {type(warning).__name__}. {_WITHHELD}"


class WarningPrinter:
    """A `warnings.showwarning` that prints each distinct message once."""

    def __init__(self) -> None:
        self._printed_lines: set[str] = set()

    def __call__(self, message: Warning | str, *origin: object, **keywords: object) -> None:
        if (line := format_warning(message)) not in self._printed_lines:
            self._printed_lines.add(line)
            print_message(f"Warning: {line}")


@contextmanager
def renumber_rows(row_numbers: ArrayLike) -> Iterator[None]:
    """Make errors and warnings about a subset of the input show its `row_numbers`."""
    from skpath.exceptions import InputError, SkpathWarning

    show_warning = warnings.showwarning

    def show_renumbered(message: Warning | str, *origin: object) -> None:
        if isinstance(message, SkpathWarning):
            message = SkpathWarning(message.render_message(_OPTION_NAMES, row_numbers))
        show_warning(message, *origin)  # type: ignore[arg-type]

    with warnings.catch_warnings():
        warnings.showwarning = show_renumbered  # type: ignore[assignment]
        try:
            yield
        except InputError as error:
            raise InputError(error.render_message(_OPTION_NAMES, row_numbers)) from None


def _join_lines(message: str) -> str:
    return " ".join(message.split())
