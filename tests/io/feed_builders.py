"""Build small HL7 messages, NAACCR XML files, FHIR bundles and PDFs."""

import base64
import json
import zlib

from skpath import read_reports

ESCAPES = str.maketrans(
    {"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "~": "\\R\\", "&": "\\T\\"}
    | {"\n": "\\.br\\", "\r": "\\X0D\\", "<": "\\X3C\\"}
)


def build_segment(name, fields):
    return "|".join([name, *(fields.get(index, "") for index in range(1, max(fields) + 1))])


def build_obx(value, code="33746-9^Findings^LN", value_type="TX", status="F", units=""):
    return build_segment("OBX", {1: "1", 2: value_type, 3: code, 5: value, 6: units, 11: status})


def build_obr(number="S1", status="F", code="11529-5", collected="20240102", issued=""):
    return build_segment("OBR", {1: "1", 3: number, 4: code, 7: collected, 22: issued, 25: status})


def build_message(
    *items, patient="77^^^^MR", facility="LAB^05D1", sent="20240105", charset="", **order
):
    """Return a message. Each of `items` is a whole segment, or the value of an OBX segment."""
    segments = [item if item[3:4] == "|" else build_obx(item) for item in items]
    header = f"MSH|^~\\&|LIS|{facility}|||{sent}||ORU^R01|1|P|2.5.1||||||{charset}"
    identity = f"PID|1||{patient}||Doe^Jane||19570706|F|||12 Elm St"
    return "\r".join([header, identity, build_obr(**order), *segments]) + "\r"


def build_naaccr_xml(*tumors, registry="0000001", patient="00000001"):
    def format_items(items):
        return "".join(f'<Item naaccrId="{key}">{value}</Item>\n' for key, value in items.items())

    return (
        '<?xml version="1.0"?>\n<NaaccrData xmlns="http://naaccr.org/naaccrxml">\n'
        + format_items({"registryId": registry})
        + "<Patient>\n"
        + format_items({"patientIdNumber": patient, "nameLast": "Doe"})
        + "".join(f"<Tumor>\n{format_items(tumor)}</Tumor>\n" for tumor in tumors)
        + "</Patient></NaaccrData>"
    )


def build_bundle(*resources, **report):
    identifiers = [
        {"system": "http://hl7.org/fhir/sid/us-ssn", "value": "111223333"},
        {"system": "urn:mrn", "value": "77"},
    ]
    patient = {"resourceType": "Patient", "id": "p", "identifier": identifiers}
    defaults = {
        "resourceType": "DiagnosticReport",
        "status": "final",
        "identifier": [{"system": "urn:lis", "value": "S1"}],
        "subject": {"reference": "Patient/p", "display": "Jane Doe"},
    }
    entries = [{"resource": resource} for resource in (defaults | report, patient, *resources)]
    return json.dumps({"resourceType": "Bundle", "entry": entries})


def encode_base64(data):
    return base64.b64encode(data).decode()


def build_pdf(*pages, compress=zlib.compress, filters=b"/FlateDecode"):
    """Return a PDF. A page is its text, or None for a scanned image."""
    resources = b"/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"
    image = b"<</Subtype/Image/Width 1/Height 1/BitsPerComponent 8/ColorSpace/DeviceGray/Length 1>>"
    kids = b" ".join(b"%d 0 R" % (4 + 2 * index) for index in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[%s]/Count %d>>" % (kids, len(pages)),
        image + b"stream\nx\nendstream",
    ]
    for text in pages:
        data = compress(b"/I Do" if text is None else b"BT /F 9 Tf (%s) Tj ET" % text.encode())
        used = b"/XObject<</I 3 0 R>>" if text is None else resources
        objects += [
            b"<</Type/Page/Parent 2 0 R/Resources<<%s>>/Contents %d 0 R>>"
            % (used, len(objects) + 2),
            b"<</Filter%s/Length %d>>stream\n%s\nendstream" % (filters, len(data), data),
        ]
    body, index = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, item in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, item)
    trailer = b"trailer<</Root 1 0 R/Size %d>>\nstartxref\n%d\n%%%%EOF"
    return body + index + trailer % (len(objects) + 1, len(body))


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_content(directory, name, content, **options):
    return read_reports(write_file(directory / name, content), **options)
