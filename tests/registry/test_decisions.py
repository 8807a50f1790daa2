import os

import pandas as pd
import pytest

from skpath._validation import check_reports
from skpath.exceptions import InputError
from skpath.registry import (
    apply_decisions,
    compute_text_digests,
    compute_triage_digests,
    match_decisions,
    read_decisions,
)
from tests.triage_tables import make_export, make_frame, make_triage

TASKS = ["subsite", "histology"]


def list_rows(frame, *columns):
    return frame[list(columns)].astype(object).fillna("").to_numpy().tolist()


@pytest.mark.parametrize("step", [1, -1])
def test_overlapping_exports_give_latest_decision_once(step):
    frame = make_frame(2)
    first = pd.concat([make_export(frame, row, 1, subsite="C50.4") for row in (0, 1)])
    second = pd.concat([make_export(frame, 0, 2, subsite="C50.8"), first.iloc[1:]])
    for exports in ([first, second][::step], pd.concat([first, second][::step])):
        merged = read_decisions(exports)
        assert list_rows(merged, "text", "subsite") == [
            ["report 0", "C50.8"],
            ["report 1", "C50.4"],
        ]
        assert list_rows(read_decisions(merged), *merged) == list_rows(merged, *merged)


def test_merge_keeps_undecided_tasks_and_drops_withdrawn_ones():
    frame = make_frame(1)
    exports = [
        make_export(frame, 0, 1, subsite="C50.4", reviewed_tumor_id="B", review_sample="audit"),
        make_export(frame, 0, 2, histology="8520", reportable="yes"),
    ]
    columns = [*TASKS, "reviewed_tasks", "reviewed_tumor_id", "review_sample"]
    expected = ["C50.4", "8520", "subsite; histology", "B", "audit"]
    assert list_rows(read_decisions(exports), *columns) == [expected]
    exports.append(make_export(frame, 0, 3, withdrawn="subsite; reviewed_tumor_id"))
    assert list_rows(read_decisions(exports), *columns) == [["", "8520", "histology", "", "audit"]]


def test_exports_without_times_are_ordered_by_modification_time(tmp_path):
    paths = [tmp_path / "reviewed (1).csv", tmp_path / "reviewed.csv"]
    for path, code, modified in zip(paths, ["C50.8", "C50.4"], [2e9, 1e9], strict=True):
        make_export(make_frame(1), 0, subsite=code).to_csv(path, index=False)
        os.utime(path, (modified, modified))
    assert read_decisions(paths)["subsite"].tolist() == ["C50.8"]
    timed = make_export(make_frame(1, report_id="S1"), 0, 1, subsite="C50.1")
    assert read_decisions([timed, *paths])["subsite"].tolist() == ["C50.1"]


def test_identical_reports_keep_separate_decisions():
    frame = pd.DataFrame({"text": ["same", "same"]})
    rows = [make_export(frame, 0, subsite="C50.4"), make_export(frame, 1, subsite="C18.7")]
    decisions = read_decisions([pd.concat(rows)] * 2)
    assert apply_decisions(frame, decisions, ["subsite"])["subsite"].tolist() == ["C50.4", "C18.7"]


def test_task_keeps_model_name_when_reader_renames_it(tmp_path):
    export = make_frame(1, primarySite="C50.4", reviewed_tasks="primarySite")
    export.to_csv(tmp_path / "reviewed.csv", index=False)
    assert read_decisions(tmp_path / "reviewed.csv")["primarySite"].tolist() == ["C50.4"]


def test_read_raises_for_other_tables_and_invalid_times():
    with pytest.raises(InputError, match="not an export of the review page"):
        read_decisions(make_frame(1))
    with pytest.raises(InputError, match="reviewed_at is not an ISO 8601 time in row 0"):
        read_decisions(make_export(make_frame(1), 0, reviewed_at="1/2/27"))


