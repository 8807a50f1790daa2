import pandas as pd
import pytest

from skpath._validation import check_reports
from skpath.exceptions import InputError
from tests.io.tables import get_cells, read_content


@pytest.mark.parametrize(
    ("spelling", "date_format", "expected"),
    [
        *(
            (text, None, "2021-03-04")
            for text in ["2021-03-04", "2021/3/4", "20210304", "20210304.0"]
        ),
        *((text, None, "2021-03-04") for text in ["4 Mar 2021", "March 4, 2021", "04MAR2021"]),
        *(
            (text, None, "2021-03-04")
            for text in [
                "4-Mar-21",
                "04MAR21",
                "2021.03.04",
                "2021-Mar-04",
                "Thursday, March 4th, 2021",
                "2021年3月4日",
            ]
        ),
        *(
            (text, None, "2021-03-04 13:05")
            for text in [
                "04MAR2021:13:05:00",
                "20210304080500.000-0500",
                "20210304T130500Z",
                "04-MAR-21 01.05.00.000000 PM",
                "Mar  4 2021  1:05PM",
                "2021-03-04 13:05:00 UTC",
                "2021-03-04 14:05:00+01",
            ]
        ),
        *(
            (text, None, "2021-03-01")
            for text in ["20210399", "20210300", "202103", "2021-03", "Mar 2021"]
        ),
        ("20219999", None, "2021-01-01"),
        ("202103041530", None, "2021-03-04 15:30"),
        ("2021-03-04T01:00:00+02:00", None, "2021-03-03 23:00"),
        ("04/03/2021", "%d/%m/%Y", "2021-03-04"),
        ("04032021", "%m%d%Y", "2021-04-03"),
    ],
)
def test_unambiguous_dates_are_parsed(tmp_path, spelling, date_format, expected):
    frame = read_content(
        tmp_path, f"text;date\na;{spelling}\nb;\nc;NULL\n", date_format=date_format
    )
    assert get_cells(frame)["date"] == [pd.Timestamp(expected), None, None]


@pytest.mark.parametrize(
    "spelling",
    [
        "01/05/2021",
        "25.03.2021",
        "01052021",
        "1052021",
        "010521",
        "21-03-04",
        "3.2021",
        "today",
        "30421",
        "Mar-21",
        "2021-02-30",
    ],
)
def test_day_and_month_are_never_guessed(tmp_path, spelling):
    with pytest.raises(ValueError, match="never guessed"):
        read_content(tmp_path, f"text,date\na,{spelling}\n")


@pytest.mark.parametrize(
    "dates", [("10", "9"), ("20210304", "202102"), ("20210304", "2020"), ("2022", "202103")]
)
def test_numbers_and_partial_dates_order_a_case(tmp_path, dates):
    frame = read_content(tmp_path, "text,tumor_id,date\na,1,\nb,1,{}\nc,1,{}\n".format(*dates))
    assert check_reports(frame).group_by_tumor()[0].tolist() == [2, 1, 0]


@pytest.mark.parametrize("spelling", ["99999999", "00000000", "9999-12-31", "0000-00-00 00:00:00"])
def test_placeholder_dates_are_missing(tmp_path, spelling):
    frame = read_content(tmp_path, f"text,date\na,{spelling}\nb,20210304")
    assert get_cells(frame)["date"] == [None, pd.Timestamp("2021-03-04")]


def test_packed_dates_without_leading_zeros_need_a_format(tmp_path):
    content = "text,date\na,122520\nb,30421\nc,11522"
    with pytest.raises(InputError, match="never guessed"):
        read_content(tmp_path, content)
    dates = read_content(tmp_path, content, date_format="%m%d%y")["date"]
    assert dates.astype(str).tolist() == ["2020-12-25", "2021-03-04", "2022-01-15"]


@pytest.mark.parametrize("numbers", [(44259, 42315), (21915, 21975), (1614863100, 1614863101)])
def test_day_and_second_counts_stay_numbers(tmp_path, numbers):
    frame = read_content(tmp_path, "text,date\na,{}\nb,{}".format(*numbers))
    assert tuple(frame["date"]) == numbers
