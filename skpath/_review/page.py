"""`write_review_page`."""

import base64
import hashlib
import json
import os
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skpath._review.payload import build_payload
from skpath._review.selection import select_reports
from skpath._utils import check_number, write_atomically
from skpath._validation import check_reports
from skpath.exceptions import InputError
from skpath.registry import EXPORT_HEADER, TriageState, get_linker

if TYPE_CHECKING:
    from skpath.autocoding import AutoCoder

_INPUT_COLUMNS = ("text", "tumor_id", "patient_id", "date", "source", "report_id")
_SCRIPTS = ("codes", "decisions", "storage", "export", "queue", "view", "actions", "events")


def write_review_page(
    coder: "AutoCoder",  # noqa: UP037 (inspect.signature evaluates an unquoted annotation)
    X: pd.DataFrame | ArrayLike,
    path: str | os.PathLike[str],
    groups: ArrayLike | None = None,
    target_accuracy: float | None = None,
    *,
    triage: pd.DataFrame | None = None,
    is_earlier: ArrayLike | None = None,
    keep: Sequence[str] = (),
    audit_fraction: float = 0.02,
    random_state: int | np.random.RandomState | None = None,
) -> None:
    """Write the reports that need review to one HTML file, which works without a network.

    The file holds the reports' text and IDs, so only its owner can read it.

    Parameters
    ----------
    coder : AutoCoder
        A fitted coder. Its code book, if it has one, names and validates the codes.
    X : strings or frame
        The reports. The page shows those that are not accepted, and the audit sample, beside their
        patients' other reports. If `coder` has a `TumorLinker`, it fills missing tumor IDs.
    path : str or path
        The file to write. An existing one is replaced only when the new one is complete.
    groups : array-like of shape (n_reports,), default=None
        Tumor IDs, if `X` has no ``tumor_id`` column.
    target_accuracy : float, default=None
        Replaces the coder's own target.
    triage : DataFrame, default=None
        The result of ``coder.triage(X)``, if it is already computed.
    is_earlier : array-like of bool, default=None
        Marks the reports of earlier runs. They are shown and can be corrected, but are neither
        audited nor counted in this batch.
    keep : list of str, default=()
        Further columns of `X` to show and export.
    audit_fraction : float, default=0.02
        The probability with which each accepted or screened-out report joins the queue, to measure
        accuracy.
    random_state : int or RandomState, default=None
        Seeds the audit sample. By default the seed is a digest of the reports, so that a page
        that is written again has the same sample.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skpath import AutoCoder, NaiveBayesClassifier, datasets, write_review_page
    >>> reports = datasets.make_registry(100, random_state=0)
    >>> coder = AutoCoder(NaiveBayesClassifier(), target_accuracy=0.5, random_state=0)
    >>> coder = coder.fit(reports, reports["subsite"])
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     write_review_page(coder, ["Left breast, biopsy."], pathlib.Path(directory, "a.html"))
    """
    if not hasattr(coder, "triage"):
        raise InputError(
            f"{{parameter}} must be a fitted AutoCoder; got {type(coder).__name__}. "
            "Fit AutoCoder(model).",
            parameter="coder",
        )
    check_number("audit_fraction", audit_fraction, "[0, 1]")
    if triage is not None and target_accuracy is not None:
        raise InputError(
            "{parameter} has no effect on a given triage. Pass it to coder.triage instead.",
            parameter="target_accuracy",
        )
    reports = check_reports(X, groups, limits=False)
    frame = reports.frame
    earlier_mask = np.zeros(len(frame), bool) if is_earlier is None else np.asarray(is_earlier)
    if earlier_mask.dtype != bool or earlier_mask.shape != (len(frame),):
        raise InputError(
            "{parameter} must have one boolean for each report.", parameter="is_earlier"
        )
    with write_atomically(path) as temporary_path:
        if "patient_id" in frame and not reports.identified.all() and (linker := get_linker(coder)):
            frame = linker.transform(frame)
        if triage is None:
            triage = coder.triage(frame, target_accuracy=target_accuracy)
        state = TriageState.from_triage(frame, triage)
        columns = [name for name in _INPUT_COLUMNS if name in state.frame]
        kept_columns = _check_keep(keep, state)
        selection = select_reports(state, columns, earlier_mask, audit_fraction, random_state)
        payload = build_payload(coder, selection, triage, columns, kept_columns)
        temporary_path.write_bytes(_render_html(payload).encode())


def _check_keep(keep: Sequence[str], state: TriageState) -> list[str]:
    """Return the columns of `keep` that the page does not show anyway."""
    names = [keep] if isinstance(keep, str) else list(dict.fromkeys(keep))
    for name in names:
        if name not in state.frame:
            message = f"{{parameter}} names {name!r}, which is not a column of the reports."
            raise InputError(message, parameter="keep", column=name)
        if name in state.tasks or name in EXPORT_HEADER.values():
            message = f"{{parameter}} names {name!r}, as does a column of the export. Rename it."
            raise InputError(message, parameter="keep", column=name)
    return [name for name in names if name not in _INPUT_COLUMNS]


def _render_html(payload: dict[str, object]) -> str:
    style = _read_asset("page.css")
    script = "\n".join(_read_asset(f"{name}.js") for name in _SCRIPTS)
    return Template(_read_asset("page.html")).substitute(
        style=style,
        style_hash=_compute_csp_hash(style),
        script=script,
        script_hash=_compute_csp_hash(script),
        # Without "<", no report can close the element that holds it.
        data=json.dumps(payload, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )


def _read_asset(name: str) -> str:
    return files("skpath._review").joinpath(name).read_text(encoding="utf-8")


def _compute_csp_hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
