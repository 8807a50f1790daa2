import gzip
import zipfile
from xml.etree import ElementTree

import pandas as pd
import pytest

from skpath import read_reports
from skpath.exceptions import InputError
from skpath.io import _xml
from tests.io.feed_builders import build_naaccr_xml, read_content, write_file

TUMOR = {
    "tumorRecordNumber": "01",
    "primarySite": "C501",
    "histologicTypeIcdO3": "8500",
    "dateOfDiagnosis": "202404",
    "textHistologyTitle": "ductal",
    "textDxProcPath": "summary",
    "textPathFormalDx": "<![CDATA[Tumor <2 cm]]>\\X0A\\left &amp; right",
}
DOCUMENT = build_naaccr_xml(TUMOR)


def test_tumor_gives_text_ids_and_labels(tmp_path):
    (row,) = read_content(tmp_path, "a.xml", DOCUMENT).drop(columns="report_id").to_dict("records")
    assert row == {
        "text": "FINAL DIAGNOSIS:\nTumor <2 cm\nleft & right",
        "patient_id": "0000001:00000001",
        "tumor_id": "01",
        "date": pd.Timestamp("2024-04-01"),
        "subsite": "C501",
        "histology": "8500",
    }


def test_one_number_under_two_registries_is_two_patients(tmp_path):
    for name, registry in zip("abc", "121", strict=True):
        write_file(tmp_path / f"{name}.xml", build_naaccr_xml(TUMOR, registry=registry))
    assert read_reports(tmp_path)["patient_id"].tolist() == ["1:00000001", "2:00000001"]


def test_tumor_without_text_is_an_error_row(tmp_path):
    frame = read_content(tmp_path, "a.xml", build_naaccr_xml({"textDxProcPath": "a"}, {}, {}))
    assert frame["text"].tolist() == ["a", "", ""]
    assert frame["read_error"][2] == "file 1: line 12: Tumor 3 has no pathology text."


def test_compressed_file_reads_like_the_plain_one(tmp_path):
    expected = read_content(tmp_path, "a.xml", DOCUMENT)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.xml", DOCUMENT)
    write_file(tmp_path / "a.xml.gz", gzip.compress(DOCUMENT.encode("utf-16")))
    for name in ("a.zip", "a.xml.gz"):
        pd.testing.assert_frame_equal(read_reports(tmp_path / name), expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><NaaccrData>&b;</NaaccrData>', "DOCTYPE"),
        ('<!DOCTYPE a SYSTEM "absent.dtd"><NaaccrData/>', "DOCTYPE"),
        ("<NaaccrData>" + "<a>" * 200_000, "nesting limit of 100"),
        ("<NaaccrData>" + "a" * 600_000, "value exceeds the limit"),
        ('<?xml version="1.0" encoding="Doe"?><NaaccrData/>', "unsupported encoding"),
        ("<NaaccrData><Tumor/></NaaccrData>", "Tumor is misplaced"),
        ("<Bundle/>", "not NAACCR XML"),
        (DOCUMENT[:-9], "line 16: the XML is malformed"),
        (DOCUMENT.replace("textDxProcPath", "primarySite"), "primarySite is repeated"),
        (gzip.compress(DOCUMENT.encode())[:-9], "truncated or damaged"),
    ],
    ids=range(10),
)
def test_invalid_file_raises_with_its_cause(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(_xml, "MAX_RECORD_SIZE", 1000)
    with pytest.raises(InputError, match=cause) as caught:
        read_content(tmp_path, "a.xml", content)
    assert "Doe" not in str(caught.value)


def test_gzip_expansion_is_limited(tmp_path):
    with pytest.raises(InputError, match="limit of 500 times"):
        read_content(tmp_path, "a.xml.gz", gzip.compress(b"<NaaccrData>" + b" " * 11_000_000))


def test_samples_lose_no_tumor_and_no_text(shared):
    paths = [
        path
        for path in (shared / "formats" / "naaccr_xml").iterdir()
        if path.suffix != ".xsd" and "dictionary" not in path.name
    ]
    assert len(paths) == 10
    for path in paths:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        tumors = ElementTree.fromstring(data).findall(".//{*}Tumor")
        for tumor, text in zip(tumors, read_reports(path)["text"], strict=True):
            for item in tumor.findall("{*}Item"):
                if item.get("naaccrId").startswith(("textPath", "textDxProcPath", "textStagingP")):
                    assert item.text.strip() in text
