import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import model_selection, pipeline
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.preprocessing import FunctionTransformer

from skpath import (
    GridSearchCV,
    NaiveBayesClassifier,
    Pipeline,
    ReportCleaner,
    ReportVectorizer,
    SVMClassifier,
    TumorKFold,
    metrics,
)
from tests.estimators import make_reports
from tests.test_pipeline import (
    FRAME,
    IDS,
    SITES,
    TEXTS,
    FirstWordClassifier,
    build_pipeline,
    routing,  # noqa: F401
)

BLIND = {"blind": [True, False]}
MODEL_BLIND = {"model__blind": [True, False]}
NUMBERS = np.arange(40)[:, None] // 2  # a "feature" that is the tumor's number


@pytest.mark.parametrize("scoring", [None, "f1_macro", metrics.scorer("macro_f1")], ids=str)
@pytest.mark.parametrize("name", ["cleaned", "foreign first", "foreign second"])
def test_groups_reach_fits_scorers_and_predictions(name, scoring):
    search = GridSearchCV(build_pipeline(name), MODEL_BLIND, scoring=scoring, cv=2)
    search.fit(TEXTS, SITES, groups=IDS)
    assert search.best_params_ == {"model__blind": False}
    assert search.best_score_ == search.score(TEXTS, SITES, groups=IDS) == 1
    assert list(search.predict(TEXTS, groups=IDS)) == list(SITES)
    assert search.predict_proba(TEXTS, groups=IDS).shape == (40, 2)


@pytest.mark.parametrize(
    ("kind", "X", "options", "ids"),
    [
        (GridSearchCV, TEXTS, {}, {"groups": IDS}),
        (GridSearchCV, FRAME, {}, {}),
        (GridSearchCV, pl.DataFrame({"text": TEXTS}), {}, {"groups": pl.Series(IDS)}),
        (model_selection.GridSearchCV, FRAME, {"cv": TumorKFold()}, {}),
    ],
)
def test_scores_equal_manual_cross_validation(kind, X, options, ids):
    search = kind(FirstWordClassifier(), BLIND, scoring="accuracy", **options).fit(X, SITES, **ids)
    for fold, (train, test) in enumerate(TumorKFold().split(FRAME)):
        models = [
            FirstWordClassifier(blind).fit(FRAME.iloc[train], SITES[train])
            for blind in (True, False)
        ]
        expected = [model.score(FRAME.iloc[test], SITES[test]) for model in models]
        assert list(search.cv_results_[f"split{fold}_test_score"]) == expected


def score_disjoint_tumors(estimator, X, y):
    return float(not estimator.tumors_ & set(X["tumor_id"]))


@pytest.mark.parametrize("cv", [None, 3, np.int64(3), GroupKFold(3)], ids=repr)
def test_no_tumor_is_on_both_sides(cv):
    search = GridSearchCV(FirstWordClassifier(), BLIND, scoring=score_disjoint_tumors, cv=cv).fit(
        TEXTS, SITES, groups=IDS
    )
    assert list(search.cv_results_["mean_test_score"]) == [1, 1]
    assert search.n_splits_ == (5 if cv is None else 3)
    assert search.cv is cv


def test_nested_search_keeps_tumors_whole(routing):  # noqa: F811
    search = GridSearchCV(FirstWordClassifier(), BLIND, scoring=score_disjoint_tumors, cv=3)
    options = {"cv": TumorKFold(2), "return_estimator": True, "error_score": "raise"}
    results = [cross_validate(search, FRAME, SITES, **options)]
    if routing:
        results.append(cross_validate(search, TEXTS, SITES, params={"groups": IDS}, **options))
    for result in results:
        assert list(result["test_score"]) == [1, 1]
        for inner in result["estimator"]:
            assert list(inner.cv_results_["mean_test_score"]) == [1, 1]


def get_text_column(X):
    return X["text"].tolist()


