from pathlib import Path

import pandas as pd
import pytest

from skpath.registry import compute_text_digests
from tests._cli.helpers import SECRET, read_csv, write_export

REPORT = {"patient_id": SECRET, "tumor_id": "T1", "report_id": "R1", "date": "2024-01-02"}


def write_codes(path, day, *rows):
    """Write the run of `day`, in which each row overrides an accepted report."""
    frame = pd.DataFrame(
        [REPORT | {"text": "a", "subsite": "C50.9", "auto": True} | r for r in rows]
    )
    frame.assign(
        subsite_auto=frame["auto"],
        subsite_reason="",
        text_digest=compute_text_digests(frame["text"]),
        coded_at=f"2024-01-{day:02}T00:00:00+00:00",
    ).drop(columns="text").to_csv(path, index=False)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({}, {}, ["C50.4"]),
        ({}, {"patient_id": "P2"}, ["C50.4"]),
        ({}, {"patient_id": "P2", "date": "2024-01-09"}, ["C50.9", "C50.4"]),
        ({"source": "A"}, {"source": "B"}, ["C50.9", "C50.4"]),
        ({"report_id": None}, {"report_id": None}, ["C50.9", "C50.4"]),
        ({"report_id": "R1/addendum"}, {"report_id": "R1/addendum"}, ["C50.9", "C50.4"]),
    ],
)
def test_later_run_replaces_only_the_same_report(cli, first, second, expected):
    write_codes("codes9.csv", 9, first)
    write_codes("codes10.csv", 10, {"text": "b", "subsite": "C50.4"} | second)
    cli("finalize codes10.csv codes9.csv codes9.csv -o a.csv --by report")
    assert read_csv("a.csv")["subsite"].tolist() == expected


@pytest.mark.parametrize(("text", "origin"), [("a", "registrar"), ("b", "model")])
def test_decision_survives_resend_but_not_correction(cli, text, origin):
    write_codes("codes1.csv", 1, {"auto": False})
    write_codes("codes2.csv", 2, {"text": text})
    decision = pd.DataFrame([REPORT | {"text": "a", "subsite": "C18.7"}])
    decision["text_digest"] = compute_text_digests(decision["text"])
    write_export("reviewed.csv", decision, reviewed_tasks="subsite")
    err = cli("finalize codes1.csv codes2.csv --reviewed reviewed.csv -o a.csv").err
    assert read_csv("a.csv")["subsite_coded_by"].tolist() == [origin]
    assert ("were corrected since" in err) == (origin == "model")


def test_unresolved_tumors_are_listed_in_a_file_and_not_in_the_log(cli):
    conflicting = [{"tumor_id": "T3", "subsite": code} for code in ("C50.9", "C18.7")]
    write_codes("codes.csv", 1, {}, {"tumor_id": "T2", "auto": False}, *conflicting)
    for _ in range(2):
        result = cli("finalize codes.csv -o tumors.xml")
    assert "3 tumors: 1 final, 1 unresolved, 1 conflicting" in result.out
    assert SECRET not in result.out + result.err
    assert Path("tumors.xml").read_text().count("<Tumor>") == 1
    assert read_csv("tumors.unresolved.csv")["tumor_id"].tolist() == ["T2", "T3"]


def test_number_formats_of_a_spreadsheet_are_removed(cli):
    accepted = {"histology_auto": True, "histology_reason": ""}
    write_codes("codes.csv", 1, *({"histology": code} | accepted for code in ("8,500", "8500.0")))
    cli("finalize codes.csv -o a.csv")
    assert read_csv("a.csv")["histology"].tolist() == ["8500"]


def test_runs_may_have_different_tasks(cli):
    Path("codes").mkdir()
    write_codes("codes/a.csv", 1, {"grade": "2", "grade_auto": True, "grade_reason": ""})
    write_codes("codes/b.csv", 2, {"report_id": "R2", "tumor_id": "T2"})
    cli("finalize codes -o a.csv")
    tumors = read_csv("a.csv")
    assert tumors[["grade", "status"]].to_numpy().tolist() == [["2", "final"], ["", "final"]]


def test_same_codes_in_two_runs_warn(cli):
    write_codes("codes1.csv", 1, {})
    write_codes("codes2.csv", 2, {"report_id": "R2", "tumor_id": "T2"})
    assert "--earlier" in cli("finalize codes1.csv codes2.csv -o a.csv").err


def test_monitor_status_is_3_below_target(cli, feed):
    feed.to_csv("a.csv", index=False)
    cli("code model a.csv -o codes.csv")
    write_export("reviewed.csv", feed, subsite="C80.9", review_sample="audit")
    out = cli("monitor model codes.csv --reviewed reviewed.csv -o a.html", status=3).out
    assert "significantly below" in out
    assert "accuracy is unknown" in cli("monitor model codes.csv -o a.html").out
