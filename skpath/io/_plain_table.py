"""Read a table that need not hold reports, such as a file of codes."""

import os
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from skpath._utils import check_encoding, prefix_error
from skpath.exceptions import InputError
from skpath.io._cells import convert_to_strings
from skpath.io._tables import READERS


def read_table(path: str | os.PathLike[str], encoding: str | None = None) -> pd.DataFrame:
    """Concatenate the batches of `iter_table`."""
    return pd.concat(iter_table(path, encoding))


def iter_table(path: str | os.PathLike[str], encoding: str | None = None) -> Iterator[pd.DataFrame]:
    """Read a table in any format of `write_table` in batches, with its own column names.

    The header is the first row with two cells or more. Every cell is a string, as written, and a
    blank one is missing, so each format gives the same rows. There is at least one batch, and the
    index counts rows from 0.
    """
    check_encoding(encoding)
    file = Path(path).expanduser()
    if not file.exists():
        raise FileNotFoundError(f"Cannot read {path}: there is no such file.")
    try:
        if not file.is_file() or file.suffix.lower() not in READERS:
            raise InputError(f"name one file that ends in {', '.join(READERS)}.")
        row_count = 0
        for batch in READERS[file.suffix.lower()](file, None, encoding):
            yield _convert_batch(batch.set_axis(pd.RangeIndex(row_count, row_count + len(batch))))
            row_count += len(batch)
    except InputError as error:
        raise prefix_error(error, f"Cannot read {path}: ") from None


def _convert_batch(batch: pd.DataFrame) -> pd.DataFrame:
    if batch.columns.has_duplicates:
        raise InputError("two columns have the same name; rename or delete one.")
    columns = {name: convert_to_strings(cells, str(name)) for name, cells in batch.items()}
    return pd.DataFrame({name: cells.mask(cells == "") for name, cells in columns.items()})
