import gzip
import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skpath import read_reports
from skpath.datasets import make_registry
from skpath.exceptions import SkpathWarning
from skpath.io import _hl7
from skpath.io._hl7_escapes import unescape_hl7
from tests.io.feed_builders import (
    ESCAPES,
    build_message,
    build_obr,
    build_obx,
    build_pdf,
    encode_base64,
    read_content,
)

FIRST, LAST = build_message("glioma", number="S8"), build_message("lipoma", number="S9")


@pytest.fixture
def read(tmp_path):
    return lambda content, **options: read_content(tmp_path, "feed.hl7", content, **options)


def test_message_gives_text_ids_date_and_source(read):
    message = build_message(
        build_obx("Mass", "22636-5^Hx"),
        build_obx("A. Carcinoma~B. Benign", "22637-3^any label"),
        build_obx("", "22637-3"),
        build_obx("C. Benign", "L1^Local^L^22637-3"),
        "NTE|1|L|Called in",
        build_obx("CD5+", "L9^Phenotype"),
    )
    assert read(message).to_dict("records") == [
        {
            "text": "CLINICAL HISTORY:\nMass\n\nFINAL DIAGNOSIS:\nA. Carcinoma\nB. Benign\n\n"
            "C. Benign\nCalled in\n\nPHENOTYPE:\nCD5+",
            "report_id": "05D1:S1",
            "patient_id": "05D1:77",
            "date": pd.Timestamp("2024-01-02"),
            "source": "LAB",
        }
    ]


def test_narrative_and_synoptic_orders_are_one_report(read):
    message = build_message(
        "Carcinoma",
        build_obr(code="60568-3"),
        build_obx("1^Left^CAP^C504^Breast^ICD-O-3", "2^Side", "CWE"),
        build_obx("10", "3^Size:", "NM", units="cm^centimeter"),
        build_obx(">^6.0", "4^", "SN"),
    )
    expected = "Carcinoma\n\nSYNOPTIC REPORT:\nSide: Left\nSize: 10 cm\n>6.0"
    assert read(message)["text"].tolist() == [expected]


@pytest.mark.parametrize(("code", "row_count"), [("11529-5", 2), ("60567-5", 1)])
def test_report_numbers_split_a_message_unless_it_is_a_collection(read, code, row_count):
    frame = read(build_message("glioma", build_obr("S2"), "lipoma", code=code))
    assert len(frame) == row_count
    assert re.findall(r"\w+oma", " ".join(frame["text"])) == ["glioma", "lipoma"]


def test_second_patient_in_a_message_gets_own_row(read):
    frame = read(build_message("glioma", "PID|2||88^^^^MR", build_obr("S2"), "lipoma"))
    assert frame[["text", "patient_id"]].values.tolist() == [
        ["glioma", "05D1:77"],
        ["lipoma", "05D1:88"],
    ]


@pytest.mark.parametrize(
    ("patient", "expected"),
    [
        ("111223333^^^^SS~5^^^^PI~77^^^^MR", "05D1:77"),
        ("77^^^EAST&1.2&ISO^MR", "05D1:1.2:77"),
        ("77^^^^MR^WEST", "05D1:WEST:77"),
        ("111223333^^^^SS|39^^^^LR", "05D1:39"),
        ("111223333^^^^SS", None),
        ("111223333^^^USSSA", None),
        ("111223333^^^^SS~111223333^^^^MR", None),
        ("111-22-3333", None),
        ("UNKNOWN^^^^MR", None),
        ("99999999^^^^MR", None),
    ],
)
def test_patient_id_is_scoped_and_never_an_ssn(read, patient, expected):
    frame = read(build_message("glioma", patient=patient))
    assert frame.iloc[0].get("patient_id") == expected
    assert not re.search("111|Doe|Jane|Elm|1957", frame.to_csv())


