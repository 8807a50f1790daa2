"""`EnsembleClassifier`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.svm import LinearSVC

from skpath import (
    EnsembleClassifier,
    GridSearchCV,
    NaiveBayesClassifier,
    Pipeline,
    ReportCleaner,
    SVMClassifier,
    datasets,
    make_coder,
)
from tests.estimators import X, Y, make

LINEAR = [("svm", SVMClassifier()), ("bayes", NaiveBayesClassifier(alpha=1))]
NEW = ["breast wedge", "lung melanoma", "slide", ""]


def assert_close(first, second):
    np.testing.assert_allclose(first, second, atol=1e-6)


def normalize(scores):
    return scores / scores.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("weights", "fractions"),
    [(None, [0.5, 0.5]), ([3, 1], [0.75, 0.75]), ({"histology": [0, 2]}, [0.5, 0])],
)
def test_proba_is_weighted_geometric_mean(weights, fractions):
    members = [("svm", SVMClassifier()), ("cnn", make("CNNClassifier"))]
    ensemble = EnsembleClassifier(members, weights=weights).fit(X, Y)
    assert not hasattr(members[0][1], "classes_")
    svm, cnn = (member.fit(X, Y).predict_proba(NEW) for _, member in members)
    for task, (proba, fraction) in enumerate(
        zip(ensemble.predict_proba(NEW), fractions, strict=True)
    ):
        assert_close(proba, normalize(svm[task] ** fraction * cnn[task] ** (1 - fraction)))


def test_rare_boost_divides_by_the_training_frequency():
    reports, y = X[:22], Y["subsite"][:22]
    unboosted = EnsembleClassifier(LINEAR).fit(reports, y).predict_proba(NEW)
    boosted = EnsembleClassifier(LINEAR, rare_boost=0.5).fit(reports, y).predict_proba(NEW)
    expected = unboosted / np.sqrt(y.value_counts().sort_index().to_numpy())
    assert_close(boosted, normalize(expected))


def test_rare_boost_ignores_non_icdo_tasks():
    grades = ["1"] * 30 + ["9"] * 6
    unboosted, boosted = (
        EnsembleClassifier(LINEAR, rare_boost=power).fit(X, grades).predict_proba(NEW)
        for power in (0, 0.5)
    )
    assert_close(boosted, unboosted)


def test_unseeded_members_get_distinct_seeds():
    members = [(name, make("CNNClassifier", random_state=None)) for name in "ab"]
    ensemble = EnsembleClassifier([*members, ("c", make("CNNClassifier", random_state=7))])
    a, b, c = ensemble.fit(X, Y).estimators_
    assert not np.allclose(a.transform(NEW), b.transform(NEW))
    assert c.random_state == 7
    assert_close(
        ensemble.transform(NEW), np.hstack([member.transform(NEW) for member in (a, b, c)])
    )


def test_linear_members_have_no_embeddings():
    assert not hasattr(EnsembleClassifier(LINEAR), "transform")


def test_frozen_member_is_matched_by_label_and_allows_new_classes():
    other = Y[["histology", "subsite"]].replace({"C44.9": "C18.7"})
    frozen = SVMClassifier().fit(X, other)
    members = [("old", FrozenEstimator(frozen)), ("new", SVMClassifier())]
    ensemble = EnsembleClassifier(members).fit(X, Y)
    assert ensemble.classes_[0].tolist() == ["C18.7", "C34.1", "C44.9", "C50.9"]
    old, new = frozen.predict_proba(NEW)[1].T, ensemble.estimators_[1].predict_proba(NEW)[0].T
    expected = np.column_stack([old[0], np.sqrt(old[1] * new[0]), new[1], np.sqrt(old[2] * new[2])])
    assert_close(ensemble.predict_proba(NEW)[0], normalize(expected))
    zero_weighted = ensemble.set_params(weights=[0, 1]).fit(X, Y).predict_proba(NEW)[0]
    assert_close(zero_weighted, np.column_stack([np.zeros(len(NEW)), *new]))


def test_members_may_be_pipelines_searches_and_context_models():
    members = [
        ("pipeline", Pipeline([("clean", ReportCleaner()), ("svm", SVMClassifier())])),
        ("search", make("GridSearchCV")),
        ("context", make("CaseContextClassifier", context="mean")),
    ]
    ensemble = EnsembleClassifier(members).fit(X, Y["subsite"])
    product = np.prod([member.predict_proba(X) for member in ensemble.estimators_], axis=0)
    assert_close(ensemble.predict_proba(X), normalize(np.cbrt(product)))
    with pytest.raises(ValueError, match="needs tumor IDs"):
        ensemble.predict(NEW)


def test_cleaned_report_may_exceed_character_limit():
    member = Pipeline([("clean", ReportCleaner()), ("svm", SVMClassifier())])
    longest = [("1.5," * 250_000)[:-9] + " melanoma"]
    ensemble = EnsembleClassifier([("only", member)]).fit(X, Y["subsite"])
    assert ensemble.predict(longest).tolist() == ["C44.9"]


def test_set_params_reaches_members_by_name():
    members = [("svm", SVMClassifier()), ("bayes", NaiveBayesClassifier())]
    ensemble = EnsembleClassifier(members).set_params(bayes=SVMClassifier(), bayes__C=9)
    assert ensemble.get_params()["bayes__C"] == 9
    assert isinstance(members[1][1], NaiveBayesClassifier)
    search = GridSearchCV(ensemble, {"svm__C": [5]}, cv=2).fit(X, Y)
    assert search.best_estimator_.named_estimators_.svm.C == 5


@pytest.mark.parametrize(
    ("members", "params", "message"),
    [
        ([], {}, "estimators must be"),
        ([SVMClassifier()], {}, "estimators must be"),
        (LINEAR * 2, {}, "Rename the members"),
        ([("weights", SVMClassifier())], {}, "Rename the members"),
        ([("a__b", SVMClassifier())], {}, "Rename the members"),
        ([("svc", LinearSVC())], {}, "'svc' must be a skpath classifier"),
        (LINEAR, {"rare_boost": 2}, "rare_boost must be"),
        (LINEAR, {"weights": {"grade": [1, 1]}}, "weights names"),
        *(
            (LINEAR, {"weights": weights}, "weights must be 2 numbers")
            for weights in ([1], [0, 0], [-1, 2], [1, np.nan], "equal", [1, [2]], {1, 2})
        ),
    ],
)
def test_fit_raises_for_invalid_parameter(members, params, message):
    with pytest.raises(ValueError, match=message):
        EnsembleClassifier(members, **params).fit(X, Y)


@pytest.mark.parametrize("context", [None, "attention"])
def test_make_coder_fits_training_labels(context):
    coder = make_coder(datasets.make_code_book(), context, random_state=0)
    tiny = {"embedding_dim": 16, "n_filters": 8, "max_epochs": 1, "cv": 2}
    keys = ((key, key.rpartition("__")[2]) for key in coder.get_params())
    coder.set_params(**{key: tiny[last] for key, last in keys if last in tiny})
    reports = X if context else X["text"]
    codes = coder.fit(reports, Y).predict(reports)
    assert coder["classify"].estimator_.score(reports, Y) == 1
    assert codes["histology"].tolist() == Y["histology"].tolist()
    # The reports name no subsite, so the terms may select the site's NOS code.
    assert codes["subsite"].str[:3].tolist() == Y["subsite"].str[:3].tolist()


def test_all_prefix_sets_parameter_on_members_that_have_it():
    frozen = FrozenEstimator(SVMClassifier())
    members = [
        ("a", Pipeline([("svm", SVMClassifier())])),
        ("old", frozen),
        *clone(LINEAR, safe=False),
    ]
    ensemble = EnsembleClassifier(members).set_params(svm__C=2, all__C=7)
    assert (members[0][1]["svm"].C, frozen.estimator.C, ensemble.get_params()["svm__C"]) == (
        7,
        3,
        2,
    )
    with pytest.raises(ValueError, match="no member has 'gamma'"):
        ensemble.set_params(all__gamma=1)
    coder = make_coder().set_params(classify__encoder__all__hierarchy_weight=0.5)
    values = [
        value for key, value in coder.get_params().items() if key.endswith("hierarchy_weight")
    ]
    assert set(values) == {0.5}


def test_frozen_member_with_other_label_spelling_is_matched():
    sides = np.where(Y["subsite"] == "C50.9", "Left", "Right")
    frozen = SVMClassifier().fit(X, pd.Series(np.char.upper(sides), name="laterality"))
    ensemble = EnsembleClassifier([("old", FrozenEstimator(frozen))])
    ensemble.fit(X, pd.Series(sides, name="laterality"))
    assert ensemble.classes_.tolist() == ["Left", "Right"]
    assert_close(ensemble.predict_proba(NEW), frozen.predict_proba(NEW))
