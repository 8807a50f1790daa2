import pandas as pd
import pytest

from skpath.exceptions import InputError, SkpathWarning
from skpath.registry import consolidate_tumors
from tests.registry.test_decisions import list_rows
from tests.triage_tables import make_export, make_frame, make_triage

COLUMNS = ["tumor_id", "subsite", "subsite_coded_by", "status"]


@pytest.mark.parametrize("has_text", [True, False])
def test_decisions_override_model_and_disagreements_are_not_guessed(has_text):
    frame = make_frame(10, tumor_id=list("AABBCCDDEE"))
    subsites = ["C50.9"] * 7 + ["C50.1"] + ["C50.9"] * 2
    triage = make_triage([1, 1, 1, 0, 1, 0, 1, 1, 0, 0], subsite=subsites).assign(model_digest="ab")
    decided = {3: "C50.4", 8: "C50.2", 9: "C50.3"}
    exports = [make_export(frame, row, subsite=code) for row, code in decided.items()]
    if not has_text:
        frame = triage = frame[["tumor_id"]].join(triage).astype(str)
    tumors = consolidate_tumors(frame, triage, exports)
    assert list_rows(tumors, *COLUMNS, "status_reason") == [
        ["A", "C50.9", "model", "final", ""],
        ["B", "C50.4", "registrar", "final", ""],
        ["C", "", "", "unresolved", "subsite awaits review"],
        ["D", "", "", "conflicting", "the accepted codes for subsite differ"],
        ["E", "", "", "conflicting", "the decisions for subsite differ"],
    ]
    assert tumors["model_digest"].tolist() == ["ab"] * 5


def test_tumor_ids_are_scoped_by_patient_and_reports_are_listed_by_date():
    frame = make_frame(3, tumor_id="01", patient_id=["P", "Q", "P"], report_id=["c", "b", "a"])
    frame["date"] = ["2021-05-01", "2021-04-01", "2021-03-01"]
    tumors = consolidate_tumors(frame, make_triage([1] * 3))
    assert list_rows(tumors, "patient_id", "date", "report_count", "report_ids", "histology") == [
        ["P", "2021-03-01", 2, "a; c", "8500"],
        ["Q", "2021-04-01", 1, "b", "8500"],
    ]


def test_not_reportable_reports_form_no_tumor():
    frame = make_frame(4).set_axis([7, 5, 3, 1])
    triage = make_triage([0, 0, 1, 1], subsite="C50.9")
    triage["reportable"] = ["no", "yes", "no", "review"]
    exports = [
        make_export(frame, 1, subsite=None, reportable="no"),
        make_export(frame, 2, subsite="C50.4", reportable="yes"),
    ]
    assert consolidate_tumors(frame, triage, exports)["tumor_id"].tolist() == ["2", "3"]
    reports = consolidate_tumors(frame, triage, exports, by="report")
    assert reports["status"].to_dict() == {
        7: "not reportable",
        5: "not reportable",
        3: "final",
        1: "unresolved",
    }


def test_excluded_report_of_by_report_table_has_no_code():
    triage = make_triage([1]).assign(reportable="no")
    assert consolidate_tumors(["benign"], triage, by="report")["subsite"].isna().all()
    assert consolidate_tumors(["benign"], triage).empty


def test_doubtful_link_is_unresolved_until_confirmed_or_moved():
    frame = make_frame(2, tumor_id="A", link_reason=["", "other side"])
    triage = make_triage([1, 1], subsite="C50.9")

    def consolidate(**cells):
        return list_rows(
            consolidate_tumors(frame, triage, make_export(frame, 1, **cells)), *COLUMNS
        )

    first = ["A", "C50.9", "model", "final"]
    assert consolidate() == [["A", "", "", "unresolved"]]
    assert consolidate(reviewed_tumor_id="A") == [first]
    reopened = ["A", "", "", "unresolved"]
    assert consolidate(reviewed_tumor_id="B") == [reopened, ["B", "", "", "unresolved"]]
    moved = consolidate(reviewed_tumor_id="B", subsite="C50.4")
    assert moved == [reopened, ["B", "C50.4", "registrar", "final"]]


def test_not_coded_and_inapplicable_tasks_are_final_unless_site_changes():
    frame = make_frame(4)
    triage = make_triage([0, 1, 0, 1], subsite="C50.9", histology=["8500", None] * 2)
    triage = triage.assign(histology_auto=False)
    triage.loc[[1, 3], "histology_reason"] = "does not apply to this site"
    exports = [
        make_export(frame, 0, subsite="C50.9", histology=None),
        make_export(frame, 2, subsite=None, histology=None),
        make_export(frame, 3, subsite="C18.7"),
    ]
    tumors = consolidate_tumors(frame, triage, exports)
    assert list_rows(tumors, "histology", "histology_coded_by", "status") == [
        ["", "registrar", "final"],
        ["", "", "final"],
        ["", "registrar", "unresolved"],
        ["", "", "unresolved"],
    ]


def test_report_rejected_as_whole_or_unreadable_is_unresolved():
    frame = make_frame(2, read_error=[None, "truncated message"])
    tumors = consolidate_tumors(frame, make_triage([1, 1]).assign(auto=[False, True]))
    assert tumors["status"].tolist() == ["unresolved"] * 2


def test_decisions_of_other_reports_are_counted_in_warning():
    export = make_export(make_frame(3), 2, subsite="C50.4")
    with pytest.warns(SkpathWarning, match=r"1 report\(s\) decided"):
        tumors = consolidate_tumors(make_frame(1), make_triage([1]), export)
    assert tumors["subsite"].tolist() == ["C50.9"]


@pytest.mark.parametrize(
    ("triage", "message"),
    [
        (make_triage([1]), "1 rows for 2 reports"),
        (make_triage([1, 1])[::-1], "in another order"),
        (make_triage([1, 1]).assign(auto=["True", "maybe"]), "neither True nor False in row 1"),
        (pd.DataFrame({"subsite": ["C50.9"] * 2}), "table from AutoCoder.triage"),
    ],
)
def test_consolidate_raises_for_invalid_triage(triage, message):
    with pytest.raises(InputError, match=message):
        consolidate_tumors(make_frame(2), triage)


def test_spellings_of_one_code_are_no_conflict():
    frame = make_frame(2, tumor_id="A")
    exports = [make_export(frame, 0, subsite="c50.9"), make_export(frame, 1, subsite="C50.9")]
    tumors = consolidate_tumors(frame, make_triage([0, 0], subsite="C509"), exports)
    assert list_rows(tumors, *COLUMNS) == [["A", "C509", "registrar", "final"]]


@pytest.mark.parametrize("cell", ["C50.7", "C5O.4", "#N/A"])
def test_invalid_decision_leaves_tumor_unresolved(cell):
    frame = make_frame(1)
    tumors = consolidate_tumors(frame, make_triage([1]), make_export(frame, 0, subsite=cell))
    assert list_rows(tumors, "subsite", "status", "status_reason") == [
        ["", "unresolved", "a decision for subsite is not a valid code"]
    ]


def test_patients_without_tumor_ids_cause_warning():
    with pytest.warns(SkpathWarning, match="each report counts as a tumor"):
        consolidate_tumors(pd.DataFrame({"patient_id": ["P", "P"]}), make_triage([1, 1]))
