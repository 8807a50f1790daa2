import csv
from contextlib import nullcontext
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skpath import read_reports
from skpath.io import _write
from skpath.io._formula_escaping import escape_formula, unescape_formula
from skpath.io._write import write_table

FORMATS = ["csv", "tsv", "parquet", "jsonl", "xlsx"]
FORMULAS = ["=1+1", "+1", "-ve margins", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1"]
SPECIAL_TEXTS = [
    "'=1",
    "''-",
    "'a",
    'a, "b"\r\nc\rd\n',
    "None",
    " µ 🔬 ",
    "a\fb\0c",
    "_x000D_",
    "#N/A",
    "<r><t>a</t></r>",
]


@pytest.mark.parametrize("suffix", FORMATS)
def test_interrupted_write_keeps_old_file(tmp_path, suffix):
    def frames():
        yield pd.DataFrame({"text": ["a"]})
        raise KeyboardInterrupt

    path = tmp_path / f"codes.{suffix}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(frames(), path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["codes.doc", "missing/codes.csv", "directory.csv"])
def test_invalid_path_raises_before_first_frame(tmp_path, name):
    (tmp_path / "directory.csv").mkdir()
    with pytest.raises(ValueError, match="Cannot write"):
        write_table(map(pytest.fail, ["a frame was requested"]), tmp_path / name)


@pytest.mark.parametrize("suffix", FORMATS)
def test_tables_round_trip(tmp_path, suffix):
    texts = FORMULAS + SPECIAL_TEXTS
    frame = pd.DataFrame({"text": texts, "=note": texts})
    frame["tumor_id"] = ["007", "07", "=7", None, *["12345678901234567890"] * (len(texts) - 4)]
    frame["date"] = pd.date_range("2021-03-04", periods=len(texts), freq="7h", unit="us")
    frame.loc[2, "date"] = pd.NaT
    frame["grade"] = pd.Series([None, None, *["2"] * (len(texts) - 2)], dtype=object)
    write_table([frame[:2], frame[2:2], frame[2:]], tmp_path / f"out.{suffix}")
    result = read_reports(tmp_path / f"out.{suffix}")
    pd.testing.assert_frame_equal(
        result.fillna({"grade": ""}), frame.fillna({"grade": ""}), check_dtype=False
    )


@pytest.mark.parametrize("suffix", FORMATS)
def test_numbers_mixed_labels_and_zones_keep_their_values(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "text": ["a", "b"],
            "tumor_id": pd.array([2**60 + 1, None], dtype="Int64"),
            "histology": [8500, "not cancer"],
            "date": pd.to_datetime(["2021-03-04 10:00+02:00"] * 2),
            "weight": [-0.125, 1 / 3],
        }
    )
    write_table(frame, tmp_path / f"out.{suffix}")
    result = read_reports(tmp_path / f"out.{suffix}")
    assert result["tumor_id"].fillna("").tolist() == [str(2**60 + 1), ""]
    assert result["histology"].tolist() == ["8500", "not cancer"]
    assert (pd.to_datetime(result["date"], utc=True) == frame["date"]).all()
    assert result["weight"].astype(float).tolist() == pytest.approx([-0.125, 1 / 3], abs=1e-15)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx"])
def test_empty_table_keeps_columns(tmp_path, suffix):
    write_table(pd.DataFrame(columns=["tumor_id", "text", "date"]), tmp_path / f"out.{suffix}")
    assert read_reports(tmp_path / f"out.{suffix}").shape == (0, 3)


def test_formulas_stay_text(tmp_path):
    frame = pd.DataFrame({"=name": FORMULAS, "kind": pd.Categorical(FORMULAS)})
    write_table(frame, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [["'=name", "kind"], *([f"'{f}"] * 2 for f in FORMULAS)]
    write_table(frame, tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert {cell.data_type for row in sheet for cell in row} == {"s"}


@settings(derandomize=True, database=None)
@given(st.text("'=- \ta", max_size=5))
def test_formula_escaping_round_trips(text):
    assert unescape_formula(escape_formula(text)) == text
    assert not escape_formula(text).lstrip(" ").startswith(("=", "-"))


@pytest.mark.parametrize(
    ("frames", "name", "message"),
    [
        ([{"text": ["a", "b" * 40_000]}], "out.xlsx", "row 1 does not fit"),
        ([{"a": [1]}, {"b": [1]}], "out.csv", "same columns"),
        ([{"a": [1]}, {"a": ["Jane Doe"]}], "out.parquet", "changes its type"),
        ([], "out.csv", "no frame"),
    ],
)
def test_unwritable_table_raises_and_leaves_no_file(tmp_path, frames, name, message):
    with pytest.raises(ValueError, match=message):
        write_table(map(pd.DataFrame, frames), tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", FORMATS)
def test_full_disk_raises_os_error(tmp_path, suffix, monkeypatch):
    monkeypatch.setattr(_write, "write_atomically", lambda _: nullcontext(Path("/dev/full")))
    with pytest.raises(OSError, match="No space left"):
        write_table(pd.DataFrame({"text": ["a"]}), tmp_path / f"out.{suffix}")
