"""Read the rows of a code table. Its kind is inferred from the rows, not from the file's name."""

import re
from pathlib import Path

from skpath._utils import (
    DELIMITERS,
    WORKBOOK_SUFFIXES,
    Dialect,
    build_quote_error,
    check_column_count,
    format_value,
    has_one_row_per_line,
    iter_delimited_rows,
    open_text,
    prefix_error,
    read_sheets,
    split_first_row,
)
from skpath.exceptions import InputError
from skpath.icdo._codes import parse_code, remove_number_format
from skpath.icdo._layout import infer_layout
from skpath.icdo._rows import STATUSES, Row, parse_cells, parse_fields

_SAMPLE_LINE_COUNT = 100
_SUBSITE_CELL = re.compile(r"C\d")
_ICDO4_SUBSITE = re.compile(r"C\d\d\.\d\d|C80\.0")  # Skipped: ICD-O-3 has no such codes.
_LAYOUT_HINT = (
    "A row has a code and a name; a histology, behavior, term and 'preferred' or 'alternate'; or "
    "the cells of the SEER Site/Histology Validation List."
)


def read_code_table(path: Path, encoding: str | None) -> list[Row]:
    """Read a delimited file, or every sheet of a workbook."""
    try:
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            sheets = {f"sheet {name!r}, ": rows for name, rows in read_sheets(path)}
        else:
            sheets = {"": _read_delimited(path, encoding)}
        rows = [row for location, sheet in sheets.items() for row in _parse_sheet(sheet, location)]
        if not rows:
            raise InputError(f"it holds no table of ICD-O-3 codes. {_LAYOUT_HINT}")
    except InputError as error:
        raise prefix_error(error, f"Cannot read {path}: ") from None
    return rows


def _read_delimited(path: Path, encoding: str | None) -> list[list[str]]:
    with open_text(path, encoding) as file:
        lines = [line.removeprefix("\ufeff") for line in file]
    delimiter = max(DELIMITERS, key=lambda option: _score_delimiter(lines, option))
    dialect = Dialect(delimiter, True, has_one_row_per_line(lines, delimiter))
    # Titles may hold any quotes, and are skipped in any case.
    start = next((i for i, line in enumerate(lines) if re.search(r"\d", line)), 0)
    rows = [split_first_row([line], delimiter) for line in lines[:start]]
    for line_number, cells in iter_delimited_rows(lines[start:], dialect, start + 1):
        check_column_count(len(cells))
        # No cell spans lines that hold codes, unless an unclosed quote has absorbed other rows.
        continued = (line for cell in cells for line in cell.splitlines()[1:])
        if any(delimiter in line and _is_data(line.split(delimiter)) for line in continued):
            raise build_quote_error(line_number)
        rows.append(cells)
    return rows


def _score_delimiter(lines: list[str], delimiter: str) -> tuple[int, int]:
    """Count the sample lines that split into a code and more, and those that parse as they are."""
    sample = [
        _drop_blanks(split_first_row([line], delimiter)) for line in lines[:_SAMPLE_LINE_COUNT]
    ]
    return (
        sum(len(cells) > 1 and any(map(parse_code, cells)) for cells in sample),
        sum(parse_cells(cells) is not None for cells in sample),
    )


def _drop_blanks(cells: list[str]) -> list[str]:
    return [*filter(None, map(_clean_cell, cells))]


def _clean_cell(cell: object) -> str:
    text = remove_number_format(" ".join(format_value(cell).split()))
    return text.removesuffix(".0") if text[:1].isdigit() else text


def _is_data(cells: list[str]) -> bool:
    """Return whether `cells` are a row of the table, even a damaged one, and not a heading."""
    # "preferred" may also be a heading, but no heading is a number.
    is_term = any(cell in STATUSES for cell in cells) and any(map(str.isdigit, cells))
    return is_term or any(parse_code(cell) or _SUBSITE_CELL.match(cell) for cell in cells)


def _parse_sheet(sheet: list[list[str]], location: str) -> list[Row]:
    """Skip the titles and headers, which hold no code, and parse every other row."""
    headings: list[list[str]] = []
    data: dict[int, list[str]] = {}
    for row_number, row in enumerate(sheet, 1):
        cells = [*map(_clean_cell, row)]
        if not any(cells) or any(map(_ICDO4_SUBSITE.fullmatch, cells[:1])):
            continue
        if not data and not _is_data(cells):
            headings.append(cells)
        elif cells not in headings:
            data[row_number] = cells
    rows = [parse_cells([*filter(None, cells)]) for cells in data.values()]
    # With rows of different lengths, the cause is an unquoted delimiter, not an extra column.
    if None in rows and len({len(cells) for cells in data.values()}) == 1:
        layout = infer_layout(list(data.values()), headings[-1] if headings else [])
        by_layout = [
            parse_fields({field: cells[index] for field, index in layout.items()})
            for cells in data.values()
        ]
        rows = min(rows, by_layout, key=lambda parsed: parsed.count(None))
    if None in rows:
        row_number = list(data)[rows.index(None)]
        raise InputError(f"{location}row {row_number}: correct or delete this row. {_LAYOUT_HINT}")
    return [row for row in rows if row is not None]