def test_patients_stay_whole_after_third_party_step():
    X = pd.DataFrame({"text": TEXTS, "patient_id": np.arange(40) // 4})
    model = Pipeline(
        [("text", FunctionTransformer(get_text_column)), ("model", FirstWordClassifier())]
    )

    def score_whole_patients(estimator, X, y):
        seen = {int(tumor[1:]) for tumor in estimator[-1].tumors_}
        return float(all(tumor ^ 1 in seen for tumor in seen))

    search = GridSearchCV(model, {}, scoring=score_whole_patients).fit(X, SITES, groups=IDS)
    assert search.best_score_ == 1


class MemorizingClassifier(LogisticRegression):
    def fit(self, X, y):
        self.seen_ = set(X[:, 0])
        return super().fit(X, y)

    def score(self, X, y, sample_weight=None):
        return float(not self.seen_ & set(X[:, 0]))


def test_groups_split_features_at_any_nesting():
    search = GridSearchCV(MemorizingClassifier(), {"C": [1, 2]}, cv=3)
    assert clone(search).fit(NUMBERS, SITES).best_score_ < 1
    assert clone(search).fit(NUMBERS, SITES, groups=IDS).best_score_ == 1
    model = Pipeline([("same", FunctionTransformer()), ("search", search)])
    assert model.fit(NUMBERS, SITES, groups=IDS)[-1].best_score_ == 1
    outer = GridSearchCV(model, {}, cv=2).fit(NUMBERS, SITES, groups=IDS)
    assert outer.best_score_ == outer.best_estimator_[-1].best_score_ == 1


@pytest.mark.parametrize("kind", [Pipeline, pipeline.Pipeline])
def test_third_party_vectorizer_receives_texts(kind):
    steps = [
        ("clean", ReportCleaner()),
        ("words", TfidfVectorizer()),
        ("model", LogisticRegression()),
    ]
    search = GridSearchCV(kind(steps), {"model__C": [1]}, cv=2).fit(TEXTS, SITES, groups=IDS)
    assert list(search.predict(TEXTS, groups=IDS)[::2]) == list(SITES[::2])


def test_grid_may_replace_first_step():
    model = Pipeline([("words", ReportVectorizer(min_tumors=1)), ("model", LogisticRegression())])
    grid = {"words": [ReportVectorizer(min_tumors=1), TfidfVectorizer()]}
    search = GridSearchCV(model, grid, cv=2).fit(TEXTS, SITES, groups=IDS)
    assert min(search.cv_results_["mean_test_score"]) > 0.6


def test_search_supports_several_tasks_metrics_and_missing_labels():
    y = pd.DataFrame({"site": SITES, "grade": [1, 1, 2, 2] * 10}, dtype=object)
    y.iloc[0, 1] = None
    scoring = {"all": metrics.scorer("macro_f1"), "site": metrics.scorer("accuracy", "site")}
    search = GridSearchCV(FirstWordClassifier(), BLIND, scoring=scoring, refit="site", cv=2)
    search.fit(TEXTS, y, groups=IDS)
    assert search.best_params_ == {"blind": False}
    y.iloc[0, 0] = "C18.7"
    assert search.score(TEXTS, y, sample_weight=[39] + [1] * 39, groups=IDS) == 0.5


def test_weights_reach_the_scorers(routing):  # noqa: F811
    model = LogisticRegression()
    if routing:
        model.set_fit_request(sample_weight=True)
    weights = np.where(SITES == "C50.9", 9.0, 1.0)
    search = GridSearchCV(model, {}, scoring={"a": metrics.scorer("accuracy")}, refit="a", cv=2)
    search.fit(np.zeros((40, 1)), SITES, groups=IDS, sample_weight=weights)
    assert search.best_score_ == pytest.approx(0.9, abs=0.03)


def test_failed_scorer_raises():
    search = GridSearchCV(
        FirstWordClassifier(), BLIND, scoring=metrics.scorer("accuracy", "grade"), cv=2
    )
    with pytest.raises(ValueError, match="task must be"):
        search.fit(FRAME, SITES)
    assert search.cv == 2


def test_fit_raises_if_all_scores_are_nan():
    y = pd.DataFrame({"site": list(SITES), "grade": 1.0})
    y.loc[next(TumorKFold().split(FRAME))[1], "grade"] = np.nan
    search = GridSearchCV(FirstWordClassifier(), BLIND, scoring=metrics.scorer("accuracy", "grade"))
    with pytest.warns(UserWarning, match="non-finite"), pytest.raises(ValueError, match="NaN"):
        search.fit(FRAME, y.set_axis(FRAME.index))
    assert not hasattr(search, "best_params_")


def test_pickle_contains_no_reports_or_ids():
    model = Pipeline([("same", FunctionTransformer()), ("words", ReportVectorizer())])
    model.steps.append(("model", LogisticRegression()))
    search = GridSearchCV(model, {}, scoring=metrics.scorer("accuracy"), cv=2)
    saved = pickle.dumps(search.fit(TEXTS, SITES, groups=[f"secret-{name}" for name in IDS]))
    assert b"secret" not in saved
    assert b"Breast core" not in saved
    assert list(pickle.loads(saved).predict(TEXTS)) == list(search.predict(TEXTS))
    assert type(clone(search)) is GridSearchCV
    with pytest.raises(NotFittedError):
        clone(search).predict(TEXTS, groups=IDS)


def test_available_methods_depend_on_estimator_and_refit():
    assert not hasattr(GridSearchCV(FirstWordClassifier(), BLIND), "transform")
    assert not hasattr(GridSearchCV(FirstWordClassifier(), BLIND, refit=False), "predict")


@pytest.mark.parametrize("kind", [GroupKFold, model_selection.StratifiedGroupKFold])
def test_group_splitter_receives_ids_from_x(kind):
    tested = []

    def scoring(model, X, y):
        tested.append(set(X["tumor_id"]))
        return 1.0

    order = np.random.default_rng(0).permutation(len(FRAME))
    search = GridSearchCV(SVMClassifier(), {"C": [1]}, scoring=scoring, cv=kind(2))
    search.fit(FRAME.iloc[order], np.array(SITES)[order])
    assert tested[0].isdisjoint(tested[1])
    assert tested[0] | tested[1] == set(IDS)


def test_invalid_label_error_has_row_index_of_y():
    y = [*[8500, 8140] * 19, 8500, 0.5]
    model = Pipeline([("clean", ReportCleaner()), ("svm", SVMClassifier())])
    with pytest.raises(ValueError, match="row 39"):
        GridSearchCV(model, {"svm__C": [1]}, cv=2).fit(FRAME, y)


def test_halving_search_accepts_several_tasks_and_missing_labels():
    reports, y = make_reports(60)
    search = model_selection.HalvingGridSearchCV(
        NaiveBayesClassifier(),
        {"max_features": [1, 2, 1_000]},
        min_resources=40,
        random_state=0,
        cv=TumorKFold(2),
        error_score="raise",
    )
    search.fit(reports, y.assign(subsite=y["subsite"].mask(y.index % 5 == 0)))
    assert search.best_params_ == {"max_features": 1_000}
    assert search.n_iterations_ == 2
