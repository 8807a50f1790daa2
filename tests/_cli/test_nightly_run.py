"""The commands of docs/tutorial.md, from an HL7 inbox through the browser to NAACCR XML."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from tests._cli.helpers import read_csv, write_export
from tests._review.browsers import launch_chromium


def write_inbox(reports):
    Path("inbox").mkdir()
    for report in reports.itertuples():
        segments = [
            rf"MSH|^~\&|LIS|LAB|||20240102||ORU^R01|{report.report_id}|P|2.5.1",
            f"PID|1||{report.patient_id}",
            f"OBR|1||{report.report_id}||||{report.date:%Y%m%d}",
            "OBX|1|TX|33746-9||" + report.text.replace("\n", "~"),
        ]
        Path(f"inbox/{report.report_id}.hl7").write_text("\r".join(segments), newline="")


def test_hl7_inbox_becomes_reviewed_tumors(cli, tmp_path, past, feed):
    past.assign(source="LAB").to_csv("past.csv", index=False)
    cli("train past.csv --target-accuracy 0.6 --confidence 0.8 -o model")
    write_inbox(feed)
    cli("code model inbox/ -o codes.csv --review review.html --audit-fraction 0.25")
    codes = read_csv("codes.csv")
    assert sorted(codes["report_id"]) == sorted("LAB:" + feed["report_id"])
    assert set(codes["auto"]) == {"True", "False"}
    assert " 0 unresolved" not in cli("finalize codes.csv -o tumors.xml").out

    with launch_chromium(tmp_path) as browser:
        browser.open(tmp_path / "review.html")
        browser.type("c809\n")
        for _ in range(len(feed)):
            decided_count, total = re.findall(r"\d+", browser.get_text("#progress"))[:2]
            if decided_count == total:
                break
            browser.press("Alt+t")
        browser.download_export(tmp_path / "reviewed.csv")
        assert not browser.problems

    result = cli("finalize codes.csv --reviewed reviewed.csv -o tumors.xml")
    tumor_count = codes["tumor_id"].nunique()
    assert f"{tumor_count} final, 0 unresolved, 0 conflicting" in result.out
    assert not result.err
    sites = ElementTree.parse("tumors.xml").findall(".//*[@naaccrId='primarySite']")
    assert len(sites) == tumor_count
    assert [site.text for site in sites].count("C809") == 1
    assert read_csv("tumors.unresolved.csv").empty

    out = cli("monitor model codes.csv --reviewed reviewed.csv -o monitor.html").out
    audit_count = (read_csv("reviewed.csv")["review_sample"] != "").sum()
    assert 0 < int(re.search(r"whole report +(\d+)", out)[1]) <= audit_count
    assert "<svg" in Path("monitor.html").read_text() or "<img" in Path("monitor.html").read_text()


@pytest.mark.parametrize("has_report_ids", [True, False])
def test_later_page_corrects_and_joins_earlier_tumors(cli, tmp_path, feed, has_report_ids):
    feed.drop(columns="tumor_id").to_csv("all.csv", index=False)
    cli("code model all.csv -o all-codes.csv")
    accepted = feed[read_csv("all-codes.csv")["auto"] == "True"]
    tumor = accepted[accepted["tumor_id"] == accepted["tumor_id"].value_counts().index[0]]
    reports = tumor.filter(["text", "patient_id", "date", *["report_id"] * has_report_ids])
    other = reports[-1:].assign(text="Bone marrow: acute myeloid leukemia.")
    if has_report_ids:
        other["report_id"] = "R999"
    reports[:1].to_csv("first.csv", index=False)
    pd.concat([reports[1:], other]).to_csv("second.csv", index=False)
    cli("code model first.csv -o codes1.csv")
    first = read_csv("codes1.csv").filter(["tumor_id", "text_digest"])
    decided = pd.concat([read_csv("first.csv"), first], axis=1)
    write_export("reviewed1.csv", decided, subsite="C80.9", histology="8000")
    earlier = "--earlier first.csv --earlier-codes codes1.csv --reviewed reviewed1.csv"
    cli(f"code model second.csv -o codes2.csv --review review.html {earlier}")

    with launch_chromium(tmp_path) as browser:
        browser.open(tmp_path / "review.html")
        assert "different codes" in browser.get_text("#reason-filter")
        browser.click(f"#queue [data-value='{len(reports) - 1}']")
        browser.press("Alt+m")
        browser.type(first["tumor_id"][0] + "\n")
        browser.click("#queue [data-value='0']")
        browser.press("Alt+t")
        browser.download_export(tmp_path / "reviewed2.csv")
        assert not browser.problems
    exports = "--reviewed reviewed1.csv --reviewed reviewed2.csv"
    assert not cli(f"finalize codes1.csv codes2.csv {exports} -o tumors.csv").err
    columns = ["tumor_id", "report_count", "subsite", "status"]
    expected = [first["tumor_id"][0], str(len(reports) + 1), read_csv("codes2.csv")["subsite"][0]]
    assert read_csv("tumors.csv")[columns].to_numpy().tolist() == [[*expected, "final"]]
