"""Map a table's columns to skpath's names."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence

import pandas as pd

from skpath._utils import normalize_column_name
from skpath._validation import COLUMNS, PATIENT_ID_ALIASES
from skpath.exceptions import InputError
from skpath.icdo import standardize_label
from skpath.io._cells import REGISTRY_ID, convert_columns, convert_to_strings
from skpath.io._cells import STRING_DTYPE as STRING_DTYPE

type ColumnMap = Mapping[str, str | Sequence[str]]

TASKS = ("site", "subsite", "laterality", "histology", "behavior", "grade")

# NAACCR's item titles, such as "Histologic Type ICD-O-3", normalize to the same keys as its IDs.
_ALIASES = {
    "primarySite": "subsite",
    "histologicTypeIcdO3": "histology",
    "behaviorCodeIcdO3": "behavior",
    "patientIdNumber": "patient_id",
    "tumorRecordNumber": "tumor_id",
    "tumour_id": "tumor_id",
    "behaviour": "behavior",
}
# The first of these that a table has is used, and only if no other column has that name.
_FALLBACK_ALIASES = {
    "text": ("textDxProcPath",),
    "patient_id": PATIENT_ID_ALIASES,
    "report_id": ("pathReportNumber1",),
    "date": ("pathDateSpecCollect1",),
    "source": ("pathReportingFacId1",),
    "histology": ("Histology ICD-O-3", "ICD-O-3 Hist/behav"),
    "behavior": ("Behavior ICD-O-3", "Behavior Code"),
}
# NAACCR's grade until 2017, and its successors in order of precedence.
_GRADE_KEYS = ("grade", "gradepathological", "gradeclinical")
_UNKNOWN_GRADES = (None, "9")
_MAX_LISTED_COLUMNS = 40

_STANDARD_NAMES = {normalize_column_name(name): name for name in (*COLUMNS, *TASKS)}
_KNOWN_NAMES = _STANDARD_NAMES | {normalize_column_name(k): name for k, name in _ALIASES.items()}


class ColumnMapper:
    """The row-wise part of standardizing a table: rename, join the text, and merge the grades.

    Attributes
    ----------
    original_names : dict
        Each column of the result, mapped to its name in the file.
    converted_names : list
        The columns of the result that `convert_columns` needs.
    """

    def __init__(self, header: Sequence[Hashable], columns: ColumnMap | None) -> None:
        mapped = _resolve_column_map(header, columns)
        self._text_headings = [old for old, new in mapped.items() if new == "text"]
        self._names = _assign_names(header, mapped)
        _check_names(header, self._names, mapped)
        self._text_indices = [list(header).index(old) for old in self._text_headings]
        self.original_names = dict(zip(self._names, header, strict=True))
        if len(self._text_headings) > 1:
            self.original_names["text"] = " + ".join(map(str, self._text_headings))
        by_key = {normalize_column_name(name): name for name in self._names}
        self._grade_names = [
            by_key[key] for key in _GRADE_KEYS if key in by_key and "grade" not in mapped.values()
        ]
        if self._grade_names:
            self.original_names.setdefault("grade", self._grade_names[0])
        self.converted_names = [
            name
            for name in self.original_names
            if (name in (*COLUMNS, *TASKS) and name != "text")
            or normalize_column_name(name) == normalize_column_name(REGISTRY_ID)
        ]

    def map_batch(self, batch: pd.DataFrame, first_row: int = 0) -> pd.DataFrame:
        """Return `batch` under the new names, indexed from `first_row`. Text is not copied."""
        index = pd.RangeIndex(first_row, first_row + len(batch))
        frame = batch.set_axis(self._names, axis=1).set_axis(index)
        if len(self._text_headings) > 1:
            texts = self._join_texts(frame)
            frame = frame.loc[:, ~frame.columns.duplicated()]
        else:
            texts = convert_to_strings(frame["text"], "text")
        frame["text"] = texts
        if self._grade_names not in ([], ["grade"]):
            frame["grade"] = self._merge_grades(frame)
        return frame

    def _join_texts(self, frame: pd.DataFrame) -> pd.Series:
        """Join the text columns that are not blank, each under its heading."""
        joined = pd.Series("", frame.index, dtype=STRING_DTYPE)
        for heading, index in zip(self._text_headings, self._text_indices, strict=True):
            texts = convert_to_strings(frame.iloc[:, index], "text").fillna("")
            section = f"\n\n{str(heading).rstrip(':')}: " + texts
            joined += section.mask(texts.str.strip() == "", "")
        return joined.str[2:].mask(joined == "")

    def _merge_grades(self, frame: pd.DataFrame) -> pd.Series:
        """Return each row's first grade that is known, or else its first 9."""
        grades = [convert_to_strings(frame[name], str(name)) for name in self._grade_names]
        merged = pd.Series(None, frame.index, dtype=STRING_DTYPE)
        for skipped in (_UNKNOWN_GRADES, _UNKNOWN_GRADES[:1]):
            for column in grades:
                labels = column.dropna().unique()
                usable = [
                    text for text in labels if standardize_label(text, "grade") not in skipped
                ]
                merged = merged.fillna(column.where(column.isin(usable)))
        return merged


