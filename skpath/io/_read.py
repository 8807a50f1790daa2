"""Read reports from a file, a directory or a list of them, whole or in batches."""

import errno
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import batched
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Self, cast

import pandas as pd

from skpath._utils import check_encoding, prefix_error
from skpath.exceptions import InputError, warn
from skpath.io._columns import STRING_DTYPE, ColumnMap, get_text_column_keys, standardize_table
from skpath.io._input_files import (
    TABLE_FORMAT,
    InputFile,
    InputPath,
    build_file_error,
    identify_format,
    list_input_files,
    read_feed_file,
)
from skpath.io._records import Report
from skpath.io._report_store import ReportStore, Row
from skpath.io._table_store import StoredTable

_BATCH_SIZE = 2_000
_SPOOL_MEMORY_SIZE = 16_000_000
_FEED_COLUMNS = ("text", "report_id", "patient_id", "tumor_id", "date", "source", "read_error")


def read_reports(
    path: InputPath | Iterable[InputPath],
    columns: ColumnMap | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read reports from tables, HL7 v2 messages, NAACCR XML, FHIR JSON or documents.

    Parameters
    ----------
    path : str, path or list of them
        Local files and directories. A table is CSV, TSV, Excel, Parquet or JSON Lines, and a
        document is text, RTF, HTML or PDF.
    columns : dict, default=None
        A table's column names mapped to skpath's, such as ``{"Final diagnosis": "text"}``.
        skpath's own names and NAACCR's need no entry, in any letter case. Several columns
        may be joined: ``{"text": ["Diagnosis", "Comment"]}``.
    date_format : str, default=None
        The ``strptime`` pattern of a table's dates, such as ``"%d/%m/%Y"``. Dates that start
        with the year or name the month need none. Day and month are never guessed.
    encoding : str, default=None
        The character encoding of text files. By default, UTF-8, UTF-16, Windows-1252, GB18030
        and Shift JIS are detected. XML declares its own.

    Returns
    -------
    reports : DataFrame
        A row per report, with ``text`` and those of ``report_id``, ``patient_id``, ``tumor_id``,
        ``date``, ``source`` and the labels that the input has. IDs and codes are strings. A
        table's other columns are kept. A broken message, a document without text, and an
        unreadable file in a directory or list are each a row with empty ``text``, whose
        ``read_error`` gives the position and the cause.

    Raises
    ------
    InputError
        If `path` is one file, and it is unreadable.
    ImportError
        If a file needs an extra that is not installed.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as inbox:
    ...     _ = pathlib.Path(inbox, "a.html").write_text("<p>Ductal carcinoma, &lt;2 cm</p>")
    ...     read_reports(inbox)["text"].tolist()
    ['Ductal carcinoma, <2 cm']
    """
    with ReportReader(path, columns, date_format, encoding, in_memory=True) as reader:
        return pd.concat(reader.iter_batches()).infer_objects()


class ReportReader:
    """A context manager that yields the rows of `read_reports` in batches.

    The constructor reads and checks the whole input, since the last message may correct the
    first. Texts go to unlinked temporary files, which the system removes even after a crash.

    Parameters
    ----------
    path, columns, date_format, encoding
        As in `read_reports`.
    in_memory : bool, default=False
        Whether to keep the texts in memory, and write no temporary file.

    Attributes
    ----------
    column_names : dict
        The columns of every batch, each mapped to its name in the input.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as inbox:
    ...     _ = pathlib.Path(inbox, "a.csv").write_text("text\\nadenoma\\nglioma\\nlipoma\\n")
    ...     with ReportReader(inbox) as reader:
    ...         [batch.index.tolist() for batch in reader.iter_batches(2)]
    [[0, 1], [2]]
    """

    def __init__(
        self,
        path: InputPath | Iterable[InputPath],
        columns: ColumnMap | None = None,
        date_format: str | None = None,
        encoding: str | None = None,
        *,
        in_memory: bool = False,
    ) -> None:
        paths = _check_paths(path)
        _check_options(date_format, encoding)
        self._text_keys = get_text_column_keys(columns)
        self._columns, self._date_format, self._encoding = columns, date_format, encoding
        is_one_file = isinstance(path, str | os.PathLike) and not paths[0].expanduser().is_dir()
        # Each table, after the number of feed parts that precede it.
        self._tables: list[tuple[int, StoredTable]] = []
        self._invalid_date_counts: Counter[str] = Counter()
        with ExitStack() as stack:
            self._store = stack.enter_context(closing(ReportStore(in_memory)))
            spool = stack.enter_context(SpooledTemporaryFile(_SPOOL_MEMORY_SIZE))
            self._spool = None if in_memory else spool
            for file_number, file in enumerate(list_input_files(paths), 1):
                self._read_file(file, f"file {file_number}", is_one_file)
            self._store.resolve_versions()
            self._collect_columns()
            if counts := self._invalid_date_counts:
                warn(
                    f"{counts.total():,} report(s) have an invalid collection date, the first in "
                    f"{next(iter(counts))}. They take the next valid time that was sent, if any.",
                    column="date",
                )
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Delete the temporary files."""
        self._resources.close()

    def iter_batches(self, batch_size: int = _BATCH_SIZE) -> Iterator[pd.DataFrame]:
        """Yield at most `batch_size` rows at a time, indexed by their position in the input.

        There is at least one batch, and an empty one only if the input has no rows.
        """
        row_count, frame = 0, self._build_feed_frame([])
        for frame in self._iter_frames(batch_size):
            for start in range(0, len(frame), batch_size):
                batch = self._align_columns(frame.iloc[start : start + batch_size])
                yield batch.set_axis(pd.RangeIndex(row_count, row_count + len(batch)))
                row_count += len(batch)
        if not row_count:
            yield self._align_columns(frame)

    def _read_file(self, file: InputFile, position: str, is_one_file: bool) -> None:
        try:
            file_format = identify_format(file.path, self._text_keys)
            if file_format == TABLE_FORMAT:
                options = (self._columns, self._date_format, self._encoding)
                table = StoredTable(file.path, *options, self._spool)
                self._tables.append((self._store.part_count, table))
            else:
                for parts in read_feed_file(file, file_format, self._encoding):
                    self._store.add_report([_locate_error(part, file, position) for part in parts])
                    if parts[0].has_invalid_date:
                        self._invalid_date_counts[position] += 1
        except ValueError as error:
            if is_one_file and isinstance(error, InputError):
                raise prefix_error(error, f"Cannot read {file.path}: ") from None
            if is_one_file:
                raise
            self._store.add_report(
                [_locate_error(build_file_error(file, str(error)), file, position)]
            )
        except OSError as error:
            if is_one_file or error.errno == errno.ENOSPC:
                raise
            cause = f"it cannot be read ({error.strerror or 'input/output error'})."
            self._store.add_report([_locate_error(build_file_error(file, cause), file, position)])

    def _collect_columns(self) -> None:
        """Set the columns of every batch, and their dtypes where a file lacks them."""
        self.column_names: dict[str, str] = {}
        self._dtypes: dict[str, object] = {}
        date_dtypes = []
        for _, table in self._tables:
            self.column_names |= cast(dict[str, str], table.column_names)
            self._dtypes |= next(table.iter_batches()).dtypes.to_dict()
            if "date" in table.converted and table.converted["date"].notna().any():
                date_dtypes.append(table.converted["date"].dtype)
        if self._store.part_count or not self._tables:
            header = self._build_feed_frame([])
            self.column_names |= {name: self.column_names.get(name, name) for name in header}
            self._dtypes |= header.dtypes.to_dict()
            date_dtypes += [header["date"].dtype] if "date" in header else []
        if date_dtypes:
            self._dtypes["date"] = date_dtypes[0]
        if len({dtype.kind == "M" for dtype in date_dtypes}) > 1:
            raise InputError(
                "date holds numbers in one file and calendar dates in another, so the reports "
                "cannot be ordered. Write calendar dates in every file.",
                column="date",
            )

    def _iter_frames(self, batch_size: int) -> Iterator[pd.DataFrame]:
        start = 0
        for stop, table in [*self._tables, (self._store.part_count, None)]:
            for rows in batched(self._store.iter_rows(start, stop), batch_size, strict=False):
                yield self._build_feed_frame(rows)
            if table is not None:
                yield from table.iter_batches()
            start = stop

    def _build_feed_frame(self, rows: Iterable[Row]) -> pd.DataFrame:
        present = self._store.column_names | {"text"}
        names = [name for name in _FEED_COLUMNS if name in present]
        label_items = sorted(present.difference(names))
        frame = pd.DataFrame(list(rows), columns=names + label_items, dtype=STRING_DTYPE)
        if "date" in frame:
            frame["date"] = pd.to_datetime(frame["date"], format="ISO8601").dt.as_unit("us")
        if not label_items:
            return frame
        labels = standardize_table(frame[label_items].assign(text="")).drop(columns="text")
        return pd.concat([frame[names], labels], axis=1)

    def _align_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return `frame` with every column of the input, in order."""
        absent = {
            name: pd.Series(dtype=self._dtypes[name]).reindex(frame.index)
            for name in self.column_names
            if name not in frame or (name == "date" and frame[name].isna().all())
        }
        return frame.assign(**absent)[list(self.column_names)]


def _check_paths(path: InputPath | Iterable[InputPath]) -> list[Path]:
    try:
        return [*map(Path, [path] if isinstance(path, str | os.PathLike) else path)]
    except TypeError:
        raise InputError(
            "{parameter} must be a file, a directory or a list of them.", parameter="path"
        ) from None


def _check_options(date_format: str | None, encoding: str | None) -> None:
    """Raise for an invalid option, which would otherwise make each file an error row."""
    if date_format is not None:
        standardize_table(pd.DataFrame(columns=["text", "date"]), date_format=date_format)
    check_encoding(encoding)


def _locate_error(part: Report, file: InputFile, position: str) -> Report:
    """Add the file's position to `read_error`. Its name, which may name a patient, is an ID."""
    if not part.read_error:
        return part
    return part._replace(
        number=part.number or file.name, read_error=f"{position}: {part.read_error}"
    )
