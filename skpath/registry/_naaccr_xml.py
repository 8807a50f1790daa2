"""`write_naaccr_xml`."""

import os
import re
from datetime import UTC, datetime
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
import pandas as pd

from skpath._utils import write_atomically
from skpath._validation import compute_date_keys, is_numeric_date
from skpath.exceptions import InputError, warn
from skpath.icdo import infer_item, parse_code, standardize_label
from skpath.io import PROVENANCE_NAMESPACE, TASKS
from skpath.registry._consolidation import CODED_BY_SUFFIX, FINAL
from skpath.registry._decisions_format import NAME_SEPARATOR, get_cells

_ROOT_ATTRIBUTES = {
    "xmlns": "http://naaccr.org/naaccrxml",
    "xmlns:skpath": PROVENANCE_NAMESPACE,
    "baseDictionaryUri": "http://naaccr.org/naaccrxml/naaccr-dictionary-260.xml",
    "recordType": "A",  # An abstract: the record type that has textRemarks and the path items.
    "specificationVersion": "1.8",
}
_ITEM_PATTERNS = {
    "patientIdNumber": r"[0-9]{1,8}",
    "tumorRecordNumber": r"[0-9]{1,2}",
    "medicalRecordNumber": r".{1,15}",
    "pathReportNumber": r".{1,20}",
    "pathReportingFacId": r".{1,25}",
    "primarySite": r"C[0-9]{3}",
    "histologicTypeIcdO3": r"[0-9]{4}",
    "behaviorCodeIcdO3": r"[012369]",
    "laterality": r"[0-59]",
    "grade": r"[1-9]",
    "gradePathological": r"[1-589A-EHLMS]",
}
_TASK_ITEMS = {"laterality": "laterality", "behavior": "behaviorCodeIcdO3"}
_REGISTRY_PATIENT_ID = re.compile(r"([0-9]{10}):[0-9]{8}")
# What `read_reports` appends to a report number. Without a facility, "#" marks a document's name.
_REPORT_ID_SUFFIX = re.compile(r"(?:/addendum)?(?:#[0-9a-f]{12})?$")
_MAX_PATH_REPORTS = 5
_MAX_REMARKS_LENGTH = 4000
_FIRST_YEAR_OF_SITE_SPECIFIC_GRADE = "2018"
_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ID_ATTRIBUTES = {
    "patient_id": "patientId",
    "tumor_id": "tumorId",
    "report_ids": "reportIds",
    "model_digest": "modelDigest",
}


