"""Print tables to standard output."""

from collections.abc import Hashable

import pandas as pd

from skpath.autocoding import WHOLE_REPORT


def format_task(task: Hashable) -> str:
    """Return the name of `task` in a printed table."""
    return "whole report" if task == WHOLE_REPORT else str(task)


def print_table(table: pd.DataFrame) -> None:
    """Print `table` with floats as percentages, and text aligned left."""
    columns = []
    for name, column in table.items():
        if pd.api.types.is_float_dtype(column):
            cells = ["-" if pd.isna(fraction) else f"{fraction:.1%}" for fraction in column]
        else:
            cells = [f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in column]
        align = str.rjust if pd.api.types.is_numeric_dtype(column) else str.ljust
        width = max(map(len, [str(name), *cells]))
        columns.append([align(cell, width) for cell in (str(name), *cells)])
    for row in zip(*columns, strict=True):
        print("  ".join(row).rstrip())
