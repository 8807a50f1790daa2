from xml.etree import ElementTree

import pandas as pd
import pytest

from skpath import read_reports
from skpath.exceptions import InputError, SkpathWarning
from skpath.registry import consolidate_tumors, write_naaccr_xml
from tests.triage_tables import make_export, make_frame, make_triage


def read_items(parent):
    return {item.get("naaccrId"): item.text for item in parent.findall("{*}Item")}


def write_and_parse(tmp_path, **columns):
    write_naaccr_xml(pd.DataFrame(columns), tmp_path / "tumors.xml")
    return ElementTree.parse(tmp_path / "tumors.xml")


@pytest.fixture
def xml_path(tmp_path):
    frame = make_frame(4, patient_id=["7", '<&">', "7", "8"], tumor_id=["1", "T9", "2", "1"])
    frame["report_id"] = ["S1", "S2", "S3", "S4"]
    frame["date"] = pd.to_datetime(["2021-03-04", None, "2016-01-02", None])
    codes = {"site": "C50", "subsite": "C50.9", "histology": "8500/2", "laterality": 2, "grade": 3}
    triage = make_triage([1, 1, 1, 0], **codes).assign(model_digest="abc")
    tumors = consolidate_tumors(frame, triage, make_export(frame, 0, subsite="C50.4"))
    with pytest.warns(SkpathWarning, match="not final in row 3"):
        write_naaccr_xml(tumors, tmp_path / "tumors.xml")
    return tmp_path / "tumors.xml"


def test_final_tumors_are_grouped_by_patient_with_provenance(xml_path):
    first, second = ElementTree.parse(xml_path).findall("{*}Patient")
    assert read_items(first) == {"patientIdNumber": "00000007"}
    recent, early = map(read_items, first.findall("{*}Tumor"))
    remarks = recent.pop("textRemarks")
    assert "subsite coded by registrar; histology coded by model" in remarks
    assert "modelDigest abc" in remarks
    assert recent == {
        "tumorRecordNumber": "01",
        "primarySite": "C504",
        "histologicTypeIcdO3": "8500",
        "behaviorCodeIcdO3": "2",
        "laterality": "2",
        "gradePathological": "3",
        "pathDateSpecCollect1": "2021-03-04",
        "pathReportNumber1": "S1",
    }
    assert early["grade"] == "3"
    assert read_items(second) == {}
    assert read_items(second.find("{*}Tumor"))["medicalRecordNumber"] == '<&">'
    assert second.find(".//{*}Provenance").get("tumorId") == "T9"


def test_file_is_valid_against_schema_and_dictionary(xml_path, shared):
    etree = pytest.importorskip("lxml.etree")
    directory = shared / "formats" / "naaccr_xml"
    document = etree.parse(xml_path)
    etree.XMLSchema(file=directory / "naaccr_data_1.8.xsd").assertValid(document)
    definitions = etree.parse(directory / "naaccr-dictionary-260.xml").iter("{*}ItemDef")
    dictionary = {definition.get("naaccrId"): definition for definition in definitions}
    for item in document.iter("{*}Item"):
        definition = dictionary[item.get("naaccrId")]
        assert definition.get("parentXmlElement") == etree.QName(item.getparent()).localname
        assert "A" in definition.get("recordTypes")
        assert len(item.text) <= int(definition.get("length"))
        if definition.get("dataType") == "digits":
            assert item.text.isdigit()
            assert len(item.text) == int(definition.get("length"))


def test_padding_never_merges_patients(tmp_path):
    document = write_and_parse(tmp_path, patient_id=["7", "07", None, None], subsite="C50.9")
    assert [read_items(patient) for patient in document.findall("{*}Patient")] == [{}] * 4


@pytest.mark.parametrize(
    ("codes", "item"),
    [
        ({"subsite": "not cancer"}, "primarySite"),
        ({"subsite": "C50"}, "primarySite"),
        ({"site": "C18", "subsite": "C50.9"}, "primarySite"),
        ({"histology": "8500/2", "behavior": "3"}, "behaviorCodeIcdO3"),
    ],
)
def test_invalid_or_contradicted_item_is_left_out_with_warning(tmp_path, codes, item):
    with pytest.warns(SkpathWarning, match="in row 0 is not a value of its NAACCR item"):
        document = write_and_parse(tmp_path, patient_id=["7"], **codes)
    assert item not in read_items(document.find(".//{*}Tumor"))
    assert {code.get("task"): code.get("value") for code in document.findall(".//{*}Code")} == codes


def test_control_character_raises_and_keeps_existing_file(tmp_path):
    (tmp_path / "tumors.xml").write_text("previous")
    with pytest.raises(InputError, match="patient_id has a control character in row 0"):
        write_and_parse(tmp_path, patient_id=["a\x01b"], subsite="C50.9")
    assert (tmp_path / "tumors.xml").read_text() == "previous"


def test_no_tumors_give_file_without_patients(tmp_path):
    write_naaccr_xml(consolidate_tumors(make_frame(0), make_triage([])), tmp_path / "tumors.xml")
    assert ElementTree.parse(tmp_path / "tumors.xml").findall("{*}Patient") == []


def test_words_become_codes_and_scoped_ids_become_sender_numbers(tmp_path):
    columns = {"laterality": "Left", "behavior": "in situ", "report_ids": "LAB:S1"}
    document = write_and_parse(tmp_path, patient_id=["LAB:123"], **columns)
    items = read_items(document.find(".//{*}Tumor"))
    names = ["laterality", "behaviorCodeIcdO3", "medicalRecordNumber", "pathReportNumber1"]
    assert [items[name] for name in names] == ["2", "2", "123", "S1"]
    document = write_and_parse(tmp_path, patient_id=["0000000042:00000007"], **columns)
    assert read_items(document.getroot())["registryId"] == "0000000042"
    assert read_items(document.find("{*}Patient")) == {"patientIdNumber": "00000007"}


def test_linked_tumors_read_back_with_their_ids_and_codes(tmp_path):
    columns = {
        "patient_id": ["05D1:77", "05D1:77", "31D9:77"],
        "tumor_id": ["La1", "Lb2", "new-1"],
        "subsite": ["C504", "C187", "C619"],
        "histology": ["8500", "8140", "8140"],
        "behavior": ["2", "3", "3"],
    }
    report_ids = ["05D1:S1; 05D1:S1/addendum#0123456789ab", "Doe.pdf#0123456789ab", "31D9:S1"]
    document = write_and_parse(tmp_path, **columns, report_ids=report_ids)
    assert read_reports(tmp_path / "tumors.xml")[list(columns)].to_dict("list") == columns
    path_items = [
        {name: value for name, value in read_items(tumor).items() if name.startswith("path")}
        for tumor in document.findall(".//{*}Tumor")
    ]
    first = {"pathReportNumber1": "S1", "pathReportingFacId1": "05D1"}
    assert path_items == [first, {}, first | {"pathReportingFacId1": "31D9"}]
