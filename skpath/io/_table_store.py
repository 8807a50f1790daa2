"""Hold a table's rows until the columns that depend on the whole table are converted."""

import io
import pickle
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd

from skpath.io._cells import convert_columns
from skpath.io._columns import ColumnMap, ColumnMapper, get_text_column_keys
from skpath.io._tables import READERS, UNNAMED_PREFIX


class StoredTable:
    """A standardized table: IDs, dates and labels in memory, and the other columns in `spool`.

    Attributes
    ----------
    column_names : dict
        Each column's name in skpath, mapped to its name in the file.
    converted : DataFrame
        The columns that skpath reads, other than ``text``.
    """

    def __init__(
        self,
        path: Path,
        columns: ColumnMap | None,
        date_format: str | None,
        encoding: str | None,
        spool: IO[bytes] | None,
    ) -> None:
        self._spool = spool
        self._batches: list[pd.DataFrame | int] = []  # A batch, or its offset in the spool.
        reader = READERS[path.suffix.lower()]
        batches = reader(path, get_text_column_keys(columns), encoding)
        first = next(batches)
        mapper = ColumnMapper(list(first.columns), columns)
        names = mapper.original_names
        empty_names = {name for name in names if str(name).startswith(UNNAMED_PREFIX)}
        known_batches, row_count = [], 0
        for raw_batch in chain([first], filter(len, batches)):
            batch = mapper.map_batch(raw_batch, row_count).reset_index(drop=True)
            known_batches.append(batch[mapper.converted_names])
            self._store_batch(batch.drop(columns=mapper.converted_names))
            empty_names = {name for name in empty_names if batch[name].isna().all()}
            row_count += len(batch)
        # Whether 2021 is a year depends on the other dates, so these are converted together.
        self.converted = convert_columns(pd.concat(known_batches, ignore_index=True), date_format)
        self.column_names = {name: old for name, old in names.items() if name not in empty_names}

    def _store_batch(self, batch: pd.DataFrame) -> None:
        if self._spool is None:
            self._batches.append(batch)
        else:
            self._batches.append(self._spool.seek(0, io.SEEK_END))
            pickle.dump(batch, self._spool)

    def iter_batches(self) -> Iterator[pd.DataFrame]:
        """Yield the rows in order, in at least one batch."""
        start = 0
        for stored in self._batches:
            batch = self._load_batch(stored) if isinstance(stored, int) else stored
            converted = self.converted.iloc[start : start + len(batch)].reset_index(drop=True)
            yield pd.concat([batch, converted], axis=1)
            start += len(batch)

    def _load_batch(self, offset: int) -> pd.DataFrame:
        assert self._spool is not None
        self._spool.seek(offset)
        return pickle.load(self._spool)  # The spool is unlinked, and only this process wrote it.
