"""Read NAACCR XML: one report for each Tumor element."""

from collections.abc import Iterator
from typing import IO

from skpath.exceptions import InputError
from skpath.io._hl7_escapes import unescape_hl7
from skpath.io._records import (
    HEADINGS,
    Report,
    is_invalid_timestamp,
    join_sections,
    parse_timestamp,
    scope_identifier,
)
from skpath.io._xml import iter_xml_events

PROVENANCE_NAMESPACE = "urn:skpath:provenance"
"""The namespace of the element in which `write_naaccr_xml` keeps the IDs that fit no item."""

_NAMESPACES = ("http://naaccr.org/naaccrxml", "")
_LABEL_ITEMS = (
    "primarySite", "histologicTypeIcdO3", "behaviorCodeIcdO3", "laterality", "grade",
    "gradePathological", "gradeClinical",
)  # fmt: skip
# No other item is retained: not the patient's name, nor the titles that name the answer.
_ITEMS = frozenset({
    *HEADINGS, *_LABEL_ITEMS, "textDxProcPath", "registryId", "patientIdNumber",
    "tumorRecordNumber", "recordDocumentId", "pathDateSpecCollect1", "dateOfDiagnosis",
    "pathReportingFacId1", "reportingFacility",
})  # fmt: skip
_DEPTHS = {"NaaccrData": 0, "Patient": 1, "Tumor": 2}


def read_naaccr_xml(stream: IO[bytes]) -> Iterator[list[Report]]:
    """Yield the report of each tumor. The elements of other namespaces are skipped."""
    levels: list[dict[str, str]] = []  # The items of the open root, Patient and Tumor.
    tumor_count = 0
    for element in iter_xml_events(stream):
        is_naaccr = element.namespace in _NAMESPACES
        if element.depth == 0 and not (is_naaccr and element.name == "NaaccrData"):
            raise InputError("the XML is not NAACCR XML: its root element is not NaaccrData.")
        if element.namespace == PROVENANCE_NAMESPACE and element.depth == len(levels) == len(
            _DEPTHS
        ):
            levels[-1] |= {key: element.attributes.get(key, "") for key in ("patientId", "tumorId")}
        if not is_naaccr:
            continue
        if element.name in _DEPTHS:
            if element.is_start and not _DEPTHS[element.name] == element.depth == len(levels):
                raise InputError(f"line {element.line_number}: {element.name} is misplaced.")
            if element.is_start:
                levels.append({})
                continue
            if element.name == "Tumor":
                tumor_count += 1
                items = {key: value for level in levels for key, value in level.items()}
                yield [_build_report(items, tumor_count, element.line_number)]
            levels.pop()
        elif element.name == "Item" and not element.is_start and element.depth == len(levels):
            item_id, value = element.attributes.get("naaccrId", ""), element.text.strip()
            if item_id in _ITEMS and value:
                if item_id in levels[-1]:
                    raise InputError(f"line {element.line_number}: {item_id} is repeated.")
                levels[-1][item_id] = value


def _build_report(items: dict[str, str], tumor_number: int, line_number: int) -> Report:
    registry_id = items.get("registryId")
    patient_id = scope_identifier(items.get("patientIdNumber"), registry_id)
    patient_id = patient_id or items.get("patientId") or None
    tumor_id = items.get("tumorRecordNumber") if patient_id else None
    dates = items.get("pathDateSpecCollect1"), items.get("dateOfDiagnosis")
    number = scope_identifier(items.get("recordDocumentId"), registry_id)
    sections = ((HEADINGS[key], value) for key, value in items.items() if key in HEADINGS)
    # textDxProcPath is the registrar's summary, used only where the report itself is absent.
    text = join_sections(sections) or items.get("textDxProcPath", "")
    report = Report(
        text=unescape_hl7(text),
        number=number,
        patient_id=patient_id,
        tumor_id=tumor_id or items.get("tumorId") or None,
        date=parse_timestamp(*dates),
        has_invalid_date=is_invalid_timestamp(dates[0] or dates[1]),
        source=items.get("pathReportingFacId1") or items.get("reportingFacility"),
        labels=tuple((key, items[key]) for key in _LABEL_ITEMS if key in items),
    )
    if not (number or report.tumor_id):
        report = report._replace(fingerprint=str(tumor_number))
    if not text:
        return report.to_error(f"line {line_number}: Tumor {tumor_number} has no pathology text.")
    return report
