"""The linear classifiers, against the scikit-learn models with the same objectives."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import hstack, issparse, random_array
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

from skpath import (
    LogisticClassifier,
    NaiveBayesClassifier,
    Pipeline,
    ReportCleaner,
    ReportVectorizer,
    SVMClassifier,
    datasets,
)
from skpath._utils import subsample_by_class
from skpath.linear_model import _logistic as logistic_solver
from skpath.linear_model._problem import Problem

REGISTRY = datasets.make_registry(100, random_state=0)
X, SITES = REGISTRY[["text", "tumor_id"]], REGISTRY["site"]
ESTIMATOR_CLASSES = [NaiveBayesClassifier, LogisticClassifier, SVMClassifier]


@pytest.fixture(scope="module")
def features():
    return ReportVectorizer().fit_transform(X).astype(float)


def compute_margins(model, features):
    coef = model.coefs_[0]
    return features @ (coef.toarray() if issparse(coef) else coef) + model.intercepts_[0]


@pytest.mark.parametrize("C", [0.03, 3, 100])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"C50": 5.0}], ids=str)
def test_svm_equals_linear_svc(features, C, class_weight):
    model = SVMClassifier(C=C, class_weight=class_weight).fit(X, SITES)
    reference = LinearSVC(
        C=C, class_weight=class_weight, tol=1e-5, max_iter=100_000, random_state=0
    )
    expected = reference.fit(features, SITES).decision_function(features)
    np.testing.assert_allclose(compute_margins(model, features), expected, atol=0.06)


def test_svm_coefficients_equal_linear_svc_at_low_tolerance(features):
    y = SITES == "C50"
    model = SVMClassifier(class_weight=None, tol=1e-5).fit(X, y)
    reference = LinearSVC(C=3, tol=1e-8, max_iter=100_000, random_state=0).fit(features, y)
    np.testing.assert_allclose(model.coefs_[0][:, 1], reference.coef_[0], atol=1e-3)
    np.testing.assert_allclose(model.coefs_[0][:, 0], -reference.coef_[0], atol=1e-3)


@pytest.mark.parametrize("C", [0.3, 3])
@pytest.mark.parametrize("weight", [1.0, 5.0])
def test_l1_svm_objective_equals_linear_svc(features, C, weight):
    """Correlated n-grams make the coefficients non-unique, so the objectives are compared."""
    y = SITES == "C50"
    params = {"penalty": "l1", "C": C, "class_weight": {True: weight}}
    model = SVMClassifier(**params).fit(X, y)
    reference = LinearSVC(**params, max_iter=100_000, random_state=0).fit(features, y)

    def compute_objective(coef, intercept, decisions):
        losses = np.where(y, weight, 1) * np.maximum(1 - np.where(y, 1, -1) * decisions, 0) ** 2
        return abs(coef).sum() + abs(intercept) + C * losses.sum()

    expected = compute_objective(
        reference.coef_, reference.intercept_[0], reference.decision_function(features)
    )
    actual = compute_objective(
        model.coefs_[0][:, 1], model.intercepts_[0][1], compute_margins(model, features)[:, 1]
    )
    assert actual == pytest.approx(expected, rel=0.02)


def test_max_reports_subsamples_frequent_classes():
    y = REGISTRY["histology"]
    model = NaiveBayesClassifier(max_reports=150).fit(X, y)
    assert model.classes_.tolist() == sorted(y.dropna().unique())
    assert np.exp(model.intercepts_[0]).max() < y.value_counts(normalize=True).max()


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_naive_bayes_equals_multinomial_nb(features, class_weight):
    model = NaiveBayesClassifier(alpha=0.1, class_weight=class_weight).fit(X, SITES)
    weights = compute_sample_weight(class_weight, SITES.to_numpy(dtype=object))
    reference = MultinomialNB(alpha=0.1).fit(features, SITES, weights)
    np.testing.assert_allclose(model.predict_proba(X), reference.predict_proba(features), atol=1e-4)


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_logistic_equals_one_versus_rest(features, penalty, monkeypatch):
    monkeypatch.setattr(logistic_solver, "_MIN_ADDED_COLUMNS", 3)
    model = LogisticClassifier(penalty=penalty, class_weight=None).fit(X, SITES)
    reference = LogisticRegression(
        alpha=1 / 30, l1_ratio=float(penalty == "l1"), fit_intercept=False
    )
    features = hstack([features, np.ones((len(X), 1))], format="csr")
    reference = OneVsRestClassifier(reference.set_params(tol=1e-6, max_iter=1000)).fit(
        features, SITES
    )
    np.testing.assert_allclose(model.predict_proba(X), reference.predict_proba(features), atol=0.01)


def test_logistic_blocks_equal_separate_binary_fits(features):
    labels = np.arange(len(X)) % 40
    weights = np.random.default_rng(0).uniform(1, 5, 40)
    problem = Problem(features.astype(np.float32), labels, weights, np.ones(len(X)))
    together = logistic_solver.fit_logistic(problem, 3.0, 1e-3, 1000, l1=False)
    assert together.has_converged
    for index in (0, 19, 39):
        binary = problem._replace(labels=labels - index, class_weights=weights[index : index + 1])
        separate = logistic_solver.fit_logistic(binary, 3.0, 1e-3, 1000, l1=False)
        np.testing.assert_allclose(together.coef[:, index], separate.coef[:, 0], atol=2e-3)


@pytest.mark.parametrize("l1", [False, True])
def test_logistic_converges_on_singleton_class(l1):
    rng, C = np.random.default_rng(0), 100.0
    features = random_array((30_000, 60), density=0.1, format="csr", rng=rng)
    labels = np.where(np.arange(30_000) == 0, 0, 1)
    problem = Problem(features, labels, np.ones(1), np.ones(30_000))
    coef, intercept, *_ = logistic_solver.fit_logistic(problem, C, 0.05 if l1 else 0.02, 1000, l1)
    features = hstack([features, np.ones((30_000, 1))], format="csr")
    exact = LogisticRegression(alpha=1 / C, l1_ratio=float(l1), fit_intercept=False, tol=1e-11)
    exact.set_params(solver="newton-cd-gram").fit(features, labels == 0)
    log_odds = features @ np.append(coef, intercept)
    np.testing.assert_allclose(log_odds, exact.decision_function(features), rtol=0.02)


@pytest.mark.parametrize("estimator_class", [LogisticClassifier, SVMClassifier])
def test_l1_coefficients_are_sparse(estimator_class):
    model = estimator_class(penalty="l1").fit(X, SITES)
    assert (model.coefs_[0] != 0).sum() < 0.1 * np.prod(model.coefs_[0].shape)
    assert model.score(X, SITES) > 0.7


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_each_task_is_fitted_on_its_labeled_rows(estimator_class):
    y = pd.DataFrame({"site": SITES, "grade": REGISTRY["grade"]})
    assert y["grade"].isna().any()
    joint = estimator_class().fit(X, y).predict_proba(X)
    for task, proba in zip(y, joint, strict=True):
        np.testing.assert_array_equal(estimator_class().fit(X, y[task]).predict_proba(X), proba)


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_class_weight_increases_class_probability(estimator_class):
    y = REGISTRY[["site", "behavior"]]
    unweighted = estimator_class(class_weight=None).fit(X, y).predict_proba(["biopsy"])
    weighted = estimator_class(class_weight={"site": {"C34": 20}}).fit(X, y)
    sites, behaviors = weighted.predict_proba(["biopsy"])
    lung = weighted.classes_[0] == "C34"
    assert sites[0, lung] > unweighted[0][0, lung]
    np.testing.assert_array_equal(behaviors, unweighted[1])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVMClassifier(C=0), "C must be"),
        (SVMClassifier(tol=0), "tol must be"),
        (LogisticClassifier(max_iter=0), "max_iter must be"),
        (LogisticClassifier(penalty="elasticnet"), "penalty must be"),
        (NaiveBayesClassifier(alpha=-1), "alpha must be"),
        (SVMClassifier(class_weight="auto"), "class_weight"),
        (SVMClassifier(class_weight=[{"C50": 1}, {"3": 1}]), "class_weight"),
        (SVMClassifier(class_weight={"C50": 2}), "With several tasks"),
        (SVMClassifier(class_weight={"grade": {"1": 2}}), "names the tasks"),
        (SVMClassifier(class_weight={"behavior": {3: 2}}), "check their type"),
        (SVMClassifier(class_weight={"site": {"C50": -1}}), "A weight in class_weight"),
    ],
)
def test_fit_raises_for_invalid_parameter(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, REGISTRY[["site", "behavior"]])
    assert not hasattr(model, "classes_")


def test_failed_fit_restores_previous_state():
    model = SVMClassifier().fit(X, SITES)
    expected = model.predict_proba(X)
    with pytest.raises(ValueError, match="C must be"):
        model.set_params(C=-1).fit(X, REGISTRY["grade"])
    np.testing.assert_array_equal(model.predict_proba(X), expected)


@pytest.mark.parametrize("form", ["list", "frame", "groups"])
def test_cleaned_report_may_exceed_character_limit(form):
    longest = ("1.5," * 250_000)[:-7] + " breast"
    assert len(longest) == 1_000_000 < len(ReportCleaner().transform([longest])[0])
    texts, sites = [longest, *X["text"]], ["C50", *SITES]
    reports = pd.DataFrame({"text": texts, "date": 1}) if form == "frame" else texts
    ids = {"groups": range(len(texts))} if form == "groups" else {}
    steps = [("clean", ReportCleaner()), ("again", ReportCleaner()), ("svm", SVMClassifier())]
    proba = Pipeline(steps).fit(reports, sites, **ids).predict_proba(reports, **ids)
    expected = SVMClassifier().fit(reports, sites, **ids).predict_proba(reports)
    np.testing.assert_array_equal(proba, expected)


def test_class_weight_for_absent_class_warns():
    expected = SVMClassifier(class_weight=None).fit(X, SITES).predict_proba(X)
    with pytest.warns(UserWarning, match="class_weight has no effect"):
        model = SVMClassifier(class_weight={"C80": 5}).fit(X, SITES)
    np.testing.assert_array_equal(model.predict_proba(X), expected)


def test_class_weight_raises_for_other_spelling():
    with pytest.raises(ValueError, match="check their type and spelling"):
        SVMClassifier(class_weight={"C50": 2, "c34": 5}).fit(X, SITES)


@pytest.mark.parametrize("estimator_class", [LogisticClassifier, SVMClassifier])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_iteration_limit_issues_convergence_warning(estimator_class, penalty):
    with warnings.catch_warnings(action="error"):
        converged = estimator_class(penalty=penalty).fit(X, SITES)
        assert 1 < converged.n_iter_ < converged.max_iter
        assert estimator_class(penalty=penalty, tol=50).fit(X, SITES).n_iter_ < converged.n_iter_
    with pytest.warns(ConvergenceWarning, match="'site' in max_iter=1 "):
        assert estimator_class(penalty=penalty, max_iter=1).fit(X, SITES).n_iter_ == 1


@pytest.mark.filterwarnings("error")
def test_l1_svm_converges_with_weight_below_smallest_step():
    reports = datasets.make_registry(80, random_state=0)
    assert SVMClassifier(penalty="l1", C=1.0).fit(reports, reports["histology"]).n_iter_ < 100


def test_weighted_decision_function_equals_linear_svc(features):
    weights = np.random.default_rng(0).uniform(0.1, 5, len(X))
    y = pd.DataFrame({"site": SITES, "is_breast": SITES == "C50"})
    model = SVMClassifier(class_weight=None, tol=1e-4).fit(X, y, sample_weight=weights)
    for task, scores in zip(y, model.decision_function(X), strict=True):
        reference = LinearSVC(C=3, max_iter=100_000, random_state=0).fit(features, y[task], weights)
        np.testing.assert_allclose(scores, reference.decision_function(features), atol=0.01)


def test_subsample_is_even_over_classes():
    labels = np.repeat([0, 1, 2], [500, 100, 4])
    assert np.bincount(labels[subsample_by_class(labels[:, None], 44)]).tolist() == [20, 20, 4]
