import numpy as np
import pandas as pd
import pytest

from skpath.icdo import normalize_codes, spell_like
from skpath.icdo._codes import infer_task_kind, parse_code


def test_histology_spellings_are_normalized():
    spellings = ["8070/3", "80703", "M8070/3", "M-8070/3", "pending", 8070, 8070.0, " 8070 "]
    with pytest.warns(UserWarning, match="row 4: 1 value") as caught:
        codes = normalize_codes(spellings, "histology")
    assert codes.tolist() == ["8070"] * 4 + [None] + ["8070"] * 3
    assert len(caught) == 1
    assert "pending" not in str(caught[0].message)


def test_subsite_spellings_are_normalized():
    codes = normalize_codes(["C341", "c34.1", "C34.1 ", "C34"], "subsite")
    assert codes.tolist() == ["C34.1", "C34.1", "C34.1", "C34"]


@pytest.mark.filterwarnings("error")
def test_series_keeps_index_and_blanks_do_not_warn():
    values = pd.Series(["C509", None, "", np.nan], index=[9, 2, 2, 0], name="where")
    expected = pd.Series(["C50.9", None, None, None], values.index, dtype=object, name="where")
    pd.testing.assert_series_equal(normalize_codes(values, "subsite"), expected)


@pytest.mark.parametrize("value", ["8070", "C81.0", "C34.12", "C3", "C43.5", "C79.5", "C80.1"])
def test_invalid_subsite_becomes_missing(value):
    with pytest.warns(UserWarning, match="No subsite code in row 0"):
        assert normalize_codes([value], "subsite").tolist() == [None]


def test_invalid_arguments_raise():
    with pytest.raises(ValueError, match="kind must be one of"):
        normalize_codes(["C341"], "site")
    with pytest.raises(ValueError, match="one column"):
        normalize_codes([["C341"]], "subsite")


@pytest.mark.parametrize(
    ("classes", "kind"),
    [(["C50", "no"], "subsite"), ([8500, 8140], "histology"), ([1, 2, 8500], None), ([], None)],
)
def test_task_kind_is_inferred_from_labels(classes, kind):
    assert infer_task_kind(classes) == kind


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("M-8140/32", "8140/3"),
        ("81403", "8140/3"),
        ("81400", "8140/0"),
        ("81400/3", "81400/3"),
        ("8052a/0", "8052A/0"),
    ],
)
def test_grade_digits_and_icdo4_codes_are_parsed(label, expected):
    assert parse_code(label).format() == expected


def test_icdo4_code_keeps_its_behavior():
    assert normalize_codes(["81403/2", "81403"], "histology").tolist() == ["81403/2", "8140"]
    assert parse_code("814032") is None


@pytest.mark.parametrize(
    ("code", "example", "expected"),
    [
        ("C18.7", "c509", "c187"),
        ("C18.7", "C50", "C18"),
        ("8500/2", "M-8070/3", "M-8500/2"),
        ("8500/2", 8070, "8500"),
        ("8500/2", "80700/3", "8500/2"),
        ("8500A/2", "80700/3", "8500A/2"),
        ("8500/2", "", "8500/2"),
    ],
)
def test_code_takes_spelling_of_example(code, example, expected):
    assert spell_like(parse_code(code), example) == expected
