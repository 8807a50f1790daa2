"""Validate and convert the cells of the columns that skpath reads."""

import re
from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from skpath._utils import MAX_EXACT_NUMBER, MISSING_PATTERN, format_value
from skpath._validation import find_column, find_placeholder_ids
from skpath.exceptions import InputError, warn
from skpath.icdo import TOPOGRAPHY_CODES, parse_code, remove_number_format
from skpath.io._dates import parse_dates

STRING_DTYPE = pd.StringDtype("pyarrow", na_value=np.nan)
REGISTRY_ID = "registryId"

_ID_COLUMNS = ("report_id", "tumor_id", "patient_id")
_CODE_COLUMNS = ("site", "subsite", "histology")
_ROUNDED_NUMBER = r"\d(?:[.,]\d+)?[Ee]\+\d\d"
# Excel writes ="007" to keep a CSV cell as text.
_TEXT_FORMULA = r'^="([^"]*)"$'


def convert_columns(table: pd.DataFrame, date_format: str | None) -> pd.DataFrame:
    """Convert whole columns of IDs, dates and labels. The index holds the row numbers."""
    converted = {
        name: _convert_column(cells, str(name), date_format) for name, cells in table.items()
    }
    frame = pd.DataFrame(converted, index=table.index)
    if "patient_id" in frame and (registry := find_column(frame, REGISTRY_ID)):
        frame["patient_id"] = _scope_patient_ids(frame["patient_id"], frame[registry])
    return frame


def convert_to_strings(cells: pd.Series, name: str) -> pd.Series:
    """Return `cells` as Arrow strings, with whole numbers written without a fraction."""
    if isinstance(cells.dtype, pd.StringDtype):
        return cells.astype(STRING_DTYPE)
    cells = cells.astype(object)
    if (is_nested := cells.map(_is_nested)).any():
        raise InputError(
            f"{name} holds bytes, a list or an object in {{rows}}; store text.",
            column=name,
            rows=_get_rows(is_nested),
        )
    if name in _ID_COLUMNS:
        _check_ids_are_exact(name, cells.map(_is_inexact))
    texts = [cell if isinstance(cell, str) else format_value(cell) for cell in cells]
    try:
        return pd.Series(texts, index=cells.index, dtype=STRING_DTYPE).mask(cells.isna())
    except UnicodeError:
        raise InputError(
            f"{name} contains an unpaired surrogate, which cannot be encoded as UTF-8, "
            "in {rows}.",
            column=name,
            rows=cells.index[[bool(re.search("[\ud800-\udfff]", text)) for text in texts]],
        ) from None


def _convert_column(cells: pd.Series, name: str, date_format: str | None) -> pd.Series:
    if name == "date" and pd.api.types.is_datetime64_any_dtype(cells):
        return cells.mask(cells.dt.year.isin([1, 9999]))
    texts = convert_to_strings(cells, name).str.strip()
    texts = texts.str.replace(_TEXT_FORMULA, r"\1", regex=True)
    texts = texts.mask(texts.str.fullmatch(MISSING_PATTERN.pattern))
    if name == "date":
        return parse_dates(texts, date_format)
    if name in _ID_COLUMNS:
        _check_ids_are_exact(name, texts.str.fullmatch(_ROUNDED_NUMBER))
        return texts.str.replace(r"^([0-9]+)\.0+$", r"\1", regex=True)
    if name == "histology":
        codes = {text: remove_number_format(text) for text in texts.dropna().unique()}
        texts = texts.map(codes).astype(STRING_DTYPE)
    if name in _CODE_COLUMNS:
        _warn_of_invalid_codes(texts, name)
    return texts


def _scope_patient_ids(patients: pd.Series, registries: pd.Series) -> pd.Series:
    """Prefix each patient with its registry, as in NAACCR XML, unless it already is."""
    placeholders = find_placeholder_ids(patients.dropna().unique().tolist())
    is_scoped = patients.str.replace(r":.*", ":", regex=True) == registries + ":"
    is_unchanged = registries.isna() | is_scoped | patients.isin(placeholders)
    return patients.where(is_unchanged, registries + ":" + patients)


def _warn_of_invalid_codes(labels: pd.Series, name: str) -> None:
    """Warn of labels with digits that are no code. Words are labels."""
    invalid = [
        text for text in labels.dropna().unique() if re.search(r"\d", text) and not _is_code(text)
    ]
    if invalid:
        warn(
            f"{name} holds digits that are no ICD-O-3 code in {{rows}}. Look for an ICD-10 code, "
            "a typing error, a number format or a total.",
            column=name,
            rows=_get_rows(labels.isin(invalid)),
        )


def _is_code(text: str) -> bool:
    code = parse_code(text)
    return code is not None and (code.kind == "histology" or code.text in TOPOGRAPHY_CODES)


def _is_nested(cell: object) -> bool:
    return isinstance(cell, Iterable) and not isinstance(cell, str)


def _is_inexact(cell: object) -> bool:
    return isinstance(cell, float) and abs(cell) >= MAX_EXACT_NUMBER


def _check_ids_are_exact(name: Hashable, is_rounded: pd.Series) -> None:
    if is_rounded.any():
        raise InputError(
            f"{name} holds long numbers that were rounded (as in 1.2E+15) in {{rows}}, "
            "so different IDs may have merged. Export the IDs again, as text.",
            column=name,
            rows=_get_rows(is_rounded),
        )


def _get_rows(mask: pd.Series) -> np.ndarray:
    return mask.index.to_numpy()[mask.to_numpy(dtype=bool)]
