from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from skpath import AutoCoder, NaiveBayesClassifier
from skpath.datasets import make_registry
from skpath.exceptions import InputError, SkpathWarning
from skpath.io import write_table
from skpath.registry import (
    _monitor_batches,
    compute_triage_digests,
    describe_inputs,
    monitor_codes,
    write_monitor_page,
)
from tests.registry.audits import make_audit, make_codes

CODES = make_codes(400)


def get_result(summary, task="auto", group="all"):
    return summary.accuracy.set_index(["group", "task"]).loc[group, task]


def get_drifts(summary):
    drifted = summary.inputs[summary.inputs["drift"] != ""]
    return dict(zip(drifted["group"], drifted["drift"], strict=True))


def test_accuracy_counts_only_unbiased_decisions_on_accepted_codes():
    audit = make_audit(CODES, 100, 2)
    biased = make_audit(CODES[200:], 50, 50, sample=None)
    rejected = make_audit(CODES.assign(auto=~CODES["auto"]), 20, 20, sample="batch")
    summary = monitor_codes(CODES, [audit, biased, rejected])
    assert summary.accuracy["task"].tolist() == ["subsite", "histology", "auto"]
    assert summary.accuracy["accuracy"].tolist() == pytest.approx([0.98, 1, 0.98])
    assert get_result(summary)["patient_count"] == audit["patient_id"].nunique() < 100
    assert not summary.is_below_target
    assert summary.inputs["coverage"].tolist() == pytest.approx([CODES["auto"].mean()] * 4)


def test_low_accuracy_is_below_target():
    summary = monitor_codes(CODES, make_audit(CODES, 100, 20))
    assert summary.accuracy["below_target"].tolist() == [True, False, True]
    assert summary.headline == "Accuracy is significantly below the target of 97% overall."
    assert not monitor_codes(CODES, make_audit(CODES, 100, 20), target_accuracy=0.8).is_below_target


@pytest.mark.parametrize(
    ("source", "group"), [("South", "source South"), ("North", "month 2026-02")]
)
def test_one_failing_group_is_below_target(source, group):
    good, bad = make_codes(3000), make_codes(100, 1, source=source)
    summary = monitor_codes([good, bad], [make_audit(good, 2000), make_audit(bad, 40, 20)])
    assert not get_result(summary)["below_target"]
    assert summary.is_below_target
    assert f"for {group}" in summary.headline


def test_fully_reviewed_batch_is_weighted_by_its_size():
    feed, batch = make_codes(1000, coverage=1), make_codes(100, 1, coverage=1, source="South")
    summary = monitor_codes(
        [feed, batch], [make_audit(feed, 20), make_audit(batch, 100, 55, "batch")]
    )
    assert get_result(summary)["accuracy"] == pytest.approx(1 - 55 / 1100)
    assert get_result(summary, group="batch")["accuracy"] == pytest.approx(0.45)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"subsite": "c509", "histology": "M-8500/3"}, [1, 1, 1]),
        ({"histology": "8500/2"}, [1, 0, 0]),
        ({"subsite": None, "histology": None, "reportable": "no"}, [0, 0, 0]),
        ({"subsite": "C34.1", "histology": None, "reviewed_tasks": "subsite"}, [0, np.nan, np.nan]),
    ],
)
def test_decisions_are_scored_by_class(cells, expected):
    summary = monitor_codes(CODES, make_audit(CODES, 5).assign(**cells))
    np.testing.assert_array_equal(summary.accuracy["accuracy"], expected)


def test_report_coded_twice_is_scored_once_on_reviewed_predictions():
    audit = make_audit(CODES, 50)
    audit["triage_digest"] = compute_triage_digests(CODES.loc[audit.index])
    recoded = CODES.assign(subsite="C34.1", subsite_probability=0.99)
    result = get_result(monitor_codes([recoded, CODES, recoded], audit))
    assert (result["code_count"], result["accuracy"]) == (50, 1)


def test_fraction_with_decimal_comma_is_read():
    summary = monitor_codes(CODES.assign(unknown_word_fraction="0,25"))
    assert summary.inputs["unknown_word_fraction"].tolist() == [0.25] * 4


