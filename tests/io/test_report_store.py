from itertools import permutations

import pytest

from skpath import read_reports
from tests.io.feed_builders import build_message, build_obr, build_obx, read_content, write_file

ORIGINAL = build_message("glioma", sent="20240105")
CORRECTION = build_message("lipoma", status="C", sent="20240106")


@pytest.fixture
def read_texts(tmp_path):
    return lambda *messages: read_content(tmp_path, "a.hl7", "".join(messages))["text"].tolist()


def test_latest_correction_wins_in_any_file_order(tmp_path):
    messages = [
        build_message("pending", status="P", sent="20240104"),
        ORIGINAL,
        CORRECTION,
        build_message("myoma", status="C", sent="20240107"),
    ]
    paths = [write_file(tmp_path / f"{i}.hl7", message) for i, message in enumerate(messages)]
    for order in permutations(paths):
        assert read_reports(order)[["text", "report_id"]].values.tolist() == [["myoma", "05D1:S1"]]


@pytest.mark.parametrize("number", ["S1", ""])
def test_resent_message_counts_once(read_texts, number):
    messages = [build_message("glioma", number=number, sent=f"2024010{day}") for day in (5, 6)]
    assert read_texts(*messages, messages[0]) == ["glioma"]


def test_resending_an_old_version_does_not_restore_it(read_texts):
    second = build_message("myoma", status="C", sent="20240107")
    resent = [message.replace("|202401", "|202402", 1) for message in (ORIGINAL, CORRECTION)]
    assert read_texts(ORIGINAL, CORRECTION, second, *resent) == ["myoma"]


def test_correction_can_restore_the_original_text(read_texts):
    restoration = build_message("glioma", status="C", sent="20240107")
    assert read_texts(ORIGINAL, CORRECTION, restoration) == ["glioma"]


def test_correction_keeps_the_position_of_the_original(read_texts):
    other = build_message("myoma", number="S2")
    assert read_texts(ORIGINAL, other, CORRECTION) == ["lipoma", "myoma"]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"status": "F"}, ["glioma", "lipoma"]),
        ({"facility": "OTHER^05D2"}, ["glioma", "lipoma"]),
        ({"code": "35265-8"}, ["glioma", "lipoma"]),
        ({"patient": "88", "collected": "20250102"}, ["glioma", "lipoma"]),
        ({"patient": "88"}, ["lipoma"]),
        ({"collected": "20240103"}, ["lipoma"]),
    ],
)
def test_only_a_correction_of_the_same_report_replaces_it(read_texts, changes, expected):
    assert read_texts(ORIGINAL, build_message("lipoma", **{"status": "C"} | changes)) == expected


def test_addendum_flagged_as_correction_keeps_the_diagnosis(tmp_path):
    addendum = build_message(build_obx("HER2 negative", "35265-8"), status="C")
    frame = read_content(tmp_path, "a.hl7", ORIGINAL + addendum)
    assert frame["text"].tolist() == ["glioma", "ADDENDUM:\nHER2 negative"]
    assert frame["report_id"].tolist() == ["05D1:S1", "05D1:S1/addendum"]


def test_corrected_addendum_replaces_none_of_several(read_texts):
    addenda = [build_message(text, code="35265-8") for text in ("ER+", "PR+")]
    correction = build_message("PR-", code="35265-8", status="C")
    assert read_texts(addenda[1], correction) == ["PR-"]
    assert read_texts(*addenda, correction) == ["ER+", "PR+", "PR-"]


def test_corrected_synopsis_keeps_the_narrative(read_texts):
    original = build_message("glioma", build_obr(code="60568-3"), build_obx("L", "1^Side", "ST"))
    correction = build_message(build_obx("R", "1^Side", "ST"), code="60568-3", status="C")
    assert read_texts(original, correction) == ["glioma\n\nSYNOPTIC REPORT:\nSide: R"]


@pytest.mark.parametrize(
    "withdrawal", [build_message(status="X"), build_message(build_obx("glioma", status="W"))]
)
def test_withdrawn_report_becomes_an_error_row(tmp_path, withdrawal):
    (row,) = read_content(tmp_path, "a.hl7", ORIGINAL + withdrawal).to_dict("records")
    assert (row["text"], row["report_id"]) == ("", "05D1:S1")
    assert "message 2: the sender withdrew" in row["read_error"]
