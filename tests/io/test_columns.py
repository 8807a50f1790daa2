import pytest

from skpath._validation import check_reports
from skpath.exceptions import InputError
from tests.io.tables import get_cells, read_content


def test_naaccr_names_are_recognized(tmp_path):
    frame = read_content(
        tmp_path,
        "PATIENTIDNUMBER,tumorRecordNumber,Primary Site,Histologic Type ICD-O-3,"
        "behaviorcodeicdo3,text,Ward\n001,01,C509,8500,3,a,04\n002,01,C341,8070/3,3,b,05\n",
    )
    assert get_cells(frame[:1]) == {
        "patient_id": ["001"],
        "tumor_id": ["01"],
        "subsite": ["C509"],
        "histology": ["8500"],
        "behavior": ["3"],
        "text": ["a"],
        "Ward": ["04"],
    }
    assert check_reports(frame).tumors.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("header", "columns", "names"),
    [
        ("Dx,Case", {"dx": "text", "Case": "tumor_id"}, ["text", "tumor_id"]),
        ("Dx,Case", {"text": "Dx", "tumor_id": "Case"}, ["text", "tumor_id"]),
        ("Dx,text", {"Dx": "text"}, ["text", "text_original"]),
        ("Dx,text", {"text": "Dx"}, ["text", "text_original"]),
        ("text,site", {"site": "hospital"}, ["text", "hospital"]),
        ("text,site", {"site": "source"}, ["text", "source"]),
        ("text,Text", {"Text": "text"}, ["text_original", "text"]),
    ],
)
def test_columns_maps_names_either_way(tmp_path, header, columns, names):
    assert list(read_content(tmp_path, f"{header}\na,b\n", columns=columns)) == names


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"Case": "tumor_id"}}, "no column 'Case'"),
        ({"columns": ["text"]}, "must be a dict"),
        ({"date_format": "DD/MM/YYYY"}, "strptime"),
        ({"date_format": "mixed"}, "strptime"),
        ({"date_format": "%Q"}, "strptime"),
        ({"date_format": "%m/%d/%Y"}, "does not fit .* row 0"),
    ],
)
def test_invalid_parameters_raise(tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        read_content(tmp_path, "text,date\na,25/03/2021\n", **options)


@pytest.mark.parametrize(
    "columns", [{"Diagnosis": "text", "Comment": "text"}, {"text": ["Diagnosis", "Comment"]}]
)
def test_text_columns_are_joined_under_their_headings(tmp_path, columns):
    frame = read_content(tmp_path, "Comment,id,Diagnosis\nb,1,a\n ,2,c\n,3,\n", columns=columns)
    assert get_cells(frame) == {
        "text": ["Diagnosis: a\n\nComment: b", "Diagnosis: c", None],
        "id": [*"123"],
    }


def test_mrn_is_the_patient_unless_another_column_is(tmp_path):
    frame = read_content(tmp_path, "MRN,tumor_id,text\nA,01,a\nB,01,b\n")
    assert frame["patient_id"].tolist() == ["A", "B"]
    frame = read_content(tmp_path, "MRN,patientIdNumber,Text--DX Proc--Path\nA,1,a\n")
    assert get_cells(frame) == {"MRN": ["A"], "patient_id": ["1"], "text": ["a"]}


def test_grades_are_merged_in_order_of_precedence(tmp_path):
    rows = ["a,1,2,3", "b,,2,3", "c,,9,3", "d,,9,", "e,,,"]
    content = "\n".join(["text,grade,Grade Pathological,gradeClinical", *rows])
    assert get_cells(read_content(tmp_path, content))["grade"] == ["1", "2", "3", "9", None]
    mapped = read_content(tmp_path, content, columns={"gradeClinical": "grade"})
    assert get_cells(mapped)["grade"] == ["3", "3", "3", None, None]
    assert read_content(tmp_path, "text,gradePathological\na,H")["grade"].tolist() == ["H"]


@pytest.mark.parametrize(
    ("content", "options", "parameter", "rows"),
    [
        ("Dx\na", {}, "columns", None),
        ("text\na", {"columns": {"Case": "tumor_id"}}, "columns", None),
        ("text,date\na,\nb,1/2/2021", {}, "date_format", [1]),
        ("text,date\na,x1", {"date_format": "%d/%m/%Y"}, "date_format", [0]),
    ],
)
def test_errors_carry_parameter_and_rows(tmp_path, content, options, parameter, rows):
    with pytest.raises(InputError) as caught:
        read_content(tmp_path, content, **options)
    assert "--option" in caught.value.render_message({parameter: "--option"})
    assert rows is None or caught.value.rows.tolist() == rows