def write_naaccr_xml(tumors: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write final tumors as NAACCR XML 1.8, with the items of dictionary version 26.

    Parameters
    ----------
    tumors : DataFrame
        The result of `consolidate_tumors`. Rows whose ``status`` is not "final" are left out, with
        a warning. So is an item whose value NAACCR does not allow; the value stays in the tumor's
        ``skpath:Provenance`` element.
    path : str or path
        The file to write. An existing one is replaced only when the new one is complete.

    Examples
    --------
    >>> import pandas as pd, pathlib, tempfile
    >>> from skpath.registry import write_naaccr_xml
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "tumors.xml")
    ...     write_naaccr_xml(pd.DataFrame({"patient_id": ["7"], "subsite": ["C50.4"]}), path)
    ...     '<Item naaccrId="primarySite">C504</Item>' in path.read_text()
    True
    """
    tasks = _list_task_columns(tumors)
    cells = {name: get_cells(tumors, name) for name in tumors}
    cells |= {name: get_cells(tumors, name) for name in _ID_ATTRIBUTES}
    cells["date"] = _format_dates(tumors)
    _check_characters(cells, [*_ID_ATTRIBUTES, *tasks])
    is_final = cells["status"] == FINAL if "status" in cells else np.ones(len(tumors), dtype=bool)
    if not is_final.all():
        warn("The status is not final in {rows}, which the file leaves out.", rows=~is_final)
    table = pd.DataFrame(cells, dtype=object)
    registry_id, patient_ids = _split_registry_id(table["patient_id"])
    numbers = zip(
        _format_numbers(patient_ids, "patientIdNumber", 8),
        _format_numbers(table["tumor_id"], "tumorRecordNumber", 2, scope=table["patient_id"]),
        strict=True,
    )
    time = datetime.now(UTC).isoformat(timespec="seconds")
    root = Element("NaaccrData", _ROOT_ATTRIBUTES, timeGenerated=time)
    _add_items(root, {"recordType": "A", "naaccrRecordVersion": "260", "registryId": registry_id})
    patients: dict[str | int, Element] = {}
    invalid_rows: dict[str, list[int]] = {}
    for row, (record, (patient_number, tumor_number)) in enumerate(
        zip(table.to_dict("records"), numbers, strict=True)
    ):
        if not is_final[row]:
            continue
        if (key := record["patient_id"] or row) not in patients:
            patients[key] = SubElement(root, "Patient")
            _add_items(patients[key], {"patientIdNumber": patient_number})
        items, invalid_tasks = _convert_codes(record, tasks)
        for task in invalid_tasks:
            invalid_rows.setdefault(task, []).append(row)
        tumor = SubElement(patients[key], "Tumor")
        _add_items(tumor, {"tumorRecordNumber": tumor_number} | items)
        _add_report_items(tumor, record, has_patient_number=bool(patient_number))
        _add_provenance(tumor, record, tasks)
    for task, rows in invalid_rows.items():
        warn(
            f"{task} in {{rows}} is not a value of its NAACCR item, or contradicts another task, "
            "so the item is left out.",
            column=task,
            rows=rows,
        )
    indent(root)
    with write_atomically(path) as temporary_path:
        ElementTree(root).write(temporary_path, encoding="UTF-8", xml_declaration=True)


def _list_task_columns(tumors: pd.DataFrame) -> list[str]:
    columns = list(tumors) if isinstance(tumors, pd.DataFrame) else []
    if tasks := [name for name in columns if name in TASKS or f"{name}{CODED_BY_SUFFIX}" in tumors]:
        return tasks
    raise InputError(
        f"{{parameter}} must be a frame from consolidate_tumors, or have one of {list(TASKS)}.",
        parameter="tumors",
    )


def _check_characters(cells: dict[str, np.ndarray], columns: list[str]) -> None:
    for name in columns:
        if any(is_invalid := [bool(_INVALID_XML_CHARACTER.search(cell)) for cell in cells[name]]):
            raise InputError(
                f"{name} has a control character in {{rows}}, which XML cannot represent.",
                column=name,
                rows=is_invalid,
            )


def _format_dates(tumors: pd.DataFrame) -> np.ndarray:
    """Return ISO dates, with "" for a missing date or a number that only orders the reports."""
    if "date" not in tumors or is_numeric_date(tumors["date"]):
        return np.full(len(tumors), "", dtype=object)
    compute_date_keys(tumors["date"])  # Raises for a date that is not ISO text.
    cells = get_cells(tumors, "date")
    # The date is cut from the text, since a conversion to UTC could change the day.
    matches = (re.match(r"(\d{4})-?(\d\d)?-?(\d\d)?", cell) for cell in cells)
    return np.array(["-".join(filter(None, m.groups())) if m else "" for m in matches], object)


def _fits_item(item: str, value: str) -> bool:
    return re.fullmatch(_ITEM_PATTERNS[item], value) is not None


def _split_registry_id(ids: pd.Series) -> tuple[str, pd.Series]:
    """Undo the reader's "registryId:patientIdNumber", if all patients are of one registry."""
    matches = [_REGISTRY_PATIENT_ID.fullmatch(text) for text in ids if text]
    registry_ids = {match[1] if match else "" for match in matches}
    if len(registry_ids) != 1 or "" in registry_ids:
        return "", ids
    return registry_ids.pop(), ids.map(_remove_scope)


def _remove_scope(text: str) -> str:
    """Return the sender's own number, which `read_reports` prefixes with "facility:"."""
    return text.rpartition(":")[2]


