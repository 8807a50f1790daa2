import numpy as np
import pandas as pd
import polars as pl
import pytest

from skpath._validation import (
    MISSING,
    align_labels,
    encode_labels,
    merge_classes,
)


@pytest.mark.parametrize(
    ("y", "names"),
    [
        (["a", "b"], ["code"]),
        (pd.Series(["a", "b"], name="site"), ["site"]),
        (pl.Series("site", ["a", "b"]), ["site"]),
        ([["a", 1], ["b", 2]], ["0", "1"]),
        (pd.DataFrame({"my task": ["a", "b"], 3: [1, 2]}), ["my task", 3]),
    ],
)
def test_tasks_have_names_and_labels_round_trip(y, names):
    tasks, indices = encode_labels(y, 2)
    assert tasks.names == names
    assert np.asarray(tasks.decode(indices.T)).tolist() == np.asarray(y, dtype=object).tolist()
    again, same = encode_labels(tasks.decode_labels(indices), 2)
    assert (again.names, again.layout, same.tolist()) == (names, tasks.layout, indices.tolist())


@pytest.mark.parametrize(
    "y",
    [
        [9, None, 0],
        [9.0, np.nan, 0.0],
        ["9", " ", "0"],
        pd.Series([9, None, 0], dtype="Int64"),
        pd.Series(["9", None, "0"], dtype=pd.CategoricalDtype(["9", "5", "0"])),
        pl.Series([9, None, 0]),
    ],
)
def test_blanks_are_missing_and_9_and_0_are_classes(y):
    tasks, indices = encode_labels(y, 3)
    assert indices[:, 0].tolist() == [1, MISSING, 0]
    assert tasks.classes[0].tolist() == [list(y)[2], next(iter(y))]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y"),
        (["a"], "2 and 1"),
        ([None, ""], "no label in any row"),
        ([0.5, 1], "Unknown label type"),
        (pd.Series([["a"], ["b"]]), "holds lists"),
        (pd.DataFrame(index=[0, 1]), "no columns"),
    ],
)
def test_invalid_y_raises(y, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(y, 2)


def test_behaviors_of_one_histology_are_different_codes():
    assert encode_labels(["8070/2", "8070/3"], 2)[0].sizes == [2]


def test_aligned_labels_share_classes():
    y_true = pd.DataFrame({"a": [8500.0, np.nan], "b": ["x", "y"]})
    aligned = align_labels(y_true, pd.DataFrame({"b": ["y", "z"], "a": [8500, 8140]}))
    assert [indices.tolist() for indices in aligned["a"][1]] == [[1, MISSING], [1, 0]]
    assert [indices.tolist() for indices in aligned["b"][1]] == [[0, 1], [1, 2]]
    with pytest.raises(ValueError, match="the predictions have"):
        align_labels(y_true, y_true.rename(columns={"a": "c"}))


def test_masked_label_is_missing():
    tasks, indices = encode_labels(np.ma.masked_equal([8500, 0, 8140], 0), 3)
    assert tasks.classes[0].tolist() == [8140, 8500]
    assert indices[:, 0].tolist() == [1, MISSING, 0]


def test_merge_classes_matches_spellings_and_drops_none():
    classes, indices = merge_classes(
        "histology", np.array(["8500", "8500/2"]), np.array(["85002", "8140"])
    )
    assert classes.tolist() == ["8140", "8500", "8500/2"]
    assert [column.tolist() for column in indices] == [[1, 2], [2, 0]]
