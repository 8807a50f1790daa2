import csv
import datetime
import traceback
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from skpath import read_reports
from skpath._validation import check_reports
from skpath.datasets import make_registry
from skpath.exceptions import InputError
from skpath.io import ReportReader, write_table
from skpath.io._plain_table import read_table
from tests.io.tables import get_cells, read_content, read_workbook

CLEAN = 'tumor_id,text,grade\n007,"a, ""b""\nc",2\n07,None,\n'
EXPECTED = {"tumor_id": ["007", "07"], "text": ['a, "b"\nc', "None"], "grade": ["2", None]}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        'Reports, "March\nDate:,2021-03-04\n\n' + CLEAN + "\n,,\n  \n",
        'sep=;\r\nTumor ID; TEXT ;Grade\r\n007;"a, ""b""\nc"; 2 \r\n;;\r\n07;None;',
        'tumor_id\ttext\tgrade\r007\t"a, ""b""\nc"\t2\r07\tNone\t\r',
        'tumor_id|text|grade|\n007|"a, ""b""\nc"|2|\n07|None|\n',
        'tumor_id, text, grade\n007, "a, ""b""\nc", 2\n07, None, \n',
        ',tumor_id,text,grade\n,007,"a, ""b""\nc",2\n,07,None,\n',
    ],
)
def test_csv_dialects_read_alike(tmp_path, content):
    frame = read_content(tmp_path, content, "Reports.CSV")
    assert get_cells(frame) == EXPECTED
    assert frame["text"].dtype.storage == "pyarrow"
    assert check_reports(frame).tumors.tolist() == [0, 1]


def test_table_inside_report_is_not_header(tmp_path):
    report = "Synopsis\ntext;site;grade\nx;y;z"
    assert get_cells(read_content(tmp_path, f'text\n"{report}"\n')) == {"text": [report]}


def test_long_cell_is_read_and_csv_limit_is_restored(tmp_path):
    limit = csv.field_size_limit()
    assert len(read_content(tmp_path, "text\n" + "a" * 2_000_000)["text"][0]) == 2_000_000
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'Title\nid,text\n1,"a\nb"\n2,"Jane Doe\n3,c\n', "line 5 has an unclosed"),
        ("a.csv", 'id,text\n1,"Jane Doe\n2,"b"\n', "line 2 has an unclosed"),
        ("a.csv", "id,text\n1,a\n2,Jane Doe, 54\n", "line 3 has 3 cell"),
        ("a.csv", "id,text\n1,a\nJane Doe\n", "line 3 has 1 cell"),
        ("a.csv", "1,Jane Doe\n", "no header with a text column"),
        ("a.csv", "", "no header"),
        ("a.csv", "text,Text\nJane Doe,b", "would all be named 'text'"),
        ("a.csv", "text,tumorRecordNumber\nJane Doe,01", "merge different patients"),
        ("a.csv", "text,patient_id\nJane Doe,1.23457E+11", "rounded .* row 0"),
        ("a.csv", "text,date\na,\nb,Jane Doe", "no date in row 1"),
        ("a.jsonl", '{"text": "a"}\n\n{"text": "Jane Doe', "line 3 is not a JSON object"),
        ("a.jsonl", '{"text": ["Jane Doe"]}', "a list .* row 0"),
        ("a.jsonl", '{"text": "Jane Doe \\ud800"}', "unpaired surrogate.* row 0"),
        ("a.jsonl", '{"report": "Jane Doe"}', r"\['report'\]"),
        ("a.parquet", "text\nJane Doe", "not Parquet"),
        ("a.xlsx", "text\nJane Doe", "not a workbook"),
        ("a.doc", "Jane Doe", r"ends in \.csv"),
    ],
)
def test_errors_name_the_cause_and_quote_no_cell(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message) as caught:
        read_content(tmp_path, content, name)
    assert "Jane" not in "".join(traceback.format_exception(caught.value))


def test_excel_titles_and_blank_rows_are_skipped(tmp_path):
    rows = [
        ["Reports"],
        [],
        [None, "tumor_id", "text", "histology", "date", "age"],
        [None, "007", "None", 8500, datetime.date(2021, 3, 4), 54],
        [],
        [None, 7, "b", None, "25/03/2021", 61],
    ]
    assert get_cells(read_workbook(tmp_path, [["Notes"]], rows, date_format="%d/%m/%Y")) == {
        "tumor_id": ["007", "7"],
        "text": ["None", "b"],
        "histology": ["8500", None],
        "date": [pd.Timestamp("2021-03-04"), pd.Timestamp("2021-03-25")],
        "age": [54, 61],
    }


def test_excel_data_loss_warns_or_raises(tmp_path):
    with pytest.warns(UserWarning, match="Sheet 3 has a text column, but is not read"):
        read_workbook(tmp_path, [["text", "id"], ["a", 1]], [["text", "The report"]])
    with pytest.warns(UserWarning, match="truncated"):
        read_workbook(tmp_path, [["text"], ["a" * 40_000]])
    with pytest.raises(ValueError, match="rounded"):
        read_workbook(tmp_path, [["text", "tumor_id"], ["a", 12345678901234567]])


def test_parquet_keeps_a_named_index_and_other_types(tmp_path):
    frame = pd.DataFrame(
        {"tumor_id": ["b", "a"], "text": ["x", "y"], "date": [datetime.date(2021, 3, 4), None]}
    )
    frame["year"] = pd.array([2021, None], dtype="Int64")
    frame.set_index("tumor_id").to_parquet(tmp_path / "a.parquet")
    result = read_reports(tmp_path / "a.parquet")
    assert get_cells(result) == {**get_cells(frame), "date": [pd.Timestamp("2021-03-04"), None]}
    assert result["year"].dtype == "Int64"


