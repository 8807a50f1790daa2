"""Hold a feed's reports until all are read, then resolve corrections and resent messages."""

import marshal
import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from skpath.io._records import (
    ADDENDUM_KIND,
    CORRECTED,
    ERROR_KIND,
    PRELIMINARY,
    Report,
    compute_digest,
)

type Row = dict[str, str | None]

_ROW_FIELDS = ("patient_id", "tumor_id", "date", "source")
_SCHEMA = """
    PRAGMA page_size = 32768;
    PRAGMA journal_mode = OFF;
    CREATE TABLE parts (id INTEGER PRIMARY KEY, number BLOB, message INTEGER, digest, report);
    CREATE TABLE texts (id INTEGER PRIMARY KEY, text BLOB);
    CREATE TABLE output (position INTEGER PRIMARY KEY, id INTEGER, row);
"""
_ROW_QUERY = """
    SELECT text, row FROM output CROSS JOIN texts USING (id)
    WHERE position >= ? AND position < ? ORDER BY position
"""


@dataclass(slots=True)
class _Part:
    """A stored `Report` without its text. `position` is the `id` of its earliest version."""

    id: int
    message: int
    digest: str
    report: Report
    position: int

    @property
    def rank(self) -> tuple[int, str, int]:
        return self.report.status, self.report.issued or self.report.sent, self.id


class ReportStore:
    """Reports in SQLite: in memory, or in an unlinked temporary file behind a fixed cache.

    Attributes
    ----------
    part_count : int
        The number of parts added. The position of a row is that of its first part.
    column_names : set of str
        After `resolve_versions`, the columns that hold a value in some row.
    """

    def __init__(self, in_memory: bool) -> None:
        self._database = sqlite3.connect(":memory:" if in_memory else "")
        self._database.executescript(_SCHEMA)
        self.part_count = 0
        self.column_names: set[str] = set()

    def close(self) -> None:
        """Delete the stored reports."""
        self._database.close()

    def add_report(self, parts: list[Report]) -> None:
        """Store the `parts` of one report, as one message sent them."""
        message = self.part_count
        texts = [_encode(part.text) for part in parts]
        digests = [*map(_compute_part_digest, parts, texts, strict=True)]
        number = parts[0].number or digests[0]
        for part, text, digest in zip(parts, texts, digests, strict=True):
            self._database.execute(
                "INSERT INTO parts VALUES (?, ?, ?, ?, ?)",
                (self.part_count, _encode(number), message, digest, marshal.dumps(("", *part[1:]))),
            )
            self._database.execute("INSERT INTO texts VALUES (?, ?)", (self.part_count, text))
            self.part_count += 1

    def resolve_versions(self) -> None:
        """Build the rows from the parts that no other part replaces."""
        self._database.executemany("INSERT INTO output VALUES (?, ?, ?)", self._iter_outputs())

    def _iter_outputs(self) -> Iterator[tuple[int, int, bytes]]:
        records = self._database.execute("SELECT * FROM parts ORDER BY number, id")
        for number, group in groupby(records, itemgetter(1)):
            parts = [
                _Part(id_, message, digest, Report(*marshal.loads(report)), id_)
                for id_, _, message, digest, report in group
            ]
            report_ids: set[str] = set()
            for row_parts in _merge_versions(parts) if len(parts) > 1 else [parts]:
                row = _build_row(row_parts, number.decode(), report_ids)
                self.column_names.update(row)
                first_id, *other_ids = (part.id for part in row_parts)
                yield row_parts[0].position, first_id, marshal.dumps((other_ids, row))

    def iter_rows(self, start: int, stop: int) -> Iterator[Row]:
        """Yield the rows whose position is in ``range(start, stop)``."""
        for text, data in self._database.execute(_ROW_QUERY, (start, stop)):
            other_ids, row = marshal.loads(data)
            texts = filter(None, (text.decode(), *map(self._load_text, other_ids)))
            yield {"text": "\n\n".join(texts), **row}

    def _load_text(self, part_id: int) -> str:
        (text,) = self._database.execute(
            "SELECT text FROM texts WHERE id = ?", [part_id]
        ).fetchone()
        return str(text, "utf-8")


