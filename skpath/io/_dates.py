"""Parse the spellings of a date in which day and month are unambiguous."""

import datetime
import re

import pandas as pd

from skpath.exceptions import InputError

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, len(name))
}

_YEAR = r"(?P<year>(?:18|19|20|21)\d\d)"
_ANY_YEAR = r"(?P<year>(?:18|19|20|21)?\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH_NAME = r"(?P<month>[a-z]{3,9})"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? +)?"
_SEPARATOR = r"[-/., ]{0,3}"
_ZONE = r" ?(?:z|utc|gmt)?(?P<zone>[-+]\d\d(?::?\d\d)?)?"
_TIME = (
    r"(?:(?:[t:_]|,? +(?:at )?)(?P<hour>\d\d?)(?:[:.]?(?P<minute>\d\d)"
    rf"(?:[:.]?(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?)?"
    rf"(?: ?(?P<meridiem>[ap])\.?m\.?)?)?{_ZONE}"
)
_DATE_PATTERNS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"{_YEAR}[-/.年] ?(?P<month>\d\d?)(?:[-/.月] ?(?P<day>\d\d?)日?{_TIME}|月)?",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d){_TIME}",
        # HL7 and NAACCR: a timestamp that is truncated at any precision.
        rf"{_YEAR}(?:(?P<month>\d\d)(?:(?P<day>\d\d)(?:(?P<hour>\d\d)(?:(?P<minute>\d\d)"
        rf"(?:(?P<second>\d\d)(?:\.(?P<fraction>\d+))?)?)?)?{_ZONE})?)?(?:\.0+)?",
        rf"{_WEEKDAY}{_DAY}{_SEPARATOR}{_MONTH_NAME}{_SEPARATOR}{_ANY_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_MONTH_NAME}{_SEPARATOR}{_DAY}[-/., ]{{1,3}}{_ANY_YEAR}{_TIME}",
        rf"{_YEAR}{_SEPARATOR}{_MONTH_NAME}(?:{_SEPARATOR}{_DAY}{_TIME})?",
        rf"{_MONTH_NAME}{_SEPARATOR}{_YEAR}",
    )
]
_ISO_DATE = r"(?:19|20)\d\d-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d)?"
# What registries and databases write for an unknown date.
_UNKNOWN_DATE = (
    r"(?:0{8}|9{8}|0000-00-00|0001-01-01|9999-?\d\d-?\d\d|(?:00/00/0000|\d\d/\d\d/9999))"
    r"(?:\.0+|[ T][\d:.+Z-]*)?"
)
_UNKNOWN_PARTS = (0, 99)
_FIRST_TWO_DIGIT_YEAR = 1969  # As in strptime.

_NUMBER = r"-?\d+(?:\.0+)?|\d{5,}\.\d+"
_YEAR_OR_MONTH = r"(?:19|20)\d\d(?:0[1-9]|1[0-2]|99)?"
# Digits that spell a calendar date, and may not sort like it: 20210304, 01052021, 1052021, 010521.
_PACKED_DATE = r"\d{8}|(?:19|20)\d{8}(?:\d\d){0,2}(?:\.\d+)?|\d{3}(?:19|20)\d\d|0\d{5}"
_MONTH_AND_DAY = (
    r"(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])|(?:0[1-9]|[12]\d|3[01])(?:0[1-9]|1[0-2])"
)
_SPREADSHEET_DAYS = (32_874, 54_789)  # The years 1990 to 2049.


def parse_dates(texts: pd.Series, date_format: str | None) -> pd.Series:
    """Convert a whole column of trimmed text to datetimes, or raise `InputError`.

    Times with an offset become UTC. Numbers that only sort, such as positions or a spreadsheet's
    day counts, stay numbers.
    """
    texts = texts.mask(texts.str.fullmatch(_UNKNOWN_DATE))
    if date_format is not None:
        dates = _parse_with_format(texts, date_format)
    elif _are_sort_keys(texts.dropna()):
        return pd.to_numeric(texts)
    else:
        # pandas parses the usual spelling several times faster than `_parse_date`.
        dates = _convert_to_utc(texts.where(texts.str.fullmatch(_ISO_DATE)), "ISO8601")
        others = texts[dates.isna()].dropna().drop_duplicates()
        parsed = pd.Series([*map(_parse_date, others)], others, dtype="datetime64[us]")
        dates = dates.fillna(parsed.reindex(texts).set_axis(texts.index))
    if (is_invalid := dates.isna() & texts.notna()).any():
        message = (
            f"date does not fit {{parameter}} {date_format!r} in {{rows}}. Correct the format or "
            "those cells; an unknown date is a blank cell."
            if date_format
            else "date is ambiguous or no date in {rows}. Day and month are never guessed: pass "
            '{parameter}, such as "%d/%m/%Y" or "%m/%d/%Y". An unknown date is a blank cell.'
        )
        rows = texts.index[is_invalid]
        raise InputError(message, parameter="date_format", column="date", rows=rows)
    return dates


