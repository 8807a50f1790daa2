"""Store, export and load decisions in a browser."""

import pandas as pd
import pytest

import skpath
from skpath import datasets
from skpath.exceptions import SkpathWarning
from skpath.registry import apply_decisions, consolidate_tumors, read_decisions
from tests.triage_tables import make_frame, make_triage

TASKS = ["subsite", "histology"]
MARKUP = [
    "</script><script>window.ran = 1</script>",
    '</textarea><img src=x onerror="window.ran = 1"><!--<script>',
    '=1+1,"a"\r\nb\rc\n 🔬 $data \u2028',
    "'-ve; None",
]


def test_decisions_survive_reload_without_text_or_ids_in_storage(page):
    ids = {"tumor_id": ["TUMOR-A", "TUMOR-B"], "patient_id": "PATIENT", "report_id": ["RX1", "RX2"]}
    page.show(make_frame(2, **ids), make_triage([0, 0]))
    page.press("Alt+r", "Alt+m")
    page.type("TUMOR-A\nc504\n")
    expected = page.export()
    assert expected["reviewed_tumor_id"].tolist() == ["", "TUMOR-A"]
    page.reload()
    assert "Restored the decisions for 2 reports" in page.get_text("#message")
    assert page.export().equals(expected)
    stored = page.evaluate("JSON.stringify([{...localStorage}, {...sessionStorage}])")
    assert "C50.4" in stored
    assert not any(secret in stored for secret in ("report 0", "TUMOR", "PATIENT", "RX"))
    page.show(make_frame(2, **ids).assign(text="another batch"), make_triage([0, 0]))
    assert page.get_text("#progress").startswith("0 of 2")


def test_export_loads_back_and_later_decision_wins(page, tmp_path):
    page.show(make_frame(4, text=MARKUP), make_triage([0] * 4))
    page.press("Alt+a", "Alt+r", "Alt+m")
    page.type("new\nc504\n")
    expected = page.export()
    first = (tmp_path / "reviewed.csv").rename(tmp_path / "first.csv")
    page.evaluate("localStorage.clear()")
    page.reload()
    page.load_export(first)
    assert page.export().equals(expected)
    page.click("#queue [data-value='0']")
    page.click("[data-action=clear-report]")
    page.type("c502\n")
    page.load_export(first)
    assert page.export(*TASKS)[0] == ["C50.2", ""]
    merged = read_decisions([tmp_path / "reviewed.csv", first])
    assert merged["subsite"].fillna("").tolist() == ["C50.2", "", "C50.4"]
    assert merged["histology"].isna().all()


def test_released_export_loads_and_invalid_rows_are_counted(page, tmp_path):
    frame = make_frame(3)
    page.show(frame[:2], make_triage([0, 0]))
    frame.to_csv(tmp_path / "other.csv", index=False)
    page.load_export(tmp_path / "other.csv")
    assert "not an export" in page.get_text("#message")
    page.press("Escape")
    export = frame.assign(subsite=["C50.4", "C50.7", "C50.9"], histology="", input_row=range(3))
    export.assign(reviewed_tasks="subsite; histology").to_csv(tmp_path / "old.csv", sep=";")
    page.reload()
    page.load_export(tmp_path / "old.csv")
    assert "1 report that this page does not have. Skipped 1 invalid" in page.get_text("#message")
    assert page.export("subsite", "reviewed_tasks") == [
        ["C50.4", "subsite; histology"],
        ["", "histology"],
    ]


def test_only_audit_and_complete_sources_are_marked_unbiased(page):
    frame = make_frame(5, source=["new", "new", "old", "old", "old"])
    page.show(frame, make_triage([0, 0, 0, 1, 1]), audit_fraction=0.5)
    page.press("Alt+a")
    assert page.export("review_sample") == [[""]]
    page.press("Alt+r", "Alt+a")
    assert "audit" in page.get_text(".notice")
    page.press("Alt+a")
    assert page.export("review_sample") == [["batch"], ["batch"], [""], ["audit"]]