def _compute_part_digest(part: Report, text: bytes) -> str:
    """Return a digest that a resent copy of `part` shares."""
    origin = part.number or (part.source, part.date)
    identity = (origin, part.patient_id, part.tumor_id, part.labels, part.fingerprint)
    return compute_digest(_encode(repr(identity)) + text)


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")  # JSON and file names may hold unpaired surrogates.


def _merge_versions(parts: list[_Part]) -> list[list[_Part]]:
    """Return the current parts of one report number, grouped into rows.

    Messages share a row if one repeats or replaces a part of the other.
    """
    parents = {part.message: part.message for part in parts}

    def find_root(message: int) -> int:
        while parents[message] != message:
            parents[message] = parents[parents[message]]
            message = parents[message]
        return message

    def replace_part(old: _Part, new: _Part) -> None:
        parents[find_root(old.message)] = find_root(new.message)
        new.position = min(old.position, new.position)

    # Of identical parts, keep the first transmission of the latest status: resending an old
    # version must not make it the newest.
    distinct: dict[str, _Part] = {}
    by_time = sorted(parts, key=lambda part: part.report.sent)
    for part in sorted(by_time, key=lambda p: (p.report.status, p.report.issued), reverse=True):
        replace_part(part, distinct.setdefault(part.digest, part))

    ranked = sorted(distinct.values(), key=lambda part: part.rank)
    latest = {key: part for part in ranked for key in _get_match_keys(part.report)}
    # A report may have several addenda, and a correction does not say which one it is for.
    is_ambiguous = Counter(part.report.kind for part in ranked)[ADDENDUM_KIND] > 2
    current = []
    for part in ranked:
        newest = max((latest[key] for key in _get_match_keys(part.report)), key=lambda p: p.rank)
        is_exempt = part.report.kind == ERROR_KIND or (
            is_ambiguous and part.report.kind == ADDENDUM_KIND
        )
        if newest is not part and not is_exempt and _supersedes(newest.report, part.report):
            replace_part(part, newest)
        else:
            current.append(part)
    rows: dict[int, list[_Part]] = {}
    for part in sorted(current, key=lambda part: part.position):
        rows.setdefault(find_root(part.message), []).append(part)
    return list(rows.values())


def _get_match_keys(report: Report) -> list[tuple[str, str, str | None]]:
    """Return the keys that versions share: a correction may change the patient or the date.

    If it differs in both, the laboratory has reused the number.
    """
    date_keys = [(report.kind, "date", report.date)] if report.date else []
    return [(report.kind, "patient", report.patient_id), *date_keys]


def _supersedes(new: Report, old: Report) -> bool:
    is_signed_out_earlier = "" < new.issued < old.issued
    return (new.status == CORRECTED or old.status == PRELIMINARY) and not is_signed_out_earlier


def _build_row(parts: list[_Part], number: str, used_report_ids: set[str]) -> Row:
    """Return the columns other than ``text`` that have a value, with an unused ``report_id``."""
    latest = max(parts, key=lambda part: part.rank).report
    kinds = {part.report.kind for part in parts}
    report_id = f"{number}/{ADDENDUM_KIND}" if kinds == {ADDENDUM_KIND} else number
    if report_id in used_report_ids or ERROR_KIND in kinds:
        report_id = f"{report_id}#{parts[0].digest[:12]}"
    used_report_ids.add(report_id)
    row = {name: getattr(latest, name) for name in _ROW_FIELDS} | dict(latest.labels)
    if all(part.report.read_error for part in parts):
        row["read_error"] = latest.read_error
    row["report_id"] = report_id
    return {name: _encode(value).decode() for name, value in row.items() if value}
