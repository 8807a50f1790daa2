"""Read an input of any size in chunks of whole tumors or patients, wherever their rows lie."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
import pandas as pd

from skpath._cli.messages import renumber_rows
from skpath._utils import compute_offsets, split_by_size
from skpath._validation import COLUMNS, MAX_CHARACTERS, check_reports, find_column
from skpath.io import STRING_DTYPE

CHUNK_BYTES = 64_000_000

_ROW_BYTES = 2_000  # Coding a report takes memory, however short its text.


class Spool:
    """Reports whose texts are in a temporary file, and whose small columns are in memory.

    Attributes
    ----------
    table : DataFrame
        The columns that estimators read and `extra_columns`, indexed by the row in the input. Each
        text is empty.
    """

    def __init__(self, store: IO[bytes], extra_columns: Sequence[str]) -> None:
        self._store, self._extra_columns = store, extra_columns
        self._offsets = np.zeros(1, dtype=np.int64)
        self.table = pd.DataFrame()

    @property
    def text_bytes(self) -> int:
        return int(self._offsets[-1])

    def append_batches(self, batches: Iterable[pd.DataFrame], first_row: int = 0) -> None:
        """Store `batches`, and add `first_row` to their row numbers."""
        tables, sizes = [], []
        for batch in batches:
            sizes += [self._store.write(text.encode()) for text in batch["text"].fillna("")]
            names = (*list_input_columns(batch), *self._extra_columns)
            table = batch[[name for name in batch if name in names]]
            tables.append(
                table.assign(text=batch["text"].str[:0]).set_axis(batch.index + first_row)
            )
        table = pd.concat(tables).infer_objects()
        with renumber_rows(table.index):
            check_reports(table, limits=False)  # Warns of missing texts, once for the whole input.
        tables = [self.table, table] if len(self.table.columns) else [table]
        self.table = pd.concat(tables).assign(text="")
        self._offsets = np.append(self._offsets, self.text_bytes + np.cumsum(sizes, dtype=np.int64))

    def iter_chunks(self, by_patient: bool = False) -> Iterator[pd.DataFrame]:
        """Yield each row once, in frames of whole tumors, or whole patients if IDs are missing."""
        reports, sizes = check_reports(self.table, limits=False), np.diff(self._offsets)
        # A placeholder ID may hold most of the input. Triage reads none of those reports, and
        # only tests whether each is also too long.
        sizes[reports.find_oversized_tumors() & (sizes <= MAX_CHARACTERS)] = 0
        groups = reports.patients if by_patient and not reports.identified.all() else reports.tumors
        rows, offsets = np.argsort(groups, kind="stable"), compute_offsets(np.bincount(groups))
        weights = np.bincount(groups, sizes + _ROW_BYTES).astype(np.int64)
        for chunk in split_by_size(weights, CHUNK_BYTES) if len(rows) else [slice(0, 0)]:
            yield self._read_rows(np.sort(rows[offsets[chunk.start] : offsets[chunk.stop]]), sizes)

    def read_reports(self) -> pd.DataFrame:
        """Return all the reports, with their texts."""
        return self._read_rows(np.arange(len(self.table)), np.diff(self._offsets))

    def _read_rows(self, rows: np.ndarray, sizes: np.ndarray) -> pd.DataFrame:
        texts = []
        for row in rows:
            self._store.seek(int(self._offsets[row]))
            texts.append(self._store.read(sizes[row]).decode())
        return self.table.iloc[rows].assign(text=pd.array(texts, dtype=STRING_DTYPE))


@contextmanager
def open_spool(extra_columns: Sequence[str] = ()) -> Iterator[Spool]:
    """Yield an empty spool. Texts past `CHUNK_BYTES` go to a private file that has no name."""
    with SpooledTemporaryFile(CHUNK_BYTES) as store:
        yield Spool(store, extra_columns)


def list_input_columns(frame: pd.DataFrame) -> list[str]:
    """Return the columns of `frame` that estimators read."""
    return [name for name in (*COLUMNS, find_column(frame, "registryId")) if name in frame]