def test_decisions_without_codes_warn():
    with pytest.warns(SkpathWarning, match="5 audited report"):
        summary = monitor_codes(CODES, make_audit(make_codes(20, 1), 5))
    assert not summary.is_audited
    assert not summary.is_below_target


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_files_read_in_batches_equal_frames(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(_monitor_batches, "_READS_PER_BATCH", 1)
    codes = make_codes(2500).drop(columns="report_id")
    audit = make_audit(codes.assign(report_id=codes.index.astype(str))[1900:], 200, 9)
    audit = audit.drop(columns="report_id").assign(input_row=audit.index)
    path = tmp_path / f"codes.{suffix}"
    write_table([codes], path)
    write_table([audit], tmp_path / "reviewed.csv")
    expected = monitor_codes(codes, audit)
    summary = monitor_codes([path, str(path)], tmp_path / "reviewed.csv")
    assert get_result(summary)["accuracy"] == pytest.approx(191 / 200)
    pd.testing.assert_frame_equal(summary.accuracy, expected.accuracy)
    pd.testing.assert_frame_equal(summary.inputs, expected.inputs)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {}),
        ({"word_count": 40}, {"2026-03": "length"}),
        ({"unknown_word_fraction": 0.3}, {"2026-03": "vocabulary"}),
        ({"coverage": 0.6}, {"2026-03": "coverage"}),
        ({"histology": [8500, 8520] * 250}, {"2026-03": "histology codes"}),
    ],
)
def test_drift_names_changed_distribution(change, expected):
    nights = [make_codes(500, 0), make_codes(500, 1), make_codes(500, 2, **change)]
    assert get_drifts(monitor_codes(nights)) == expected


@pytest.mark.parametrize(
    ("codes", "message"),
    [
        ([], "codes has no reports"),
        (CODES[:0], "codes has no reports"),
        (CODES[["report_id"]], "not a table from `skpath code`"),
        (CODES.assign(auto="maybe"), "In a frame: auto is neither"),
    ],
)
def test_invalid_codes_raise(codes, message):
    with pytest.raises(InputError, match=message):
        monitor_codes(codes)


def test_coder_gives_target_calibration_and_vocabulary(tmp_path):
    past = make_registry(150, 0)
    coder = AutoCoder(NaiveBayesClassifier(), target_accuracy=0.5, random_state=0)
    coder.fit(past, past[["site"]])
    X = pd.Series(["Breast, 2 cm: zzyx qqq carcinoma", "12", ""], index=[5, 3, 4])
    description = describe_inputs(coder, X)
    assert description["word_count"].to_dict() == {5: 5, 3: 0, 4: 0}
    np.testing.assert_array_equal(description["unknown_word_fraction"], [0.4, np.nan, np.nan])
    assert describe_inputs(coder, []).empty

    summary = monitor_codes(coder.triage(X).join(description), coder=coder)
    assert summary.target_accuracy == 0.5
    write_monitor_page(summary, tmp_path / "monitor.html")
    coverage = coder.thresholds().set_index("task")["coverage"]["auto"]
    assert f"{coverage:.1%} alone" in (tmp_path / "monitor.html").read_text()


class PageParser(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def test_page_has_plots_escaped_names_and_no_ids(tmp_path):
    source = '<script>"Büro" & Co</script>'
    nights = [make_codes(200), make_codes(200, 1, source=source, word_count=20)]
    summary = monitor_codes(nights, [make_audit(nights[0], 50), make_audit(nights[1], 50, 30)])
    write_monitor_page(summary, tmp_path / "monitor.html")
    page = (tmp_path / "monitor.html").read_text(encoding="utf-8")
    parsed = PageParser(page)
    assert parsed.tags.count("svg") == 8
    assert not {"script", "link", "img"} & set(parsed.tags)
    assert summary.headline in parsed.text
    assert source in summary.headline
    assert "40.0%, below target" in parsed.text
    assert "secret" not in page.lower()
    assert "nan" not in page


def test_page_needs_only_triage_columns(tmp_path):
    summary = monitor_codes(CODES.loc[:, "subsite":])
    write_monitor_page(summary, tmp_path / "monitor.html")
    assert "accuracy is unknown" in (tmp_path / "monitor.html").read_text()


def test_spreadsheet_numbers_keep_codes_and_months():
    codes = pd.concat([make_codes(40, night) for night in (0, 1)], ignore_index=True)
    days = (codes["date"] - pd.Timestamp("1899-12-30")).dt.days
    summary = monitor_codes(codes.assign(histology="8,500", date=days), make_audit(codes, 80))
    assert [get_result(summary, group=g)["accuracy"] for g in ("2026-01", "2026-02")] == [1, 1]


def test_reportable_reports_among_the_screened_out_raise_the_alarm(tmp_path):
    codes = make_codes(40, coverage=1, reportable="no")
    audit = make_audit(codes, 40).assign(reportable=["yes"] * 10 + ["no"] * 30)
    summary = monitor_codes(codes.assign(auto=False), audit)
    assert get_result(summary, "not reportable")["accuracy"] == pytest.approx(0.75)
    assert summary.is_below_target
    write_monitor_page(summary, tmp_path / "monitor.html")
    assert "75.0%, below target" in (tmp_path / "monitor.html").read_text()
