"""Build reports from the segments of one HL7 v2 ORU message, as NAACCR Volume V defines it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from skpath.exceptions import InputError
from skpath.io._documents import convert_attachment, convert_rtf_to_text
from skpath.io._hl7_escapes import Delimiters, unescape_hl7
from skpath.io._records import (
    ADDENDUM,
    ADDENDUM_CODES,
    ADDENDUM_KIND,
    CORRECTED,
    FINAL,
    FULL_TEXT,
    HEADINGS,
    PRELIMINARY,
    SYNOPTIC_REPORT,
    Report,
    is_invalid_timestamp,
    is_stub,
    join_sections,
    parse_timestamp,
    scope_identifier,
    select_patient_id,
)

type Segment = list[str]

_COLLECTION_CODE = "60567-5"
_STATUSES = dict.fromkeys("PRASIO", PRELIMINARY) | dict.fromkeys("CMX", CORRECTED)
_WITHDRAWN_STATUSES = frozenset("DW")
_RESULT_STATUSES = frozenset("FCPDW")
# Documents, pointers, and the names, addresses and telephone numbers of persons.
_SKIPPED_TYPES = frozenset({"ED", "RP", "XPN", "XAD", "XTN"})
_CODED_TYPES = frozenset({"CE", "CWE", "CNE", "CF"})
_NARRATIVE_TYPES = frozenset({"TX", "FT", ""})


def get_field(segment: Segment, index: int) -> str:
    """Return field `index` of `segment`, or "" if it is absent or HL7's null."""
    return segment[index] if index < len(segment) and segment[index] != '""' else ""


@dataclass
class _Order:
    """An OBR segment and the OBX, NTE and SPM segments that follow it."""

    request: Segment
    code: str
    segments: list[Segment] = field(default_factory=list)


def parse_message(
    segments: list[Segment], delimiters: Delimiters, encoding: str | None
) -> Iterator[list[Report]]:
    """Yield the parts of each report in the message: one for each type of order (OBR-4)."""
    return _MessageParser(segments, delimiters, encoding).iter_reports()