def test_correction_replaces_label_and_other_reports_are_appended():
    frame = make_frame(4, subsite="C50.9", histology="8500")
    inputs = frame.drop(columns=TASKS).assign(text=frame["text"] + "\r\n")
    exports = [
        make_export(inputs, 0, subsite="C50.4", reviewed_tumor_id="1"),
        make_export(inputs, 1, subsite=None, histology=None, reportable="no"),
        make_export(inputs, 3, histology="8520", review_sample="batch"),
    ]
    result = apply_decisions(frame[:3], read_decisions(exports), TASKS)
    columns = ["tumor_id", *TASKS, "reportable", "reviewed_tasks", "review_sample"]
    assert list_rows(result, *columns) == [
        ["1", "C50.4", "8500", "", "", ""],
        [1, "", "", "no", "", ""],
        [2, "C50.9", "8500", "", "", ""],
        [3, "", "8520", "", "histology", "batch"],
    ]


def test_apply_raises_if_id_columns_differ():
    decisions = read_decisions(make_export(pd.DataFrame({"text": ["new"]}), 0, subsite="C50.4"))
    with pytest.raises(InputError, match="have tumor_id"):
        apply_decisions(make_frame(1), decisions, ["subsite"])


def test_report_id_matches_within_source_and_overrides_text():
    frame = make_frame(3, report_id=["S1", "S1", "S2"], source=["a", "b", "b"])
    decisions = frame.iloc[[1, 2]].assign(text=["corrected", "report 2"], report_id=["S1", "S9"])
    assert match_decisions(frame, decisions).tolist() == [-1, 0, -1]


def test_codes_without_text_or_ids_match_by_probabilities():
    codes = make_triage([0, 0, 0])
    export = make_export(make_frame(3)[["text"]], 2, subsite="C50.4")
    export["triage_digest"] = compute_triage_digests(codes)[2]
    assert match_decisions(codes, export, codes).tolist() == [-1, -1, 0]
    assert match_decisions(codes[::-1], export, codes[::-1].astype(str)).tolist() == [0, -1, -1]
    other_batch = codes.assign(subsite_probability=0.5)
    assert match_decisions(other_batch, export, other_batch).tolist() == [-1] * 3


def test_export_saved_by_spreadsheet_reads_with_date_format(tmp_path):
    path = tmp_path / "reviewed.csv"
    path.write_text("Text;Date;Subsite;Reviewed Tasks\nreport;04/03/2021;C50.4;subsite\n")
    decisions = read_decisions(path, date_format="%d/%m/%Y")
    assert list_rows(decisions, "subsite", "reviewed_tasks") == [["C50.4", "subsite"]]
    assert decisions["date"][0] == pd.Timestamp("2021-03-04")


@pytest.mark.parametrize("has_text", [True, False])
def test_decision_holds_only_for_its_version_of_a_report(has_text):
    versions = make_frame(3, report_id="S1", tumor_id="T")
    versions["text_digest"] = compute_text_digests(versions["text"])
    exports = [
        make_export(versions, 0, 1, subsite="C50.4", reviewed_tumor_id="B"),
        make_export(versions, 1, 2, histology="8520"),
    ]
    decisions = read_decisions(exports)
    assert list_rows(decisions, *TASKS, "reviewed_tumor_id") == [
        ["C50.4", "", "B"],
        ["", "8520", ""],
    ]
    reports = versions.drop(columns="text_digest" if has_text else "text")
    assert [match_decisions(reports[row : row + 1], decisions)[0] for row in range(3)] == [0, 1, -1]


def test_history_without_patients_keeps_its_tumors_beside_exports_with_patients():
    history = make_frame(4, tumor_id=["A", "A", "B", "UNKNOWN"], subsite="C50.9")
    feed = make_frame(2, text=["x", "y"], tumor_id=["L1", "L2"], patient_id="P")
    decisions = read_decisions([make_export(feed, row, subsite="C50.4") for row in (0, 1)])
    reports = check_reports(apply_decisions(history, decisions, ["subsite"]))
    assert pd.factorize(reports.tumors)[0].tolist() == [0, 0, 1, 2, 3, 4]
    assert pd.factorize(reports.patients)[0].tolist() == [0, 0, 1, 2, 3, 3]