def standardize_table(
    table: pd.DataFrame, columns: ColumnMap | None = None, date_format: str | None = None
) -> pd.DataFrame:
    """Rename the columns of a whole table, and validate and convert those that skpath reads."""
    mapper = ColumnMapper(list(table.columns), columns)
    frame = mapper.map_batch(table)
    for name, values in convert_columns(frame[mapper.converted_names], date_format).items():
        frame[name] = values
    return frame


def get_standard_column_name(name: Hashable) -> Hashable:
    """Return skpath's name for a column, such as "subsite" for "primarySite", or else `name`."""
    return _KNOWN_NAMES.get(normalize_column_name(name), name)


def get_text_column_keys(columns: ColumnMap | None) -> set[str]:
    """Return the normalized names that the text column may have in a header."""
    pairs = [{*map(normalize_column_name, pair)} for pair in _iter_pairs(columns)]
    defaults = {"text", *map(normalize_column_name, _FALLBACK_ALIASES["text"])}
    return defaults.union(*(pair for pair in pairs if "text" in pair))


def build_missing_text_error(cause: str) -> InputError:
    """Return an error that states `cause`, and how to name the text column."""
    return InputError(
        f'{cause} Name the column that holds the reports "text", or map its name to "text" with '
        "{parameter}.",
        parameter="columns",
        column="text",
    )


def _iter_pairs(columns: ColumnMap | None) -> Iterator[tuple[str, str]]:
    if not isinstance(columns, Mapping | None):
        raise _build_map_error('must be a dict, such as {"Final diagnosis": "text"}.')
    for key, value in (columns or {}).items():
        if isinstance(value, list | tuple):
            yield from ((name, key) for name in value)
        elif isinstance(value, str):
            yield key, value
        else:
            raise _build_map_error(f"maps {key!r} to a {type(value).__name__}; expected a name.")


def _resolve_column_map(
    header: Sequence[Hashable], columns: ColumnMap | None
) -> dict[Hashable, str]:
    """Return `columns` as {name in the file: new name}, whichever way each pair is written."""
    present: dict[Hashable, Hashable] = {normalize_column_name(name): name for name in header}
    present |= {name: name for name in header}
    mapped: dict[Hashable, str] = {}
    for pair in _iter_pairs(columns):
        candidates = [
            (
                present.get(old, present.get(normalize_column_name(old))),
                _STANDARD_NAMES.get(normalize_column_name(new), new),
            )
            for old, new in (pair, pair[::-1])
        ]
        standard = [(o, n) for o, n in candidates if o is not None and n in (*COLUMNS, *TASKS)]
        old, new = (standard or candidates)[0]
        if old is None:
            raise _build_map_error(
                f"maps {pair[0]!r} to {pair[1]!r}, but the file has no column {pair[0]!r}. "
                f"Its columns are {_format_header(header)}."
            )
        if mapped.setdefault(old, new) != new:
            raise _build_map_error(f"gives {old!r} two names; keep one.")
    return mapped


def _assign_names(header: Sequence[Hashable], mapped: Mapping[Hashable, str]) -> list[Hashable]:
    names: list[Hashable] = []
    for old in header:
        new = get_standard_column_name(old)
        if old in mapped:
            new = mapped[old]
        elif new in mapped.values():
            new = f"{old}_original" if old == new else old
        names.append(new)
    unmapped = {normalize_column_name(old): i for i, old in enumerate(header) if old not in mapped}
    for name, aliases in _FALLBACK_ALIASES.items():
        indices = [unmapped[key] for key in map(normalize_column_name, aliases) if key in unmapped]
        if indices and name not in names:
            names[indices[0]] = name
    return names


def _check_names(
    header: Sequence[Hashable], names: list[Hashable], mapped: Mapping[Hashable, str]
) -> None:
    for name, count in Counter(names).items():
        if count > 1 and not (name == "text" and count == list(mapped.values()).count("text")):
            duplicates = [old for old, new in zip(header, names, strict=True) if new == name]
            raise InputError(
                f"The columns {_format_header(duplicates)} would all be named {name!r}. "
                "Choose one with {parameter}, or rename the others in the file.",
                parameter="columns",
                column=name,
            )
    if "text" not in names:
        raise build_missing_text_error(f'None of the columns {_format_header(header)} is "text".')
    if "tumor_id" in names and "patient_id" not in names:
        old = header[names.index("tumor_id")]
        if normalize_column_name(old) == "tumorrecordnumber" and old not in mapped:
            raise InputError(
                f"{old} numbers each patient's tumors, so alone it would merge different patients. "
                "Add patientIdNumber, or map the patients' column to patient_id with {parameter}.",
                parameter="columns",
                column="tumor_id",
            )


def _format_header(header: Sequence[Hashable]) -> str:
    unlisted_count = len(header) - _MAX_LISTED_COLUMNS
    suffix = f" and {unlisted_count:,} more" if unlisted_count > 0 else ""
    return f"{list(header[:_MAX_LISTED_COLUMNS])}{suffix}"


def _build_map_error(cause: str) -> InputError:
    return InputError(f"{{parameter}} {cause}", parameter="columns")
