import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array

from skpath import TumorKFold, temporal_split
from skpath._meta import assign_folds

pytestmark = pytest.mark.filterwarnings("error")


def get_test_folds(X, groups=None, **params):
    return [test.tolist() for _, test in TumorKFold(**params).split(X, groups=groups)]


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_folds_are_balanced_and_keep_patients_whole(seed, shuffle):
    rng = np.random.RandomState(seed)
    patients = rng.geometric(0.02, 400)
    X = pd.DataFrame({"text": "a", "patient_id": patients, "tumor_id": rng.randint(2, size=400)})
    tests = []
    for train, test in TumorKFold(4, shuffle, seed if shuffle else None).split(X):
        assert sorted([*train, *test]) == list(range(400))
        assert not set(patients[train]) & set(patients[test])
        assert abs(len(test) - 100) <= 1
        tests.extend(test)
    assert sorted(tests) == list(range(400))


@pytest.mark.parametrize("n_splits", [2, 3, 5])
@pytest.mark.parametrize("arrange", [np.repeat, np.tile], ids=["sorted", "in a cycle"])
def test_every_training_set_has_every_label(arrange, n_splits):
    for n_labels in (2, 3, 5):
        labels = arrange(np.arange(n_labels), 10)
        for train, _ in TumorKFold(n_splits).split(["a"] * len(labels)):
            assert len(set(labels[train])) == n_labels


def test_alternating_labels_appear_in_both_folds():
    assert get_test_folds(["a"] * 4, n_splits=2) == [[0, 3], [1, 2]]


def test_folds_are_equal_for_every_input_type():
    ids = list("BABCADDE")
    texts = ["a"] * 8
    expected = get_test_folds(
        pd.DataFrame({"text": texts, "tumor_id": ids}, index=[9] * 8), n_splits=3
    )
    assert sorted(map(len, expected)) == [2, 3, 3]
    assert get_test_folds(pl.DataFrame({"text": texts, "tumor_id": ids}), n_splits=3) == expected
    features = np.zeros((8, 3))
    others = [features, csr_array(features), pd.DataFrame(features), features.tolist()]
    for X in [texts, np.array(texts), pd.Series(texts), pl.Series(texts), *others]:
        assert get_test_folds(X, ids, n_splits=3) == expected


def test_blank_ids_are_separate_tumors():
    assert sorted(get_test_folds(["a"] * 4, ["A", None, None, ""], n_splits=4)) == [
        [0],
        [1],
        [2],
        [3],
    ]


def test_split_does_not_validate_text_or_dates():
    X = pd.DataFrame({"text": [None, "a" * 1_000_001], "date": "01/05/2021"})
    assert get_test_folds(X, n_splits=2) == [[0], [1]]


def test_random_state_determines_shuffle():
    one, same, other = (
        get_test_folds(["a"] * 30, shuffle=True, random_state=seed) for seed in (0, 0, 1)
    )
    assert one == same != other


def test_assign_folds_accepts_arbitrary_group_ids():
    assert assign_folds(np.array([70, 3, 70, 9]), 2, None).tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("params", "groups", "message"),
    [
        ({"n_splits": 1}, None, "n_splits must be"),
        ({"shuffle": "yes"}, None, "shuffle must be"),
        ({"random_state": 0}, None, "no effect"),
        ({"n_splits": 3}, list("AABB"), "there are 2"),
        ({"n_splits": 2}, list("AB"), "2 IDs for 4"),
    ],
)
def test_kfold_raises_for_invalid_input(params, groups, message):
    with pytest.raises(ValueError, match=message):
        get_test_folds(["a"] * 4, groups, **params)


DATED = pd.DataFrame(
    {
        "text": "a",
        "tumor_id": list("ABBCA"),
        "date": ["2020-01-01", "2020-06-01", "2021-01-01", "2022-01-01", "2020-12-31"],
    },
    index=[9, 2, 2, 7, 0],
)


def get_temporal_split(*args, **kwargs):
    return [side.tolist() for side in temporal_split(*args, **kwargs)]


@pytest.mark.parametrize(
    "cutoff",
    ["2021-01-01", datetime.date(2021, 1, 1), pd.Timestamp("2021"), np.datetime64("2021-01-01")],
)
def test_tumor_with_report_after_cutoff_is_in_test_set(cutoff):
    assert get_temporal_split(DATED, cutoff) == [[0, 4], [1, 2, 3]]
    assert get_temporal_split(DATED[["text", "date"]], cutoff, groups=list("ABBCA")) == [
        [0, 4],
        [1, 2, 3],
    ]
    assert get_temporal_split(DATED[["text", "date"]], cutoff) == [[0, 1, 4], [2, 3]]


def test_earlier_tumor_of_test_patient_is_in_test_set():
    assert get_temporal_split(DATED.assign(patient_id=list("PQQPP")), "2021-06-01") == [
        [1, 2],
        [0, 3, 4],
    ]


def test_numeric_dates_require_numeric_cutoff():
    X = DATED.assign(date=DATED["date"].str.replace("-", "").astype(int))
    assert get_temporal_split(X, 20210101) == [[0, 4], [1, 2, 3]]
    with pytest.raises(ValueError, match="must be a number"):
        temporal_split(X, "2021-01-01")


def test_undated_report_is_in_test_set():
    X = DATED.assign(date=[*DATED["date"][:4], None])
    with pytest.warns(UserWarning, match="1 report.* no date.*row 4"):
        assert get_temporal_split(X, "2021-06-01") == [[1, 2], [0, 3, 4]]


@pytest.mark.parametrize(
    ("X", "cutoff", "message"),
    [
        (["a", "b"], "2021-01-01", "needs dates"),
        (DATED, 20210101, "must be a datetime"),
        (DATED, "01/05/2021", "never guessed"),
        (DATED, None, "cutoff is missing"),
        (DATED, "2019-01-01", "later cutoff"),
        (DATED, "2030-01-01", "earlier cutoff"),
    ],
)
def test_temporal_split_raises_for_invalid_input(X, cutoff, message):
    with pytest.raises(ValueError, match=message):
        temporal_split(X, cutoff)


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Lima"])
@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_naive_cutoff_uses_time_zone_of_dates(zone, backend):
    dates = pd.to_datetime(["2020-12-31 23:00", "2021-01-01 00:00", "2021-02-01 00:00"])
    X = pd.DataFrame({"text": "a", "date": dates.tz_localize(zone)})
    X = X.convert_dtypes(dtype_backend=backend)
    for cutoff in ("2021-01-01", datetime.date(2021, 1, 1), X["date"][1].tz_convert("UTC")):
        assert temporal_split(X, cutoff)[1].tolist() == [1, 2]
