"""The record that every feed and document reader yields, and the parsing that they share."""

import hashlib
import re
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from skpath._utils import is_missing_word

PRELIMINARY, FINAL, CORRECTED = range(3)
ADDENDUM_KIND = "addendum"
ERROR_KIND = "error"
MAX_DEPTH = 100
MAX_RECORD_SIZE = 32_000_000

FINAL_DIAGNOSIS = "FINAL DIAGNOSIS"
ADDENDUM = "ADDENDUM"
SYNOPTIC_REPORT = "SYNOPTIC REPORT"
FULL_TEXT = "REPORT TEXT"

# The LOINC codes, short codes and NAACCR XML item of each section.
_SECTION_CODES = {
    FINAL_DIAGNOSIS: "22637-3 FD textPathFormalDx",
    "CLINICAL HISTORY": "22636-5 CH textPathClinicalHistory",
    "NATURE OF SPECIMEN": "22633-2 NS textPathNatureOfSpecimens",
    "GROSS DESCRIPTION": "22634-0 GP textPathGrossPathology",
    "MICROSCOPIC DESCRIPTION": "22635-7 MP textPathMicroscopicDesc",
    "COMMENTS": "22638-1 22049-1 CM textPathComments",
    "STAGING": "PR textStagingParams",
    ADDENDUM: "22639-9 35265-8 SR textPathSuppReportsAddenda",
    FULL_TEXT: "33746-9 60568-3 21865-1 11529-5 11526-1 FP FT textPathFullText",
}
HEADINGS = {code: heading for heading, codes in _SECTION_CODES.items() for code in codes.split()}
ADDENDUM_CODES = frozenset({"22639-9", "35265-8", "60569-1", "60570-9", "60571-7"})

_MAX_STUB_WORDS = 30
_PLACEHOLDER = re.compile(r"[\W0]*|[\W9]{4,}")
_SSN = re.compile(r"\d{3}-\d\d-\d{4}")
_SSN_AUTHORITY = re.compile(r"\b(?:SSN?|(?:US)?SSA)\b|2\.16\.840\.1\.113883\.4\.1\b", re.IGNORECASE)
_PATIENT_ID_TYPES = ("MR", "MRN", "PT", "PI")
_UNKNOWN_PARTS = {"00": "01", "99": "01"}
_TIMESTAMP = re.compile(
    r"((?:18|19|20|21)\d\d)(?:-?(\d\d)(?:-?(\d\d)"
    r"(?:[T ]?([01]\d|2[0-3])(?::?(\d\d)(?::?(\d\d))?)?)?)?)?"
    r"(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?",
    re.ASCII,
)


class Report(NamedTuple):
    """One version of a report, or of one part of it (such as its narrative or its synopsis).

    Attributes
    ----------
    number : str or None
        The sender's report number, scoped by the sender.
    kind : str
        The type of the part. A correction replaces only parts of its own `number` and `kind`.
    issued, sent : str
        The ISO times of sign-out and of transmission, or "". They order versions.
    fingerprint : str
        Content that distinguishes this record from others with the same `text`.
    labels : tuple of (str, str)
        NAACCR item IDs and their values.
    has_invalid_date : bool
        Whether the preferred date was sent and is invalid, so that `date` is a substitute or None.
    """

    text: str = ""
    number: str | None = None
    patient_id: str | None = None
    tumor_id: str | None = None
    date: str | None = None
    source: str | None = None
    read_error: str | None = None
    kind: str = ""
    status: int = FINAL
    issued: str = ""
    sent: str = ""
    fingerprint: str = ""
    labels: tuple[tuple[str, str], ...] = ()
    has_invalid_date: bool = False

    def to_error(self, read_error: str, content: str | bytes = "") -> Report:
        """Return a record with these IDs, no text and `read_error`, identified by `content`."""
        fingerprint = compute_digest(content) + read_error
        return self._replace(
            text="", read_error=read_error, kind=ERROR_KIND, fingerprint=fingerprint
        )


def compute_digest(content: str | bytes) -> str:
    """Return 32 hexadecimal digits that identify `content`."""
    data = content.encode(errors="replace") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:32]


def scope_identifier(value: str | None, *scopes: str | None) -> str | None:
    """Return ``scope:value``, or None if `value` is blank or a placeholder such as UNKNOWN."""
    if value is None or _PLACEHOLDER.fullmatch(value := value.strip()) or is_missing_word(value):
        return None
    return ":".join([*filter(None, scopes), value])


def select_patient_id(identifiers: Iterable[tuple[str, str, str]], scope: str | None) -> str | None:
    """Return the best of the (value, type code, authority) `identifiers`, scoped.

    A medical record number is preferred, and a social security number is never returned.
    """
    ssn_values: set[str] = set()
    candidates: list[tuple[int, int, str, str]] = []
    for value, type_code, authority in identifiers:
        is_ssn = type_code in ("SS", "SSN") or (authority and _SSN_AUTHORITY.search(authority))
        if is_ssn or _SSN.fullmatch(value):
            ssn_values.add(value.replace("-", ""))
        elif patient_id := scope_identifier(value, scope, authority):
            rank = (*_PATIENT_ID_TYPES, type_code).index(type_code)
            candidates.append((rank, len(candidates), value.replace("-", ""), patient_id))
    return next((id_ for *_, value, id_ in sorted(candidates) if value not in ssn_values), None)


def parse_timestamp(*candidates: str | None) -> str | None:
    """Return the first valid HL7, FHIR or NAACCR time of `candidates`, as ISO text.

    The sender's clock time is kept, since an offset would move a date across midnight. An unknown
    month or day (absent, 00 or 99) is the first.
    """
    for candidate in candidates:
        if candidate and (match := _TIMESTAMP.fullmatch(candidate.strip())):
            year, month, day, hour, minute, second = match.groups("00")
            month, day = _UNKNOWN_PARTS.get(month, month), _UNKNOWN_PARTS.get(day, day)
            timestamp = f"{year}-{month}-{day}T{hour}:{minute}:{second}"
            try:
                datetime.fromisoformat(timestamp)
            except ValueError:
                continue
            return timestamp
    return None


def is_invalid_timestamp(text: str | None) -> bool:
    """Return whether `text` is neither a valid time nor a placeholder for an unknown one."""
    return parse_timestamp(text) is None and scope_identifier(text) is not None


def is_stub(lines: Iterable[tuple[str, str]]) -> bool:
    """Return whether (heading, line) pairs are so short that they may only point to a document."""
    texts = (line for heading, line in lines if heading != HEADINGS["CH"])
    return sum(len(text.split(None, _MAX_STUB_WORDS)) for text in texts) < _MAX_STUB_WORDS


def join_sections(lines: Iterable[tuple[str, str]], previous_heading: str = FULL_TEXT) -> str:
    """Join (heading, line) pairs, writing each heading where it changes.

    Full text at the start of a report has no heading. The result is "" if every line is blank.
    """
    pieces: list[str] = []
    has_text = False
    for heading, line in lines:
        is_blank = not line or line.isspace()
        if heading != previous_heading:
            if is_blank:
                continue
            pieces.append(f"\n{heading}:" if pieces else f"{heading}:")
            previous_heading = heading
        pieces.append(line)
        has_text |= not is_blank
    return "\n".join(pieces) if has_text else ""
