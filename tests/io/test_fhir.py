import base64
import json
from xml.etree import ElementTree

import pandas as pd
import pytest

from skpath import read_reports
from skpath.exceptions import InputError
from tests.io.feed_builders import build_bundle, encode_base64, read_content, write_file


def build_observation(name, *members, **elements):
    references = [{"reference": f"Observation/{member}"} for member in members]
    defaults = {"id": name, "code": {"text": name}, "hasMember": references}
    return {"resourceType": "Observation"} | defaults | elements


def test_report_gives_every_kind_of_text(tmp_path):
    history = build_observation("h", code={"coding": [{"code": "22636-5"}]}, valueString="Mass")
    bundle = build_bundle(
        build_observation("Side", "Size", valueCodeableConcept={"coding": [{"display": "Left"}]}),
        build_observation("Size", "Side", valueQuantity={"value": 1.5, "unit": "cm"}),
        {"resourceType": "Organization", "id": "o", "name": "LAB"},
        contained=[history],
        result=[{"reference": "#h"}, {"reference": "Observation/Side/_history/2"}],
        performer=[{"reference": "Organization/o"}],
        presentedForm=[{"contentType": "text/html", "data": encode_base64(b"<p>a &lt; b")}],
        conclusion="glioma",
        effectiveDateTime="2024-01-02T23:00:00-05:00",
    )
    assert read_content(tmp_path, "a.json", bundle).to_dict("records") == [
        {
            "text": "a < b\n\nCLINICAL HISTORY:\nMass\n\nSYNOPTIC REPORT:\nSide: Left\n"
            "Size: 1.5 cm\n\nFINAL DIAGNOSIS:\nglioma",
            "report_id": "LAB:urn:lis:S1",
            "patient_id": "LAB:urn:mrn:77",
            "date": pd.Timestamp("2024-01-02 23:00"),
            "source": "LAB",
        }
    ]


def test_amended_report_replaces_the_original(tmp_path):
    write_file(tmp_path / "a.json", build_bundle(status="amended", conclusion="lipoma"))
    write_file(tmp_path / "b.json", build_bundle(conclusion="glioma"))
    assert read_reports(tmp_path)["text"].tolist() == ["FINAL DIAGNOSIS:\nlipoma"]


def test_inner_bundles_resolve_their_own_references(tmp_path):
    bundles = [
        build_bundle(
            build_observation("Dx", valueString=text),
            identifier=[{"value": text}],
            result=[{"reference": "Observation/Dx"}],
        )
        for text in ("glioma", "lipoma")
    ]
    outer = {"resourceType": "Bundle", "entry": [{"resource": json.loads(b)} for b in bundles]}
    frame = read_content(tmp_path, "a.json", json.dumps(outer))
    assert frame["text"].str[-6:].tolist() == ["glioma", "lipoma"]


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ({"presentedForm": [{"url": "Binary/1"}]}, "it has no text"),
        ({"text": {"status": "generated", "div": "<div>Jane Doe</div>"}}, "it has no text"),
        ({"presentedForm": [{"data": "Doe!"}]}, "an attachment is not valid base64"),
        ({"conclusion": "Doe", "result": [{"reference": "Observation/1"}]}, "1 of its results"),
        ({"conclusion": ["Doe"]}, "the element conclusion is not a JSON string"),
        ({"conclusion": "Doe", "status": "entered-in-error"}, "the sender withdrew"),
    ],
)
def test_unreadable_report_is_an_error_row(tmp_path, elements, cause):
    frame = read_content(tmp_path, "a.json", build_bundle(**elements))
    assert frame["text"].tolist() == [""]
    assert frame["read_error"][0].startswith(f"file 1: DiagnosticReport 1: {cause}")
    assert "Doe" not in frame.to_csv()


def test_reference_expansion_is_limited(tmp_path):
    bundle = build_bundle(
        build_observation("a", valueString="a" * 100_000),
        result=[{"reference": "Observation/a"}] * 100,
    )
    assert "limit of 50 times" in read_content(tmp_path, "a.json", bundle)["read_error"][0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[" * 200_000, "nesting limit of 100"),
        (build_bundle()[:-5], "line 1: the JSON is malformed"),
        (json.dumps({"a": '\\"[' * 200}), "not a FHIR bundle"),
    ],
    ids=range(3),
)
def test_invalid_file_raises_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_content(tmp_path, "a.json", content)


def test_samples_lose_no_answer_and_add_no_unselected_one(shared):
    paths = list((shared / "formats" / "fhir").glob("*.json"))
    assert len(paths) == 3
    for path in paths:
        (text,) = read_reports(path)["text"]
        answers = []
        for resource in (entry["resource"] for entry in json.loads(path.read_bytes())["entry"]):
            for item in (resource, *resource.get("component", [])):
                codings = item.get("valueCodeableConcept", {}).get("coding", [{}])
                answers += [item.get("valueString"), codings[-1].get("display")]
            for form in resource.get("presentedForm", []):
                root = ElementTree.fromstring(base64.b64decode(form["data"]))
                answers += [item.get("title") for item in root.iterfind(".//*[@selected='true']")]
                answers += [item.get("val") for item in root.iterfind(".//{*}Response/*")]
        assert any(answers)
        assert [answer for answer in answers if answer and answer.strip() not in text] == []
        assert "Cushing" not in text
