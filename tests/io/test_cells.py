import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from skpath import read_reports
from skpath.exceptions import SkpathWarning
from skpath.io import write_table
from tests.io.tables import get_cells, read_content


def test_typed_ids_and_codes_become_exact_strings(tmp_path):
    columns = {"text": ["a", "b"], "tumor_id": [2**60 + 1, None], "histology": [8500.0, None]}
    expected = {**columns, "tumor_id": [str(2**60 + 1), None], "histology": ["8500", None]}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    assert get_cells(read_reports(tmp_path / "a.parquet")) == expected
    lines = f'{{"text": "a", "tumor_id": {2**60 + 1}, "histology": 8500.0}}\n{{"text": "b"}}'
    assert get_cells(read_content(tmp_path, lines, "a.jsonl")) == expected


def test_invalid_codes_are_kept_with_a_warning(tmp_path):
    codes = [
        "8500.0",
        "8.500E+03",
        "８５００",
        "8,500",
        "M-8140/32",
        "81400/3",
        "not cancer",
        "8.5E+03 x",
        "32920",
    ]
    with pytest.warns(SkpathWarning, match="no ICD-O-3 code in rows 7, 8"):
        frame = read_content(tmp_path, "text;histology" + "".join(f"\na;{code}" for code in codes))
    assert frame["histology"].tolist() == ["8500"] * 4 + codes[4:]
    with pytest.warns(SkpathWarning, match="rows 1, 2, 3. Look for an ICD-10 code"):
        read_content(tmp_path, "text,subsite\na,C50.9\nb,C43.5\nc,C79.5\nd,C50.7")


@pytest.mark.parametrize("word", ["NA", "NULL", "#N/A", ".", "Unknown", "\\N", "#REF!"])
def test_missing_words_are_missing_except_as_text(tmp_path, word):
    cells = get_cells(
        read_content(tmp_path, "text,tumor_id,source,grade,date\n" + ",".join([word] * 5))
    )
    assert cells.pop("text") == [word]
    assert list(cells.values()) == [[None]] * 4


def test_id_spellings_are_one_id(tmp_path):
    frame = read_content(tmp_path, 'text,tumor_id\na,7\nb,7.0\nc, 7\nd,07\ne,="07"\nf,7.1')
    assert frame["tumor_id"].tolist() == ["7", "7", "7", "07", "07", "7.1"]


def test_registry_scopes_the_patient_once(tmp_path):
    rows = ["a,R1,00000001", "b,R2,00000001", "c,,00000001", "d,R1,99999999", "e,R1,"]
    frame = read_content(tmp_path, "\n".join(["text,Registry ID,patientIdNumber", *rows]))
    expected = ["R1:00000001", "R2:00000001", "00000001", "99999999", None]
    assert get_cells(frame)["patient_id"] == expected
    write_table(frame, tmp_path / "again.csv")
    assert get_cells(read_reports(tmp_path / "again.csv"))["patient_id"] == expected