@pytest.mark.parametrize("kind", ["csv", "parquet", "jsonl", "xlsx"])
def test_batches_concatenate_to_whole_table(tmp_path, kind):
    path, registry = tmp_path / f"a.{kind}", make_registry(10, random_state=0)[:14]
    write_table(registry, path)
    with ReportReader(path) as reader:
        batches = list(reader.iter_batches(7))
    assert [len(batch) for batch in batches] == [7, 7]
    assert get_cells(pd.concat(batches)) == get_cells(read_reports(path)) == get_cells(registry)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-8"])
@pytest.mark.parametrize("text", ["5 µm", "Größe 2×3 cm", "“réséqué” – ½"])
def test_encoding_is_detected(tmp_path, encoding, text):
    frame = read_content(
        tmp_path,
        f"tumor_id\ttext\r\n1\t{text}\r\n".encode(encoding),
        "a.txt" if encoding != "utf-16-le" else "a.tsv",
    )
    assert get_cells(frame) == {"tumor_id": ["1"], "text": [text]}


def test_encoding_is_detected_after_a_long_ascii_start(tmp_path):
    content = f"text\n{'a' * 1_100_000}\n5 µm\n".encode("cp1252")
    assert read_content(tmp_path, content)["text"][1] == "5 µm"


def test_encoding_parameter_overrides_detection(tmp_path):
    content = "text\nрак\n".encode("cp1251")
    assert read_content(tmp_path, content, encoding="cp1251")["text"][0] == "рак"
    with pytest.raises(InputError, match="cannot be decoded") as caught:
        read_content(tmp_path, content, encoding="utf-8")
    assert caught.value.parameter == "encoding"


def test_quotes_in_unquoted_tsv_are_text(tmp_path):
    texts = ['"Mass, left', "b", 'tumor of 2"', '"Lump" excised']
    content = "text\tgrade\n" + "".join(f"{text}\t{n}\n" for n, text in enumerate(texts, 1))
    assert get_cells(read_content(tmp_path, content, "a.tsv")) == {
        "text": texts,
        "grade": [*"1234"],
    }


def test_repeated_header_is_skipped(tmp_path):
    part = '\ufeff"text","histology"\na,8500\n'
    expected = {"text": ["a", "a"], "histology": ["8500", "8500"]}
    assert get_cells(read_content(tmp_path, part * 2)) == expected
    assert get_cells(read_workbook(tmp_path, [["text", "histology"], ["a", 8500]] * 2)) == expected


def test_row_of_totals_is_skipped(tmp_path):
    frame = read_content(tmp_path, "id,text,grade\nTotal,Total mastectomy,1\nTotal,,1\n")
    assert frame["text"].tolist() == ["Total mastectomy"]


def test_sheets_with_similar_columns_are_concatenated(tmp_path):
    frame = read_workbook(
        tmp_path, [["text", "grade"], ["a", 1]], [["Grade", "Text", "age"], [2, "b", 61]]
    )
    assert get_cells(frame) == {"text": ["a", "b"], "grade": ["1", "2"], "age": [None, 61]}


def test_excel_ids_are_read_as_displayed(tmp_path):
    def edit(sheet):
        sheet["B2"].number_format = "00000000"
        sheet.merge_cells("B2:B4")

    rows = [[None, "tumor_id", "text"], [None, 7, "a"], [None, None, "b"], [], [None, 7, "c"]]
    frame = read_workbook(tmp_path, rows, edit=edit)
    assert get_cells(frame) == {"tumor_id": ["00000007", "00000007", "7"], "text": [*"abc"]}


def test_parquet_decimals_and_int96_dates_keep_their_values(tmp_path):
    columns = {
        "text": ["a", "b"],
        "histology": pa.array([Decimal(8500), None], pa.decimal128(38, 10)),
        "date": [datetime.datetime(9999, 12, 31), datetime.datetime(2021, 3, 4)],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    cells = get_cells(read_reports(tmp_path / "a.parquet"))
    assert cells["histology"] == ["8500", None]
    assert cells["date"] == [None, pd.Timestamp("2021-03-04")]


def test_input_above_limits_raises(tmp_path):
    names = ["text", *(f"c{index}" for index in range(50_000))]
    with pytest.raises(InputError, match="50,001 columns, and the limit is 16,384"):
        read_content(tmp_path, ",".join(names) + "\n")
    with pytest.raises(InputError, match="50,001 columns"):
        read_content(tmp_path, "{" + ",".join(f'"{name}": 1' for name in names) + "}", "a.jsonl")
    for depth in (150, 200_000):
        with pytest.raises(InputError, match="line 1 is nested over 100 levels"):
            read_content(tmp_path, f'{{"text": "a", "b": {"[" * depth}{"]" * depth}}}', "a.jsonl")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "jsonl", "xlsx"])
def test_read_table_needs_no_text_column(tmp_path, suffix):
    frame = pd.DataFrame({"primarySite": ["C509", None], "auto": [True, False], "p": [0.5, 0.25]})
    write_table(frame, tmp_path / f"codes.{suffix}")
    assert get_cells(read_table(tmp_path / f"codes.{suffix}")) == {
        "primarySite": ["C509", None],
        "auto": ["True", "False"],
        "p": ["0.5", "0.25"],
    }
