"""Read each table format in batches, with the file's own column names and cells.

Messages are worded to follow "Cannot read PATH: ".
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from skpath._utils import (
    DELIMITERS,
    WORKBOOK_SUFFIXES,
    Dialect,
    check_column_count,
    has_one_row_per_line,
    iter_delimited_rows,
    normalize_column_name,
    open_text,
    read_sheets,
    split_first_row,
)
from skpath.exceptions import InputError, warn
from skpath.io._columns import STRING_DTYPE, build_missing_text_error
from skpath.io._formula_escaping import unescape_formula

MAX_EXCEL_CHARACTERS = 32_767
UNNAMED_PREFIX = "Unnamed: "

_BATCH_SIZE = 2_000
_MAX_HEADER_ROWS = 30
_MAX_JSON_DEPTH = 100
_TOTAL_LABEL = re.compile(r"(?i) *(?:grand |sub)?totals?:? *")
_NUMBER = re.compile(r"[-\d.,\s]*")

# The normalized names of which a header has at least one. With None, any two names will do.
type HeaderKeys = set[str] | None
type Batches = Iterator[pd.DataFrame]


def _read_delimited(path: Path, header_keys: HeaderKeys, encoding: str | None) -> Batches:
    with open_text(path, encoding) as file:
        start = file.tell()
        lines = list(islice(file, _MAX_HEADER_ROWS))
        header_index, dialect = _find_dialect(lines, header_keys)
        file.seek(start)
        if has_one_row_per_line(islice(file, header_index, None), dialect.delimiter):
            dialect = dialect._replace(is_one_row_per_line=True)
        file.seek(start)
        rows = iter_delimited_rows(islice(file, header_index, None), dialect, header_index + 1)
        header = next(rows)[1]
        names = _name_columns(map(unescape_formula, header[: _count_filled_cells(header)]))
        records = _drop_non_data_rows(_check_row_widths(rows, len(names)), names)
        first = list(islice(records, _BATCH_SIZE))
        yield pd.DataFrame(first, columns=names, dtype=STRING_DTYPE)
        for batch in batched(records, _BATCH_SIZE, strict=False):
            yield pd.DataFrame(batch, columns=names, dtype=STRING_DTYPE)


def _find_dialect(lines: list[str], header_keys: HeaderKeys) -> tuple[int, Dialect]:
    """Return the index of the header among `lines`, and its dialect."""
    candidates = (
        [split_first_row(lines[index:], delimiter) for delimiter in DELIMITERS]
        for index in range(len(lines))
    )
    for index, splits in enumerate(candidates):
        widths = [len(cells) * _is_header(cells, header_keys) for cells in splits]
        if width := max(widths):
            check_column_count(width)
            delimiter = DELIMITERS[widths.index(width)]
            is_padded = 0 < lines[index].count(f"{delimiter} ") >= width - 1
            return index, Dialect(delimiter, is_padded)
    raise _build_no_header_error(header_keys)


def _check_row_widths(
    rows: Iterable[tuple[int, list[str]]], width: int
) -> Iterator[list[str | None]]:
    """Yield the rows that are not blank, each of `width` cells."""
    for line_number, cells in rows:
        filled_count = _count_filled_cells(cells)
        if filled_count and (len(cells) < width or filled_count > width):
            raise InputError(
                f"line {line_number} has {len(cells)} cell(s), and the header names {width}. Put "
                "text with a separator or a line break in double quotes, and remove notes."
            )
        if filled_count:
            yield [unescape_formula(cell) or None for cell in cells[:width]]


def _drop_non_data_rows(rows: Iterable[list[Any]], names: list[str]) -> Iterator[list[Any]]:
    """Drop rows of totals, and the repeated headers of concatenated files and paged exports."""
    keys = [
        (index, normalize_column_name(name), len(name) + 10)
        for index, name in enumerate(names)
        if not name.startswith(UNNAMED_PREFIX)
    ]
    for row in rows:
        is_header = all(
            isinstance(cell := row[index], str)
            and len(cell) < max_length
            and normalize_column_name(cell).strip('"') == key
            for index, key, max_length in keys
        )
        if not (is_header or _is_total(row)):
            yield row


def _is_total(row: list[Any]) -> bool:
    cells = (str(cell) for cell in row if cell not in (None, ""))
    return bool(_TOTAL_LABEL.fullmatch(next(cells, ""))) and all(map(_NUMBER.fullmatch, cells))


def _read_excel(path: Path, header_keys: HeaderKeys, encoding: str | None) -> Batches:
    """Read the first sheet that has a header, and the later ones that have most of its columns."""
    tables = {
        number: table
        for number, sheet in enumerate(read_sheets(path), 1)
        if (table := _convert_sheet(sheet.rows, header_keys)) is not None
    }
    if not tables:
        raise _build_no_header_error(header_keys)
    first, *others = tables.values()
    keys = {normalize_column_name(name): name for name in first}
    matching = [first]
    for number, table in zip(list(tables)[1:], others, strict=True):
        renamed = table.rename(columns=lambda name: keys.get(normalize_column_name(name), name))
        is_unique = renamed.columns.is_unique and first.columns.is_unique
        if is_unique and 2 * renamed.columns.isin(first.columns).sum() > len(keys):
            matching.append(renamed)
        elif header_keys:
            warn(
                f"Sheet {number} has a text column, but is not read: its columns differ from "
                f"those of sheet {next(iter(tables))}. Give both the same header, or save it as "
                "a file of its own."
            )
    yield from _split_batches(pd.concat(matching, ignore_index=True))


def _convert_sheet(rows: list[list[Any]], header_keys: HeaderKeys) -> pd.DataFrame | None:
    """Return the table below the header, without empty unnamed columns; None without a header."""
    top_rows = enumerate(rows[:_MAX_HEADER_ROWS])
    index = next((index for index, row in top_rows if _is_header(row, header_keys)), None)
    if index is None:
        return None
    names = _name_columns(rows[index])
    records = list(_drop_non_data_rows(filter(_count_filled_cells, rows[index + 1 :]), names))
    if count := sum(len(str(cell)) == MAX_EXCEL_CHARACTERS for row in records for cell in row):
        warn(
            f"{count} cell(s) have exactly {MAX_EXCEL_CHARACTERS:,} characters, Excel's limit, and "
            "were probably truncated. Export the reports from their source as CSV or Parquet."
        )
    cells = [[None if cell == "" else cell for cell in row] for row in records]
    table = pd.DataFrame(cells, columns=names, dtype=object)
    is_named = [not name.startswith(UNNAMED_PREFIX) for name in names]
    return table.loc[:, table.notna().any().to_numpy() | is_named]


def _read_parquet(path: Path, header_keys: HeaderKeys, encoding: str | None) -> Batches:
    """Read one batch at a time, however large the row groups are."""
    try:
        # In nanoseconds, the INT96 timestamps of Spark and Hive overflow after the year 2262.
        with pq.ParquetFile(
            path, buffer_size=2**20, pre_buffer=False, coerce_int96_timestamp_unit="us"
        ) as file:
            check_column_count(len(file.schema_arrow))
            if not file.metadata.num_rows:
                yield _convert_arrow(file.schema_arrow.empty_table())
            yield from map(_convert_arrow, file.iter_batches(_BATCH_SIZE))
    except PermissionError:
        raise
    except pa.ArrowException, OSError:
        raise InputError("it is truncated, damaged or not Parquet. Export it again.") from None


def _convert_arrow(batch: pa.RecordBatch | pa.Table) -> pd.DataFrame:
    dtypes = dict.fromkeys((pa.string(), pa.large_string(), pa.string_view()), STRING_DTYPE)
    frame = batch.to_pandas(integer_object_nulls=True, types_mapper=dtypes.get)
    index_names = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(index_names) if index_names else frame


def _read_json_lines(path: Path, header_keys: HeaderKeys, encoding: str | None) -> Batches:
    """Read one JSON object per line. pandas would convert integers with nulls to floats."""
    records: list[dict[str, Any]] = []
    names: set[str] = set()
    with open_text(path, encoding) as file:
        for line_number, line in enumerate(file, 1):
            if line := line.removeprefix("\ufeff").strip():
                records.append(_parse_record(line, line_number))
                names.update(records[-1])
                check_column_count(len(names))
    if not records:
        raise InputError("it is empty.")
    try:
        table = pd.DataFrame(records, dtype=object)
    except UnicodeError:
        raise InputError("a key contains an unpaired surrogate; remove it.") from None
    yield from _split_batches(table)


def _parse_record(line: str, line_number: int) -> dict[str, Any]:
    try:
        record = json.loads(line)
        is_too_deep = line.count("[") + line.count("{") > _MAX_JSON_DEPTH and _is_too_deep(record)
    except RecursionError:
        is_too_deep = True
    except ValueError:
        record, is_too_deep = None, False
    if is_too_deep:
        raise InputError(f"line {line_number} is nested over {_MAX_JSON_DEPTH} levels deep.")
    if not isinstance(record, dict):
        raise InputError(
            f"line {line_number} is not a JSON object. Write one {{...}} on each line."
        )
    return record


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(_MAX_JSON_DEPTH):
        containers = (item for item in level if isinstance(item, dict | list))
        level = [child for c in containers for child in (c.values() if isinstance(c, dict) else c)]
    return any(isinstance(item, dict | list) for item in level)


def _is_header(cells: Sequence[Any], header_keys: HeaderKeys) -> bool:
    if header_keys is None:
        return sum(bool(str(cell).strip()) for cell in cells) > 1
    return any(normalize_column_name(cell) in header_keys for cell in cells)


def _build_no_header_error(header_keys: HeaderKeys) -> InputError:
    location = f"in its first {_MAX_HEADER_ROWS} rows."
    if header_keys is None:
        return InputError(f"no header is {location}")
    return build_missing_text_error(f"no header with a text column is {location}")


def _count_filled_cells(cells: Sequence[Any]) -> int:
    """Count a row's cells up to the last that is not blank."""
    return next((width for width in range(len(cells), 0, -1) if str(cells[width - 1]).strip()), 0)


def _name_columns(header: Iterable[Any]) -> list[str]:
    return [str(cell).strip() or f"{UNNAMED_PREFIX}{index}" for index, cell in enumerate(header)]


def _split_batches(table: pd.DataFrame) -> Batches:
    starts = range(0, max(len(table), 1), _BATCH_SIZE)
    return (table.iloc[start : start + _BATCH_SIZE] for start in starts)


READERS: dict[str, Callable[[Path, HeaderKeys, str | None], Batches]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), _read_delimited),
    **dict.fromkeys(WORKBOOK_SUFFIXES, _read_excel),
    **dict.fromkeys((".parquet", ".pq"), _read_parquet),
    **dict.fromkeys((".jsonl", ".ndjson"), _read_json_lines),
}
"""The reader of each extension. Each yields at least one batch, which may be empty."""
