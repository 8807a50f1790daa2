"""Decide codes in a browser, by keyboard and by mouse."""

import pandas as pd

from tests._review.conftest import CLASSES
from tests.triage_tables import make_frame, make_triage

TASKS = ["subsite", "histology"]


def count_reviewed(page):
    return int(page.get_text("#progress").split()[0])


def test_only_decisions_become_labels(page):
    page.show(make_frame(6, tumor_id=list("ABACDE")), make_triage([0, 0, 1, 0, 0, 1]))
    assert "breast, not stated" in page.get_text(".task.current")
    page.press("Enter", "Alt+q", "Enter")
    page.type("c504\n")
    page.press("Alt+n", "Alt+w", "Alt+a", "Alt+u")
    assert page.export("tumor_id", *TASKS, "reviewed_tasks", "withdrawn") == [
        ["A", "C50.9", "8520", "subsite; histology", ""],
        ["B", "C50.4", "", "subsite; histology", ""],
        ["A", "", "", "", ""],
        ["C", "C50.8", "", "subsite", "histology"],
    ]
    assert "2 of 4 reports reviewed · 2 accepted" in page.get_text("#progress")


def test_typed_text_searches_by_name_and_decides_nothing(page):
    page.show(make_frame(6), make_triage([0] * 6))
    page.click("[data-action=accept-report]")
    page.type(" upper outer quadrant")
    assert count_reviewed(page) == 1
    assert page.get_texts("#matches b") == ["C50.4"]
    page.press("Escape")
    page.type("upper\n")
    assert "Choose one of the matches" in page.get_text("#message")
    page.click("#match-1")
    page.type("lob\n")
    assert page.export(*TASKS) == [["C50.9", "8500"], ["C50.2", "8520"]]


def test_double_click_decides_once_and_says_what(page):
    page.show(make_frame(3, patient_id=["P", "Q", "R"]), make_triage([0] * 3))
    page.click("[data-action=accept-tumor]", click_count=2)
    assert count_reviewed(page) == 1
    assert "subsite C50.9, histology 8500 for 1 report · Patient P" in page.get_text("#message")


def test_accept_for_tumor_spreads_corrected_and_typed_codes(page):
    page.show(make_frame(6, tumor_id=list("AAABBC")), make_triage([0, 0, 1, 0, 0, 0]))
    page.press("Enter")
    page.type("8520\n")
    page.click("[data-action=accept-tumor]")
    page.press("Alt+a")
    page.type("c504")
    page.click("[data-action=accept-tumor]")
    corrected = [["C50.9", "8520"]] * 2 + [["", "8520"]]
    assert page.export(*TASKS) == corrected + [["C50.4", "8500"]] * 2


def test_model_code_never_replaces_decision_of_same_tumor(page):
    triage = make_triage([0, 0], subsite=["C50.4", "C50.9"], histology=8500)
    page.show(make_frame(2, tumor_id="A"), triage)
    page.press("Alt+a", "Alt+t")
    assert page.export("subsite") == [["C50.4"], ["C50.9"]]
    assert "1 tumor with conflicting decisions" in page.get_text("#progress")


def test_enter_keeps_corrected_code(page):
    page.show(make_frame(1), make_triage([0]))
    page.type("c504\n")
    page.press("ArrowUp", "Enter")
    assert page.export(*TASKS) == [["C50.4", ""]]


def test_accepted_report_of_patient_can_be_corrected(page):
    page.show(make_frame(3, tumor_id=list("AAB"), patient_id="P"), make_triage([0, 1, 1]))
    for row in (1, 2):
        page.click(f"main [data-value='{row}']")
        page.type("c502\n")
    assert page.export("subsite") == [[""], ["C50.2"], ["C50.2"]]


def test_behavior_is_kept_in_label_or_in_its_own_task(page):
    page.show(make_frame(1), make_triage([0]))
    page.type("\nM-8500/2\n")
    assert page.export("histology") == [["8500/2"]]
    triage = make_triage([0, 0], histology=8500, behavior=3)
    page.show(make_frame(2), triage, {"histology": [8500], "behavior": [3]})
    page.type("8500/2\n")
    assert "duct carcinoma in situ" in page.get_text("#tasks")
    page.type("\ndcis\n")
    assert page.export("histology", "behavior") == [["8500", "2"]] * 2


def test_invalid_codes_are_rejected_and_words_are_mapped(page):
    triage = make_triage([0], subsite="C50.9", histology=8500, laterality=1, grade=1)
    page.show(make_frame(1), triage, CLASSES | {"laterality": [1], "grade": [1]})
    assert "1Right" in page.get_text("#tasks")
    for invalid, valid in [("C50.7", "c509"), ("8599", "8500"), ("7", "left"), ("0", "G2")]:
        page.type(f"{invalid}\n\n")
        page.press("Alt+t")
        assert "is not a valid" in page.get_text("#message")
        page.press("Escape")
        page.type(f"{valid}\n")
    assert page.export(*TASKS, "laterality", "grade") == [["C50.9", "8500", "2", "2"]]


