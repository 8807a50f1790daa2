"""The contract of every classifier for `y` and its outputs."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.estimators import (
    X,
    Y,
    every_classifier,
    fitted,
    make,
)


@every_classifier
def test_multitask_predict_returns_frame_with_index_of_x(name):
    model, index = fitted(name), pd.Index([7, 7, *range(34, 0, -1)])
    pd.testing.assert_frame_equal(model.predict(X.set_axis(index)), Y.set_axis(index))
    assert [list(classes) for classes in model.classes_] == [sorted(set(Y[task])) for task in Y]
    for task, classes, proba in zip(Y, model.classes_, model.predict_proba(X), strict=True):
        np.testing.assert_allclose(proba.sum(axis=1), 1)
        assert classes[proba.argmax(axis=1)].tolist() == Y[task].tolist()


@every_classifier
def test_predictions_are_shaped_like_y(name):
    for y in (Y["subsite"], Y.to_numpy(), Y[["histology"]], pl.from_pandas(Y)):
        model = make(name).fit(X, y)
        predicted = model.predict(X)
        assert isinstance(predicted, pd.DataFrame if hasattr(y, "columns") else np.ndarray)
        assert np.asarray(predicted).tolist() == np.asarray(y).tolist()
        is_multitask = y.shape[1:] == (2,)
        assert isinstance(model.predict_proba(X), list if is_multitask else np.ndarray)
        assert isinstance(model.classes_, list if is_multitask else np.ndarray)


@every_classifier
def test_missing_labels_are_not_classes_or_scored(name):
    y = pd.DataFrame({"subsite": Y["subsite"], "grade": [9, 9, 0, 0, 1, 1] * 6}, dtype=object)
    y.loc[0, "subsite"], y.loc[3, "subsite"], y.loc[4, "grade"] = "", " ", None
    y.loc[6:7] = np.nan
    model = make(name).fit(X, y)
    assert [list(classes) for classes in model.classes_] == [["C34.1", "C44.9", "C50.9"], [0, 1, 9]]
    correct_counts = (model.predict(X) == y).sum()
    assert model.score(X, y) == pytest.approx(
        (correct_counts["subsite"] / 32 + correct_counts["grade"] / 33) / 2
    )


@every_classifier
def test_score_is_mean_accuracy_by_column_name(name):
    wrong = Y.assign(subsite=["C18.7"] * 9 + Y["subsite"].tolist()[9:])[["histology", "subsite"]]
    assert fitted(name).score(X, wrong) == pytest.approx((0.75 + 1) / 2)
    weights = [3] * 9 + [1] * 27
    assert fitted(name).score(X, wrong, sample_weight=weights) == pytest.approx((0.5 + 1) / 2)


@every_classifier
def test_non_code_labels_mix_with_codes(name):
    y = Y.replace({"subsite": {"C44.9": "not cancer"}, "histology": {8720: "not cancer"}})
    assert make(name).fit(X, y).predict(X).to_numpy().tolist() == y.to_numpy().tolist()


@every_classifier
def test_single_class_task_has_probability_one(name):
    model = make(name).fit(X, Y.assign(stage=3))
    np.testing.assert_array_equal(model.predict_proba(X)[2], np.ones((len(X), 1)))
