"""Write tables atomically."""

import csv
import datetime
import io
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from skpath._utils import MAX_EXACT_NUMBER, require_excel, write_atomically
from skpath.exceptions import InputError
from skpath.io._formula_escaping import escape_formula
from skpath.io._tables import MAX_EXCEL_CHARACTERS

_MAX_EXCEL_ROWS = 1_048_575


def write_table(
    frames: pd.DataFrame | Iterable[pd.DataFrame], path: str | os.PathLike[str]
) -> None:
    """Write a frame, or frames with the same columns, in the format of `path`'s extension.

    The index is not written. `path` is checked before the first frame is requested. Except for
    Excel, one frame is held at a time.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(f"Cannot write {path}: name a file that ends in {', '.join(_WRITERS)}.")
    if suffix == ".xlsx":
        require_excel("xlsxwriter")
    with write_atomically(path) as temporary_path:
        _WRITERS[suffix](
            _check_columns([frames] if isinstance(frames, pd.DataFrame) else frames), temporary_path
        )


def _check_columns(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    names = None
    for frame in frames:
        if names not in (None, list(frame.columns)):
            raise InputError("The frames of one table must have the same columns, in one order.")
        names = list(frame.columns)
        yield frame
    if names is None:
        raise InputError("There is no frame to write; an empty table still needs its columns.")


def _iter_rows(frames: Iterable[pd.DataFrame]) -> Iterator[list[Any]]:
    """Yield the header, then each row as Python values, with None for a missing one."""
    for index, frame in enumerate(frames):
        if not index:
            yield [str(name) for name in frame.columns]
        for row in frame.astype(object).to_numpy(na_value=None, copy=True):
            yield [cell.item() if isinstance(cell, np.generic) else cell for cell in row]


def _write_delimited(frames: Iterator[pd.DataFrame], path: Path, delimiter: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        # Quoting all text keeps a spreadsheet that splits on semicolons from finding "a;=b".
        writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(map(escape_formula, row) for row in _iter_rows(frames))


def _write_json_lines(frames: Iterator[pd.DataFrame], path: Path) -> None:
    rows = _iter_rows(frames)
    names = next(rows)
    with path.open("w", encoding="utf-8", newline="") as file:
        for row in rows:
            file.write(json.dumps(dict(zip(names, row, strict=True)), default=str) + "\n")


def _write_parquet(frames: Iterator[pd.DataFrame], path: Path) -> None:
    tables = map(_convert_to_arrow, frames)
    first = next(tables)
    # A column that is all missing in the first frame has no type yet; text can hold what follows.
    schema = pa.schema(
        field.with_type(pa.large_string()) if pa.types.is_null(field.type) else field
        for field in first.schema
    )
    with pq.ParquetWriter(path, schema) as writer:
        for table in chain([first], tables):
            try:
                writer.write_table(table.cast(schema))
            except pa.ArrowInvalid, pa.ArrowNotImplementedError:
                raise InputError(
                    "A column changes its type from one frame to the next, which Parquet cannot "
                    "hold. Give it one type, or write CSV."
                ) from None


def _convert_to_arrow(frame: pd.DataFrame) -> pa.Table:
    arrays = {}
    for name, column in frame.items():
        try:
            arrays[str(name)] = pa.array(column, from_pandas=True)
        except pa.ArrowInvalid, pa.ArrowTypeError:  # Labels such as 8500 beside "not cancer".
            arrays[str(name)] = pa.array(column.map(str, na_action="ignore"), from_pandas=True)
    return pa.table(arrays)


def _write_excel(frames: Iterator[pd.DataFrame], path: Path) -> None:
    from xlsxwriter import Workbook

    # Built in memory, since the libraries otherwise put each sheet in a named temporary file.
    buffer = io.BytesIO()
    options = {"default_date_format": "yyyy-mm-dd hh:mm:ss", "in_memory": True, "use_zip64": True}
    with Workbook(buffer, options) as workbook:
        sheet, text_format = workbook.add_worksheet(), workbook.add_format({"num_format": "@"})
        for row_index, row in enumerate(_iter_rows(frames)):
            for column_index, value in enumerate(map(_convert_for_excel, row)):
                if row_index > _MAX_EXCEL_ROWS or len(str(value)) > MAX_EXCEL_CHARACTERS:
                    raise InputError(
                        f"Excel holds {_MAX_EXCEL_ROWS:,} rows and {MAX_EXCEL_CHARACTERS:,} "
                        "characters in a cell, and {rows} does not fit. Write CSV or Parquet.",
                        rows=[max(row_index - 1, 0)],
                    )
                if isinstance(value, str):
                    sheet.write_string(row_index, column_index, value, text_format)
                else:
                    sheet.write(row_index, column_index, value)
    path.write_bytes(buffer.getbuffer())


def _convert_for_excel(cell: object) -> object:
    """Convert to text what Excel would round or reject, such as long integers and time zones."""
    if isinstance(cell, datetime.datetime):
        is_supported = cell.tzinfo is None and cell.year > 1900
    elif isinstance(cell, int | float):
        is_supported = abs(cell) < (MAX_EXACT_NUMBER if isinstance(cell, int) else math.inf)
    else:
        is_supported = isinstance(cell, datetime.date | None)
    return cell if is_supported else str(cell)


_WRITERS: dict[str, Callable[[Iterator[pd.DataFrame], Path], None]] = {
    ".csv": partial(_write_delimited, delimiter=","),
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".parquet": _write_parquet,
    ".jsonl": _write_json_lines,
    ".xlsx": _write_excel,
}
