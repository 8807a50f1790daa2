import hashlib
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import skpath
from skpath._cli import coding, spool
from tests._cli.helpers import SECRET, make_small_coder, read_csv, read_files, write_export


def assert_equals_triage(path, coder, frame, **keywords):
    expected = coder.triage(frame.fillna({"text": ""}), **keywords)
    actual = pd.read_parquet(path)[expected.columns]
    actual, expected = (table.astype(object).fillna(np.nan) for table in (actual, expected))
    pd.testing.assert_frame_equal(actual.infer_objects(), expected.infer_objects(), atol=1e-5)


def test_chunks_equal_one_triage(cli, coder, new, small_chunks):
    frame = new.assign(number=new.index)
    frame.loc[[3, 30], "text"] = [None, "naïve 癌 =1+1"]
    frame.loc[:6, "date"] = None
    frame.to_csv("a.csv", index=False)
    result = cli("code model a.csv -o codes.parquet --keep Number --target-accuracy 0.7")
    assert result.err == "Warning: 1 report(s) have no text and are read as empty: row 3.\n"
    assert_equals_triage("codes.parquet", coder, frame, target_accuracy=0.7)
    codes = pd.read_parquet("codes.parquet")
    assert list(codes)[:4] == ["tumor_id", "number", "subsite", "subsite_probability"]
    assert codes["number"].astype(int).tolist() == list(range(len(new)))
    digest = hashlib.sha256(Path("model").read_bytes()).hexdigest()
    assert set(codes["model_digest"]) == {f"sha256:{digest[:16]}"}
    accepted_count = codes["subsite_auto"].sum()
    assert 0 < accepted_count < len(new)
    assert re.search(rf"subsite +{accepted_count} +{len(new) - accepted_count} +0", result.out)


def test_linking_keeps_patients_in_one_chunk(cli, coder, feed, small_chunks):
    frame = feed.drop(columns="tumor_id")
    frame.to_parquet("a.parquet")
    cli("code model a.parquet -o codes.parquet --keep report_id")
    linked = coder.estimator_["link"].transform(frame)
    assert pd.read_parquet("codes.parquet")["tumor_id"].tolist() == linked["tumor_id"].tolist()
    assert linked["tumor_id"].nunique() < len(frame) / 2
    assert_equals_triage("codes.parquet", coder, linked)


def test_placeholder_id_does_not_enlarge_a_chunk(new, small_chunks):
    placeholder = pd.DataFrame({"text": ["carcinoma " * 20] * 1001, "tumor_id": "X"})
    with spool.open_spool() as store:
        store.append_batches([pd.concat([new, placeholder], ignore_index=True)])
        sizes = [chunk["text"].str.len().sum() for chunk in store.iter_chunks()]
    assert len(sizes) > 3
    assert max(sizes) < spool.CHUNK_BYTES


def test_warnings_show_the_rows_of_the_input(cli, new, small_chunks):
    placeholder = pd.DataFrame({"text": new["text"][0], "tumor_id": [SECRET] * 200})
    pd.concat([new.head(40), placeholder]).to_csv("a.csv", index=False)
    err = cli("code model a.csv -o codes.csv").err
    assert "rows 40, 41, 42, 43, 44 and 195 more" in err
    assert SECRET not in err


def test_reports_without_ids_are_read_alone(cli, coder, new):
    new[["text"]].head(8).to_csv("a.csv", index=False)
    (line,) = cli("code model a.csv -o codes.parquet --review page.html").err.splitlines()
    assert "each report is read alone" in line
    assert_equals_triage("codes.parquet", coder, new[["text"]].head(8).assign(tumor_id=None))
    assert "tumor_id" not in pd.read_parquet("codes.parquet")


def test_model_without_linker_does_not_link(cli, past, feed):
    coder = skpath.AutoCoder(make_small_coder(), 0.5, confidence=0.5, random_state=0)
    skpath.save(coder.fit(past[:200], past["histology"][:200]), "model")
    feed.drop(columns="tumor_id").to_csv("a.csv", index=False)
    assert "has no TumorLinker" in cli("code model a.csv -o codes.csv").err
    assert "tumor_id" not in read_csv("codes.csv")


def test_review_triages_once_and_equals_the_library_page(cli, monkeypatch, coder, new):
    new.head(12).assign(ward="W7").to_csv("a.csv", index=False)
    reports = skpath.read_reports("a.csv")
    skpath.write_review_page(coder, reports, "expected.html", keep=["ward"], audit_fraction=0.5)
    sizes, triage = [], skpath.AutoCoder.triage
    monkeypatch.setattr(
        skpath.AutoCoder, "triage", lambda self, X, *a: sizes.append(len(X)) or triage(self, X, *a)
    )
    cli("code model a.csv -o codes.csv --review page.html --keep ward --audit-fraction 0.5")
    assert sum(sizes) == 12
    assert Path("page.html").read_bytes() == Path("expected.html").read_bytes()


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_empty_inbox_gives_outputs_that_can_be_replaced(cli, suffix):
    Path("inbox").mkdir()
    assert "Coded 0 reports" in cli(f"code model inbox -o a.{suffix} --review page.html").out
    Path("inbox/a.txt").write_text("Colon, biopsy: adenocarcinoma.")
    Path("inbox/b.pdf").write_text(SECRET)
    result = cli(f"code model inbox -o b.{suffix} --review page.html")
    assert "1 unreadable file(s) or report(s) go to review: row 1." in result.err
    assert "Of 2 reports" in cli(f"finalize a.{suffix} b.{suffix} -o tumors.{suffix}").out
    cli(f"finalize b.{suffix} -o tumors.{suffix}")
    cli(f"code model inbox -o b.{suffix}")


def test_ids_stay_text(cli):
    Path("a.csv").write_text("text,tumor_id\ncolon,007\nlung,=1+1\n")
    cli("code model a.csv -o codes.csv")
    cli("finalize codes.csv -o tumors.csv")
    for name in ("codes.csv", "tumors.csv"):
        assert read_csv(name)["tumor_id"].tolist() == ["007", "'=1+1"]


def test_oversized_page_raises_before_coding(cli, monkeypatch):
    monkeypatch.setattr(coding, "MAX_PAGE_BYTES", 1000)
    before = read_files()
    assert "Omit --review" in cli("code model new.csv -o a.csv --review a.html", status=1).err
    assert read_files() == before


def test_earlier_reports_keep_tumor_ids(cli, feed):
    tumor = feed[feed["tumor_id"] == feed["tumor_id"].value_counts().index[0]]
    reports = feed.drop(columns="tumor_id")
    # The second run has the tumor's last report, and resends its first.
    reports.drop(tumor.index[-1]).to_csv("first.csv", index=False)
    reports.loc[tumor.index[[-1, 0]]].to_csv("second.csv", index=False)
    cli("code model first.csv -o codes1.csv")
    first = read_csv("codes1.csv").set_index("report_id")["tumor_id"]
    command = "code model second.csv -o codes2.csv --earlier first.csv"
    assert "--earlier-codes" in cli(command, status=1).err
    cli(command, "--earlier-codes", "codes1.csv")
    assert read_csv("codes2.csv")["tumor_id"].tolist() == [first[tumor["report_id"].iloc[0]]] * 2

    moved = tumor[:-1].assign(tumor_id=first[tumor["report_id"][:-1]].array)
    write_export("reviewed.csv", moved, reviewed_tumor_id="T9")
    cli(command, "--earlier-codes", "codes1.csv", "--reviewed", "reviewed.csv")
    assert read_csv("codes2.csv")["tumor_id"].tolist() == ["T9"] * 2
