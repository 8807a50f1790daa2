import traceback

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_matrix

from skpath._validation import (
    check_reports,
    encode_labels,
)
from skpath.exceptions import InputError


@pytest.mark.parametrize(
    "X",
    [
        ("a", "b"),
        iter(["a", "b"]),
        np.array([["a"], ["b"]]),
        np.array(["a", "b"], dtype=np.dtypes.StringDType()),
        pd.Index(["a", "b"]),
        pd.Series(["a", "b"], dtype="category"),
        pd.Series(["a", "b"], dtype="large_string[pyarrow]"),
        pl.DataFrame({"report": ["a", "b"]}),
        pl.DataFrame({"text": ["a", "b"], "other": [[1], [2]]}),
    ],
)
def test_text_containers_are_accepted(X):
    assert check_reports(X).texts.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    "X",
    [
        ["a", None],
        ["a", np.nan],
        ["a", pd.NA],
        pd.Series(["a", None], dtype="string"),
        pd.Series(["a", None], dtype="category"),
        pl.Series(["a", None]),
    ],
)
def test_missing_text_is_empty(X):
    with pytest.warns(UserWarning, match="1 report.*row 1") as caught:
        assert check_reports(X).texts.tolist() == ["a", ""]
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("Quill", "single string"),
        ({"text": ["Quill"]}, "got dict"),
        ({"Quill"}, "got set"),
        (None, "got NoneType"),
        (np.array("Quill"), "single string"),
        ([b"Quill"], "bytes where text is expected"),
        ([["Quill", "a"], ["b", "c"]], "shape"),
        ([["Quill", "a"], ["b"]], "list where text is expected"),
        (csr_matrix((2, 2)), "sparse"),
        (pd.DataFrame([["Quill", "a"]], columns=["text", "text"]), "same name"),
        (pd.DataFrame({"text": ["a"], "date": ["Quill"]}), "never guessed"),
        (pd.DataFrame({"text": ["a"], "tumor_id": [["Quill"]]}), "tumor_id holds lists"),
        (pd.DataFrame({"text": ["a"], "tumor_id": [1e17]}), "too large to be exact"),
        (pl.DataFrame({"text": ["Quill"]}).lazy(), "got LazyFrame"),
    ],
)
def test_invalid_x_raises_without_quoting_it(X, message):
    with pytest.raises(ValueError, match=message) as caught:
        check_reports(X)
    assert "Quill" not in "".join(traceback.format_exception(caught.value))


def test_input_limits_are_exact():
    check_reports(["é" * 1_000_000] + ["a"] * 999, groups=["A"] * 1000)
    check_reports(["a"] * 1001, groups=[""] * 1001)
    with pytest.raises(ValueError, match="over 1,000,000 characters, in row 1"):
        check_reports(["a", "a" * 1_000_001])
    with pytest.raises(ValueError, match="over 1,000 reports, in rows 1, 2"):
        check_reports(["a"] * 1002, groups=["B"] + ["A"] * 1001)


def test_groups_are_matched_by_position():
    X = pd.DataFrame({"text": [*"abc"], "tumor_id": [1, 1, 2]}, index=[5, 1, 0])
    assert check_reports(X, pd.Series(["1", "1", "2"])).tumors.tolist() == [0, 0, 1]
    assert check_reports(X["text"], pd.Series([1, 1, 2])).tumors.tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="disagree in row 1"):
        check_reports(X, [1, 2, 2])
    with pytest.raises(ValueError, match="2 IDs for 3 reports"):
        check_reports(X, [1, 2])
    with pytest.raises(ValueError, match="one column"):
        check_reports(X, "tumor_id")


def test_take_keeps_weights_and_unknown_columns():
    notes = pd.array(pa.chunked_array([["x" * 20_000], ["y", None]]), dtype="str")
    X = pd.DataFrame({"age": [1, 2, 3], "text": [*"abc"], "notes": notes}, index=[4, 4, 0])
    subset = check_reports(X, sample_weight=[1, 0, 2]).take(np.array([2, 1]))
    assert subset.weights.tolist() == [2.0, 0.0]
    assert subset.known_columns == ["text"]
    pd.testing.assert_frame_equal(subset.frame, X.iloc[[2, 1]].astype({"text": object}))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1], "shape"),
        ([1, -1], "in row 1"),
        ([np.nan, 1], "in row 0"),
        ([0, 0], "zero"),
        ("ab", "numbers"),
    ],
)
def test_invalid_sample_weight_raises(weights, message):
    with pytest.raises(InputError, match=message) as caught:
        check_reports(["a", "b"], sample_weight=weights)
    assert caught.value.parameter == "sample_weight"


def test_permuted_indexes_raise():
    X = pd.DataFrame({"text": [*"abc"], "tumor_id": [*"ABC"]}).iloc[[2, 0, 1]]
    other = pd.Series([1, 2, 3])
    with pytest.raises(InputError, match="indexes of X and y"):
        encode_labels(other, check_reports(X))
    with pytest.raises(InputError, match="indexes of X and groups"):
        check_reports(X["text"], other)
    with pytest.raises(InputError, match="indexes of X and sample_weight"):
        check_reports(X, sample_weight=other)


def test_generated_indexes_are_not_compared():
    shuffled = pd.Series([*"abc"], index=[2, 0, 1])
    tasks, labels = encode_labels(shuffled, check_reports(check_reports([*"abc"]).frame))
    assert encode_labels(tasks.decode_labels(labels), check_reports(shuffled))[1].tolist() == [
        [0],
        [1],
        [2],
    ]
