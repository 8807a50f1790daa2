"""Read and write files of reports."""

from skpath.io._columns import (
    STRING_DTYPE,
    TASKS,
    ColumnMap,
    get_standard_column_name,
    normalize_column_name,
    standardize_table,
)
from skpath.io._dates import convert_day_counts
from skpath.io._formula_escaping import FORMULA_PATTERN
from skpath.io._naaccr_xml import PROVENANCE_NAMESPACE
from skpath.io._plain_table import iter_table, read_table
from skpath.io._read import ReportReader, read_reports
from skpath.io._write import write_table

__all__ = [
    "FORMULA_PATTERN",
    "PROVENANCE_NAMESPACE",
    "STRING_DTYPE",
    "TASKS",
    "ColumnMap",
    "ReportReader",
    "convert_day_counts",
    "get_standard_column_name",
    "iter_table",
    "normalize_column_name",
    "read_reports",
    "read_table",
    "standardize_table",
    "write_table",
]