def test_unlisted_pair_and_unverified_code_need_confirmation(page):
    page.show(make_frame(1), make_triage([0]))
    page.type("prostate\nglio\n")
    assert "combination: C61.9 prostate + 9440 glioblastoma" in page.get_text("#message")
    page.click("[data-action=cancel]")
    assert count_reviewed(page) == 0
    page.type("glio\n\n")
    assert page.export(*TASKS) == [["C61.9", "9440"]]
    triage = make_triage([0], histology=8500, her2="HER2+")
    page.show(make_frame(1), triage, {"histology": [8500], "her2": ["HER2+"]}, book=None)
    for label in ("8599", "HER2-"):
        page.type(f"{label}\n")
        assert "neither the training labels nor the code book" in page.get_text("#message")
        page.press("Enter")
    assert page.export("histology", "her2") == [["8599", "HER2-"]]


def test_accepted_and_inapplicable_tasks_are_skipped_until_site_changes(page):
    triage = make_triage([0, 0, 0], subsite="C50.9", histology=[None, None, 8500])
    triage["histology_reason"] = ["does not apply to this site"] * 2 + [""]
    page.show(make_frame(3), triage.assign(histology_auto=[False, False, True]))
    page.type("\nc187\n\n")
    assert "no code to accept" in page.get_text("#message")
    page.press("Alt+n", "Enter")
    assert count_reviewed(page) == 3
    assert page.export("reviewed_tasks") == [["subsite"], ["subsite; histology"], ["subsite"]]


def test_not_reportable_is_one_action_and_code_reverts_it(page):
    page.show(make_frame(2), make_triage([0, 0]))
    page.press("Alt+r", "Alt+r")
    page.type("c504\n")
    assert page.export(*TASKS, "reviewed_tasks", "reportable") == [
        ["", "", "subsite; histology", "no"],
        ["C50.4", "", "subsite", "yes"],
    ]


def test_report_moves_to_another_or_new_tumor(page):
    frame = make_frame(4, tumor_id=list("AAAB"), patient_id="P", link_reason=["side?"] * 3 + [""])
    page.show(frame, make_triage([1] * 4))
    assert "side?" in page.get_text(".task.current")
    page.press("Enter")
    page.click("[data-action=move-report]")
    assert page.get_text("main h2") == "Patient P · Tumor B"
    page.press("Alt+a")
    page.click("#queue [data-value='2']")
    page.press("Alt+m")
    page.type("new\n")
    page.press("Alt+a")
    rows = page.export("tumor_id", "reviewed_tumor_id", "subsite")
    assert rows[:2] == [["A", "A", ""], ["A", "B", "C50.9"]]
    assert rows[2][1].startswith("new-")


def test_queue_is_searched_and_filtered_in_narrow_window(page):
    frame = make_frame(4, report_id=["S1", "S2", "S3", "X4"], ward=["", "", "7B", ""])
    triage = make_triage([0] * 4, subsite=["C50.9", "C18.7", "C50.4", "C18.7"], histology=8500)
    triage.loc[1, "histology_reason"] = "empty report"
    page.show(frame, triage, CLASSES, keep=["ward"])
    page.resize(800, 700)
    page.click("#queue [data-value='2']")
    assert page.get_text(".extras") == "ward 7B"
    page.press("Alt+a")
    for selector, value, expected in [
        ("#site-filter", "C18", ["S2", "X4"]),
        ("#reason-filter", "empty report", ["S2"]),
        ("#state-filter", "done", ["S3"]),
    ]:
        page.select(selector, value)
        assert page.get_texts("#queue button") == expected
        page.select(selector, "")
    page.click("#search")
    page.type("x4")
    assert page.get_texts("#queue button") == ["X4"]
    assert page.export("report_id", "ward") == [["S3", "7B"]]
    page.resize(1280, 720)


def test_evidence_is_marked_in_code_points_across_tumor(page):
    texts = ["see prior report", "🔬🔬\r\n\rleft breast core", "other"]
    frame = pd.DataFrame({"text": texts, "tumor_id": "A", "date": [3, 1, 2]}, index=[9, 2, 2])
    spans = [(0, "subsite", "C50.9", 1, 5, 16, 0.1), (0, "subsite", "C50.9", 1, 10, 16, 1.0)]
    page.show(frame, make_triage([0, 1, 1]), spans=[*spans, (0, "histology", 8500, 0, 4, 9, 1.0)])
    assert page.get_texts("mark") == ["left ", "breast"]
    assert page.get_texts("mark.strong") == ["breast"]
    assert page.get_text("details.current summary").startswith("Report 3 of 3")
    page.press("ArrowDown")
    assert page.get_texts("mark") == ["prior"]


def test_page_without_queue_says_so(page):
    page.show(make_frame(2), make_triage([1, 1]))
    assert "Nothing to review: 2 reports accepted" in page.get_text("main")


def test_subsite_of_another_site_corrects_site_task(page):
    triage = make_triage([0], subsite="C50.9", site="C50")
    page.show(make_frame(1), triage, {"subsite": ["C50.9"], "site": ["C50"]})
    page.type("09")
    assert page.get_texts("#matches b") == ["C09.0", "C09.1", "C09.8", "C09.9"]
    page.press("Escape")
    page.type("sigmoid\n")
    assert page.export("subsite", "site") == [["C18.7", "C18"]]