@pytest.mark.parametrize(
    ("collected", "issued", "expected"),
    [
        ("202401022330-0500", "", "2024-01-02 23:30"),
        ("20231299", "", "2023-12-01"),
        ("99999999", "20240104", "2024-01-04"),
        ("2004070211500", "20240230", "2024-01-05"),
    ],
)
def test_date_is_the_first_valid_candidate(read, collected, issued, expected):
    frame = read(build_message("glioma", collected=collected, issued=issued))
    assert frame["date"].tolist() == [pd.Timestamp(expected)]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (r"a\F\b\S\c\T\d\R\e\E\F\E\.", "a|b^c&d~e\\F\\."),
        (r"\H\a\N\\.br\b\X0D\\X0A\c\.sp2\\.in+4\d", "a\nb\r\nc\nd"),
        (r"5 \XC2\\XB5\m, \XE9\.", "5 µm, é."),
        (r"pT1\N0 rest, T & A ^ b", r"pT1\N0 rest, T & A ^ b"),
        ("left | right|margin", "left | right|margin"),
        ("first\nMSH2 retained\nNOS", "first\nMSH2 retained\nNOS"),
        ("carci\rADD|noma", "carcinoma"),
    ],
)
def test_value_loses_no_text(read, value, expected):
    assert read(build_message(build_obx(value)))["text"].tolist() == [expected]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text("\\|^~&\r\n<EFXNH.br0Dé "))
def test_unescape_inverts_escaping(text):
    assert unescape_hl7(text.translate(ESCAPES)) == text


def test_table_written_as_hl7_reads_back_unchanged(read):
    texts = [*make_registry(20, random_state=0)["text"], " a|b^c~d\\e&f\r\n\nMSH|^~\\& <CR> µ "]
    messages = [
        build_message(build_obx(text.translate(ESCAPES)), number=f"S{index}")
        for index, text in enumerate(texts)
    ]
    assert read("".join(messages))["text"].tolist() == texts


@pytest.mark.parametrize(
    "content",
    [
        (FIRST + LAST).replace("\r", "\n"),
        (FIRST + LAST).replace("\r", "<CR>\r\n\r\n"),
        (FIRST + LAST).replace("\r", "<CR>"),
        (FIRST + LAST).translate(str.maketrans("|^~\\&", "#$*!@")),
        (FIRST + LAST).encode("utf-16"),
        gzip.compress((FIRST + LAST).encode(), mtime=0),
        FIRST.rstrip() + LAST.rstrip(),
        f"\ufeff{FIRST}\ufeff{LAST}\x1a",
        f"\x0b{FIRST}\x1c\r\x0b{LAST}\x1c\r",
        f"FHS|^~\\&\rBHS|^~\\&\r{FIRST}BTS|1\rBHS|^~\\&\r{LAST}BTS|1\rFTS|2\r",
    ],
    ids=range(10),
)
def test_framing_does_not_change_the_result(read, monkeypatch, content):
    expected = read(FIRST + LAST)
    monkeypatch.setattr(_hl7, "_CHUNK_SIZE", 3)
    pd.testing.assert_frame_equal(read(content), expected)


def test_each_message_has_its_own_encoding(read):
    content = (
        build_message("5 µm").encode()
        + build_message("3 × 2 cm", number="S2").encode("cp1252")
        + build_message("guz złośliwy", number="S3", charset="8859/2").encode("iso8859-2")
    )
    assert read(content)["text"].tolist() == ["5 µm", "3 × 2 cm", "guz złośliwy"]
    assert read(build_message("рак").encode("cp1251"), encoding="cp1251")["text"][0] == "рак"
    assert read(content, encoding="utf-8")["read_error"].notna().tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ("MSH|^~\rPID|1||77||Doe\r", "message 2: MSH-1 and MSH-2"),
        (build_message(), "message 2: it has no text"),
        (build_message("Doe").replace("ORU^R01", "ADT^A01"), "message 2: its type"),
        (build_message("Doe").replace("OBR|", "ZBR|"), "message 2: it has text in an OBX"),
        (build_message("Doe", "DSC|1"), "message 2: it is a fragment"),
        (build_message("Doe", "OBY|2|TX|||Doe"), "message 2: segment 5 has no valid"),
        (build_message("Doe", "OBX|2|TX|||no carcin"), "message 2: it is truncated in segment 5"),
        (build_message("Doe")[:-9], "message 2: it is truncated in segment 4"),
        (build_message("Doe" * 400), "message 2: it exceeds the limit of 1,000"),
        (build_message("Doe").replace("MSH", "XSH"), r"message 1: the 4 line\(s\) after it"),
        ("Doe\r", r"message 1: the 1 line\(s\) after it"),
        ("BTS|3\r", "after message 1: BTS-1 declares 3"),
    ],
    ids=range(12),
)
def test_broken_message_is_a_row_between_its_neighbors(read, monkeypatch, broken, cause):
    monkeypatch.setattr(_hl7, "MAX_RECORD_SIZE", 1000)
    monkeypatch.setattr(_hl7, "_CHUNK_SIZE", 50)
    frame = read(FIRST + broken + LAST)
    assert frame["text"].tolist() == ["glioma", "", "lipoma"]
    assert frame["read_error"].notna().tolist() == [False, True, False]
    assert re.match(f"file 1: {cause}", frame["read_error"][1])
    assert frame["report_id"].nunique() == 3
    assert "Doe" not in frame.to_csv()