def _format_numbers(
    ids: pd.Series, item: str, width: int, scope: pd.Series | None = None
) -> list[str]:
    """Pad the IDs that fit `item` with zeros. Others, and "7" beside "07", become ""."""
    padded = pd.Series([text.zfill(width) if _fits_item(item, text) else "" for text in ids])
    spelling_counts = ids.groupby(padded if scope is None else [scope, padded]).transform("nunique")
    return padded.where(spelling_counts == 1, "").tolist()


def _convert_codes(record: dict[str, str], tasks: list[str]) -> tuple[dict[str, str], list[str]]:
    """Return the NAACCR items of a tumor's codes, and the tasks whose value is invalid."""
    is_early = "" < record["date"] < _FIRST_YEAR_OF_SITE_SPECIFIC_GRADE
    task_items = _TASK_ITEMS | {"grade": "grade" if is_early else "gradePathological"}
    values: list[tuple[str, str, str]] = []
    for task in (task for task in tasks if record[task]):
        label, code = record[task], parse_code(record[task])
        if (kind := infer_item(task)) and (task in TASKS or kind not in tasks):
            values.append((task, task_items[kind], standardize_label(label, task) or ""))
        elif code is None:
            if task in TASKS:
                values.append((task, "primarySite", ""))
        elif code.kind == "histology":
            values.append((task, "histologicTypeIcdO3", code.text))
            if code.behavior:
                values.append((task, "behaviorCodeIcdO3", code.behavior))
        elif "." in code.text or not record.get("subsite") or task == "subsite":
            values.append((task, "primarySite", code.text.replace(".", "")))
        elif (subsite := parse_code(record["subsite"])) and subsite.parent != code.text:
            values.append((task, "primarySite", code.text))
    items: dict[str, str] = {}
    invalid_tasks = []
    for task, item, value in values:
        is_contradicted = any(
            item == other and text not in ("", value) for _, other, text in values
        )
        if _fits_item(item, value) and not is_contradicted:
            items[item] = value
        elif task not in invalid_tasks:
            invalid_tasks.append(task)
    return items, invalid_tasks


def _add_items(parent: Element, items: dict[str, str]) -> None:
    for name, value in items.items():
        if value:
            SubElement(parent, "Item", naaccrId=name).text = value


def _add_report_items(tumor: Element, record: dict[str, str], has_patient_number: bool) -> None:
    items = {"pathDateSpecCollect1": record["date"]}
    record_number = _remove_scope(record["patient_id"])
    if not has_patient_number and _fits_item("medicalRecordNumber", record_number):
        items["medicalRecordNumber"] = record_number
    report_ids = record["report_ids"].split(NAME_SEPARATOR)
    numbers = dict.fromkeys(
        _REPORT_ID_SUFFIX.sub("", text) for text in report_ids if ":" in text or "#" not in text
    )
    for position, scoped_number in enumerate(list(numbers)[:_MAX_PATH_REPORTS], 1):
        # A record number or a report number is unique only within its facility.
        facility = scoped_number.partition(":")[0] if ":" in scoped_number else ""
        values = {"pathReportNumber": _remove_scope(scoped_number), "pathReportingFacId": facility}
        items |= {
            f"{item}{position}": text for item, text in values.items() if _fits_item(item, text)
        }
    _add_items(tumor, items)


def _add_provenance(tumor: Element, record: dict[str, str], tasks: list[str]) -> None:
    """Record the full IDs and who gave each code: as a remark, and as an extension element."""
    origins = {task: record.get(f"{task}{CODED_BY_SUFFIX}", "") for task in tasks}
    ids = {name: record[column] for column, name in _ID_ATTRIBUTES.items() if record[column]}
    remarks = [f"{task} coded by {origin}" for task, origin in origins.items() if origin]
    remarks += [f"{name} {value}" for name, value in ids.items() if name != "reportIds"]
    _add_items(tumor, {"textRemarks": NAME_SEPARATOR.join(remarks)[:_MAX_REMARKS_LENGTH]})
    provenance = SubElement(tumor, "skpath:Provenance", ids)
    for task, origin in origins.items():
        if record[task] or origin:
            attributes = {"task": str(task), "value": record[task], "codedBy": origin}
            SubElement(provenance, "skpath:Code", attributes)