def test_markup_and_formulas_stay_text(page, tmp_path):
    frame = pd.DataFrame({"text": MARKUP, "tumor_id": ["007", "07", "=7", MARKUP[0]]})
    frame = frame.assign(patient_id="01", date=pd.Timestamp("2021-03-04"), note=MARKUP[1])
    triage = make_triage([0] * 4, subsite="C18.7")
    page.show(frame, triage, {"subsite": ["C18.7", MARKUP[1]]}, keep=["note"])
    assert "sigmoid <b>colon</b>" in page.get_text("#tasks")
    for text in MARKUP:
        assert page.get_text("details.current pre") == text.replace("b\rc", "b\nc")
        page.press("Alt+a")
    assert page.evaluate("[window.ran ?? null, document.images.length]") == [None, 0]
    assert page.export()[list(frame)].to_dict("list") == frame.to_dict("list")
    assert "\"'=1+1" in (tmp_path / "reviewed.csv").read_text(encoding="utf-8")


def test_real_coder_is_reviewed_finalized_and_trained_again(page, tmp_path, coder):
    new = datasets.make_registry(6, random_state=1).drop(columns=TASKS)
    triage = coder.triage(new, target_accuracy=0.999)
    skpath.write_review_page(coder, new, tmp_path / "page.html", target_accuracy=0.999)
    page.reload()
    first_row = new[new["tumor_id"] == new["tumor_id"][0]]["date"].idxmin()
    assert coder.code_book.name(triage["subsite"][first_row]) in page.get_text(".task.current")
    assert page.get_texts("mark")
    page.type("c809")
    page.press("Alt+t", "Enter")
    page.export()
    codes = new[["tumor_id", "date"]].join(triage.drop(columns="tumor_id", errors="ignore"))
    tumors = consolidate_tumors(codes.astype(str), triage, tmp_path / "reviewed.csv")
    assert tumors["status"].tolist() == ["final"] + ["unresolved"] * 5
    assert tumors.loc[0, ["subsite", "subsite_coded_by"]].tolist() == ["C80.9", "registrar"]
    corrected = apply_decisions(new, read_decisions(tmp_path / "reviewed.csv"), TASKS)
    assert (corrected["subsite"] == "C80.9").equals(new["tumor_id"] == new["tumor_id"][0])


@pytest.fixture(scope="module")
def coder():
    past = datasets.make_registry(100, random_state=0)
    estimator, book = skpath.NaiveBayesClassifier(), datasets.make_code_book()
    return skpath.AutoCoder(estimator, 0.5, code_book=book, random_state=0).fit(past, past[TASKS])


def test_screened_out_reports_are_audited_and_accepting_confirms_them(page):
    page.show(make_frame(2), make_triage([0, 0]).assign(reportable="no"), audit_fraction=1)
    assert page.get_text("#progress").startswith("0 of 2")
    page.press("Alt+a")
    page.type("c504\n")
    expected = [["", "no", "audit"], ["C50.4", "yes", "audit"]]
    assert page.export("subsite", "reportable", "review_sample") == expected


def test_unreadable_report_has_no_code_to_accept(page):
    page.show(make_frame(1, text="", read_error="file 1: it is empty."), make_triage([0]))
    page.press("Alt+a", "Enter")
    assert "no code to accept" in page.get_text("#message")
    assert page.get_text("#progress").startswith("0 of 1")


def test_decision_does_not_carry_over_to_corrected_report(page, tmp_path):
    frame, triage = make_frame(2, report_id=["S1", "S2"]), make_triage([0, 0])
    page.show(frame, triage)
    page.press("Alt+a", "Alt+a")
    page.export()
    frame.loc[0, "text"] = "corrected"
    with pytest.warns(SkpathWarning, match="1 report.* were corrected since"):
        tumors = consolidate_tumors(frame, triage, tmp_path / "reviewed.csv")
    assert tumors["status"].tolist() == ["unresolved", "final"]
    page.show(frame, triage)
    page.load_export(tmp_path / "reviewed.csv")
    assert page.get_text("#progress").startswith("1 of 2")


def test_move_reopens_codes_of_the_tumor_that_the_report_left(page, tmp_path):
    frame, triage = make_frame(2, tumor_id="T", patient_id="P"), make_triage([0, 1])
    page.show(frame, triage)
    page.press("Alt+m")
    page.type("new\n")
    page.press("Alt+a")
    assert page.get_text("#progress").startswith("1 of 2")
    page.export()
    tumors = consolidate_tumors(frame, triage, tmp_path / "reviewed.csv")
    assert tumors["status"].tolist() == ["final", "unresolved"]
