import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skpath._validation import (
    check_reports,
)


def build_reports(**columns):
    size = len(next(iter(columns.values())))
    return check_reports(pd.DataFrame({"text": ["a"] * size, **columns}))


def get_order(dates):
    return build_reports(date=dates, tumor_id=["A"] * len(dates)).group_by_tumor()[0].tolist()


@pytest.mark.parametrize(
    ("ids", "tumors"),
    [
        (["A", None, None, "", " ", "A"], [0, 1, 2, 3, 4, 0]),
        (["007", "07", "7", "007 "], [0, 1, 2, 0]),
        ([7, 7.0, "7", "7.0", np.nan], [0, 0, 0, 0, 1]),
        (pd.Series([5, None, 5], dtype="Int64", index=[2, 1, 0]), [0, 1, 0]),
        (pd.Series(["B", "A", None, "B"], dtype="category"), [0, 1, 2, 0]),
        (pl.Series([2**60, 2**60 + 1, None]), [0, 1, 2]),
        (pd.DataFrame({"id": ["A", "B", "A"]}), [0, 1, 0]),
    ],
)
def test_ids_become_tumors(ids, tumors):
    assert check_reports(["a"] * len(ids), groups=ids).tumors.tolist() == tumors


def test_patient_scopes_tumor():
    checked = build_reports(
        patient_id=["P", "Q", "P", "P", "P", "", ""], tumor_id=[*"1112", "", *"11"]
    )
    assert checked.tumors.tolist() == [0, 1, 0, 2, 3, 4, 5]
    assert checked.patients.tolist() == [0, 1, 0, 0, 0, 2, 3]


@pytest.mark.parametrize(
    "dates",
    [
        ["2021-03-04", None, "2020-12-31", "2021-03-04"],
        ["2021-03-04T10:00", "", "2021-03-04T11:00+02:00", " 2021-03-04 10:00 "],
        ["20210304", " ", "20201231", "20210304"],
        [20210304, np.nan, 20201231, 20210304],
        [10, None, 9, 10],
        pd.array([10, None, 9, 10], dtype="Int64"),
        pd.to_datetime(["2021-03-04", None, "1920-12-31", "2021-03-04"]),
        pd.Categorical([10, None, 9, 10]),
        [datetime.date(2021, 3, 4), None, datetime.datetime(2020, 12, 31), "2021-03-04"],
        [10, "", 9, 10],
    ],
)
def test_tumor_is_ordered_by_date_then_row_with_undated_last(dates):
    assert get_order(dates) == [2, 0, 3, 1]


def test_tumor_without_dates_is_ordered_by_row():
    rows, offsets = build_reports(tumor_id=[*"BABCA"]).group_by_tumor()
    assert (rows.tolist(), offsets.tolist()) == ([0, 2, 1, 4, 3], [0, 2, 4, 5])
    assert get_order([None, None]) == [0, 1]


@pytest.mark.parametrize(
    "date", ["01/05/2021", "1.5.2021", "2021-13-01", "May 2021", "now", "today"]
)
def test_ambiguous_dates_raise(date):
    with pytest.raises(ValueError, match=r"in row 1\. Day and month are never guessed"):
        get_order(["2021-03-04", date])


@pytest.mark.parametrize(
    "placeholder", ["UNKNOWN", "NA", "null", "#N/A", ".", 0, "000", 999999, -1]
)
@pytest.mark.parametrize("others", [[f"T{n}" for n in range(12)], [*range(20_100, 20_112)]])
def test_placeholder_ids_are_missing(placeholder, others):
    checked = build_reports(tumor_id=[placeholder] * 3 + others)
    assert checked.tumors.tolist() == list(range(15))
    assert checked.identified.tolist() == [False] * 3 + [True] * 12


@pytest.mark.parametrize(
    "ids",
    [
        [0],
        range(1_200),
        range(0, 90_000, 3_000),
        [0, 5_000],
        range(99_990, 100_010),
        ["000", "001"],
    ],
)
def test_numbers_within_the_numbering_are_ids(ids):
    assert check_reports(["a"] * len(ids), groups=ids).identified.all()


def test_every_tumor_number_within_a_patient_is_an_id():
    assert build_reports(patient_id=[*"PPP"], tumor_id=["00", "00", "A"]).tumors.tolist() == [
        0,
        0,
        1,
    ]


def test_mrn_and_registry_scope_the_tumor():
    checked = build_reports(
        MRN=[*"AABA"], tumor_id=["01", "01", "01", "01"], registryId=[1, 1, 1, 2]
    )
    assert checked.tumors.tolist() == checked.patients.tolist() == [0, 0, 1, 2]