def convert_day_counts(dates: pd.Series) -> pd.Series:
    """Return a result of `parse_dates` as datetimes. Other numbers than a spreadsheet's are NaT."""
    if pd.api.types.is_datetime64_any_dtype(dates):
        return dates
    days = dates.astype(float)
    return pd.to_datetime(
        days.where(days.between(*_SPREADSHEET_DAYS)), unit="D", origin="1899-12-30"
    )


def _parse_with_format(texts: pd.Series, date_format: str) -> pd.Series:
    _check_format(date_format)
    texts = texts.where(texts.str.contains(r"\d"))  # pandas would parse "today" and "now".
    if re.fullmatch(r"(?:%[dmyY]){3}", date_format):
        # Stored as a number, 030421 loses its zero.
        width = len(datetime.date(2021, 1, 1).strftime(date_format))
        texts = texts.str.replace(r"\.0+$", "", regex=True)
        texts = texts.mask(texts.str.len() == width - 1, "0" + texts)
    # A spreadsheet's date cells have the second format, beside those that were typed as text.
    return _convert_to_utc(texts, date_format).fillna(_convert_to_utc(texts, "%Y-%m-%d %H:%M:%S"))


def _convert_to_utc(texts: pd.Series, date_format: str) -> pd.Series:
    dates = pd.to_datetime(texts, format=date_format, utc=True, errors="coerce")
    return dates.dt.tz_localize(None).dt.as_unit("us")


def _check_format(date_format: str) -> None:
    try:
        pd.to_datetime(["0"], format=date_format, errors="coerce")
        is_valid = "%" in date_format or date_format == "ISO8601"
    except ValueError, TypeError, re.error:
        is_valid = False
    if not is_valid:
        raise InputError(
            f'{{parameter}} must be a strptime pattern, such as "%d/%m/%Y"; got {date_format!r}.',
            parameter="date_format",
        )


def _are_sort_keys(texts: pd.Series) -> bool:
    """Return whether all `texts` are numbers, and do not spell calendar dates."""
    if texts.empty or not texts.str.fullmatch(_NUMBER).all():
        return False
    digits = texts.str.replace(r"\.0+$", "", regex=True)
    if digits.str.fullmatch(_PACKED_DATE).any() or digits.str.fullmatch(_YEAR_OR_MONTH).all():
        return False
    if pd.to_numeric(digits).between(*_SPREADSHEET_DAYS).all():
        return True
    # Five digits may also count days, as in SAS, so they need a plausible two-digit year too.
    year = r"\d\d" if (digits.str.len() == 6).any() else r"[0-389]\d"
    padded = digits.mask(digits.str.len() == 5, "0" + digits)
    return not padded.str.fullmatch(f"(?:{_MONTH_AND_DAY}){year}").all()


def _parse_date(text: str) -> datetime.datetime | None:
    """Return the date as naive UTC, or None. An unknown day or month is the first."""
    text = " ".join(text.lower().split())
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _DATE_PATTERNS)), None)
    if match is None:
        return None
    parts = {name: value for name, value in match.groupdict().items() if value}
    try:
        year = int(parts["year"])
        year = year if year > 99 else _FIRST_TWO_DIGIT_YEAR + (year - _FIRST_TWO_DIGIT_YEAR) % 100
        month = _MONTHS.get(parts.get("month", "")) or int(parts.get("month", 1))
        day, hour = int(parts.get("day", 1)), int(parts.get("hour", 0))
        if "meridiem" in parts:
            hour = hour % 12 + 12 * (parts["meridiem"] == "p")
        date = datetime.datetime(
            year,
            1 if month in _UNKNOWN_PARTS else month,
            1 if day in _UNKNOWN_PARTS else day,
            hour,
            int(parts.get("minute", 0)),
            int(parts.get("second", 0)),
            int(parts.get("fraction", "")[:6].ljust(6, "0")),
        )
        offset = datetime.time.fromisoformat(f"00:00{parts.get('zone', 'Z')}").utcoffset()
    except ValueError:
        return None
    return date - (offset or datetime.timedelta())
