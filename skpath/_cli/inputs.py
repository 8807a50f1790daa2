"""The files of reports that a command reads."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from skpath.exceptions import InputError, warn
from skpath.io import ColumnMap, ReportReader, normalize_column_name


@dataclass(frozen=True)
class ReadOptions:
    """The options ``--column``, ``--date-format`` and ``--encoding``."""

    column_pairs: Sequence[str] = ()
    date_format: str | None = None
    encoding: str | None = None

    def parse_columns(self) -> ColumnMap:
        """Parse each THEIRS=OURS. Several columns that map to ``text`` are joined in order."""
        columns: dict[str, str] = {}
        for pair in self.column_pairs:
            old_name, _, new_name = (part.strip() for part in pair.rpartition("="))
            if not (old_name and new_name):
                message = f'{{parameter}} takes THEIRS=OURS, as in "Report=text"; got {pair!r}.'
                raise InputError(message, parameter="columns")
            if columns.setdefault(old_name, new_name) != new_name:
                message = f"{{parameter}} gives {old_name!r} two names; keep one."
                raise InputError(message, parameter="columns", column=old_name)
        return columns


class ReportInput(ReportReader):
    """A `ReportReader` that resolves the column names in a command's options."""

    def __init__(self, paths: Sequence[Path], options: ReadOptions) -> None:
        # A file that is passed alone raises if it is unreadable; in a list it is an error row.
        path = paths[0] if len(paths) == 1 else paths
        super().__init__(path, options.parse_columns(), options.date_format, options.encoding)

    def find_column(self, name: Hashable) -> str | None:
        """Return skpath's name for the column that it or the file calls `name`, in any case."""
        if name in self.column_names:
            return str(name)
        names = {normalize_column_name(old): new for new, old in self.column_names.items()}
        names |= {normalize_column_name(new): new for new in self.column_names}
        return names.get(normalize_column_name(name))

    def require_columns(self, names: Sequence[str], option: str) -> list[str]:
        """Return skpath's names for the columns that `option` names."""
        found = [self.find_column(name) for name in names]
        if None in found:
            name = names[found.index(None)]
            raise InputError(
                f"{option} names {name!r}, but the columns of the reports are "
                f"{list(self.column_names.values())}.",
                column=name,
            )
        return [name for name in dict.fromkeys(found) if name is not None]

    def iter_readable_batches(self) -> Iterator[pd.DataFrame]:
        """Yield the batches without the rows that have a ``read_error``, and warn of those."""
        read_errors = []
        for batch in self.iter_batches():
            if "read_error" in batch:
                read_errors.append(batch["read_error"].dropna())
                batch = batch[batch["read_error"].isna()].drop(columns="read_error")
            yield batch
        if read_errors:
            warn_of_read_errors(pd.concat(read_errors), "are left out")


def warn_of_read_errors(read_errors: pd.Series, consequence: str) -> None:
    """Warn of the unreadable reports, given their ``read_error`` indexed by row."""
    if len(read_errors):
        warn(
            f"{len(read_errors):,} unreadable file(s) or report(s) {consequence}: {{rows}}. "
            f"The first is {read_errors.iloc[0]}",
            column="read_error",
            rows=np.asarray(read_errors.index),
        )