class _MessageParser:
    def __init__(
        self, segments: list[Segment], delimiters: Delimiters, encoding: str | None
    ) -> None:
        self._segments, self._delimiters, self._encoding = segments, delimiters, encoding
        self._header = ["MSH", delimiters.field, *segments[0][1:]]
        name, universal_id = self._get_components(self._header, 4, 2)
        self._source = name or universal_id or self._get_components(self._header, 3)[0] or None
        self._facility = universal_id or self._source
        self._sent = parse_timestamp(*self._get_components(self._header, 7)) or ""

    def iter_reports(self) -> Iterator[list[Report]]:
        try:
            groups = self._group_orders()
        except InputError as error:
            yield [Report(source=self._source).to_error(str(error))]
            return
        for (patient_id, number), orders in groups.items():
            collected = self._get_components(orders[0].request, 7)[0]
            date = parse_timestamp(collected)
            report = Report(
                number=number,
                patient_id=patient_id,
                date=date or self._parse_other_dates(orders),
                has_invalid_date=not date and is_invalid_timestamp(collected),
                source=self._source,
                sent=self._sent,
                fingerprint="" if number or patient_id else get_field(self._header, 10),
            )
            try:
                yield self._build_parts(report, orders)
            except InputError as error:
                yield [report.to_error(str(error))]

    def _group_orders(self) -> dict[tuple[str | None, str | None], list[_Order]]:
        """Group the orders by patient and report number."""
        if self._get_components(self._header, 9)[0] != "ORU":
            raise InputError("its type (MSH-9) is not ORU.")
        if get_field(self._header, 14) or any(segment[0] == "DSC" for segment in self._segments):
            raise InputError("it is a fragment of a longer message (MSH-14 or DSC).")
        groups: dict[tuple[str | None, str | None], list[_Order]] = {}
        patient_id = collection_number = order = None
        for segment in self._segments:
            if segment[0] == "PID":
                patient_id, collection_number, order = self._parse_patient_id(segment), None, None
            elif segment[0] == "OBR":
                number = scope_identifier(self._get_components(segment, 3)[0], self._facility)
                code, _, _, alternate_code = self._get_components(segment, 4, 4)
                if code == _COLLECTION_CODE:
                    collection_number = number
                order = _Order(segment, code or alternate_code)
                groups.setdefault((patient_id, collection_number or number), []).append(order)
            elif order and segment[0] in ("OBX", "NTE", "SPM"):
                order.segments.append(segment)
            elif segment[0] == "OBX" and get_field(segment, 2) in _NARRATIVE_TYPES:
                raise InputError("it has text in an OBX segment that follows no OBR segment.")
        if not groups:
            raise InputError("it has no OBR segment.")
        return groups

    def _parse_patient_id(self, segment: Segment) -> str | None:
        identifiers = [(ssn, "SS", "")] if (ssn := get_field(segment, 19)) else []
        repetition, subcomponent = self._delimiters.repetition, self._delimiters.subcomponent
        fields = repetition.join(segment[3:4] + segment[2:5:2])  # PID-3, then PID-2 and PID-4.
        for identifier in filter(None, fields.split(repetition)):
            value, _, _, authority, type_code, facility = self._split_components(identifier, 6)
            namespace, universal_id, *_ = f"{authority or facility}{subcomponent}".split(
                subcomponent
            )
            identifiers.append((value, type_code.upper(), universal_id or namespace))
        return select_patient_id(identifiers, self._facility)

    def _parse_other_dates(self, orders: list[_Order]) -> str | None:
        """Return the time of collection (OBR-7, SPM-17), else of sign-out, else of the message."""
        requests = [order.request for order in orders]
        specimens = [item for order in orders for item in order.segments if item[0] == "SPM"]
        for segments, index in ((requests, 7), (specimens, 17), (requests, 22)):
            values = (self._get_components(segment, index)[0] for segment in segments)
            if date := parse_timestamp(*values):
                return date
        return self._sent or None

    def _build_parts(self, report: Report, orders: list[_Order]) -> list[Report]:
        orders_by_code: dict[str, list[_Order]] = {}
        for order in orders:
            orders_by_code.setdefault(order.code, []).append(order)
        lines_by_code = {
            code: [line for order in same_orders for line in self._convert_observations(order)]
            for code, same_orders in orders_by_code.items()
        }
        is_short = any(map(_has_document, orders)) and is_stub(chain(*lines_by_code.values()))
        parts: list[Report] = []
        for code, same_orders in orders_by_code.items():
            lines = lines_by_code[code]
            is_addendum = code in ADDENDUM_CODES or {line[0] for line in lines} == {ADDENDUM}
            try:
                for order in same_orders if is_short else []:
                    lines += self._convert_attachments(order)
            except InputError as error:
                report = report._replace(read_error=str(error))
            part = report._replace(
                text=join_sections(lines, "" if parts else FULL_TEXT),
                kind=ADDENDUM_KIND if is_addendum else code,
                status=max(map(_parse_status, same_orders)),
                issued=max(map(self._parse_issued, same_orders)),
            )
            if not part.text and all(map(_is_withdrawn, same_orders)):
                cause = "the sender withdrew the result (OBR-25 or OBX-11)."
                parts.append(part._replace(read_error=cause, status=CORRECTED))
            elif part.text:
                parts.append(part)
        if not parts:
            raise InputError(report.read_error or "it has no text in OBX-5.")
        return (
            [part._replace(read_error=part.read_error or report.read_error) for part in parts]
            if report.read_error
            else parts
        )

    def _parse_issued(self, order: _Order) -> str:
        return parse_timestamp(*self._get_components(order.request, 22)) or ""

    def _convert_observations(self, order: _Order) -> Iterator[tuple[str, str]]:
        """Yield the heading and the line of each OBX and NTE segment."""
        if get_field(order.request, 25) == "X":
            return
        heading = FULL_TEXT
        for segment in order.segments:
            value_type = get_field(segment, 2)
            if segment[0] == "NTE":
                yield heading, self._convert_text(get_field(segment, 3))
            elif _is_result(segment) and value_type not in _SKIPPED_TYPES:
                code, label, _, other_code, other_label = self._get_components(segment, 3, 5)
                label = label or other_label
                value = self._convert_value(segment, value_type)
                if section := HEADINGS.get(code) or HEADINGS.get(other_code):
                    heading = section
                elif value_type in _NARRATIVE_TYPES:
                    heading = label.rstrip(":").upper() or FULL_TEXT
                else:
                    heading = SYNOPTIC_REPORT
                    value = f"{label.rstrip(':')}: {value}" if label and value else value
                yield heading, value

    def _convert_attachments(self, order: _Order) -> Iterator[tuple[str, str]]:
        """Yield the text of the embedded documents. One may span several OBX segments."""
        documents: dict[tuple[str, str], list[str]] = {}
        has_pointer = False
        for segment in order.segments if get_field(order.request, 25) != "X" else []:
            has_pointer |= _is_result(segment) and get_field(segment, 2) == "RP"
            if _is_result(segment) and get_field(segment, 2) == "ED":
                _, _, subtype, transfer_encoding, data = self._get_components(segment, 5, 5)
                if transfer_encoding.lower() == "base64":
                    documents.setdefault((subtype, get_field(segment, 4)), []).append(data)
        if has_pointer and not documents:
            raise InputError("it points to a document (RP), which is never fetched.")
        for (subtype, _), pieces in documents.items():
            yield FULL_TEXT, convert_attachment(pieces, subtype)

    def _convert_value(self, segment: Segment, value_type: str) -> str:
        value, units = get_field(segment, 5), self._get_components(segment, 6)[0]
        if value_type in _CODED_TYPES:
            value = "; ".join(map(self._convert_concept, value.split(self._delimiters.repetition)))
        elif value_type == "SN":
            value = self._convert_text(value.replace(self._delimiters.component, ""))
        elif get_field(segment, 6) and (shift := _count_stray_separators(segment)):
            return self._convert_text(self._delimiters.field.join(segment[5 : 6 + shift]))
        else:
            value = self._convert_text(value)
        return f"{value} {units}" if value and units else value

    def _convert_concept(self, value: str) -> str:
        """Return a coded value's original text and display text, or its code if it has neither."""
        components = self._split_components(value, 9)
        names = dict.fromkeys(filter(None, (components[1] or components[4], components[8])))
        return ", ".join(names) or components[0]

    def _convert_text(self, value: str) -> str:
        text = self._unescape(value.replace(self._delimiters.repetition, "\n"))
        return convert_rtf_to_text(text) if text.startswith("{\\rtf") else text

    def _get_components(self, segment: Segment, index: int, count: int = 1) -> list[str]:
        value = get_field(segment, index)
        return self._split_components(value, count) if value else [""] * count

    def _split_components(self, value: str, count: int) -> list[str]:
        """Return the first `count` components of `value`, decoded and padded with ""."""
        separator = self._delimiters.component
        components = (value + separator * count).split(separator, count)[:count]
        if self._delimiters.escape in value:
            components = [*map(self._unescape, components)]
        return [*map(str.strip, components)] if " " in value else components

    def _unescape(self, value: str) -> str:
        return unescape_hl7(value, self._delimiters, self._encoding)


def _is_result(segment: Segment) -> bool:
    return segment[0] == "OBX" and get_field(segment, 11) not in _WITHDRAWN_STATUSES


def _has_document(order: _Order) -> bool:
    return any(get_field(segment, 2) in ("ED", "RP") for segment in order.segments)


def _is_withdrawn(order: _Order) -> bool:
    observations = [segment for segment in order.segments if segment[0] == "OBX"]
    is_deleted = bool(observations) and not any(map(_is_result, observations))
    return is_deleted or get_field(order.request, 25) == "X"


def _parse_status(order: _Order) -> int:
    statuses = {get_field(segment, 11) for segment in order.segments if segment[0] == "OBX"}
    if "C" in statuses:
        return CORRECTED
    status = get_field(order.request, 25).strip() or ("P" if statuses == {"P"} else "F")
    return _STATUSES.get(status, FINAL)


def _count_stray_separators(segment: Segment) -> int:
    """Count the unescaped field separators in OBX-5, from how far they moved OBX-11."""
    shifts = (shift for shift, value in enumerate(segment[11:]) if value in _RESULT_STATUSES)
    return next(shifts, 0)
