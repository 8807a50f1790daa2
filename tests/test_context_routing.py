"""Tumor IDs reach a context model through scikit-learn's searches, pipelines and validation."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, model_selection, pipeline
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_predict, cross_validate

from skpath import (
    CaseContextClassifier,
    GridSearchCV,
    Pipeline,
    ReportCleaner,
    SVMClassifier,
    TumorKFold,
)
from tests.estimators import (
    assert_same,
    make,
)

# An addendum's site is named only in the other report of its tumor.
TEXTS = [
    *("breast core, ductal carcinoma", "see prior report"),
    *("lung wedge, adenocarcinoma", "see prior report"),
] * 12
SITES = np.array(["C50.9", "C50.9", "C34.1", "C34.1"] * 12)
IDS = [f"T{row // 2}" for row in range(48)]
CASES = pd.DataFrame({"text": TEXTS, "tumor_id": IDS})
FOLDS = TumorKFold(2)


@pytest.fixture(params=[False, True], ids=["routing off", "routing on"])
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param


@pytest.fixture(params=["attention", "mean"])
def context_model(request):
    return make("CaseContextClassifier", context=request.param)


def predict_out_of_fold(model, method="predict"):
    folds = list(FOLDS.split(CASES))
    predictions = [
        getattr(clone(model).fit(CASES.iloc[train], SITES[train]), method)(CASES.iloc[test])
        for train, test in folds
    ]
    return np.concatenate(predictions)[np.argsort(np.concatenate([test for _, test in folds]))]


def test_sklearn_cross_validation_preserves_context(context_model, routing):
    assert predict_out_of_fold(context_model).tolist() == SITES.tolist()
    assert cross_val_predict(context_model, CASES, SITES, cv=FOLDS).tolist() == SITES.tolist()
    proba = cross_val_predict(context_model, CASES, SITES, cv=FOLDS, method="predict_proba")
    assert_same(proba, predict_out_of_fold(context_model, "predict_proba"))
    scores = cross_validate(context_model, CASES, SITES, cv=FOLDS, scoring="f1_macro")
    assert scores["test_score"].tolist() == [1, 1]


def test_addenda_are_misclassified_without_context():
    assert f1_score(SITES, predict_out_of_fold(SVMClassifier()), average="macro") < 0.8


@pytest.mark.parametrize("use_sklearn", [False, True])
def test_search_scores_with_context(context_model, routing, use_sklearn):
    cls = model_selection.GridSearchCV if use_sklearn else GridSearchCV
    reports, ids = (CASES, {}) if use_sklearn else (TEXTS, {"groups": IDS})
    search = cls(context_model, {"encoder__C": [1, 3]}, scoring="f1_macro", cv=FOLDS)
    assert search.fit(reports, SITES, **ids).cv_results_["mean_test_score"].tolist() == [1, 1]
    assert search.predict(reports, **ids).tolist() == SITES.tolist()


def test_sklearn_calibration_preserves_context(context_model, routing):
    calibrated = CalibratedClassifierCV(context_model, cv=FOLDS).fit(CASES, SITES)
    assert calibrated.predict(CASES).tolist() == SITES.tolist()


@pytest.mark.parametrize("cls", [pipeline.Pipeline, Pipeline])
def test_pipeline_passes_groups(context_model, routing, cls):
    model = cls([("clean", ReportCleaner()), ("classify", context_model)])
    if cls is pipeline.Pipeline and not routing:
        with pytest.raises(ValueError, match="does not accept the groups parameter"):
            model.fit(TEXTS, SITES, groups=IDS)
        assert model.fit(CASES, SITES).score(CASES, SITES) == 1
    else:
        assert model.fit(TEXTS, SITES, groups=IDS).score(TEXTS, SITES, groups=IDS) == 1


def test_context_model_raises_without_ids(context_model):
    with (
        config_context(enable_metadata_routing=True),
        pytest.raises(ValueError, match="needs tumor IDs"),
    ):
        cross_val_predict(context_model, TEXTS, SITES, cv=FOLDS, params={"groups": IDS})


def test_nested_search_does_not_split_tumors(routing):
    splits = []

    class RecordingClassifier(CaseContextClassifier):
        def fit(self, X, y, groups=None):
            self.trained_on = set(X["tumor_id"])
            return super().fit(X, y, groups)

        def predict(self, X, groups=None):
            splits.append((self.trained_on, set(X["tumor_id"])))
            return super().predict(X, groups)

    search = GridSearchCV(
        RecordingClassifier(SVMClassifier(), "mean"), {"encoder__C": [1, 3]}, cv=2
    )
    order = np.random.default_rng(0).permutation(len(CASES))
    scores = cross_validate(search, CASES.iloc[order], SITES[order], cv=FOLDS, error_score="raise")
    assert scores["test_score"].tolist() == [1, 1]
    assert len(splits) == 2 * (2 * 2 + 1)
    assert all(trained.isdisjoint(tested) for trained, tested in splits)
