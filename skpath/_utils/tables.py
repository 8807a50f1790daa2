"""Split delimited text and workbooks into rows of cells.

Messages are worded to follow "Cannot read PATH: ".
"""

import csv
import datetime
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from skpath.exceptions import InputError

DELIMITERS = ",;\t|"
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_COLUMNS = 16_384
"""The widest table that is read, which is also the widest that Excel holds."""

MAX_EXACT_NUMBER = 1e15
"""A spreadsheet keeps 15 digits, so a number of at least this size may have been rounded."""

_ZERO_PADDED_FORMAT = re.compile(r"0{2,}")


class Dialect(NamedTuple):
    """How a delimited file is split.

    Attributes
    ----------
    is_padded : bool
        Whether a space follows each delimiter.
    is_one_row_per_line : bool
        Whether no cell holds a delimiter or a line break, so that a lone quote is text.
    """

    delimiter: str
    is_padded: bool = False
    is_one_row_per_line: bool = False


class Sheet(NamedTuple):
    """A worksheet. Its rows have one length and start at cell A1; a blank cell is ""."""

    name: str
    rows: list[list[Any]]


def check_column_count(column_count: int) -> None:
    """Raise `InputError` for a table that is wider than `MAX_COLUMNS`."""
    if column_count > MAX_COLUMNS:
        raise InputError(
            f"it has {column_count:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Export only the columns that are needed."
        )


def split_first_row(lines: Iterable[str], delimiter: str) -> list[str]:
    """Return the cells of the first row in `lines`, tolerating stray quotes."""
    with _lift_cell_size_limit():
        return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), [])


def has_one_row_per_line(lines: Iterable[str], delimiter: str) -> bool:
    """Return whether `lines` are tab- or bar-separated, with as many cells in each as in the first.

    Databases write such files without quoting. Commas and semicolons occur in text, so their
    counts prove nothing; nor do those of a file whose header is quoted.
    """
    filled_lines = (line for line in lines if line.strip())
    header = next(filled_lines, "")
    count = header.count(delimiter)
    if delimiter not in "\t|" or not count or header.startswith('"'):
        return False
    return all(line.count(delimiter) == count for line in filled_lines)


def iter_delimited_rows(
    lines: Iterable[str], dialect: Dialect, first_line: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of the line on which each row starts, and its cells."""
    if dialect.is_one_row_per_line:
        for line_number, line in enumerate(lines, first_line):
            cells = line.rstrip("\r\n").split(dialect.delimiter)
            cells = [cell.lstrip(" ") for cell in cells] if dialect.is_padded else cells
            yield line_number, [_unquote(cell) if '"' in cell else cell for cell in cells]
        return
    # The csv module is the one parser that detects a stray quote.
    reader = csv.reader(
        lines, delimiter=dialect.delimiter, skipinitialspace=dialect.is_padded, strict=True
    )
    while True:
        line_number = first_line + reader.line_num
        try:
            with _lift_cell_size_limit():
                row = next(reader, None)
        except csv.Error:
            raise build_quote_error(line_number) from None
        if row is None:
            return
        yield line_number, row


def build_quote_error(line_number: int) -> InputError:
    """Return the error for a row whose quotes do not pair up."""
    return InputError(
        f"the row at line {line_number} has an unclosed or stray quote. "
        'End a quoted cell with ", and write a quote inside it as "".'
    )


def prefix_error(cause: InputError, prefix: str) -> InputError:
    """Return `cause` with `prefix` before its message, and the same attributes."""
    return InputError(
        prefix + cause.template, parameter=cause.parameter, column=cause.column, rows=cause.rows
    )


def require_excel(module: str = "python_calamine") -> None:
    """Raise `ImportError` unless `module`, of the ``excel`` extra, is installed."""
    if find_spec(module) is None:
        raise ImportError('Excel files need an extra: pip install "skpath[excel]". CSV needs none.')


def read_sheets(path: Path) -> list[Sheet]:
    """Read the worksheets of a workbook, with the values that their cells display.

    A whole number is an int, or text if its format pads it with zeros. A date is a datetime. A
    merged cell has its value in each of its rows.
    """
    require_excel()
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    has_merged_cells = path.suffix.lower() != ".ods"
    sheets = []
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            for metadata in workbook.sheets_metadata:
                if metadata.typ != SheetTypeEnum.WorkSheet:
                    continue
                sheet = workbook.get_sheet_by_name(
                    metadata.name, load_merged_cells=has_merged_cells
                )
                rows = [
                    [*map(_convert_cell, row)] for row in sheet.to_python(skip_empty_area=False)
                ]
                merged_ranges = sheet.merged_cell_ranges if has_merged_cells else []
                sheets.append((Sheet(metadata.name, rows), merged_ranges))
    except CalamineError:
        raise InputError(
            "it is damaged, has a password or is not a workbook. Save it again as .xlsx or CSV."
        ) from None
    if _has_zero_padded_format(path):
        _pad_numbers(path, [sheet for sheet, _ in sheets])
    for (_, rows), merged_ranges in sheets:
        for (top, column), (bottom, _) in merged_ranges:
            for row in rows[top + 1 : bottom + 1]:
                if column < len(row) and any(cell != "" for cell in row):
                    row[column] = rows[top][column]
    return [sheet for sheet, _ in sheets]


@contextmanager
def _lift_cell_size_limit() -> Iterator[None]:
    """Lift the csv module's limit of 131,072 characters, which is global."""
    previous_limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(previous_limit)


def _unquote(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] == '"':
        unquoted = cell[1:-1].replace('""', '"')
        if cell.count('"') == 2 + 2 * unquoted.count('"'):  # Each inner quote is doubled.
            return unquoted
    return cell


def _convert_cell(cell: object) -> object:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        is_exact_integer = float(cell).is_integer() and abs(cell) < MAX_EXACT_NUMBER
        return int(cell) if is_exact_integer else float(cell)
    if type(cell) is datetime.date:
        return datetime.datetime.combine(cell, datetime.time())
    return cell


def _has_zero_padded_format(path: Path) -> bool:
    """Return whether `_pad_numbers`, which is ten times slower than calamine, has work to do."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return re.search(rb'formatCode="0{2,}"', archive.read("xl/styles.xml")) is not None
    except KeyError, zipfile.BadZipFile:
        return False


def _pad_numbers(path: Path, sheets: list[Sheet]) -> None:
    """Apply formats such as 00000000, which calamine does not expose, in place."""
    require_excel("openpyxl")
    from openpyxl import load_workbook

    with path.open("rb") as file:
        workbook = load_workbook(file, read_only=True, data_only=True)
        for name, rows in sheets:
            workbook[name].reset_dimensions()  # Some writers state a wrong size.
            for row, cells in zip(rows, workbook[name].iter_rows(), strict=False):
                for index, (value, cell) in enumerate(zip(row, cells, strict=False)):
                    if type(value) is int and _ZERO_PADDED_FORMAT.fullmatch(
                        cell.number_format or ""
                    ):
                        row[index] = str(value).zfill(len(cell.number_format))