def test_batch_without_trailer_is_reported(read):
    assert "no BTS segment" in read(f"BHS|^~\\&\r{FIRST}")["read_error"][1]


def test_embedded_document_is_read_unless_the_report_is_inline(read):
    pytest.importorskip("pypdf")
    data = encode_base64(build_pdf("glioma"))
    pieces = [build_obx(f"^AP^PDF^Base64^{part}", value_type="ED") for part in (data[:9], data[9:])]
    texts = ["", "See attached.", "lipoma " * 30]
    frame = read("".join(build_message(text, *pieces, number=f"S{len(text)}") for text in texts))
    assert frame["text"].str.strip().tolist() == [
        "glioma",
        "See attached.\nglioma",
        texts[2].strip(),
    ]


@pytest.mark.parametrize(
    ("value", "value_type"), [("host/1.pdf", "RP"), ("^IM^TIFF^Base64^AAAA", "ED")]
)
def test_stub_of_unreadable_document_keeps_its_text_and_has_an_error(read, value, value_type):
    document = build_obx(value, value_type=value_type)
    frame = read(
        build_message("See link.", document) + build_message("a " * 30, document, number="S2")
    )
    assert frame["text"][0] == "See link."
    assert frame["read_error"].notna().tolist() == [True, False]


def test_names_and_addresses_in_observations_are_not_read(read):
    fields = [build_obx("Doe^Jane", value_type="XPN"), build_obx("12 Elm St", value_type="XAD")]
    assert read(build_message("lipoma", *fields))["text"].tolist() == ["lipoma"]


@pytest.mark.parametrize(
    ("name", "row_count"),
    [
        ("cap-ecp.hl7", 1),
        ("obx-Adrenal.hl7", 1),
        ("fake-naaccr-hl7.txt", 2),
        # Messages 2 and 3 are one report, with the same text in two layouts.
        ("hl7_samples_from_official_documentation.txt", 4),
    ],
)
def test_sample_loses_no_text(shared, name, row_count):
    path = shared / "formats" / "hl7" / name
    frame = read_reports(path)
    assert frame["report_id"].nunique() == len(frame) == row_count
    assert "read_error" not in frame
    assert not re.search("McMuffin|Menethil|123456789|667415923|Overshoot", frame.to_csv())
    text = "\n".join(frame["text"])
    observations = re.findall(r"(?m)^OBX\|\d+\|(\w+)\|[^|]*\|[^|]*\|([^|]*)", path.read_text())
    assert len(observations) > 6
    for value_type, value in observations:
        value = value.split("^")[1] if value_type == "CWE" else value
        for piece in re.split(r"\\[^\\]{1,4}\\|~", value):
            assert piece.strip() in text


def test_empty_file_is_an_error_row_and_empty_batch_has_no_rows(tmp_path):
    assert "the file is empty" in read_content(tmp_path, "a.hl7", "\r\n")["read_error"].item()
    assert read_content(tmp_path, "a.hl7", "BHS|^~\\&\rBTS|0\r").empty


def test_invalid_collection_dates_are_counted(tmp_path):
    dates = ["20240231", "", "99999999", "20240102", "01/02/2024"]
    messages = [build_message("a", number=f"S{date}", collected=date) for date in dates]
    with pytest.warns(SkpathWarning, match="^2 report.* invalid collection date.* file 1"):
        read_content(tmp_path, "a.hl7", "".join(messages))
